"""Outcomes: what became of the items that SDKs sent."""

import random

from messages.world import Doc, hex_id, iso, pick_project, skewed


def outcome(rng: random.Random, _index: int, when: float) -> Doc:
    project, category = pick_project(rng), skewed(rng, [1, 2, 12, 4, 7, 6])
    code, reason = skewed(
        rng,
        [
            (0, None),
            (5, "sample_rate"),
            (1, "browser-extensions"),
            (2, "usage_exceeded"),
            (5, "before_send"),
            (3, "too_large"),
            (5, "network_error"),
            (4, "abuse_limit"),
        ],
    )
    out: Doc = {
        "timestamp": iso(when),
        "org_id": 1,
        "project_id": project,
        "key_id": project * 10,
        "outcome": code,
        "reason": reason,
        "category": category,
        "quantity": rng.randint(200, 900_000) if category == 4 else skewed(rng, range(1, 60)),
    }
    return out | (
        {"event_id": hex_id(rng), "quantity": 1}
        if code == 0 and category < 3
        else {"source": "relay"}
    )
