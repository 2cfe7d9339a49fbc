"""Every storage's consumer on a backlog, and how many cores one partition keeps busy."""

import json
from collections.abc import Iterator, Sequence
from functools import partial

import messages
from ingestion import Drain, drain
from interfaces import Bench, Cpu, Growth, fetch, grow
from interfaces.kinds import EVERY_KIND
from processes import BenchmarkError, Contender
from workload import Kind

# Events are twenty times as large as the other messages.
SIZES = {"errors": 1500, "transactions": 1500, "search_issues": 1500}
USUAL_SIZE = 5000
# How many copies of the large backlog make enough batches to show how they overlap.
BUSY_COPIES = {"errors": 5, "outcomes_raw": 20}


def check_coverage(bench: Bench) -> None:
    with bench.serving() as api:
        schemas = json.loads(fetch(api, "/openapi.json"))["components"]["schemas"]
    storages = {name.removesuffix(".message") for name in schemas if name.endswith(".message")}
    if differing := storages ^ {kind.storage for kind in EVERY_KIND}:
        raise BenchmarkError(f"interfaces/kinds.py and the build differ in {sorted(differing)}")


def consume(bench: Bench, kind: Kind, stream: Sequence[bytes]) -> Drain:
    backlog = bench.kafka.replace_backlog(kind.topic, stream, kind.headers)
    consumer = Contender("Nitrox", [bench.nitrox, "consumer"])
    return drain(consumer, kind, backlog, bench.kafka, bench.clickhouse)


def cost(bench: Bench, kind: Kind, stream: Sequence[bytes], count: int) -> Cpu:
    drained = consume(bench, kind, stream[:count])
    return Cpu(drained.consumer_cpu_seconds, drained.clickhouse_cpu_seconds)


def print_cores(bench: Bench, kind: Kind, stream: Sequence[bytes]) -> None:
    drained = consume(bench, kind, stream)
    own, servers = drained.consumer_cpu_seconds, drained.clickhouse_cpu_seconds
    print(
        f"One partition of {len(stream):,} {kind.name}: {own:.2f} s of Nitrox's CPU and "
        f"{servers:.2f} s of ClickHouse's in {drained.wall_seconds:.2f} s, "
        f"or {(own + servers) / drained.wall_seconds:.2f} cores beside Kafka",
        flush=True,
    )


def measure(bench: Bench) -> Iterator[Growth]:
    check_coverage(bench)
    bench.create_topics(name for kind in EVERY_KIND for name in (kind.topic, *kind.output_topics))
    for kind in EVERY_KIND:
        size = SIZES.get(kind.storage, USUAL_SIZE)
        stream = list(messages.generate(kind.name, kind.make, 10 * size, bench.seed))
        yield grow(kind.storage, size, partial(cost, bench, kind, stream))
        if copies := BUSY_COPIES.get(kind.storage):
            print_cores(bench, kind, stream * copies)
