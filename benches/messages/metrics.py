"""Buckets of metrics, as Sentry's indexer passes them on.

Metric names, tag keys and release health's tag values are integers by then. The queries name them.
"""

import random
from typing import Any

from messages.events import ENVIRONMENTS, ROUTES
from messages.world import Doc, pick_project, skewed

# The indexer's range for strings that all organizations share.
SHARED = 1 << 63
SESSIONS, CRASHED_SESSIONS, USERS, DURATION = (SHARED + n for n in range(1, 5))
ROOT_COUNT, SPAN_USAGE = SHARED + 101, SHARED + 102
ENVIRONMENT, RELEASE, STATUS, TRANSACTION, DECISION = (SHARED + n for n in range(201, 206))
NAMES = {
    SESSIONS: "c:sessions/session@none",
    CRASHED_SESSIONS: "s:sessions/error@none",
    USERS: "s:sessions/user@none",
    DURATION: "d:sessions/duration@second",
    ROOT_COUNT: "c:transactions/count_per_root_project@none",
    SPAN_USAGE: "c:transactions/usage@none",
    ENVIRONMENT: "environment",
    RELEASE: "release",
    STATUS: "session.status",
    TRANSACTION: "transaction",
    DECISION: "decision",
}
STATUS_IDS = {"init": 11, "exited": 12, "errored": 13, "crashed": 14, "abnormal": 15}
ENVIRONMENT_IDS = {"production": 21, "staging": 22, "canary": 23}


def bucket(
    when: float, project: int, version: int, metric_id: int, value: Any, tags: dict[int, Any]
) -> Doc:
    metric_type, _, path = NAMES[metric_id].partition(":")
    return {
        "org_id": 1,
        "project_id": project,
        "timestamp": int(when) // 10 * 10,
        "retention_days": 90,
        "sentry_received_timestamp": when,
        "mapping_meta": {"h": {str(key): NAMES[key] for key in (metric_id, *tags)}},
        "version": version,
        "use_case_id": path.split("/")[0],
        "metric_id": metric_id,
        "type": metric_type,
        "value": value,
        "tags": {str(key): tag for key, tag in tags.items()},
    }


def release_health(rng: random.Random, _index: int, when: float) -> Doc:
    project, size = pick_project(rng), skewed(rng, range(1, 40))
    environment, status = rng.choice(ENVIRONMENTS), skewed(rng, list(STATUS_IDS))
    values = {
        SESSIONS: float(size),
        USERS: sorted({skewed(rng, range(1, 5001)) * 7919 for _ in range(size)}),
        DURATION: [round(rng.lognormvariate(4, 1), 2) for _ in range(size)],
        CRASHED_SESSIONS: [rng.getrandbits(32) for _ in range(size // 4 + 1)],
    }
    metric_id = skewed(rng, list(values))
    tags = {
        ENVIRONMENT: ENVIRONMENT_IDS[environment],
        RELEASE: project * 100 + skewed(rng, range(5, -1, -1)),
        STATUS: STATUS_IDS[status],
    }
    return bucket(when, project, 1, metric_id, values[metric_id], tags)


def generic_counter(rng: random.Random, _index: int, when: float) -> Doc:
    project, metric_id = pick_project(rng), skewed(rng, [ROOT_COUNT, SPAN_USAGE])
    tags = {
        ENVIRONMENT: rng.choice(ENVIRONMENTS),
        RELEASE: f"shop-{project}@2.{skewed(rng, range(5, -1, -1))}.0",
        TRANSACTION: skewed(rng, ROUTES),
        DECISION: skewed(rng, ["drop", "keep"]),
    }
    return bucket(when, project, 2, metric_id, float(skewed(rng, range(1, 200))), tags)
