"""Many replacements, deletes and subscriptions, each on few rows."""

import json
import os
import random
from collections.abc import Iterator
from functools import partial
from itertools import count, islice

import alerts
import subscriptions
from api import Api
from clickhouse import DATABASE
from interfaces import Bench, Cpu, Growth, fetch, grow, request, send
from limits import Request
from messages import START
from messages.world import iso
from processes import BenchmarkError

TICKS = 5
# Each project has one row in each of ten groups.
ROWS = """
INSERT INTO {database}.{table} (project_id, group_id, {id}, {time}, retention_days)
SELECT 1000 + intDiv(number, 10), number % 10, generateUUIDv4(), {start}, 90 FROM numbers(5000)
"""


def replace(bench: Bench, api: Api, merges: list[tuple[int, int, int]]) -> Cpu:
    """Merges a group into another in each of some projects, and waits until that is done."""

    def message(project: int, old: int, new: int) -> str:
        groups = {"previous_group_ids": [old], "new_group_id": new}
        details = {"project_id": project, "datetime": iso(START + 86400 * 365)} | groups
        return json.dumps([2, "end_merge", details])

    def work() -> None:
        goal = applied(api) + len(merges)
        lines = "\n".join(message(*merge) for merge in merges)
        send(api, Request("/ingest/errors", [lines.encode()]))
        api.process.wait_until("replace", lambda: applied(api) == goal, 600, interval=0.5)

    cost = bench.cost(work, api.process)
    for column, is_there in [(1, False), (2, True)]:
        groups = ", ".join(f"({merge[0]}, {merge[column]})" for merge in merges)
        rows = bench.clickhouse.count_rows(
            f"errors_local FINAL WHERE (project_id, group_id) IN ({groups})"
        )
        if bool(rows) != is_there:
            raise BenchmarkError(f"after the merges, {rows} rows are in the groups {groups}")
    return cost


def applied(api: Api) -> int:
    series = 'nitrox_replacements_total{storage="errors",outcome="applied"} '
    lines = fetch(api, "/metrics").splitlines()
    return sum(int(line.removeprefix(series)) for line in lines if line.startswith(series))


def delete(bench: Bench, api: Api, groups: list[tuple[int, int]]) -> Cpu:
    """Deletes a group in each of some projects, and waits until ClickHouse has finished."""
    unfinished = "SELECT count() FROM system.mutations WHERE NOT is_done"

    def work() -> None:
        for project, group in groups:
            columns = {"project_id": [project], "group_id": [group]}
            answer = send(api, request("/search_issues", {"query": {"columns": columns}}, "DELETE"))
            if "rows_to_delete" not in answer:
                raise BenchmarkError(f"a delete found no rows: {answer}")
        api.process.wait_until(
            "delete", lambda: not int(bench.clickhouse.execute(unfinished)), 600, interval=0.5
        )

    return bench.cost(work, api.process)


def subscribe(bench: Bench, api: Api, number: int) -> Cpu:
    bodies = islice(subscriptions.requests(), number)
    sent = [request("/events/events/subscriptions", body) for body in bodies]
    return bench.cost(lambda: [send(api, each) for each in sent], api.process)


def run_subscriptions(bench: Bench, last_window: int, number: int) -> Cpu:
    """From their import to the end of a scheduler that has run them over some windows."""
    nitrox = alerts.Nitrox(bench.nitrox, bench.clickhouse)
    results = alerts.Results(os.environ["DEFAULT_BROKERS"], alerts.RESULTS)
    bench.clickhouse.execute(f"TRUNCATE TABLE {DATABASE}.nitrox_subscriptions")
    goal = results.count() + TICKS * number

    def work() -> None:
        first = last_window - 60 * (TICKS - 1)
        nitrox.import_events(islice(subscriptions.requests(), number), first)
        with nitrox.start(subscriptions.SCHEDULER) as scheduler:
            scheduler.wait_until("answer", lambda: results.count() >= goal, 600, interval=0.2)

    return bench.cost(work)


def measure(bench: Bench) -> Iterator[Growth]:
    bench.create_topics([*alerts.TOPICS, "event-replacements"])
    rng, projects = random.Random(bench.seed), count(1000)
    for table, id_column, time_column in [
        ("errors_local", "event_id", "timestamp"),
        ("search_issues_local_v2", "occurrence_id", "client_timestamp"),
    ]:
        names = {"table": table, "id": id_column, "time": time_column}
        bench.clickhouse.execute(ROWS.format(database=DATABASE, start=int(START), **names))
    # The events end just after the last window is due, so that no later one is.
    last_window = alerts.last_minute() - 60
    end = last_window + subscriptions.DELAY_SECONDS + 20
    ages = reversed(range(1200 * 5))
    events = (alerts.error(rng.randint(1, subscriptions.PROJECTS), end - n // 5, n) for n in ages)
    bench.kafka.replace_backlog("events", events, ())

    with bench.serving("serve --datasets events") as api:
        yield grow(
            "replacements",
            15,
            lambda n: replace(
                bench, api, [(next(projects), rng.randrange(10), 10) for _ in range(n)]
            ),
        )
        yield grow(
            "deletes",
            10,
            lambda n: delete(bench, api, [(next(projects), rng.randrange(10)) for _ in range(n)]),
        )
    with bench.serving() as api:
        yield grow("subscriptions created", 20, partial(subscribe, bench, api))
    with alerts.Nitrox(bench.nitrox, bench.clickhouse).start("consumer --storage errors"):
        name = f"subscriptions imported, and run {TICKS} times"
        yield grow(
            name, subscriptions.SUBSCRIPTIONS // 10, partial(run_subscriptions, bench, last_window)
        )
