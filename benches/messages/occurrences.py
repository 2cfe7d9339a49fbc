"""Occurrences of issues that are not errors. Each route has one issue, ranked from 900."""

import random
from typing import Any

from messages.events import ROUTES, event, insert
from messages.world import digest, hex_id, pick_project, skewed

ISSUE_TYPES = [(1006, "N+1 Query"), (1001, "Slow DB Query"), (6001, "User Feedback")]


def occurrence(rng: random.Random, _index: int, when: float) -> list[Any]:
    project, route = pick_project(rng), skewed(rng, ROUTES)
    data = event(rng, when, project, route, "info")
    group_id = project * 1000 + 900 + ROUTES.index(route)
    type_id, title = ISSUE_TYPES[group_id % len(ISSUE_TYPES)]
    found = {
        "id": hex_id(rng),
        "type": type_id,
        "issue_title": title,
        "subtitle": f"seen on {route}",
        "fingerprint": [digest(str(group_id))],
        "detection_time": when,
        "level": "info",
        "culprit": route,
    }
    return insert(
        rng,
        data | {"type": "generic"},
        group_id=group_id,
        primary_hash=digest(str(group_id)),
        message=f"{title} {route}",
        occurrence_id=found["id"],
        occurrence_data=found,
    )
