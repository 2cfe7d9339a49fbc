//! Partitions, places in them, and what Kafka says of both.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Instant;

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaResult;
use rdkafka::message::BorrowedMessage;
use rdkafka::topic_partition_list::TopicPartitionListElem;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde::{Deserialize, Serialize};

use super::client::TIMEOUT;

/// A topic, and the number of one of its partitions.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Partition(pub(super) String, pub(super) i32);

/// An offset in each of some partitions.
pub(super) type Positions = BTreeMap<Partition, i64>;

impl Partition {
    pub(super) fn of(entry: &TopicPartitionListElem<'_>) -> Self {
        Self(entry.topic().to_owned(), entry.partition())
    }

    pub(super) fn is(&self, topic: &str, number: i32) -> bool {
        self.1 == number && self.0 == topic
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0, self.1)
    }
}

/// What a group has committed for a partition.
pub(super) struct Commit {
    pub(super) partition: Partition,
    pub(super) offset: i64,
    pub(super) metadata: String,
}

/// Leaves out the partitions that have no commit.
pub(super) fn committed<'p>(
    client: &BaseConsumer<impl ConsumerContext>,
    partitions: impl IntoIterator<Item = &'p Partition>,
) -> KafkaResult<Vec<Commit>> {
    let asked = list(partitions.into_iter().map(|partition| (partition, Offset::Invalid)), "")?;
    entries(&client.committed_offsets(asked, TIMEOUT)?)
}

/// The `edge` of each partition, which is [`Offset::Beginning`] or [`Offset::End`].
pub(super) fn edges<'p>(
    client: &BaseConsumer<impl ConsumerContext>,
    partitions: impl IntoIterator<Item = &'p Partition>,
    edge: Offset,
) -> KafkaResult<Positions> {
    let asked = list(partitions.into_iter().map(|partition| (partition, edge)), "")?;
    let found = if asked.count() == 0 { Vec::new() } else { entries(&client.offsets_for_times(asked, TIMEOUT)?)? };
    Ok(found.into_iter().map(|entry| (entry.partition, entry.offset)).collect())
}

/// For a client that calls [`timestamp`], which needs only one message from a partition.
pub(super) fn read_singly(config: &mut ClientConfig) {
    config.set("max.partition.fetch.bytes", "1").set("queued.min.messages", "1").set("fetch.wait.max.ms", "10");
}

/// Of the first message from `offset` on, in Unix seconds.
pub(super) fn timestamp(
    client: &BaseConsumer<impl ConsumerContext>,
    partition: &Partition,
    offset: i64,
) -> KafkaResult<Option<i64>> {
    let mut millis = None;
    read(client, partition, offset, |polled| {
        millis = polled.ok().and_then(|message| message.timestamp().to_millis());
        false
    })?;
    Ok(millis.map(|millis| millis / 1000))
}

/// Reads from `offset` on, for as long as `visit` returns true and a question may take.
pub(super) fn read(
    client: &BaseConsumer<impl ConsumerContext>,
    partition: &Partition,
    offset: i64,
    mut visit: impl FnMut(KafkaResult<BorrowedMessage<'_>>) -> bool,
) -> KafkaResult<()> {
    client.assign(&list_of(&Positions::from([(partition.clone(), offset)]), "")?)?;
    let started = Instant::now();
    while started.elapsed() < TIMEOUT && client.poll(TIMEOUT).is_none_or(&mut visit) {}
    client.unassign()
}

pub(super) fn list_of(positions: &Positions, metadata: &str) -> KafkaResult<TopicPartitionList> {
    list(positions.iter().map(|(partition, offset)| (partition, Offset::Offset(*offset))), metadata)
}

fn list<'p>(places: impl Iterator<Item = (&'p Partition, Offset)>, metadata: &str) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (Partition(topic, number), offset) in places {
        let mut entry = list.add_partition(topic, *number);
        entry.set_offset(offset)?;
        if !metadata.is_empty() {
            entry.set_metadata(metadata);
        }
    }
    Ok(list)
}

fn entries(list: &TopicPartitionList) -> KafkaResult<Vec<Commit>> {
    let mut entries = Vec::new();
    for entry in list.elements() {
        entry.error()?;
        if let Offset::Offset(offset) = entry.offset() {
            entries.push(Commit { partition: Partition::of(&entry), offset, metadata: entry.metadata().to_owned() });
        }
    }
    Ok(entries)
}
