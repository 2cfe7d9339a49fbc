//! What a stored batch is followed by in Kafka: its dead letters and its commit log, in Snuba's
//! formats. They are produced before the batch's end is committed, so they may repeat and never go missing.

use rdkafka::Message as _;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::{Header, OwnedHeaders, OwnedMessage};
use rdkafka::producer::{FutureProducer, FutureRecord};
use tracing::warn;

use super::client::{self, Quiet};
use super::gather::Part;
use super::member::Member;
use super::publisher::send;
use super::setback::{Setback, Step};
use super::{Options, Subscription, commit_log};
use crate::ingest::Stored;
use crate::metrics::Counter;

static TOO_LARGE: Counter = Counter::new(
    "nitrox_unforwarded_dead_letters_total",
    "Dead letters that are in ClickHouse alone, being too large for their topic.",
);

pub(super) struct Outputs<'a> {
    member: &'a Member,
    subscription: &'a Subscription,
    /// There is none for a storage that names no topic to produce to.
    producer: Option<FutureProducer<Quiet>>,
}

impl<'a> Outputs<'a> {
    pub(super) fn new(member: &'a Member, subscription: &'a Subscription, options: &Options) -> KafkaResult<Self> {
        let connect = || client::producer_config(options).set("linger.ms", "0").create_with_context(Quiet);
        let produces = subscription.commit_log.is_some() || subscription.dead_letter_topic.is_some();
        Ok(Self { member, subscription, producer: produces.then(connect).transpose()? })
    }

    pub(super) fn produce(&self, parts: &mut [Part], _: &Stored) -> Step<()> {
        let Some(producer) = &self.producer else { return Ok(()) };
        if let Some(topic) = &self.subscription.dead_letter_topic {
            let letters = parts.iter().flat_map(|part| &part.dead_letters).collect();
            self.deliver(topic, letters, |letter| send(producer, dead_letter(topic, letter)))?;
        }
        if let Some(topic) = &self.subscription.commit_log {
            let entries = parts.iter_mut().map(|part| commit_log::write(part, &self.subscription.group)).collect();
            self.deliver(topic, entries, |(key, value)| {
                send(producer, FutureRecord::to(topic).key(key.as_bytes()).payload(value.as_bytes()))
            })?;
        }
        Ok(())
    }

    /// Returns once the broker has every item. Only those that failed are sent again.
    fn deliver<T, F: Future<Output = KafkaResult<()>>>(
        &self,
        topic: &str,
        mut items: Vec<T>,
        send: impl Fn(&T) -> F,
    ) -> Step<()> {
        self.member.persist(|| {
            let deliveries: Vec<_> = items.iter().map(&send).collect();
            let mut failure = None;
            for (item, delivery) in std::mem::take(&mut items).into_iter().zip(deliveries) {
                match self.member.wait("kafka", delivery)? {
                    Ok(()) => {}
                    Err(KafkaError::MessageProduction(RDKafkaErrorCode::MessageSizeTooLarge)) => {
                        TOO_LARGE.add(&[("storage", self.member.status.storage)], 1);
                        warn!(
                            storage = self.member.status.storage,
                            topic, "a message is too large for the topic, and was not produced"
                        );
                    }
                    Err(error) => {
                        items.push(item);
                        failure = Some(Setback::kafka(format!("cannot produce to {topic}: {error}")));
                    }
                }
            }
            failure.map_or(Ok(()), Err)
        })
    }
}

fn dead_letter<'m>(topic: &'m str, letter: &'m OwnedMessage) -> FutureRecord<'m, [u8], [u8]> {
    let headers = (letter.headers().cloned().unwrap_or_else(OwnedHeaders::new))
        .insert(Header { key: "original_partition", value: Some(&letter.partition().to_string()) })
        .insert(Header { key: "original_offset", value: Some(&letter.offset().to_string()) });
    FutureRecord { key: letter.key(), payload: letter.payload(), ..FutureRecord::to(topic).headers(headers) }
}
