"""Prints results as Markdown. Every ratio is the peer's cost over Nitrox's: higher is better."""

import platform
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple

from api import Cost
from figures import LIMIT, NITROX, PEER, Figures, IdleMemory, Verdict
from ingestion import Drain
from processes import Process

STARTED = time.monotonic()
MEGABYTE = 1e6


def progress(text: str) -> None:
    print(f"[{time.monotonic() - STARTED:4.0f} s] {text}", file=sys.stderr)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n{title}\n")
    for label, *cells in (header, rule, *rows):
        padded = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        print(f"| {label.ljust(widths[0])} | {' | '.join(padded)} |", flush=True)


def print_setting(figures: Figures) -> None:
    print(f"{figures.setting}, seed {figures.method.seed}", flush=True)


def print_omissions(reasons: Mapping[str, str]) -> None:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    if names:
        print("\nLeft out\n")
    for reason, each in names.items():
        print(f"- {', '.join(each)}: {reason}", flush=True)


def drain_costs(drain: Drain) -> tuple[float, ...]:
    return (drain.consumer_cpu_seconds, drain.cpu_seconds, *astuple(drain))


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[str]:
    return [f"{peer / own:.2f}x" for own, peer in zip(ours, theirs, strict=True)]


def print_ingestion(figures: Figures) -> None:
    rows = []
    for result in figures.ingestion:
        costs = {side: drain_costs(result.median(side)) for side in result.drains}
        for side, (alone, both, *seconds, memory) in costs.items():
            cells = [f"{result.kind}, {side}", str(len(result.drains[side]))]
            cells += (f"{result.messages / cpu:,.0f}" for cpu in (alone, both))
            rows.append([*cells, *(f"{each:.3f}" for each in seconds), megabytes(memory)])
        if PEER in costs:
            rows.append([f"{result.kind}, ratio", "", *ratios(costs[NITROX], costs[PEER])])
    header = ["Consumer", "Drains", "Messages/CPU s", "With ClickHouse's CPU"]
    header += ["CPU s", "ClickHouse CPU s", "Wall s", "Peak MB"]
    print_table(f"Ingestion, {figures.method.ingestion_size} load, medians", header, rows)

    python = f"{platform.python_implementation()} {platform.python_version()}"
    print_table(
        f"Yardstick: `json.loads` of {python}",
        ["Kind", "Messages", "Bytes a message", "Messages/CPU s"],
        [
            [each.kind, *(f"{n:,.0f}" for n in (each.messages, each.message_bytes, each.yardstick))]
            for each in figures.ingestion
        ],
    )


def cost_cells(costs: Mapping[str, Cost]) -> dict[str, str]:
    """By the headings of their columns."""

    def times(headings: Sequence[str], side: str) -> dict[str, str]:
        return {
            name: f"{each * 1e3:.3f}"
            for name, each in zip(headings, astuple(costs[side]), strict=False)
        }

    cells = times(["API CPU", "ClickHouse CPU", "Latency"], NITROX)
    if LIMIT in costs:
        cells |= times(["Proxy CPU", "Proxy's ClickHouse"], LIMIT)
    if PEER in costs:
        cells |= times(["Peer API", "Peer ClickHouse", "Peer latency"], PEER)
        headings = ["API ratio", "ClickHouse ratio", "Latency ratio"]
        cells |= zip(headings, ratios(astuple(costs[NITROX]), astuple(costs[PEER])), strict=True)
    return cells


def print_queries(figures: Figures) -> None:
    means, method = cost_cells(figures.mean_costs()), figures.method
    rows = [
        [each.name, str(figures.rows[each.name]), *cost_cells(each.costs).values()]
        for each in figures.queries
    ]
    rows.append(["Geometric mean", "", *means.values()])
    title = f"Queries, {method.size} load, ms a request"
    title += f", median of {method.rounds} rounds of {method.runs_a_round}"
    print_table(title, ["Query", "Rows", *means], rows)


def print_differences(figures: Figures) -> None:
    differences, size = figures.differences, figures.method.size
    same = sum(not found for found in differences.values())
    print(f"\nAnswers, {size} load: {same} of {len(differences)} equal the peer's", flush=True)
    for name, found in differences.items():
        for difference in found:
            print(f"- {name}: {difference}", flush=True)


def megabytes(size: float) -> str:
    return f"{size / MEGABYTE:,.1f}"


def print_peak_memory(processes: Iterable[Process]) -> None:
    rows = [[each.name, megabytes(each.peak_memory_bytes())] for each in processes]
    print_table("Peak memory", ["Server", "MB"], rows)


def print_saturation(figures: Figures) -> None:
    rows = [
        [
            name,
            f"{each.queries_a_second:,.1f}",
            f"{each.busy_share:.0%}",
            f"{each.client_cpu_seconds * 1e3:.3f}",
        ]
        for name, each in figures.saturation.items()
    ]
    title = f"Saturation by {figures.method.clients} clients, median of {figures.method.repeats}"
    print_table(title, ["Server", "Queries/s", "Cores busy", "Client CPU, ms a query"], rows)


def print_memory(memory: IdleMemory) -> None:
    sizes = {
        f"Nitrox's `serve`, in {memory.groups} groups, before any query": memory.fresh_bytes,
        "The same after answering each query": memory.nitrox_bytes,
    }
    if peer := memory.peer:
        sizes |= {
            "The peer's API after answering each query": peer.api_bytes,
            "One idle consumer of the peer's": peer.consumer_bytes,
            "The private part of that": peer.consumer_private_bytes,
            f"Estimate: those two, and {peer.other_services} private parts": peer.estimate_bytes,
        }
    if memory.stated_peer_bytes:
        sizes["The peer's total as stated, which is what counts"] = memory.stated_peer_bytes
    rows = [[name, megabytes(size)] for name, size in sizes.items()]
    print_table("Idle memory", ["PSS of", "MB"], rows)


def print_launches(figures: Figures, query: str) -> None:
    rows = [
        [side, ", ".join(f"{each * 1e3:,.1f}" for each in seconds)]
        for side, seconds in figures.launch_seconds.items()
    ]
    print_table(f"From launch to the first answer to {query}", ["API", "ms, each launch"], rows)


def figure(value: float) -> str:
    """With three digits, or more before the point."""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def print_verdicts(verdicts: Sequence[Verdict]) -> None:
    if not any(each.ratio for each in verdicts):
        return
    rows = [
        [
            f"{each.measure}, {each.unit}",
            *(figure(value) if value else "" for value in (each.nitrox, each.peer)),
            *(f"{figure(value)}x" if value else "" for value in (each.ratio, each.limit)),
            *(f"{value}x" if value else "" for value in (each.goal, each.at_least)),
            each.outcome,
        ]
        for each in verdicts
    ]
    header = ["Measure", "Nitrox", "Peer", "Ratio", "Limit", "Goal", "At least", "Holds"]
    print_table("Beside the peer", header, rows)
