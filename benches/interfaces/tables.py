"""Queries, replacements, deletes and `migrate`, on tables of 2 and of 20 million rows.

Each step adds a week of a hundred projects, in two partitions of one part each, so ClickHouse has
nothing to merge. Two quiet projects have rows in the first week alone: their rows do not grow.
"""

from collections.abc import Callable, Iterator
from functools import partial

import alerts
import report
from api import Api
from clickhouse import DATABASE
from interfaces import Bench, Cpu, Growth, changes, request, send
from limits import Request
from messages import START
from processes import BenchmarkError

PART_ROWS, PROJECTS, WEEKS = 1_000_000, 100, 10
BUSY = list(range(3, PROJECTS + 1))
FROM, TO = "2036-03-03T00:00:00", "2036-05-12T00:00:00"
RANGE = f"timestamp >= toDateTime('{FROM}') AND timestamp < toDateTime('{TO}')"

# The columns of each table beside the project and the retention, with their values.
COLUMNS = {
    "errors_local": {
        "timestamp": "time",
        "event_id": "id",
        "group_id": "hash % 50",
        "type": "'error'",
    },
    "search_issues_local_v2": {
        "client_timestamp": "time",
        "occurrence_id": "id",
        "group_id": "hash % 50",
    },
    "metrics_counters_v2_local": {
        "use_case_id": "'a'",
        "org_id": "1",
        "metric_id": "1",
        "granularity": "60",
        "timestamp": "toStartOfMinute(time)",
        "value": "initializeAggregation('sumState', toFloat64(hash % 9))",
    },
}
INSERT = """
INSERT INTO {table} (project_id, retention_days, {columns})
WITH cityHash64(number, {seed}, {start}, {days}) AS hash, reinterpretAsUUID(hash) AS id,
    toDateTime({start} + number % {per_project} * 60) AS time
SELECT {first_project} + intDiv(number, {per_project}), {days}, {values} FROM numbers({rows})
SETTINGS optimize_on_insert = 0, min_insert_block_size_bytes = 4000000000
"""


def add_week(bench: Bench, week: int) -> None:
    report.progress(f"Adding week {week + 1} of {WEEKS}")
    for table, columns in COLUMNS.items():
        for days in (60, 90):
            sql = INSERT.format(
                table=f"{DATABASE}.{table}",
                columns=", ".join(columns),
                values=", ".join(columns.values()),
                first_project=BUSY[0] if week else 1,
                per_project=PART_ROWS // PROJECTS,
                start=int(START) + week * 7 * 86400,
                rows=PART_ROWS,
                seed=bench.seed,
                days=days,
            )
            bench.clickhouse.execute(sql)
        if (rows := bench.clickhouse.count_rows(table)) < 0.99 * 2 * PART_ROWS * (week + 1):
            raise BenchmarkError(f"{table} has only {rows} rows after {week + 1} weeks")


def snql(select: str, projects: list[int], ending: str, **flags: bool) -> Request:
    where = f"project_id IN array({', '.join(map(str, projects))}) AND {RANGE}"
    query = f"MATCH (events) SELECT {select} WHERE {where} {ending}"
    return request("/events/snql", {"query": query, **flags})


def json_body(projects: list[int]) -> Request:
    scope = {"dataset": "events", "project": projects, "from_date": FROM, "to_date": TO}
    counts = {"groupby": ["group_id"], "aggregations": [["count()", "", "n"]]}
    return request("/query", scope | counts)


def mql(projects: list[int]) -> Request:
    context = {
        "start": FROM,
        "end": TO,
        "scope": {"org_ids": [1], "project_ids": projects, "use_case_id": "a"},
        "rollup": {"granularity": 60, "interval": 86400},
        "indexer_mappings": {"c:a/b@none": 1},
    }
    return request("/metrics/mql", {"query": "sum(c:a/b@none)", "mql_context": context})


def cases(bench: Bench, api: Api, turn: int) -> dict[str, tuple[int, Callable[[], Cpu]]]:
    """Each with the growth of its job. No turn changes rows that another has changed."""

    def query(sent: Request) -> Callable[[], Cpu]:
        if '"data":[{' not in (answer := send(api, sent)):
            raise BenchmarkError(f"a query found no rows: {answer}")
        return partial(bench.least_cost, api, sent)

    top, newest = "ORDER BY n DESC LIMIT 10", "ORDER BY timestamp DESC, event_id DESC LIMIT 50"
    counts = "count() AS n BY group_id"
    return {
        "SnQL, top issues": (10, query(snql(counts, BUSY[1:], top))),
        "SnQL, consistent": (10, query(snql(counts, BUSY[1:11], top, consistent=True))),
        "SnQL, newest events": (10, query(snql("event_id, timestamp, title", BUSY[1:], newest))),
        "SnQL, a quiet project": (1, query(snql(counts, [1], top))),
        "JSON body, counts": (10, query(json_body(BUSY[1:]))),
        "MQL, a sum by day": (10, query(mql(BUSY))),
        "MQL, a quiet project": (1, query(mql([1]))),
        "replacement": (10, partial(changes.replace, bench, api, [(BUSY[0], turn, 100 + turn)])),
        "replacement, a quiet project": (
            1,
            partial(changes.replace, bench, api, [(2, turn, 100 + turn)]),
        ),
        "delete": (10, partial(changes.delete, bench, api, [(BUSY[0], turn)])),
        # For any mutation, even one confined to a partition, ClickHouse links every part anew.
        "delete, a quiet project": (10, partial(changes.delete, bench, api, [(2, turn)])),
        "migrate, with nothing to do": (1, partial(bench.cost, partial(bench.run, "migrate"))),
    }


def measure(bench: Bench) -> Iterator[Growth]:
    bench.create_topics([*alerts.TOPICS, "event-replacements"])
    bench.kafka.replace_backlog("events", [], ())
    add_week(bench, 0)
    with bench.serving("serve --datasets events") as api:
        usual = {name: cost() for name, (_, cost) in cases(bench, api, 0).items()}
        for week in range(1, WEEKS):
            add_week(bench, week)
        for name, (job, cost) in cases(bench, api, 1).items():
            yield Growth(name, 2 * PART_ROWS, usual[name], cost(), job)
