"""Runs the benchmark. Start it with benches/run, which provides Kafka and the binary."""

import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from types import FrameType

import messages
import report
from answers import differences
from api import serving
from clickhouse import ClickHouse, migrated_clickhouse
from ingestion import Drain, drain, median_drain
from kafka import Backlog, Kafka
from options import Options, parse_options
from processes import BenchmarkError, Contender
from rules import measure_rules
from support import narrow
from workload import Kind
from yardstick import json_loads_rate


def prepare_backlog(kind: Kind, size: str, seed: int, kafka: Kafka) -> tuple[Path, Backlog]:
    report.progress(f"Preparing {kind.counts[size]:,} {kind.name}")
    path = messages.cached(kind.name, kind.make, kind.counts[size], seed)
    backlog = kafka.replace_backlog(kind.topic, messages.read(path), kind.headers)
    # Or the kernel would write the backlog out during a measurement.
    os.sync()
    return path, backlog


def measure_ingestion(size: str, options: Options, kafka: Kafka, clickhouse: ClickHouse) -> None:
    results = []
    for kind in options.kinds:
        path, backlog = prepare_backlog(kind, size, options.seed, kafka)
        drains: dict[str, list[Drain]] = {consumer.name: [] for consumer in options.consumers}
        # Turns spread a noisy spell over both sides. Nitrox goes last: queries read its rows.
        for consumer in options.consumers[::-1] * options.repeats:
            result = drain(consumer, kind, backlog, kafka, clickhouse)
            drains[consumer.name].append(result)
            report.progress(f"{consumer.name} drained in {result.consumer_cpu_seconds:.3f} CPU s")
        results.append(
            report.IngestionResult(
                kind=kind.name,
                messages=backlog.messages,
                message_bytes=path.stat().st_size / backlog.messages - 1,
                yardstick=json_loads_rate(messages.read(path)),
                drains={name: median_drain(each) for name, each in drains.items()},
            )
        )
    report.print_ingestion(size, results, options.repeats)


def load_rows(size: str, options: Options, kafka: Kafka, clickhouse: ClickHouse) -> None:
    consumer = Contender("Nitrox", [options.nitrox, "consumer"])
    for kind in options.kinds:
        _, backlog = prepare_backlog(kind, size, options.seed, kafka)
        drain(consumer, kind, backlog, kafka, clickhouse)


def measure_queries(size: str, options: Options, clickhouse: ClickHouse) -> None:
    clickhouse.merge_fully()
    with ExitStack() as stack:
        apis = [stack.enter_context(serving(each, clickhouse)) for each in options.apis]
        answers = {query.name: [api.answer(query) for api in apis] for query in options.queries}
        if len(apis) == 2:
            found = {name: differences(*pair) for name, pair in answers.items()}
            report.print_differences(size, found)

        report.progress(f"Timing queries; Nitrox's API is process {apis[0].process.pid}")
        results = [
            report.QueryResult(
                name=query.name,
                rows=len(answers[query.name][0]["data"]),
                costs=[api.measure(query, options.runs, clickhouse) for api in apis],
            )
            for query in options.queries
        ]
        report.print_queries(size, results, options.runs)
        for api in apis:
            megabytes = api.process.peak_memory_bytes() / report.MEGABYTE
            print(f"\nPeak memory of {api.process.name}: {megabytes:,.0f} MB", flush=True)


def run(options: Options) -> None:
    kafka = Kafka(os.environ["DEFAULT_BROKERS"])
    with migrated_clickhouse(options.nitrox) as clickhouse:
        report.print_setting(clickhouse.execute("SELECT version()").strip(), options.seed)
        options = narrow(options, clickhouse)
        kafka.create_topics(
            name for kind in options.kinds for name in (kind.topic, *kind.output_topics)
        )
        if options.rules:
            load_rows("standard", options, kafka, clickhouse)
            measure_rules(options, clickhouse)
            return
        for size in options.sizes:
            if options.consumers:
                measure_ingestion(size, options, kafka, clickhouse)
            else:
                load_rows(size, options, kafka, clickhouse)
            if options.queries:
                measure_queries(size, options, clickhouse)
    report.progress("Done")


def stop(number: int, _frame: FrameType | None) -> None:
    # Ctrl-C arrives twice, from the terminal and from scripts/kafka, and must not cut short the
    # clean-up that it began.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    sys.exit(128 + number)


def main() -> None:
    options = parse_options()
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, stop)
    try:
        run(options)
    except BenchmarkError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
