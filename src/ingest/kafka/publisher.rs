//! Produces to one topic, for a role that is not a consumer.

use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::producer::{FutureProducer, FutureRecord};

use super::Options;
use super::client::{self, Quiet};

pub(crate) struct Publisher {
    pub(crate) topic: &'static str,
    producer: FutureProducer<Quiet>,
}

impl Publisher {
    pub(crate) fn new(topic: &'static str, options: &Options) -> KafkaResult<Self> {
        let mut config = client::producer_config(options);
        // A batch must fit the broker's limit for one message, or a large result would fail those beside it.
        Ok(Self { topic, producer: config.set("batch.size", "262144").create_with_context(Quiet)? })
    }

    /// Queues the message at once. The future ends when the broker has it. The caller bounds the queue.
    pub(crate) fn send(&self, key: &str, value: &str) -> impl Future<Output = KafkaResult<()>> + use<> {
        send(&self.producer, FutureRecord::to(self.topic).key(key.as_bytes()).payload(value.as_bytes()))
    }
}

/// Like [`Publisher::send`], for any record.
pub(super) fn send(
    producer: &FutureProducer<Quiet>,
    record: FutureRecord<'_, [u8], [u8]>,
) -> impl Future<Output = KafkaResult<()>> + use<> {
    let delivery = producer.send_result(record).map_err(|(error, _)| error);
    async { delivery?.await.map_err(|_| KafkaError::Canceled)?.map(drop).map_err(|(error, _)| error) }
}
