"""Snapshots of the status and the owners of the errors' issues: one each, the busiest first."""

import random

from messages import START
from messages.errors import ISSUES_PER_PROJECT, first_seen
from messages.world import PLATFORMS, Doc, iso, skewed

ISSUES = len(PLATFORMS) * ISSUES_PER_PROJECT
OWNERS = [
    "assignee_user_id",
    "assignee_team_id",
    "owner_suspect_commit_user_id",
    "owner_ownership_rule_user_id",
    "owner_ownership_rule_team_id",
    "owner_codeowners_user_id",
    "owner_codeowners_team_id",
]


def snapshot(_rng: random.Random, index: int, _when: float) -> Doc:
    rank, position = divmod(index % ISSUES, len(PLATFORMS))
    project = position + 1
    group_id = project * 1000 + rank
    # An issue is the same whatever the seed.
    rng = random.Random(group_id)
    status, substatus = skewed(rng, [(0, 3), (0, 7), (1, None), (2, 1), (0, 6)])
    return {
        "group_deleted": False,
        "project_id": project,
        "group_id": group_id,
        "status": status,
        "substatus": substatus,
        "priority": rng.choice([25, 50, 75]),
        "first_release": rng.randint(1, 6),
        "first_seen": iso(first_seen(group_id, START)),
        "num_comments": skewed(rng, range(5)),
        "timestamp": iso(START),
        **{key: rng.randint(1, 5) if rng.random() < 0.3 else None for key in OWNERS},
    }
