"""Measures peak memory before a backlog of 2 GB: while inserts fail, and then while it drains.

Usage: scripts/python scripts/kafka python benches/memory.py NITROX
"""

import os
import sys
import time
from collections.abc import Sequence
from itertools import cycle, islice

import messages
from clickhouse import DATABASE, ClickHouse, migrated_clickhouse
from kafka import Kafka
from processes import free_port, running
from workload import KINDS, Kind

BACKLOG_BYTES = 2 * 10**9
STALL_SECONDS = 20
DRAIN_SECONDS = 30
DISTINCT_MESSAGES = 2000


def measure(
    command: Sequence[str], kinds: Sequence[Kind], kafka: Kafka, clickhouse: ClickHouse
) -> None:
    for kind in kinds:
        pool = list(messages.generate(kind.name, kind.make, DISTINCT_MESSAGES, 0))
        # Small messages would take minutes to produce, and a million are as good a backlog.
        count = min(BACKLOG_BYTES * len(pool) // sum(map(len, pool)) // min(len(kinds), 2), 10**6)
        kafka.replace_backlog(kind.topic, islice(cycle(pool), count), kind.headers)
        print(f"  {kind.name}: {count * sum(map(len, pool)) / len(pool) / 1e6:,.0f} MB")
        clickhouse.execute(f"DETACH TABLE {DATABASE}.{kind.table}")
    with running("Nitrox", command, clickhouse.env) as nitrox:
        time.sleep(STALL_SECONDS)
        stalled = nitrox.peak_memory_bytes()
        for kind in kinds:
            clickhouse.execute(f"ATTACH TABLE {DATABASE}.{kind.table}")
        time.sleep(DRAIN_SECONDS)
        if empty := [kind.name for kind in kinds if not clickhouse.count_rows(kind.table)]:
            raise nitrox.error(f"stored no {', '.join(empty)}")
        draining = nitrox.peak_memory_bytes()
    print(
        f"{command[1]}: {stalled / 1e6:.0f} MB stalled, {draining / 1e6:.0f} MB draining",
        flush=True,
    )


def main(nitrox: str) -> None:
    kafka = Kafka(os.environ["DEFAULT_BROKERS"])
    kafka.create_topics(name for kind in KINDS for name in (kind.topic, *kind.output_topics))
    with migrated_clickhouse(nitrox) as clickhouse:
        first = KINDS[0]
        measure([nitrox, "consumer", "--storage", first.storage], [first], kafka, clickhouse)
        clickhouse.empty_and_stop_merges(first.tables)
        measure([nitrox, "serve", "--bind", f"127.0.0.1:{free_port()}"], KINDS, kafka, clickhouse)


if __name__ == "__main__":
    main(sys.argv[1])
