"""Puts each stream's backlog into Kafka, and has the consumers take turns at draining it.

All sides drain the same backlog, each time in a new process. Start-up is left out, since a drain
counts from joining the group. What stays fixed after that, such as the first connections or the
workers that a peer starts late, is a few hundredths of a drain at the large size, but can be a
sixth at the standard one. So figures to quote come from the large size.

The peer takes ten times as long as the others and needs seconds to start, so by default it drains
once: a long drain averages over the host's drift by itself. The others' short drains are spread
before and after it, and their median counts.
"""

import os
from pathlib import Path

import messages
import report
from clickhouse import ClickHouse
from figures import LIMIT, NITROX, PEER, IngestionResult
from ingestion import Drain, drain
from kafka import Backlog, Kafka
from options import Options
from workload import Kind
from yardstick import json_loads_rate


def prepare_backlog(kind: Kind, size: str, seed: int, kafka: Kafka) -> tuple[Path, Backlog]:
    report.progress(f"Preparing {kind.counts[size]:,} {kind.name}")
    path = messages.cached(kind.name, kind.make, kind.counts[size], seed)
    backlog = kafka.replace_backlog(kind.topic, messages.read(path), kind.headers)
    # Or the kernel would write the backlog out during a measurement.
    os.sync()
    return path, backlog


def load_rows(options: Options, kafka: Kafka, clickhouse: ClickHouse) -> None:
    """Store the rows that the queries read, and leave the topics empty."""
    for kind in options.kinds:
        _, backlog = prepare_backlog(kind, options.method.size, options.method.seed, kafka)
        drain(options.consumers[NITROX], kind, backlog, kafka, clickhouse)
        kafka.empty_topics(kind.topics)


def spread(counts: dict[str, int]) -> list[str]:
    """Each side as often as its count, at even distances over the whole sequence."""
    places = [
        ((turn + 0.5) / count, side) for side, count in counts.items() for turn in range(count)
    ]
    return [side for _, side in sorted(places)]


def measure_ingestion(
    kind: Kind, options: Options, kafka: Kafka, clickhouse: ClickHouse
) -> IngestionResult:
    method = options.method
    path, backlog = prepare_backlog(kind, method.ingestion_size, method.seed, kafka)
    drains: dict[str, list[Drain]] = {side: [] for side in options.consumers}
    counts = {side: method.peer_repeats if side == PEER else method.repeats for side in drains}
    for side in spread(counts):
        consumer = options.consumers[side]
        result = drain(consumer, kind, backlog, kafka, clickhouse, stores=side != LIMIT)
        drains[side].append(result)
        report.progress(f"{side} drained in {result.consumer_cpu_seconds:.3f} CPU s")
    return IngestionResult(
        kind=kind.name,
        messages=backlog.messages,
        message_bytes=path.stat().st_size / backlog.messages - 1,
        yardstick=json_loads_rate(messages.read(path)),
        drains=drains,
    )
