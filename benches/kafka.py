"""Fills topics of one partition, and watches consumer groups without touching the consumers."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from confluent_kafka import (
    OFFSET_END,
    ConsumerGroupState,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from processes import BenchmarkError

LEADER_SECONDS = 30
# What the broker says of a group that nobody has joined yet.
NO_GROUP_YET = {
    KafkaError.GROUP_ID_NOT_FOUND,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.NOT_COORDINATOR,
}


@dataclass(frozen=True)
class Backlog:
    topic: str
    messages: int
    end_offset: int


class Kafka:
    def __init__(self, brokers: str) -> None:
        self._brokers = brokers
        self._admin = AdminClient({"bootstrap.servers": brokers})

    def create_topics(self, names: Iterable[str]) -> None:
        topics = [NewTopic(name, num_partitions=1, replication_factor=1) for name in set(names)]
        for name, created in self._admin.create_topics(topics).items():
            created.result()
            self._wait_for_leader(name)

    def _wait_for_leader(self, topic: str) -> None:
        """The broker confirms a topic before it has opened the partition."""
        deadline = time.monotonic() + LEADER_SECONDS
        while True:
            try:
                self._delete_records(topic)
                return
            except KafkaException as error:
                if time.monotonic() > deadline:
                    raise BenchmarkError(f"Kafka did not open `{topic}`: {error}") from error
                time.sleep(0.05)

    def _delete_records(self, topic: str) -> int:
        """Return the offset that the next message will get."""
        (deleted,) = self._admin.delete_records([TopicPartition(topic, 0, OFFSET_END)]).values()
        return int(deleted.result().low_watermark)

    def empty_topics(self, names: Iterable[str]) -> None:
        for name in names:
            self._delete_records(name)

    def replace_backlog(
        self, topic: str, messages: Iterable[bytes], headers: Sequence[tuple[str, str]]
    ) -> Backlog:
        start_offset = self._delete_records(topic)

        failures = []
        producer = Producer(
            {
                "bootstrap.servers": self._brokers,
                # Full batches, so that fetches do not depend on how fast this loop ran.
                "linger.ms": 500,
                "queue.buffering.max.kbytes": 64 * 1024,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _message: failures.append(error),
            }
        )
        count = 0
        for message in messages:
            while True:
                try:
                    producer.produce(topic, message, partition=0, headers=list(headers))
                    break
                except BufferError:
                    producer.poll(0.01)
            count += 1
        producer.flush()
        if failures:
            raise BenchmarkError(f"Kafka refused {len(failures)} messages: {failures[0]}")
        return Backlog(topic, count, start_offset + count)

    def has_members(self, group: str) -> bool:
        try:
            return bool(self._admin.describe_consumer_groups([group])[group].result().members)
        except KafkaException as error:
            if error.args[0].code() in NO_GROUP_YET:
                return False
            raise

    def settled_groups(self) -> frozenset[str]:
        """The groups that have members, or none while any group is rebalancing."""
        groups = self._admin.list_consumer_groups().result().valid
        live = [group for group in groups if group.state != ConsumerGroupState.EMPTY]
        if any(group.state != ConsumerGroupState.STABLE for group in live):
            return frozenset()
        return frozenset(group.group_id for group in live)

    def has_committed(self, group: str, backlog: Backlog) -> bool:
        request = ConsumerGroupTopicPartitions(group, [TopicPartition(backlog.topic, 0)])
        answer = self._admin.list_consumer_group_offsets([request])[group].result()
        return bool(answer.topic_partitions[0].offset >= backlog.end_offset)
