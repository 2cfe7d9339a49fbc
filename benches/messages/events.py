"""The payload and the envelope that Sentry's kinds of event have in common."""

import random
from typing import Any

from messages.world import PLATFORMS, Doc, hex_id, iso, skewed

# platform: (SDK, runtime, file suffix, exception types)
STACKS = {
    "python": (
        "sentry.python.django",
        "CPython 3.12.4",
        "py",
        ["KeyError", "ValueError", "OperationalError"],
    ),
    "javascript": (
        "sentry.javascript.react",
        "V8 12.4.254",
        "tsx",
        ["TypeError", "ChunkLoadError", "AbortError"],
    ),
    "java": (
        "sentry.java.android",
        "ART 2.1.0",
        "java",
        ["NullPointerException", "IOException", "ANR"],
    ),
    "node": ("sentry.javascript.node", "node 22.3.0", "js", ["Error", "RangeError", "FetchError"]),
    "cocoa": (
        "sentry.cocoa",
        "Swift 5.10",
        "swift",
        ["EXC_BAD_ACCESS", "NSRangeException", "App Hanging"],
    ),
    "php": (
        "sentry.php.laravel",
        "php 8.3.8",
        "php",
        ["ErrorException", "QueryException", "TypeError"],
    ),
}
NOUNS = [
    "cart",
    "order",
    "invoice",
    "account",
    "search",
    "payment",
    "catalog",
    "session",
    "shipment",
    "coupon",
    "review",
    "report",
]
LIBRARIES = [
    "router",
    "orm",
    "http",
    "cache",
    "queue",
    "auth",
    "templates",
    "metrics",
    "crypto",
    "json",
    "retry",
    "pool",
]
PEOPLE = [
    "ana",
    "björn",
    "chen",
    "dmitri",
    "émilie",
    "farid",
    "grace",
    "由美",
    "o'neil",
    "priya",
]
PLACES = [
    ("US", "California", "San Jose"),
    ("DE", "Bayern", "München"),
    ("BR", "São Paulo", "Campinas"),
    ("JP", "Tokyo", "東京"),
    ("IN", "Karnataka", "Bengaluru"),
    ("PL", "Łódzkie", "Łódź"),
]
BROWSERS = ["Chrome 126.0.0", "Safari 17.5", "Firefox 127.0", "Edge 126.0.0", "Chrome 119.0.0"]
SYSTEMS = ["Windows 10", "macOS 14.5", "Android 14", "iOS 17.5.1", "Linux 6.8"]
ENVIRONMENTS = ["production"] * 8 + ["staging", "canary"]
ROUTES = [f"/api/{noun}s/{tail}" for tail in ("", "{id}/", "{id}/history/") for noun in NOUNS]


def product(kind: str, text: str) -> Doc:
    name, version = text.rsplit(" ", 1)
    return {"name": name, "version": version, "type": kind}


def event(rng: random.Random, when: float, project: int, route: str, level: str) -> Doc:
    platform = PLATFORMS[project - 1]
    sdk, runtime, _, _ = STACKS[platform]
    user_id = skewed(rng, range(1, 5001))
    name, (country, region, city) = PEOPLE[user_id % 10], PLACES[user_id % 6]
    browser, system = skewed(rng, BROWSERS), skewed(rng, SYSTEMS)
    release, environment = (
        f"shop-{project}@2.{skewed(rng, range(5, -1, -1))}.0",
        rng.choice(ENVIRONMENTS),
    )
    url = "https://shop.example" + route.replace("{id}", str(rng.randint(1, 9999)))
    tags = {
        "browser": browser,
        "browser.name": browser.split()[0],
        "environment": environment,
        "level": level,
        "os": system,
        "os.name": system.split()[0],
        "runtime": runtime,
        "sentry:release": release,
        "server_name": f"web-{skewed(rng, range(24))}",
        "transaction": route,
        "url": url,
        "customer.plan": skewed(rng, ["free", "team", "business", "enterprise"]),
        "region": region,
    }
    data: Doc = {
        "event_id": hex_id(rng),
        "project": project,
        "level": level,
        "version": "7",
        "logger": "",
        "platform": platform,
        "timestamp": when,
        "received": round(when + rng.random(), 6),
        "release": release,
        "environment": environment,
        "transaction": route,
        "culprit": route,
        "request": {
            "url": url,
            "method": skewed(rng, ["GET", "POST", "PUT", "DELETE"]),
            "query_string": [["page", str(rng.randint(1, 9))]],
            "headers": [
                ["Accept", "application/json"],
                ["Accept-Language", "en-US,en;q=0.9"],
                ["Cookie", "[Filtered]"],
                ["Referer", f"https://shop.example/{rng.choice(NOUNS)}"],
                ["User-Agent", f"Mozilla/5.0 ({system}) {browser}"],
                ["X-Request-Id", hex_id(rng)],
            ],
        },
        "contexts": {
            "browser": product("browser", browser),
            "os": product("os", system),
            "runtime": product("runtime", runtime),
            "device": {
                "family": skewed(rng, ["Desktop", "iPhone", "Pixel"]),
                "arch": "arm64",
                "simulator": False,
                "battery_level": rng.randint(2, 200) / 2,
                "memory_size": 2 ** rng.randint(31, 35),
                "type": "device",
            },
            "trace": {
                "trace_id": hex_id(rng),
                "span_id": hex_id(rng, 16),
                "op": "http.server",
                "status": "ok",
                "sampled": True,
                "client_sample_rate": 0.25,
                "type": "trace",
            },
        },
        "sdk": {
            "name": sdk,
            "version": skewed(rng, ["9.4.1", "9.2.0", "8.55.0"]),
            "integrations": LIBRARIES[:7],
            "packages": [{"name": "pkg:" + sdk, "version": "9.4.1"}],
        },
        "extra": {"attempt": rng.randint(1, 3), "argv": ["serve", "--workers", "4"]},
    }
    if rng.random() < 0.85:
        address = (
            f"2001:db8::{user_id:x}" if user_id % 7 == 0 else f"198.51.100.{user_id % 254 + 1}"
        )
        data["user"] = {
            "id": str(user_id),
            "username": f"{name}{user_id}",
            "email": f"user{user_id}@shop.example",
            "ip_address": address,
            "geo": {"country_code": country, "region": region, "city": city},
        }
        tags["sentry:user"] = f"id:{user_id}"
    if platform in ("cocoa", "java"):
        data["dist"] = tags["sentry:dist"] = str(skewed(rng, range(410, 400, -1)))
        data["contexts"]["app"] = {
            "app_name": "Shop",
            "start_type": rng.choice(["cold", "warm"]),
            "type": "app",
        }
    if platform == "javascript" and rng.random() < 0.3:
        data["contexts"]["replay"] = {"replay_id": hex_id(rng), "type": "replay"}
    return data | {"tags": sorted(map(list, tags.items()))}


def insert(rng: random.Random, data: Doc, **fields: Any) -> list[Any]:
    """Wrap a payload the way Sentry's event stream does."""
    body = {
        "event_id": data["event_id"],
        "organization_id": 1,
        "project_id": data["project"],
        "platform": data["platform"],
        "datetime": iso(data["timestamp"]),
        "data": data,
        "retention_days": 30 if data["project"] == 6 else 90,
        "group_ids": [],
        **fields,
    }
    return [
        2,
        "insert",
        body,
        {
            "is_new": rng.random() < 0.02,
            "is_regression": False,
            "is_new_group_environment": False,
            "queue": "post_process",
            "skip_consume": False,
        },
    ]
