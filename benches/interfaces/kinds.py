"""A stream for every storage: those of the workload, and plain messages for the others."""

import random
from dataclasses import replace

from loading import page_view
from messages import Maker, group_attributes
from messages.world import Doc, hex_id, iso, pick_project, skewed
from workload import KINDS, Kind


def owner(rng: random.Random) -> Doc:
    return {
        "org_id": 1,
        "organization_id": 1,
        "project_id": pick_project(rng),
        "retention_days": 90,
    }


def snapshot(rng: random.Random, index: int, when: float) -> Doc:
    """Of an issue of its own, so that no row replaces another."""
    return group_attributes.snapshot(rng, index, when) | {"group_id": index}


def session(rng: random.Random, _index: int, when: float) -> Doc:
    return owner(rng) | {
        "session_id": hex_id(rng),
        "distinct_id": f"{rng.randrange(5000):032x}",
        "seq": 0,
        "status": skewed(rng, ["exited", "crashed", "abnormal"]),
        "duration": rng.randrange(900),
        "started": iso(when),
        "received": iso(when),
        "release": f"1.{rng.randrange(5)}",
    }


def replay_click(rng: random.Random, index: int, when: float) -> Doc:
    click = {"event_hash": hex_id(rng), "timestamp": int(when), "node_id": index, "tag": "a"}
    return owner(rng) | {
        "replay_id": f"{index // 10:032x}",
        "start_time": int(when),
        "payload": {"type": "replay_actions", "clicks": [click | {"is_dead": 0, "is_rage": 0}]},
    }


def profile(rng: random.Random, _index: int, when: float) -> Doc:
    device = ["locale", "manufacturer", "model", "os_name", "os_version"]
    names = ["platform", "transaction_name", "version_name", "version_code"]
    return owner(rng) | {
        **{key: hex_id(rng) for key in ["transaction_id", "profile_id", "trace_id"]},
        **{key: hex_id(rng, 1) for key in [*names, *(f"device_{part}" for part in device)]},
        "received": int(when),
        "duration_ns": rng.getrandbits(32),
    }


def profile_chunk(rng: random.Random, _index: int, when: float) -> Doc:
    ids = {"profiler_id": hex_id(rng), "chunk_id": hex_id(rng)}
    return owner(rng) | ids | {"start_timestamp": when, "end_timestamp": when + 10}


def call_tree(rng: random.Random, _index: int, when: float) -> Doc:
    number, times = skewed(rng, range(200)), [rng.getrandbits(24) for _ in range(3)]
    function = {"fingerprint": number, "function": f"f{number}", "package": "shop", "in_app": True}
    return owner(rng) | {
        "transaction_name": "/",
        "timestamp": int(when),
        "platform": "rust",
        "profile_id": hex_id(rng),
        "functions": [function | {"self_times_ns": times}],
    }


def logged_query(rng: random.Random, index: int, when: float) -> Doc:
    return {
        "request": {"id": hex_id(rng), "body": {}, "referrer": "search"},
        "dataset": "events",
        "projects": [pick_project(rng)],
        "status": "success",
        "timing": {"timestamp": int(when), "duration_ms": rng.randrange(500)},
        "query_list": [{"sql": f"SELECT {index}", "status": "success", "stats": {}}],
    }


def model_call(rng: random.Random, _index: int, when: float) -> Doc:
    usage = {"prompt_tokens": rng.randrange(9000), "total_cost_usd": rng.random()}
    return owner(rng) | usage | {"timestamp": iso(when), "litellm_call_id": hex_id(rng)}


def issue_change(rng: random.Random, index: int, _when: float) -> Doc:
    return owner(rng) | {"offset": index, "record_deleted": 0, "id": index, "group_id": index}


def kind(storage: str, make: Maker, table: str = "") -> Kind:
    table = table or f"{storage}_local"
    return Kind(storage, make, {}, storage, f"growth-{storage}", table)


EVERY_KIND = [
    *(
        replace(each, make=snapshot) if each.make is group_attributes.snapshot else each
        for each in KINDS
    ),
    kind("page_views", page_view),
    kind("sessions_raw", session),
    kind("replays", replay_click),
    kind("profiles", profile),
    kind("profile_chunks", profile_chunk),
    kind("functions_raw", call_tree),
    kind("querylog", logged_query),
    kind("llm_proxy_cost_raw", model_call),
    kind("groupassignees", issue_change, "groupassignee_local"),
    kind("groupedmessages", issue_change, "groupedmessage_local"),
]
