"""Prints results as Markdown. Every ratio is the peer's cost over Nitrox's: higher is better."""

import os
import platform
import re
import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from api import Cost, mean_cost
from ingestion import Drain

STARTED = time.monotonic()
MEGABYTE = 1e6


@dataclass(frozen=True)
class IngestionResult:
    kind: str
    messages: int
    message_bytes: float
    yardstick: float
    # By contender, Nitrox first.
    drains: dict[str, Drain]


@dataclass(frozen=True)
class QueryResult:
    name: str
    rows: int
    # Nitrox's, then the peer's if there is one.
    costs: list[Cost]


def progress(text: str) -> None:
    print(f"[{time.monotonic() - STARTED:4.0f} s] {text}", file=sys.stderr)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n{title}\n")
    for label, *cells in (header, rule, *rows):
        padded = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        print(f"| {label.ljust(widths[0])} | {' | '.join(padded)} |", flush=True)


def print_setting(clickhouse_version: str, seed: int) -> None:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    print(
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"ClickHouse {clickhouse_version}, seed {seed}",
        flush=True,
    )


def print_omissions(reasons: Mapping[str, str]) -> None:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    if names:
        print("\nLeft out\n")
    for reason, each in names.items():
        print(f"- {', '.join(each)}: {reason}", flush=True)


def drain_costs(drain: Drain) -> tuple[float, ...]:
    both = drain.consumer_cpu_seconds + drain.clickhouse_cpu_seconds
    return (drain.consumer_cpu_seconds, both, *astuple(drain))


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[str]:
    return [f"{peer / own:.2f}x" for own, peer in zip(ours, theirs, strict=True)]


def print_ingestion(size: str, results: Sequence[IngestionResult], repeats: int) -> None:
    rows = []
    for result in results:
        costs = {name: drain_costs(drain) for name, drain in result.drains.items()}
        for name, (alone, both, *seconds, memory) in costs.items():
            rates = (f"{result.messages / cpu:,.0f}" for cpu in (alone, both))
            times = (f"{value:.3f}" for value in seconds)
            rows.append([f"{result.kind}, {name}", *rates, *times, f"{memory / MEGABYTE:,.0f}"])
        if len(costs) == 2:
            rows.append([f"{result.kind}, ratio", *ratios(*costs.values())])
    header = ["Consumer", "Messages/CPU s", "With ClickHouse's CPU"]
    header += ["CPU s", "ClickHouse CPU s", "Wall s", "Peak MB"]
    print_table(f"Ingestion, {size} load, median of {repeats}", header, rows)

    python = f"{platform.python_implementation()} {platform.python_version()}"
    print_table(
        f"Yardstick: `json.loads` of {python}",
        ["Kind", "Messages", "Bytes a message", "Messages/CPU s"],
        [
            [each.kind, *(f"{n:,.0f}" for n in (each.messages, each.message_bytes, each.yardstick))]
            for each in results
        ],
    )


def cost_cells(costs: Sequence[Cost]) -> list[str]:
    cells = [f"{seconds * 1000:.3f}" for cost in costs for seconds in astuple(cost)]
    return cells + (ratios(*map(astuple, costs)) if len(costs) == 2 else [])


def print_queries(size: str, results: Sequence[QueryResult], runs: int) -> None:
    means = [mean_cost(costs) for costs in zip(*(each.costs for each in results), strict=True)]
    header = ["Query", "Rows", "API CPU", "ClickHouse CPU", "Latency"]
    if len(means) == 2:
        header += ["Peer API", "Peer ClickHouse", "Peer latency"]
        header += ["API ratio", "ClickHouse ratio", "Latency ratio"]
    rows = [[each.name, str(each.rows), *cost_cells(each.costs)] for each in results]
    rows.append(["Geometric mean", "", *cost_cells(means)])
    print_table(f"Queries, {size} load, ms a request over {runs} runs", header, rows)


def print_differences(size: str, differences: dict[str, list[str]]) -> None:
    same = sum(not found for found in differences.values())
    print(f"\nAnswers, {size} load: {same} of {len(differences)} equal the peer's", flush=True)
    for name, found in differences.items():
        for difference in found:
            print(f"- {name}: {difference}", flush=True)
