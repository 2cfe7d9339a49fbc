//! Watches another consumer group from outside: who reads each partition, and how far it has come.
//! It asks only the brokers, so the group may be in any process, or be Snuba's.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Buf;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};

use super::client::{self, Quiet, TIMEOUT};
use super::offsets::{self, Partition};
use super::tail::Tail;
use super::{Options, Subscription, commit_log};

/// How many of the commit log's entries are read at the start, to find each partition's latest.
const LOOK_BACK: i64 = 1000;

/// One partition, as the followed group has it.
#[derive(Clone, Debug)]
pub(crate) struct Sighting {
    /// `topic:number`
    pub(crate) partition: String,
    pub(crate) has_consumer: bool,
    pub(crate) has_commit: bool,
    /// The offset that the next message will get.
    pub(crate) end: i64,
    /// Zero also where the messages that are left give no row.
    pub(crate) unread: i64,
    /// The time of what was last stored, in Unix seconds.
    pub(crate) time: Option<i64>,
}

pub(crate) struct Follower {
    followed: Subscription,
    /// In the followed group's name, to read its offsets. It never joins or commits.
    client: BaseConsumer<Quiet>,
    /// Reads the commit log. On `client`, every question would wait for a fetch to time out.
    log: Option<BaseConsumer<Quiet>>,
    log_partitions: usize,
    /// By partition: an offset, and the time of what was stored before it.
    times: BTreeMap<String, (i64, i64)>,
    tails: BTreeMap<Partition, Tail>,
}

impl Follower {
    pub(crate) fn new(followed: Subscription, options: &Options) -> KafkaResult<Self> {
        let mut config = client::reader_config(options, &followed.group);
        config.set("auto.offset.reset", "earliest").set("queued.max.messages.kbytes", "1024");
        let log = followed.commit_log.as_ref().map(|_| config.create_with_context(Quiet)).transpose()?;
        offsets::read_singly(&mut config);
        config.set("enable.partition.eof", "true").set("fetch.queue.backoff.ms", "10");
        Ok(Self {
            client: config.create_with_context(Quiet)?,
            log,
            followed,
            log_partitions: 0,
            times: BTreeMap::new(),
            tails: BTreeMap::new(),
        })
    }

    /// Blocks. A topic that does not exist has no partitions.
    pub(crate) fn look(&mut self) -> KafkaResult<Vec<Sighting>> {
        // Nothing else empties its queue of errors.
        while self.client.poll(Duration::ZERO).is_some() {}
        self.read_commit_log()?;
        let mut partitions = Vec::new();
        for topic in &self.followed.topics {
            partitions.extend(self.partitions(topic)?);
        }
        if partitions.is_empty() {
            return Ok(Vec::new());
        }
        let assigned = self.assigned()?;
        // In this order, a commit that reaches the end shows that all which was there before has been stored.
        let commits = offsets::committed(&self.client, &partitions)?;
        let ends = offsets::edges(&self.client, &partitions, Offset::End)?;
        let firsts = offsets::edges(&self.client, &partitions, Offset::Beginning)?;

        let mut sightings = Vec::new();
        for partition in partitions {
            let commit = commits.iter().find(|commit| commit.partition == partition).map(|commit| commit.offset);
            let [first, end] = [&firsts, &ends].map(|edges| edges.get(&partition).copied().unwrap_or(0));
            let (name, position) = (partition.to_string(), commit.unwrap_or(first).max(first));
            let is_new = self.times.get(&name).is_none_or(|(offset, _)| *offset != position);
            if self.log.is_none() && is_new && (first + 1..=end).contains(&position) {
                let time = offsets::timestamp(&self.client, &partition, position - 1)?;
                self.times.extend(time.map(|time| (name.clone(), (position, time))));
            }
            let has_consumer = assigned.contains(&partition);
            let is_at_end = position >= end
                || has_consumer && {
                    let tail = self.tails.entry(partition.clone()).or_insert_with(|| Tail::new(position));
                    tail.is_rowless(&self.client, self.followed.writer, &partition, position..end)?
                };
            sightings.push(Sighting {
                has_consumer,
                has_commit: commit.is_some(),
                end,
                unread: if is_at_end { 0 } else { end - position },
                time: self.times.get(&name).map(|(_, time)| *time),
                partition: name,
            });
        }
        Ok(sightings)
    }

    fn partitions(&self, topic: &str) -> KafkaResult<Vec<Partition>> {
        let metadata = self.client.fetch_metadata(Some(topic), TIMEOUT)?;
        let partitions = metadata.topics().iter().flat_map(|topic| topic.partitions());
        Ok(partitions.map(|partition| Partition(topic.to_owned(), partition.id())).collect())
    }

    /// The partitions of the group's live members. A group may be shared by consumers of other topics.
    fn assigned(&self) -> KafkaResult<BTreeSet<Partition>> {
        let list = self.client.fetch_group_list(Some(&self.followed.group), TIMEOUT)?;
        let members = list.groups().iter().flat_map(|group| group.members());
        Ok(members.filter_map(|member| read_assignment(member.assignment()?)).flatten().collect())
    }

    fn read_commit_log(&mut self) -> KafkaResult<()> {
        let Some((topic, log)) = self.followed.commit_log.as_ref().zip(self.log.as_ref()) else { return Ok(()) };
        let (partitions, mut tails) = (self.partitions(topic)?, TopicPartitionList::new());
        if partitions.len() != self.log_partitions {
            for Partition(topic, number) in &partitions {
                tails.add_partition_offset(topic, *number, Offset::OffsetTail(LOOK_BACK))?;
            }
            log.assign(&tails)?;
            self.log_partitions = partitions.len();
        }
        while let Some(polled) = log.poll(Duration::from_millis(1)) {
            self.times.extend(polled.ok().and_then(|message| commit_log::read(&message, &self.followed.group)));
        }
        Ok(())
    }
}

/// Kafka's `ConsumerProtocolAssignment`: a version, then topics, each with the numbers of its partitions.
fn read_assignment(mut bytes: &[u8]) -> Option<Vec<Partition>> {
    let (_version, mut partitions) = (bytes.try_get_i16().ok()?, Vec::new());
    for _ in 0..bytes.try_get_i32().ok()? {
        let length = bytes.try_get_u16().ok()?;
        let topic = str::from_utf8(bytes.split_off(..usize::from(length))?).ok()?;
        for _ in 0..bytes.try_get_i32().ok()? {
            partitions.push(Partition(topic.to_owned(), bytes.try_get_i32().ok()?));
        }
    }
    Some(partitions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_is_read_whole_or_not_at_all() {
        let bytes = b"\0\x01\0\0\0\x01\0\x02ab\0\0\0\x02\0\0\0\0\0\0\0\x03";
        assert_eq!(read_assignment(bytes), Some([0, 3].map(|number| Partition("ab".to_owned(), number)).to_vec()));
        assert!((0..bytes.len()).all(|length| read_assignment(&bytes[..length]).is_none()));
    }
}
