"""Measures subscriptions on `events`.

Usage: scripts/python scripts/kafka python benches/subscriptions.py NITROX cost|live|week

cost: the CPU of a tick of 10,000 subscriptions, in groups and with one query each
live: how soon after it is due a tick of them is done, beside ingestion in one `serve`
week: the scheduler's memory while it catches up on a week of ticks of 100 subscriptions
"""

import os
import random
import sys
import time
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from confluent_kafka import Producer

import alerts
from alerts import Nitrox, Results
from clickhouse import DATABASE, migrated_clickhouse
from kafka import Kafka
from processes import Process, free_port, kibibytes

BROKERS = os.environ["DEFAULT_BROKERS"]
PROJECTS = 500
HISTORY_MINUTES, HISTORY_EVENTS = 45, 135_000
LIVE_EVENTS_PER_SECOND = 1000
DELAY_SECONDS = 30
SCHEDULER = "subscriptions-scheduler-executor --dataset events --entity events"
AGGREGATES = ["count()", "uniq(tags[sentry:user])", "uniq(group_id)", "max(timestamp)"]
CONDITIONS = [
    "type = 'error'",
    "environment = 'production'",
    "tags[shard] = '3'",
    "message LIKE '%ure 1%'",
    "group_id IN tuple(1, 2, 3)",
]
SUBSCRIPTIONS = PROJECTS * len(AGGREGATES) * len(CONDITIONS)


def requests() -> Iterator[dict[str, Any]]:
    """As Sentry sends them, with the project in the text too."""
    for aggregate, condition, project in product(AGGREGATES, CONDITIONS, range(1, PROJECTS + 1)):
        where = f"{condition} AND project_id IN array({project})"
        query = f"MATCH (events) SELECT {aggregate} AS value WHERE {where}"
        yield {"project_id": project, "query": query, "time_window": 600, "resolution": 60}


class Bench:
    def __init__(self, nitrox: Nitrox) -> None:
        self.nitrox, self.clickhouse = nitrox, nitrox.clickhouse
        self.results = Results(BROKERS, alerts.RESULTS)
        self.producer = Producer({"bootstrap.servers": BROKERS, "queue.buffering.max.messages": 0})
        self.rng, self.produced = random.Random(0), 0

    def produce(self, when: int) -> None:
        # A few projects have most of the events, and many windows are empty.
        project = int(PROJECTS ** self.rng.random())
        self.producer.produce("events", alerts.error(project, when, self.produced))
        self.produced += 1

    def load_history(self, consumer: Process) -> None:
        now = int(time.time())
        for left in reversed(range(HISTORY_EVENTS)):
            self.produce(now - left * HISTORY_MINUTES * 60 // HISTORY_EVENTS)
        self.wait_until_stored(consumer)
        self.clickhouse.merge_fully()

    def wait_until_stored(self, consumer: Process) -> None:
        self.producer.flush()
        rows = self.clickhouse.count_rows
        consumer.wait_until("store", lambda: rows("errors_local") == self.produced, interval=0.5)

    def wait_for(self, process: Process, count: int) -> None:
        process.wait_until("answer", lambda: self.results.count() >= count, 3600, interval=0.1)

    def tick_cost(self, ticks: int, flags: str) -> float:
        """From the first result on, so that starting up is left out."""
        self.clickhouse.execute(f"TRUNCATE TABLE {DATABASE}.nitrox_subscriptions")
        self.nitrox.import_events(requests(), alerts.last_minute() - 60 * (HISTORY_MINUTES - 10))
        before, server = self.results.count(), self.clickhouse.process
        with self.nitrox.start(f"{SCHEDULER} {flags}") as scheduler:

            def read() -> list[float]:
                cpu = [scheduler.cpu_seconds(), server.cpu_seconds()]
                return [self.results.count(), time.monotonic(), *cpu]

            self.wait_for(scheduler, before + 1)
            first = read()
            self.wait_for(scheduler, int(first[0]) + ticks * SUBSCRIPTIONS)
            count, *spent = (late - early for early, late in zip(first, read(), strict=True))
            peak = scheduler.peak_memory_bytes() / 1e6
        wall, own, servers = (seconds * SUBSCRIPTIONS / count for seconds in spent)
        print(
            f"{flags or 'in groups'}: a tick takes {wall:.2f} s, with {own:.2f} s of Nitrox's CPU "
            f"and {servers:.2f} s of ClickHouse's; peak memory {peak:.0f} MB",
            flush=True,
        )
        return own + servers

    def cost(self) -> None:
        with self.nitrox.start("consumer --storage errors") as consumer:
            self.load_history(consumer)
            grouped, alone = (
                self.tick_cost(20, ""),
                self.tick_cost(1, "--subscriptions-per-query 1"),
            )
        print(f"groups take {alone / grouped:.1f} times less CPU")

    def live(self) -> None:
        with self.nitrox.start(f"serve --datasets events --bind 127.0.0.1:{free_port()}") as serve:
            self.load_history(serve)
            first = (int(time.time()) - DELAY_SECONDS + 10) // 60 * 60 + 60
            self.nitrox.import_events(requests(), first)
            for tick in range(3):
                while self.results.count() < (tick + 1) * SUBSCRIPTIONS:
                    for _ in range(LIVE_EVENTS_PER_SECOND // 10):
                        self.produce(int(time.time()))
                    time.sleep(0.1 - time.time() % 0.1)
                late = time.time() - (first + 60 * tick + DELAY_SECONDS)
                print(f"tick {tick + 1}: the last result came {late:.1f} s after it was due")
            self.wait_until_stored(serve)
            peak = serve.peak_memory_bytes() / 1e6
            print(f"{self.produced} events stored; peak memory {peak:.0f} MB")

    def week(self) -> None:
        count, day = 100, 24 * 60
        with self.nitrox.start("consumer --storage errors") as consumer:
            self.load_history(consumer)
            start = alerts.last_minute() - 60 * (7 * day + 2)
            self.nitrox.import_events(islice(requests(), count), start)
            with self.nitrox.start(SCHEDULER) as scheduler:
                for days in range(1, 8):
                    self.wait_for(scheduler, days * day * count)
                    resident = kibibytes(scheduler.pid, "status")["VmRSS"] * 1024 / 1e6
                    print(f"day {days}: {resident:.1f} MB resident", flush=True)


def main() -> None:
    runs = {"cost": Bench.cost, "live": Bench.live, "week": Bench.week}
    if len(sys.argv) != 3 or sys.argv[2] not in runs:
        sys.exit(__doc__)
    Kafka(BROKERS).create_topics([*alerts.TOPICS, "event-replacements"])
    with migrated_clickhouse(sys.argv[1]) as clickhouse:
        runs[sys.argv[2]](Bench(Nitrox(sys.argv[1], clickhouse)))


if __name__ == "__main__":
    main()
