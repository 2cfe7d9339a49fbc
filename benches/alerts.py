"""What the check and the benchmark of subscriptions share: processes, events and results."""

import json
import subprocess
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from clickhouse import ClickHouse
from processes import Process, running

RESULTS = "events-subscription-results"
TOPICS = ["events", "snuba-commit-log", RESULTS]


def iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S")


def last_minute() -> int:
    return int(time.time()) // 60 * 60


def error(project: int, when: int, number: int = 0) -> bytes:
    tags = {
        "environment": ["production", "staging"][number % 2],
        "sentry:user": f"id:{number % 97}",
    }
    event = {
        "project_id": project,
        "event_id": uuid.uuid4().hex,
        "group_id": 1 + number % 31,
        "primary_hash": f"{number % 31:032x}",
        "message": f"failure {number % 31}",
        "datetime": f"{iso(when)}.000000Z",
        "data": {
            "received": when,
            "type": "error",
            "tags": [*tags.items(), ("shard", f"{number % 7}")],
        },
    }
    return json.dumps([2, "insert", event, {}]).encode()


@dataclass(frozen=True)
class Nitrox:
    binary: str
    clickhouse: ClickHouse

    def start(self, command: str) -> AbstractContextManager[Process]:
        return running(command, [self.binary, *command.split()], self.clickhouse.env)

    def import_events(self, requests: Iterable[Mapping[str, Any]], next_window: int) -> None:
        """Add subscriptions on `events` that start with a window in the past."""
        place = {"dataset": "events", "entity": "events", "next_window": iso(next_window)}
        lines = "\n".join(json.dumps(place | {"request": request}) for request in requests)
        command = [self.binary, "subscriptions", "import"]
        env = self.clickhouse.env
        subprocess.run(
            command, input=lines.encode(), env=env, check=True, stdout=subprocess.DEVNULL
        )


class Results:
    """Reads a result topic of one partition from its start."""

    def __init__(self, brokers: str, topic: str) -> None:
        self._partition = TopicPartition(topic, 0, OFFSET_BEGINNING)
        self._consumer = Consumer({"bootstrap.servers": brokers, "group.id": "results"})

    def count(self) -> int:
        return int(self._consumer.get_watermark_offsets(self._partition, timeout=30)[1])

    def read_new(self) -> list[tuple[bytes, bytes]]:
        """Keys and values."""
        if not self._consumer.assignment():
            self._consumer.assign([self._partition])
        messages = self._consumer.consume(1000, timeout=0.05)
        return [(m.key() or b"", m.value() or b"") for m in messages if not m.error()]
