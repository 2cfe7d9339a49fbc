"""Measures a consumer while it drains a backlog from Kafka into ClickHouse."""

import secrets
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple, dataclass
from statistics import median

from clickhouse import ClickHouse
from kafka import Backlog, Kafka
from processes import Contender, Process, running
from workload import Kind

# As self-hosted Sentry runs its consumers.
BATCH_FLAGS = ("--max-batch-size", "50000", "--max-batch-time-ms", "750")
DRAIN_SECONDS = 600


@dataclass(frozen=True)
class Drain:
    consumer_cpu_seconds: float
    clickhouse_cpu_seconds: float
    wall_seconds: float
    peak_memory_bytes: float

    @property
    def cpu_seconds(self) -> float:
        return self.consumer_cpu_seconds + self.clickhouse_cpu_seconds


def median_drain(drains: Sequence[Drain]) -> Drain:
    return Drain(*map(median, zip(*map(astuple, drains), strict=True)))


def read_clocks(consumer: Process, clickhouse: Process) -> tuple[float, float, float]:
    return consumer.cpu_seconds(), clickhouse.cpu_seconds(), time.perf_counter()


def new_group() -> str:
    return f"bench-{secrets.token_hex(4)}"


def consuming(
    contender: Contender, storage: str, topic: str, group: str, clickhouse: ClickHouse
) -> AbstractContextManager[Process]:
    command = [
        *contender.command,
        *("--storage", storage),
        *("--consumer-group", group),
        *("--raw-events-topic", topic),
        *("--auto-offset-reset", "earliest"),
        *BATCH_FLAGS,
    ]
    return running(f"{contender.name}'s consumer", command, clickhouse.env)


def drain(
    contender: Contender,
    kind: Kind,
    backlog: Backlog,
    kafka: Kafka,
    clickhouse: ClickHouse,
    stores: bool = True,
) -> Drain:
    """Measure from joining the group, which leaves out start-up, to committing the last offset."""
    clickhouse.empty_and_stop_merges(kind.tables)
    group = new_group()
    with consuming(contender, kind.storage, backlog.topic, group, clickhouse) as consumer:
        start = read_clocks(consumer, clickhouse.process)

        def has_joined() -> bool:
            # Keeps the last reading known to precede the join, so no message's cost is missed.
            nonlocal start
            reading = read_clocks(consumer, clickhouse.process)
            if kafka.has_members(group):
                return True
            start = reading
            return False

        consumer.wait_until("join its group", has_joined, interval=0.002)
        # Asking Kafka, since counting rows would add to ClickHouse's CPU.
        consumer.wait_until(
            "commit the backlog", lambda: kafka.has_committed(group, backlog), DRAIN_SECONDS, 0.02
        )
        end = read_clocks(consumer, clickhouse.process)
        peak_memory = consumer.peak_memory_bytes()

        if stores and (rows := clickhouse.count_rows(kind.table)) != backlog.messages:
            raise consumer.error(f"stored {rows} rows for {backlog.messages} {kind.name}")
    return Drain(end[0] - start[0], end[1] - start[1], end[2] - start[2], peak_memory)
