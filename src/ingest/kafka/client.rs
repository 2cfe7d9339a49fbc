//! The settings of each kind of Kafka client.

use std::env;
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::{ClientConfig, ClientContext};
use tracing::debug;

use super::events::Events;
use super::memory::Memory;
use super::{Options, Subscription};

pub(super) type Client = BaseConsumer<Events>;

/// How long a broker gets to answer a question.
pub(super) const TIMEOUT: Duration = Duration::from_secs(3);

/// Snuba's variables for securing the connection, and the setting that each is.
const SECURITY: [(&str, &str); 7] = [
    ("KAFKA_SECURITY_PROTOCOL", "security.protocol"),
    ("KAFKA_SSL_CA_PATH", "ssl.ca.location"),
    ("KAFKA_SSL_CERT_PATH", "ssl.certificate.location"),
    ("KAFKA_SSL_KEY_PATH", "ssl.key.location"),
    ("KAFKA_SASL_MECHANISM", "sasl.mechanism"),
    ("KAFKA_SASL_USERNAME", "sasl.username"),
    ("KAFKA_SASL_PASSWORD", "sasl.password"),
];

/// What every client has.
pub(super) fn config(options: &Options) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", options.brokers()).set("client.id", "nitrox");
    config.set("reconnect.backoff.max.ms", "2000");
    for (variable, setting) in SECURITY {
        env::var(variable).ok().filter(|value| !value.is_empty()).map(|value| config.set(setting, value));
    }
    config
}

/// For a client that reads only from the offsets that it is given, and commits only when told.
pub(super) fn reader_config(options: &Options, group: &str) -> ClientConfig {
    let mut config = config(options);
    config.set("group.id", group).set("auto.offset.reset", "error");
    config.set("enable.auto.commit", "false").set("enable.auto.offset.store", "false");
    config
}

/// For a client that joins its group.
pub(super) fn member_config(options: &Options, group: &str) -> ClientConfig {
    let mut config = reader_config(options, group);
    config
        .set("max.poll.interval.ms", options.max_poll_interval_ms.to_string())
        .set("session.timeout.ms", options.session_timeout_ms.to_string())
        .set("heartbeat.interval.ms", (options.session_timeout_ms / 10).to_string())
        // A topic that is created later is noticed this soon.
        .set("topic.metadata.refresh.interval.ms", "5000");
    config
}

pub(super) fn producer_config(options: &Options) -> ClientConfig {
    let mut config = config(options);
    config
        .set("message.timeout.ms", "10000")
        // The caller bounds the queue, and the broker decides what is too large.
        .set("queue.buffering.max.messages", "0")
        .set("message.max.bytes", "1000000000");
    config
}

pub(super) fn join(subscription: &Subscription, options: &Options, memory: Memory) -> KafkaResult<Client> {
    let queue = memory.queue_bytes();
    let client: Client = member_config(options, &subscription.group)
        .set("queued.max.messages.kbytes", (queue >> 10).to_string())
        // The client spends several hundred bytes on a message, beside its payload.
        .set("queued.min.messages", (queue / 256).to_string())
        .set("fetch.max.bytes", (queue / 4).to_string())
        // It only has to be below the last. A larger message is still fetched, by itself.
        .set("message.max.bytes", "100000")
        // By default, fetching rests a whole second each time the queue has filled.
        .set("fetch.queue.backoff.ms", "10")
        .create_with_context(Events::default())?;
    client.subscribe(&subscription.topics.iter().map(String::as_str).collect::<Vec<_>>())?;
    Ok(client)
}

/// For a client whose failures are reported by whoever waits for it.
pub(super) struct Quiet;

impl ClientContext for Quiet {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        debug!("Kafka: {facility}: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        debug!("Kafka: {error}: {reason}");
    }
}

impl ConsumerContext for Quiet {}
