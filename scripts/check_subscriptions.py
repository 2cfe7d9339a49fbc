"""Check subscriptions on real Kafka, from a produced event to a result that Sentry can read.

Usage: PYTHONPATH=benches scripts/python scripts/kafka python scripts/check_subscriptions.py NITROX
"""

import json
import os
import signal
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewPartitions
from sentry_kafka_schemas import get_codec

import alerts
from alerts import Nitrox, Results, iso
from api import Api, serving
from clickhouse import migrated_clickhouse
from kafka import Kafka
from processes import Contender, Process

BROKERS = os.environ["DEFAULT_BROKERS"]
VIEWS, VIEW_RESULTS = "page-views", "page-views-subscription-results"
VIEW_GROUP = "nitrox-page_views"
# The delay and the grace period of `page_views`, and some more.
QUIET_SECONDS = 9
CONSUMER = "consumer --max-batch-time-ms 50 --storage"
SCHEDULER = "subscriptions-scheduler-executor --session-timeout-ms 6000"
VIEW_SCHEDULER = f"{SCHEDULER} --dataset web --entity page_views"
SELF_HOSTED = (
    "--dataset events --entity events --auto-offset-reset=latest --no-strict-offset-reset "
    "--consumer-group=snuba-events-subscriptions-consumers --schedule-ttl=60 "
    "--followed-consumer-group=snuba-consumers --stale-threshold-seconds=900"
)


class World:
    def __init__(self, nitrox: Nitrox, api: Api) -> None:
        self.nitrox, self.api = nitrox, api
        self.admin = AdminClient({"bootstrap.servers": BROKERS})

    def call(self, method: str, path: str, body: Any = None) -> Any:
        with closing(HTTPConnection("127.0.0.1", self.api.port, timeout=60)) as connection:
            connection.request(method, path, json.dumps(body) if body else None)
            return json.load(connection.getresponse())

    def status(self, entity: str) -> Any:
        listed = self.call("GET", "/subscriptions")["subscriptions"]
        return next(status for status in listed if status["entity"] == entity)

    def wait_for_problem(self, scheduler: Process, entity: str, text: str) -> None:
        def says() -> bool:
            return text in (self.status(entity)["problem"] or "")

        scheduler.wait_until(f"say `{text}`", says, interval=0.2)

    def produce(
        self, topic: str, message: bytes, partition: int = 0, producer: Producer | None = None
    ) -> None:
        # A new producer knows of new partitions.
        if producer is None:
            producer = Producer({"bootstrap.servers": BROKERS, "linger.ms": 0})
        producer.produce(topic, message, partition=partition)
        assert producer.flush(60) == 0

    def members(self, group: str) -> int:
        return len(self.admin.describe_consumer_groups([group])[group].result().members)


def payloads(results: Results) -> list[Any]:
    """The new results, which must be what Sentry's consumer expects."""
    found = []
    for key, value in results.read_new():
        payload = get_codec(alerts.RESULTS).decode(value, validate=True)["payload"]
        assert key.decode() == payload["subscription_id"]
        found.append(payload)
    return found


def check_sentry(world: World) -> None:
    """With self-hosted's flags, time is the `received_p99` of the commit log."""
    end, results = alerts.last_minute() - 180, Results(BROKERS, alerts.RESULTS)
    query = "MATCH (events) SELECT count() AS count"
    request = {"query": query, "tenant_ids": {"organization_id": 7}}
    world.nitrox.import_events(
        [request | {"project_id": 1, "time_window": 60, "resolution": 60}], end
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        world.nitrox.start(f"{CONSUMER} errors"),
        world.nitrox.start(
            f"{SCHEDULER} {SELF_HOSTED} --health-check-file {folder}/up"
        ) as scheduler,
    ):
        world.produce("events", alerts.error(1, end - 2))
        world.wait_for_problem(scheduler, "events", f"has stored up to {iso(end - 2)}")
        assert world.status("events")["last_result"] is None
        for project, when in [(1, end - 1), (2, end - 1), (1, end + 30)]:
            world.produce("events", alerts.error(project, when))
        scheduler.wait_until("produce a result", lambda: results.count() > 0)
        while not (found := payloads(results)):
            pass
        assert found[0] == {
            "subscription_id": world.status("events")["id"],
            "request": request,
            "result": {"data": [{"count": 2}], "meta": [{"name": "count", "type": "UInt64"}]},
            "timestamp": iso(end),
            "entity": "events",
        }, found
        assert Path(folder, "up").exists()


class Views:
    """A subscription that counts each second's page views, and what its results must be."""

    def __init__(self, world: World) -> None:
        self.world, self.results = world, Results(BROKERS, VIEW_RESULTS)
        self.expected: Counter[int] = Counter()
        self.seen: list[tuple[int, int]] = []
        query = "MATCH (page_views) SELECT count() AS n"
        request = {"site_id": 1, "query": query, "time_window": 1, "resolution": 1}
        world.call("POST", "/web/page_views/subscriptions", request)

    def produce(self, partition: int = 0, producer: Producer | None = None) -> int:
        """Return the end of the view's window."""
        # A little ahead, so that it is not late however long producing takes.
        when = int(time.time()) + 3
        view = {"site_id": 1, "ts": when, "request": {"path": "/"}, "duration_ms": 1}
        message = json.dumps(view | {"visitor": str(uuid.uuid4())}).encode()
        self.world.produce(VIEWS, message, partition, producer)
        self.expected[when + 1] += 1
        return when + 1

    def produce_in_transaction(self, partition: int) -> int:
        """The partition then ends in a marker, past which no consumer commits."""
        producer = Producer({"bootstrap.servers": BROKERS, "transactional.id": "views"})
        producer.init_transactions(60)
        producer.begin_transaction()
        end = self.produce(partition, producer)
        producer.commit_transaction(60)
        return end

    def latest(self) -> int:
        for payload in payloads(self.results):
            end = datetime.fromisoformat(payload["timestamp"]).replace(tzinfo=UTC)
            self.seen.append((int(end.timestamp()), payload["result"]["data"][0]["n"]))
        return max((end for end, _ in self.seen), default=0)

    def wait_for(self, scheduler: Process, end: float, repeats: bool = False) -> None:
        scheduler.wait_until(f"reach {iso(int(end))}", lambda: self.latest() >= int(end))
        seen = list(dict.fromkeys(self.seen)) if repeats else self.seen
        ends = range(seen[0][0], seen[-1][0] + 1)
        assert seen == [(end, self.expected[end]) for end in ends], (self.seen, self.expected)


def check_views(world: World, step: Callable[[str], None]) -> None:
    views, start = Views(world), world.nitrox.start
    with ExitStack() as consumer, ExitStack() as first, ExitStack() as second:
        step("the wrong followed group")
        consumer.enter_context(start(f"{CONSUMER} page_views"))
        with start(f"{VIEW_SCHEDULER} --followed-consumer-group other") as scheduler:
            world.wait_for_problem(scheduler, "page_views", "`other` has never read page-views:0")
        assert world.status("page_views")["problem"].startswith("no scheduler is running")

        step("a silent topic")
        scheduler = first.enter_context(start(VIEW_SCHEDULER))
        views.wait_for(scheduler, views.produce() + 1)
        assert world.status("page_views")["last_result"]["rests_on_silence"]

        step("a stopped consumer, and a second instance")
        consumer.close()
        world.wait_for_problem(scheduler, "page_views", "no consumer of the group")
        stopped, other = time.time(), second.enter_context(start(VIEW_SCHEDULER))
        time.sleep(QUIET_SECONDS / 2)
        assert views.latest() < stopped
        other.wait_until("join", lambda: world.members("nitrox-subscriptions.page_views") == 2)

        step("a live consumer that lags: by a message that gives no row, and then by a view")
        world.produce(VIEWS, b"{}")
        settings = {"bootstrap.servers": BROKERS, "group.id": VIEW_GROUP}
        with closing(Consumer(settings | {"enable.auto.commit": "false"})) as idler:
            idler.subscribe([VIEWS])
            other.wait_until("have a consumer", lambda: idler.poll(0.1) is not None)
            views.wait_for(scheduler, stopped + 1)
            end = views.produce()
            world.wait_for_problem(scheduler, "page_views", "lags by 2 messages on page-views:0")
            assert views.latest() < end
        consumer.enter_context(start(f"{CONSUMER} page_views"))
        views.wait_for(scheduler, end)

        step("four partitions, a transaction in one of them, and a restart of each instance")
        world.admin.create_partitions([NewPartitions(VIEWS, 4)])[VIEWS].result()
        first.close()
        scheduler = first.enter_context(start(VIEW_SCHEDULER))
        views.wait_for(scheduler, views.produce_in_transaction(partition=3))
        second.close()
        views.wait_for(scheduler, time.time())

        step("a crash")
        other = second.enter_context(start(VIEW_SCHEDULER))
        os.kill(scheduler.pid, signal.SIGKILL)
        views.wait_for(other, views.produce(partition=1), repeats=True)


def main() -> None:
    binary, started = sys.argv[1], time.monotonic()

    def step(name: str) -> None:
        print(f"{time.monotonic() - started:3.0f} s: {name}", flush=True)

    Kafka(BROKERS).create_topics([*alerts.TOPICS, VIEWS, VIEW_RESULTS])
    with (
        migrated_clickhouse(binary) as clickhouse,
        serving(Contender("Nitrox", [binary, "api"]), clickhouse) as api,
    ):
        world = World(Nitrox(binary, clickhouse), api)
        step("an error event")
        check_sentry(world)
        check_views(world, step)
    step("every window had its result")


if __name__ == "__main__":
    main()
