//! The part of each partition that a batch holds.

use std::ops::Range;
use std::thread;
use std::time::Duration;

use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};
use tracing::warn;

use super::client::Client;
use crate::ingest::Stored;

const COMMIT_ATTEMPTS: u32 = 3;

#[derive(Default)]
pub(super) struct Offsets(Vec<(String, i32, Range<i64>)>);

impl Offsets {
    /// Returns whether this is the batch's first message from the partition.
    pub(super) fn include(&mut self, topic: &str, partition: i32, offset: i64) -> bool {
        let found = self.0.iter().rposition(|range| range.1 == partition && range.0 == topic);
        let index = found.unwrap_or_else(|| {
            self.0.push((topic.to_owned(), partition, offset..offset));
            self.0.len() - 1
        });
        self.0[index].2.end = offset + 1;
        // Messages come in runs from one partition, so the next search ends at once.
        let last = self.0.len() - 1;
        self.0.swap(index, last);
        found.is_none()
    }

    /// If this fails, a later commit may cover it. Otherwise the batch is stored a second time.
    pub(super) fn commit(&self, client: &Client, _: &Stored) {
        let ends = || self.0.iter().map(|(topic, partition, range)| (topic.as_str(), *partition, range.end));
        for attempt in 1..=COMMIT_ATTEMPTS {
            match commit(client, ends()) {
                Ok(()) => return,
                Err(error) if attempt == COMMIT_ATTEMPTS => warn!("a stored batch may be read again: {error}"),
                Err(_) => thread::sleep(Duration::from_millis(200)),
            }
        }
    }
}

/// Commits the offset of the next message to read in each topic and partition.
pub(super) fn commit<'t>(client: &Client, positions: impl IntoIterator<Item = (&'t str, i32, i64)>) -> KafkaResult<()> {
    let mut list = TopicPartitionList::new();
    for (topic, partition, offset) in positions {
        list.add_partition_offset(topic, partition, Offset::Offset(offset))?;
    }
    client.commit(&list, CommitMode::Sync)
}
