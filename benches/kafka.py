"""Fills topics of one partition, and watches consumer groups without touching the consumers."""

from collections.abc import Iterable
from dataclasses import dataclass

from confluent_kafka import (
    OFFSET_END,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from processes import BenchmarkError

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
        for created in self._admin.create_topics(topics).values():
            created.result()

    def replace_backlog(self, topic: str, messages: Iterable[bytes]) -> Backlog:
        (deleted,) = self._admin.delete_records([TopicPartition(topic, 0, OFFSET_END)]).values()
        start_offset = deleted.result().low_watermark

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
                    producer.produce(topic, message, partition=0)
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

    def has_committed(self, group: str, backlog: Backlog) -> bool:
        request = ConsumerGroupTopicPartitions(group, [TopicPartition(backlog.topic, 0)])
        answer = self._admin.list_consumer_group_offsets([request])[group].result()
        return bool(answer.topic_partitions[0].offset >= backlog.end_offset)
