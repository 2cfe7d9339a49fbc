//! The Kafka clients' settings, and what a consumer's client reports.

use std::collections::HashMap;
use std::env;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientConfig, ClientContext, TopicPartitionList};
use tracing::{debug, warn};

use super::memory::Memory;
use super::offsets::Partition;
use super::{Options, Subscription};
use crate::runtime::lock;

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

/// An error that goes on is logged this often.
const REPEAT_AFTER: Duration = Duration::from_secs(600);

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

#[derive(Default)]
pub(super) struct Events {
    owned: Mutex<Vec<Partition>>,
    rebalanced: AtomicBool,
    /// When each kind of error was last logged.
    logged: Mutex<HashMap<String, Instant>>,
}

impl Events {
    pub(super) fn owned(&self) -> Vec<Partition> {
        lock(&self.owned).clone()
    }

    /// Whether partitions have been given or taken since the last call. With the default
    /// assignment strategies, every rebalance first takes all of them.
    pub(super) fn take_rebalanced(&self) -> bool {
        self.rebalanced.load(Ordering::Relaxed) && self.rebalanced.swap(false, Ordering::Relaxed)
    }

    pub(super) fn warn(&self, error: &KafkaError, detail: &str) {
        let kind = error.rdkafka_error_code().map_or_else(|| error.to_string(), |code| code.to_string());
        let mut logged = lock(&self.logged);
        if logged.get(&kind).is_none_or(|last| last.elapsed() > REPEAT_AFTER) {
            warn!("Kafka: {kind}: {detail}");
            logged.insert(kind, Instant::now());
        }
    }
}

impl ClientContext for Events {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        Quiet.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.warn(&error, reason);
    }
}

impl ConsumerContext for Events {
    /// Notes the partitions and fetches none, since where they start is not known yet.
    fn rebalance(&self, client: &Client, kind: RDKafkaRespErr, partitions: &mut TopicPartitionList) {
        let (owned, done) = match kind {
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS => {
                (partitions.elements().iter().map(Partition::of).collect(), client.assign(&TopicPartitionList::new()))
            }
            _ => (Vec::new(), client.unassign()),
        };
        done.unwrap_or_else(|error| self.warn(&error, "rebalancing"));
        *lock(&self.owned) = owned;
        self.rebalanced.store(true, Ordering::Relaxed);
    }
}
