//! The brokers in `NITROX_TEST_BROKERS`, or else librdkafka's mock cluster.

use std::env;
use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::{PATIENCE, poll};

/// Topics are made by producing to them, and only their partition 0 is used.
pub struct Kafka {
    producer: BaseProducer,
    brokers: String,
    _mock: Option<MockCluster<'static, DefaultProducerContext>>,
}

impl Kafka {
    pub fn start() -> Self {
        let real = env::var("NITROX_TEST_BROKERS").ok().filter(|brokers| !brokers.is_empty());
        let mock = real.is_none().then(|| MockCluster::new(1).unwrap());
        let brokers = real.or_else(|| mock.as_ref().map(MockCluster::bootstrap_servers)).unwrap();
        // With one request in flight, a retry cannot change the order of messages.
        let producer = ClientConfig::new().set("bootstrap.servers", &brokers).set("max.in.flight", "1").create();
        Self { producer: producer.unwrap(), brokers, _mock: mock }
    }

    pub fn brokers(&self) -> &str {
        &self.brokers
    }

    /// Returns once the broker has the messages.
    pub fn produce(&self, topic: &str, messages: impl IntoIterator<Item: Display>) {
        for message in messages {
            self.send(BaseRecord::to(topic).payload(message.to_string().as_bytes()));
        }
        self.flush();
    }

    /// For a message with a key, headers, or no text as its payload.
    pub fn produce_record(&self, record: BaseRecord<'_, [u8], [u8]>) {
        self.send(record);
        self.flush();
    }

    /// The offset from which `group` would next read `topic`, if it has committed one.
    pub fn committed(&self, group: &str, topic: &str) -> Option<i64> {
        let mut config = ClientConfig::new();
        let consumer: BaseConsumer =
            config.set("bootstrap.servers", &self.brokers).set("group.id", group).create().unwrap();
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition(topic, 0);
        // A new broker refuses until it has elected a coordinator.
        let ask = || consumer.committed_offsets(partitions.clone(), Duration::from_secs(5)).ok();
        match poll("Kafka tells the offsets", PATIENCE, ask).elements()[0].offset() {
            Offset::Offset(offset) => Some(offset),
            _ => None,
        }
    }

    fn send(&self, record: BaseRecord<'_, [u8], [u8]>) {
        self.producer.send(record.partition(0)).map_err(|(error, _)| error).unwrap();
    }

    fn flush(&self) {
        self.producer.flush(PATIENCE).unwrap();
    }
}

/// A name that no other test has, in this run or an earlier one against the same servers.
pub fn unique(prefix: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros();
    format!("{prefix}-{now:x}-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}
