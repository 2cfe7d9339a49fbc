"""Error events. Issues are numbered project * 1000 + rank; low ranks get most of the events."""

import random
from functools import cache
from typing import Any

from messages.events import LIBRARIES, NOUNS, ROUTES, STACKS, event, insert
from messages.world import PLATFORMS, Doc, digest, hex_id, iso, pick_project, skewed

ISSUES_PER_PROJECT = 400
VERBS = [
    "load",
    "save",
    "render",
    "validate",
    "dispatch",
    "resolve",
    "fetch",
    "apply",
    "parse",
    "submit",
]
COMPLAINTS = [
    "Cannot read properties of undefined (reading '{}')",
    "timeout after 30000 ms while waiting for {}",
    'duplicate key value violates unique constraint "{}_pkey"',
    "no such file: C:\\data\\{}.tmp",
    "Ungültiger Wert für „{}“",
    "{} の読み込みに失敗しました",
    "не удалось сохранить {} 💥",
    "unexpected token in {}:\n\tline 1, column 17",
]


def frame(rng: random.Random, platform: str) -> Doc:
    in_app, verb, noun = rng.random() < 0.4, rng.choice(VERBS), rng.choice(NOUNS)
    package = "shop" if in_app else rng.choice(LIBRARIES)
    path = f"{package}/{noun}/{verb}.{STACKS[platform][2]}"
    out: Doc = {
        "function": f"{verb}_{noun}",
        "module": f"{package}.{noun}.{verb}",
        "filename": path,
        "abs_path": f"/srv/app/{path}",
        "lineno": rng.randint(1, 900),
        "in_app": in_app,
    }
    if platform in ("javascript", "node"):
        out["colno"] = rng.randint(1, 120)
    if platform in ("cocoa", "java"):
        return out | {"package": package.title(), "instruction_addr": "0x" + hex_id(rng, 10)}
    code = [f"    {rng.choice(NOUNS)} = {rng.choice(VERBS)}({noun}, retries={n})" for n in range(5)]
    out |= {"pre_context": code[:2], "context_line": code[2], "post_context": code[3:]}
    if in_app and platform == "python":
        out["vars"] = {
            "self": f"<{noun.title()}View object>",
            noun: {"id": rng.randint(1, 10**6), "paid": "False"},
        }
    return out


@cache
def issue(group_id: int) -> tuple[list[Doc], str, str]:
    """The exception chain, route and level that all events of one issue share."""
    rng, platform = random.Random(group_id), PLATFORMS[group_id // 1000 - 1]
    chain = [
        {
            "type": rng.choice(STACKS[platform][3]),
            "value": rng.choice(COMPLAINTS).format(rng.choice(NOUNS)),
            "mechanism": {
                "type": rng.choice(["generic", "middleware", "onerror"]),
                "handled": rng.random() < 0.6,
            },
            "thread_id": rng.choice([1, 1, 7]),
            "stacktrace": {"frames": [frame(rng, platform) for _ in range(depth)]},
        }
        for depth in rng.choice([[6], [9], [12], [16], [4, 8], [7, 10]])
    ]
    return chain, skewed(rng, ROUTES), skewed(rng, ["error", "warning", "fatal", "info"])


def breadcrumb(rng: random.Random, when: float) -> Doc:
    noun = rng.choice(NOUNS)
    details: Doc = rng.choice(
        [
            {
                "type": "http",
                "category": "fetch",
                "data": {
                    "method": "GET",
                    "status_code": 200,
                    "url": f"/api/{noun}s/{rng.randint(1, 99999)}/",
                },
            },
            {
                "type": "default",
                "category": "query",
                "message": f'SELECT * FROM "{noun}" WHERE "id" = %s LIMIT 21',
            },
            {
                "type": "ui",
                "category": "ui.click",
                "message": f'div#{noun} > button.primary[aria-label="Weiter →"]',
            },
        ]
    )
    return {"timestamp": round(when, 3), "level": "info"} | details


def first_seen(group_id: int, when: float) -> float:
    return when // 86400 * 86400 - (group_id * 7919 % 500 + 1) * 3600


def error(rng: random.Random, _index: int, when: float) -> list[Any]:
    project = pick_project(rng)
    group_id = project * 1000 + skewed(rng, range(ISSUES_PER_PROJECT))
    chain, route, level = issue(group_id)
    last, data = chain[-1], event(rng, when, project, route, level)
    title, top = (
        f"{last['type']}: {last['value'].splitlines()[0]}",
        last["stacktrace"]["frames"][-1],
    )
    data["tags"] = sorted(
        [
            *data["tags"],
            ["handled", "yes" if last["mechanism"]["handled"] else "no"],
            ["mechanism", last["mechanism"]["type"]],
        ]
    )
    data["contexts"]["flags"] = {
        "values": [
            {"flag": f"new-{noun}", "result": rng.random() < 0.5}
            for noun in rng.sample(NOUNS, rng.randint(0, 6))
        ]
    }
    data |= {
        "type": "error",
        "title": title,
        "location": top["filename"],
        "exception": {"values": chain},
        "threads": {
            "values": [
                {"id": 1, "name": "main", "main": True},
                {"id": 7, "name": "worker", "main": False},
            ]
        },
        "breadcrumbs": {
            "values": [breadcrumb(rng, when - n / 3) for n in range(rng.randint(8, 26), 0, -1)]
        },
        "modules": {
            f"{lib}-{part}": f"{len(lib)}.{project}.{len(part)}"
            for lib in LIBRARIES
            for part in ("core", "client", "extras")[: 1 + project % 3]
        },
        "fingerprint": ["{{ default }}"],
        "hashes": [digest(str(group_id))],
        "metadata": {"type": last["type"], "value": last["value"], "function": top["function"]},
    }
    return insert(
        rng,
        data,
        group_id=group_id,
        primary_hash=digest(str(group_id)),
        group_first_seen=iso(first_seen(group_id, when)),
        message=f"{last['value']} {last['type']} {top['function']} {route}",
    )
