"""What the splitters and the tag index save on five million errors."""

import json

import report
from api import serving
from clickhouse import DATABASE, ClickHouse
from figures import NITROX
from options import Options
from workload import Query

ROWS = 5_000_000
DAYS = 28
SPLITTERS = ("time_split", "column_split")

# One event in about 50,000 gets each value of the tag `order`.
COPIES = """
INSERT INTO {table}
SELECT * EXCEPT (copy) REPLACE (
    timestamp - 86400 * (copy % {days}) - cityHash64(event_id, copy) % 60 AS timestamp,
    reinterpretAsUUID(sipHash128(event_id, copy)) AS event_id,
    arrayPushBack(`tags.key`, 'order') AS `tags.key`,
    arrayPushBack(`tags.value`, toString(cityHash64(offset, copy) % 50000)) AS `tags.value`)
FROM {table}_seed ARRAY JOIN range({first}, {last}) AS copy
SETTINGS max_block_size = 2000, min_insert_block_size_bytes = 1000000000,
    prefer_column_name_to_alias = 1
"""

NARROW = "event_id, group_id, project_id, timestamp"
WIDE = (
    f"{NARROW}, title, message, culprit, release, environment, user, tags.key, tags.value, "
    "contexts.key, contexts.value, exception_stacks.value, exception_frames.filename"
)
SHARED = "event_id, title, message, release, user, tags.key, tags.value, contexts.value"
BY_RELEASE = "ORDER BY release DESC LIMIT 50"
NEWEST = "ORDER BY timestamp DESC, event_id DESC LIMIT 50"
# Each with its entity, columns, further condition and ending, and the rules that concern it.
CASES = {
    "newest, 4 columns": ("events", NARROW, "", NEWEST, ("time_split",)),
    "newest, 16 columns": ("events", WIDE, "", NEWEST, ("time_split",)),
    "newest, 16 columns, with a common tag": (
        "events",
        WIDE,
        "AND tags[browser.name] = 'Safari'",
        NEWEST,
        ("time_split",),
    ),
    "newest, 16 columns, nothing matches": (
        "events",
        WIDE,
        "AND message LIKE '%no such text%'",
        NEWEST,
        ("time_split",),
    ),
    "newest errors and transactions": (
        "discover",
        SHARED,
        "",
        NEWEST,
        SPLITTERS,
    ),
    "errors and transactions by release": ("discover", SHARED, "", BY_RELEASE, SPLITTERS),
    "count with a rare tag": ("events", "count()", "AND tags[order] = '7'", "", ("hash_index",)),
    "count with a common tag": (
        "events",
        "count()",
        "AND tags[browser.name] = 'Safari'",
        "",
        ("hash_index",),
    ),
}


def multiply_errors(clickhouse: ClickHouse) -> None:
    """Replace the errors of one day by copies of them over four weeks."""
    table, copies = f"{DATABASE}.errors_local", ROWS // clickhouse.count_rows("errors_local")
    clickhouse.execute(f"CREATE TABLE {table}_seed ENGINE = Memory AS SELECT * FROM {table}")
    clickhouse.execute(f"TRUNCATE TABLE {table} SYNC")
    for first in range(0, copies, 10):
        report.progress(f"Copying errors: {first} of {copies} times")
        last = min(first + 10, copies)
        clickhouse.execute(COPIES.format(table=table, days=DAYS, first=first, last=last))
    clickhouse.merge_fully()


def request(name: str, disabled: list[str]) -> Query:
    entity, columns, condition, ending, _ = CASES[name]
    text = (
        f"MATCH ({entity}) SELECT {columns} WHERE project_id IN (1, 2, 3, 4, 5, 6, 7, 8) "
        "AND timestamp >= toDateTime('2036-02-04') AND timestamp < toDateTime('2036-03-04') "
        f"{condition} {ending}"
    )
    body = json.dumps({"query": text, "disable": disabled}).encode()
    return Query(name, frozenset({"errors"}), "/discover/snql", body)


def measure_rules(options: Options, clickhouse: ClickHouse) -> None:
    multiply_errors(clickhouse)
    rows = []
    with serving(options.apis[NITROX], clickhouse) as api:
        for name, (*_, rules) in CASES.items():
            report.progress(f"Timing {name}")
            for rule in (None, *rules):
                query = request(name, [other for other in rules if other != rule])
                cost = api.measure(query, options.runs, clickhouse)
                figures = (cost.clickhouse_cpu_seconds, cost.latency_seconds)
                rows.append([name, rule or "none", *(f"{each * 1e3:,.0f}" for each in figures)])
    title = f"Rules on {clickhouse.count_rows('errors_local'):,} errors, {options.runs} runs"
    report.print_table(title, ["Query", "Rule", "ClickHouse CPU, ms", "Latency, ms"], rows)
