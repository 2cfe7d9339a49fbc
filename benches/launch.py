"""Measures the time from starting an API to its first whole answer to a query of the workload.

ClickHouse is running and the programs' files are in the page cache. The sides take turns.
"""

import time

import report
from api import launching
from clickhouse import ClickHouse
from options import Options
from processes import Contender
from workload import Query

POLL_SECONDS = 0.0005


def time_launch(contender: Contender, query: Query, clickhouse: ClickHouse) -> float:
    start = time.perf_counter()
    with launching(contender, clickhouse.env) as api:
        goal = f"answer {query.name}"
        api.process.wait_until(goal, lambda: api.can_answer(query), interval=POLL_SECONDS)
        return time.perf_counter() - start


def measure_launches(options: Options, clickhouse: ClickHouse) -> dict[str, list[float]]:
    report.progress("Timing launches")
    seconds: dict[str, list[float]] = {side: [] for side in options.apis}
    for side in list(options.apis) * options.method.repeats:
        seconds[side].append(time_launch(options.apis[side], options.queries[0], clickhouse))
    return seconds
