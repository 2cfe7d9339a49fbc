//! A consumer that takes each message from librdkafka and drops it. It commits when it reaches the end of a partition.

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, KafkaResult};

pub(crate) fn consume(brokers: &str, group: &str, topic: &str) -> KafkaResult<()> {
    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        .set("group.id", group)
        .set("auto.offset.reset", "earliest")
        .set("enable.auto.commit", "false")
        .set("enable.auto.offset.store", "false")
        .set("enable.partition.eof", "true")
        // It fetches as one of Nitrox's consumers does.
        .set("queued.max.messages.kbytes", "16384")
        .set("queued.min.messages", "65536")
        .set("fetch.max.bytes", "4194304")
        .set("fetch.queue.backoff.ms", "10")
        .create()?;
    consumer.subscribe(&[topic])?;
    loop {
        match consumer.poll(Duration::from_secs(1)) {
            Some(Err(KafkaError::PartitionEOF(_))) => consumer.commit(&consumer.position()?, CommitMode::Sync)?,
            Some(Err(error)) => return Err(error),
            Some(Ok(_)) | None => {}
        }
    }
}
