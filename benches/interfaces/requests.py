"""Long queries in each language, and large posts. limits.py has more shapes of SnQL."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import limits
import messages
from interfaces import Bench, Cpu, Growth, grow, request
from limits import Request
from loading import page_view

METRIC = "sum(c:a/b@none)"


def snql(conditions: int) -> Request:
    return limits.BELOW["conditions"][0](conditions)


def mql(query: str, keys: int = 0) -> Request:
    context = {
        "start": "2036-03-03T00:00:00",
        "end": "2036-03-04T00:00:00",
        "scope": {"org_ids": [1], "project_ids": [1], "use_case_id": "a"},
        "rollup": {"granularity": 60, "interval": 3600},
        "indexer_mappings": {"c:a/b@none": 1} | {f"k{key}": 2 + key for key in range(keys)},
    }
    body = {"query": query, "mql_context": context, "dry_run": True}
    return request("/generic_metrics/mql", body)


def mql_filters(count: int) -> Request:
    return mql(f"{METRIC}{{{' '.join(f'k{key}:v' for key in range(count))}}}", count)


def mql_values(count: int) -> Request:
    return mql(f"{METRIC}{{k0:[{limits.listed(lambda value: f'v{value}', count)}]}}", 1)


def mql_terms(count: int) -> Request:
    return mql(" + ".join(f"{METRIC}{{k0:v{term}}}" for term in range(count)), 1)


def json_body(**parts: Any) -> Request:
    day = {"from_date": "2036-03-03", "to_date": "2036-03-04"}
    body = {"dataset": "events", "project": 1, "selected_columns": ["group_id"], "dry_run": True}
    return request("/query", body | day | parts)


def json_conditions(count: int) -> Request:
    return json_body(conditions=[[f"tags[k{key}]", "=", "v"] for key in range(count)])


def json_aggregations(count: int) -> Request:
    aggregations = [["uniq", f"tags[k{key}]", f"a{key}"] for key in range(count)]
    return json_body(selected_columns=[], aggregations=aggregations)


def explain(conditions: int) -> Request:
    query = json.loads(snql(conditions).pieces[0])["query"]
    return request("/web/explain", {"query": query})


def post(seed: int, count: int) -> Request:
    return limits.post(b"\n".join(messages.generate("page_views", page_view, count, seed)))


def invalid_post(count: int) -> Request:
    lines = limits.view(duration_ms=-1) * count
    return replace(limits.post(lines), path="/ingest/page_views?invalid=dead-letter")


def measure(bench: Bench) -> Iterator[Growth]:
    cases: dict[str, tuple[Callable[[int], Request], int]] = {
        "SnQL, conditions": (snql, 2000),
        "MQL, filters": (mql_filters, 1000),
        "MQL, values in a filter": (mql_values, 5000),
        "MQL, terms of a formula": (mql_terms, 5),
        "JSON body, conditions": (json_conditions, 1000),
        "JSON body, aggregations": (json_aggregations, 1000),
        "explain, conditions": (explain, 2000),
        "post, messages": (partial(post, bench.seed), 5000),
        "post, dead letters": (invalid_post, 5000),
    }
    with bench.serving() as api:

        def cost(make: Callable[[int], Request], size: int) -> Cpu:
            return bench.least_cost(api, make(size))

        for name, (make, size) in cases.items():
            yield grow(name, size, partial(cost, make))
