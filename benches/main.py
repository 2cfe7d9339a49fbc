"""Runs the benchmark. Start it with benches/run, which provides Kafka and the binary."""

import os
import signal
import sys
from contextlib import ExitStack
from types import FrameType

import report
from answers import differences
from api import Api, attach, serving
from clickhouse import ClickHouse, borrowed_clickhouse, migrated_clickhouse
from figures import LIMIT, NITROX, PEER, Figures, describe_setting
from forwarding import forwarding
from goals import judge
from idle import measure_idle_memory
from kafka import Kafka
from launch import measure_launches
from options import Options, parse_options
from processes import BenchmarkError
from rules import measure_rules
from saturation import measure_saturation
from streams import load_rows, measure_ingestion
from support import narrow
from timing import time_queries


def start_apis(options: Options, clickhouse: ClickHouse, stack: ExitStack) -> dict[str, Api]:
    apis = {
        side: stack.enter_context(serving(contender, clickhouse))
        for side, contender in options.apis.items()
    }
    if options.running_peer:
        apis[PEER] = attach(PEER, options.running_peer)
    if options.floors and options.parts & {"queries", "saturation"}:
        proxy = forwarding(options.floors, options.apis[NITROX], options.queries, clickhouse)
        apis[LIMIT] = stack.enter_context(proxy)
    return apis


def compare_answers(apis: dict[str, Api], options: Options, figures: Figures) -> None:
    for query in options.queries:
        ours = apis[NITROX].answer(query)
        figures.rows[query.name] = len(ours["data"])
        if PEER in apis:
            figures.differences[query.name] = differences(ours, apis[PEER].answer(query))
    if PEER in apis:
        report.print_differences(figures)


def measure_apis(options: Options, kafka: Kafka, clickhouse: ClickHouse, figures: Figures) -> None:
    load_rows(options, kafka, clickhouse)
    clickhouse.merge_fully()
    with ExitStack() as stack:
        apis = start_apis(options, clickhouse, stack)
        compare_answers(apis, options, figures)
        if "memory" in options.parts:
            figures.memory = measure_idle_memory(apis.get(PEER), options, kafka, clickhouse)
            report.print_memory(figures.memory)
        if "queries" in options.parts:
            figures.queries = time_queries(apis, options, clickhouse)
            report.print_queries(figures)
            report.print_peak_memory(api.process for api in apis.values())
        if "saturation" in options.parts:
            figures.saturation = measure_saturation(apis, options, clickhouse)
            report.print_saturation(figures)
    if "launch" in options.parts:
        figures.launch_seconds = measure_launches(options, clickhouse)
        report.print_launches(figures, options.queries[0].name)


def run(options: Options) -> None:
    kafka = Kafka(os.environ["DEFAULT_BROKERS"])
    given = options.running_clickhouse
    server = (
        borrowed_clickhouse(given, options.nitrox) if given else migrated_clickhouse(options.nitrox)
    )
    with server as clickhouse:
        figures = Figures(describe_setting(clickhouse), options.method)
        report.print_setting(figures)
        options = narrow(options, clickhouse)
        kafka.create_topics(
            name for kind in options.kinds + options.drained for name in kind.topics
        )
        if "rules" in options.parts:
            load_rows(options, kafka, clickhouse)
            measure_rules(options, clickhouse)
            return
        try:
            if options.queries:
                measure_apis(options, kafka, clickhouse, figures)
            if options.drained:
                for kind in options.drained:
                    figures.ingestion.append(measure_ingestion(kind, options, kafka, clickhouse))
                report.print_ingestion(figures)
        finally:
            # A part that fails does not take the minutes before it along.
            figures.verdicts = judge(figures)
            report.print_verdicts(figures.verdicts)
            if options.json:
                figures.write(options.json)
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
