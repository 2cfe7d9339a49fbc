"""Times every interface at a usual size and at ten times that, and flags what outgrows its job.

Usage: scripts/python scripts/kafka python benches/growth.py NITROX [--only GROUP...] [--seed N]

The exit status is 1 if the CPU of Nitrox or of ClickHouse grows over twice as fast as the job.
"""

import argparse
import os
import random
import sys

import report
from clickhouse import migrated_clickhouse
from interfaces import Bench, Growth, changes, commands, consumers, requests, tables
from kafka import Kafka
from processes import BenchmarkError

GROUPS = {
    "requests": requests.measure,
    "commands": commands.measure,
    "consumers": consumers.measure,
    "changes": changes.measure,
    "tables": tables.measure,
}
HEADER = ["Interface", "Usual size", "Nitrox", "At 10x", "ClickHouse", "At 10x", "Verdict"]


def cells(growth: Growth) -> list[str]:
    pairs = zip(growth.usual, growth.large, strict=True)
    figures = [f"{seconds * 1e3:,.1f}" for pair in pairs for seconds in pair]
    return [growth.name, f"{growth.size:,}", *figures, "ok" if growth.holds() else "TOO FAST"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nitrox", type=os.path.abspath)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options, kafka = parser.parse_args(), Kafka(os.environ["DEFAULT_BROKERS"])
    print(f"Seed {options.seed}", flush=True)
    held, topics = list[bool](), set[str]()
    for name in options.only:
        # A server for each group, so that none pays for the merges of another's rows.
        with migrated_clickhouse(options.nitrox) as clickhouse:
            bench = Bench(options.nitrox, options.seed, kafka, topics, clickhouse)
            growths = list(GROUPS[name](bench))
        report.print_table(f"{name}: CPU milliseconds", HEADER, list(map(cells, growths)))
        held += [growth.holds() for growth in growths]
    print(f"\n{sum(held)} of {len(held)} grow no faster than their job allows.")
    return 0 if all(held) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
