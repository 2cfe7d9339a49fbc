"""Transactions: timed requests and page loads, with their spans."""

import random
from collections import defaultdict
from typing import Any

from messages.events import NOUNS, ROUTES, event, insert
from messages.world import Doc, digest, hex_id, pick_project, skewed

SPAN_OPS = ["db", "http.client", "cache.get", "resource.script", "ui.render", "function"]
# Milliseconds of each measurement for a second of the transaction.
BROWSER_TIMINGS = {"fcp": 400, "lcp": 900, "ttfb": 120, "inp": 80}
SERVER_TIMINGS = {"time_to_first_query": 50}


def span(rng: random.Random, trace: Doc, start: float, seconds: float) -> Doc:
    op, noun = skewed(rng, SPAN_OPS), rng.choice(NOUNS)
    begin = start + rng.random() * seconds * 0.8
    millis = round(rng.random() * seconds * 200, 3)
    statement = f'SELECT "id", "state" FROM "{noun}" WHERE "id" = %s'
    return {
        "trace_id": trace["trace_id"],
        "span_id": hex_id(rng, 16),
        "parent_span_id": trace["span_id"],
        "op": op,
        "description": statement if op == "db" else f"GET /{noun}",
        "start_timestamp": round(begin, 6),
        "timestamp": round(begin + millis / 1000, 6),
        "exclusive_time": millis,
        "hash": digest(op + noun)[:16],
        "same_process_as_parent": True,
        "tags": {},
        "data": {"thread.name": "main"},
    }


def milliseconds(value: float, digits: int) -> Doc:
    return {"value": round(value, digits), "unit": "millisecond"}


def breakdown(spans: list[Doc]) -> Doc:
    spent: dict[str, float] = defaultdict(float)
    for each in spans:
        spent["ops." + each["op"].split(".")[0]] += each["exclusive_time"]
    spent["total.time"] = sum(spent.values())
    return {name: milliseconds(value, 3) for name, value in spent.items()}


def transaction(rng: random.Random, _index: int, when: float) -> list[Any]:
    project, route = pick_project(rng), skewed(rng, ROUTES)
    data = event(rng, when, project, route, "info")
    seconds = min(rng.lognormvariate(-1.4, 1.0), 60)
    start, in_browser = round(when - seconds, 6), data["platform"] == "javascript"

    trace = data["contexts"]["trace"]
    trace |= {
        "op": "pageload" if in_browser else "http.server",
        "hash": digest(route)[:16],
        "exclusive_time": round(seconds * 100, 3),
        "data": {"thread.id": rng.randint(1, 40)},
        "status": rng.choices(["ok", "internal_error", "not_found", "cancelled"], [90, 5, 3, 2])[0],
    }
    if rng.random() < 0.1:
        data["contexts"]["profile"] = {"profile_id": hex_id(rng), "type": "profile"}

    span_count = min(3 + int(rng.expovariate(1 / 10)), 80)
    spans = [span(rng, trace, start, seconds) for _ in range(span_count)]
    timings = {
        name: milliseconds(scale * seconds * rng.uniform(0.5, 1.1), 2)
        for name, scale in (BROWSER_TIMINGS if in_browser else SERVER_TIMINGS).items()
    }
    data |= {
        "type": "transaction",
        "title": route,
        "start_timestamp": start,
        "spans": spans,
        "transaction_info": {"source": "route"},
        "measurements": {"num_of_spans": {"value": span_count, "unit": "none"}, **timings},
        "breakdowns": {"span_ops": breakdown(spans)},
    }
    return insert(rng, data, group_id=None, primary_hash=None, message=route)
