//! The brokers in `NITROX_TEST_BROKERS`, or else librdkafka's mock cluster.

use std::env;
use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::{PATIENCE, poll};

const ANSWER: Duration = Duration::from_secs(5);

/// Producing to a topic makes it. Where no partition is named, it is partition 0.
pub struct Kafka {
    producer: BaseProducer,
    brokers: String,
    mock: Option<MockCluster<'static, DefaultProducerContext>>,
}

impl Kafka {
    pub fn start() -> Self {
        let real = env::var("NITROX_TEST_BROKERS").ok().filter(|brokers| !brokers.is_empty());
        let mock = real.is_none().then(|| MockCluster::new(1).unwrap());
        let brokers = real.or_else(|| mock.as_ref().map(MockCluster::bootstrap_servers)).unwrap();
        // With one request in flight, a retry cannot change the order of messages.
        let producer = config(&brokers).set("max.in.flight", "1").create();
        Self { producer: producer.unwrap(), brokers, mock }
    }

    pub fn brokers(&self) -> &str {
        &self.brokers
    }

    pub fn is_real(&self) -> bool {
        self.mock.is_none()
    }

    pub fn create_topic(&self, topic: &str, partitions: i32) {
        if let Some(mock) = &self.mock {
            return mock.create_topic(topic, partitions, 1).unwrap();
        }
        let (admin, topic) = (self.admin(), NewTopic::new(topic, partitions, TopicReplication::Fixed(1)));
        let create = || block_on(admin.create_topics([&topic], &AdminOptions::new())).ok()?.pop()?.ok();
        poll("the topic is created", PATIENCE, create);
    }

    /// The mock cannot do this.
    pub fn delete_topic(&self, topic: &str) {
        block_on(self.admin().delete_topics(&[topic], &AdminOptions::new())).unwrap().pop().unwrap().unwrap();
    }

    /// As retention would. The mock cannot do this.
    pub fn discard_before(&self, topic: &str, offset: i64) {
        block_on(self.admin().delete_records(&place(topic, offset, ""), &AdminOptions::new())).unwrap();
    }

    /// Returns once the broker has the messages.
    pub fn produce(&self, topic: &str, messages: impl IntoIterator<Item: Display>) {
        messages.into_iter().for_each(|message| self.enqueue(topic, 0, message));
        self.flush();
    }

    /// For a message with a key, headers, or no text as its payload.
    pub fn produce_record(&self, record: BaseRecord<'_, [u8], [u8]>) {
        self.send(record.partition(0));
        self.flush();
    }

    /// Does not wait for the broker.
    pub fn enqueue(&self, topic: &str, partition: i32, message: impl Display) {
        self.send(BaseRecord::to(topic).partition(partition).payload(message.to_string().as_bytes()));
        self.producer.poll(Duration::ZERO);
    }

    pub fn flush(&self) {
        self.producer.flush(PATIENCE).unwrap();
    }

    /// All that a partition holds.
    pub fn read(&self, topic: &str, partition: i32) -> Vec<OwnedMessage> {
        let (reader, mut list, mut messages) = (self.client("reader"), TopicPartitionList::new(), Vec::new());
        list.add_partition_offset(topic, partition, Offset::Beginning).unwrap();
        reader.assign(&list).unwrap();
        poll("the partition is read", PATIENCE, || {
            loop {
                match reader.poll(ANSWER)? {
                    Ok(message) => messages.push(message.detach()),
                    Err(error) => return matches!(error, KafkaError::PartitionEOF(_)).then_some(()),
                }
            }
        });
        messages
    }

    /// The offset from which `group` would next read `topic`, if it has committed one.
    pub fn committed(&self, group: &str, topic: &str) -> Option<i64> {
        self.commit_of(group, topic, 0).map(|(offset, _)| offset)
    }

    /// The offset and its metadata.
    pub fn commit_of(&self, group: &str, topic: &str, partition: i32) -> Option<(i64, String)> {
        let (consumer, mut partitions) = (self.client(group), TopicPartitionList::new());
        partitions.add_partition(topic, partition);
        // A new broker refuses until it has elected a coordinator.
        let ask = || consumer.committed_offsets(partitions.clone(), ANSWER).ok();
        let commits = poll("Kafka tells the offsets", PATIENCE, ask);
        let commit = &commits.elements()[0];
        commit.offset().to_raw().filter(|offset| *offset >= 0).map(|offset| (offset, commit.metadata().to_owned()))
    }

    /// Commits as an operator's tool does, once the group has no members.
    pub fn commit(&self, group: &str, topic: &str, offset: i64, metadata: &str) {
        let consumer = self.client(group);
        let commit = || consumer.commit(&place(topic, offset, metadata), CommitMode::Sync).ok();
        poll("the group is empty", PATIENCE, commit);
    }

    fn client(&self, group: &str) -> BaseConsumer {
        let mut config = config(&self.brokers);
        config.set("group.id", group).set("enable.auto.commit", "false").set("enable.partition.eof", "true");
        config.set("fetch.wait.max.ms", "10").create().unwrap()
    }

    fn admin(&self) -> AdminClient<DefaultClientContext> {
        config(&self.brokers).create().unwrap()
    }

    fn send(&self, record: BaseRecord<'_, [u8], [u8]>) {
        self.producer.send(record).map_err(|(error, _)| error).unwrap();
    }
}

fn config(brokers: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers).set("reconnect.backoff.max.ms", "500");
    config
}

fn place(topic: &str, offset: i64, metadata: &str) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    let mut entry = list.add_partition(topic, 0);
    entry.set_offset(Offset::Offset(offset)).unwrap();
    entry.set_metadata(metadata);
    list
}

/// A name that no other test has, in this run or an earlier one against the same servers.
pub fn unique(prefix: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros();
    format!("{prefix}-{now:x}-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}
