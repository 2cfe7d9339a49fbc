//! The Kafka client: its settings, and what it reports.

use std::collections::HashMap;
use std::env;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, ClientContext};
use tracing::{debug, warn};

use super::{Options, Subscription, offsets};

pub(super) type Client = BaseConsumer<Events>;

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

pub(super) fn connect(subscription: &Subscription, options: &Options) -> Result<Client> {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", options.brokers())
        .set("client.id", "nitrox")
        .set("group.id", &subscription.group)
        .set("auto.offset.reset", if options.skips_to_latest() { "latest" } else { "earliest" })
        .set("enable.auto.commit", "false")
        .set("enable.auto.offset.store", "false")
        .set("max.poll.interval.ms", options.max_poll_interval_ms.to_string())
        // How long the partitions of a killed consumer go unread.
        .set("session.timeout.ms", "10000")
        // A topic that is created later is noticed this soon.
        .set("topic.metadata.refresh.interval.ms", "5000")
        .set("queued.max.messages.kbytes", "16384")
        // By default, fetching rests a whole second each time the queue has filled.
        .set("fetch.queue.backoff.ms", "10");
    for (variable, setting) in SECURITY {
        env::var(variable).ok().filter(|value| !value.is_empty()).map(|value| config.set(setting, value));
    }
    let client: Client = config.create_with_context(Events::default())?;
    client.subscribe(&subscription.topics.iter().map(String::as_str).collect::<Vec<_>>())?;
    Ok(client)
}

/// The client recovers from any error by itself, unless it is fatal.
pub(super) fn check(client: &Client, error: &KafkaError) -> Result<()> {
    if let Some((_, reason)) = client.client().fatal_error() {
        bail!("Kafka: {reason}");
    }
    let topics = client.subscription()?;
    let topics: Vec<_> = topics.elements().iter().map(|topic| topic.topic().to_owned()).collect();
    client.context().warn(error, &format!("reading {}", topics.join(", ")));
    Ok(())
}

/// Commits the place of the first message read. Were its batch dropped, a group with no commit
/// would skip to the latest message again, and so past this one.
pub(super) fn hold_position(client: &Client, topic: &str, partition: i32, offset: i64) {
    let mut held = client.context().held.lock().unwrap_or_else(PoisonError::into_inner);
    let place = (topic.to_owned(), partition);
    if !held.contains(&place) && offsets::commit(client, [(topic, partition, offset)]).is_ok() {
        held.push(place);
    }
}

#[derive(Default)]
pub(super) struct Events {
    revoked: AtomicBool,
    /// The partitions for which [`hold_position`] has committed.
    held: Mutex<Vec<(String, i32)>>,
    /// When each kind of error was last logged.
    logged: Mutex<HashMap<String, Instant>>,
}

impl Events {
    /// Whether the partitions have been taken away since the last call. With the default
    /// assignment strategies, every rebalance takes all of them.
    pub(super) fn take_revoked(&self) -> bool {
        self.revoked.load(Ordering::Relaxed) && self.revoked.swap(false, Ordering::Relaxed)
    }

    fn warn(&self, error: &KafkaError, detail: &str) {
        let kind = error.rdkafka_error_code().map_or_else(|| error.to_string(), |code| code.to_string());
        let mut logged = self.logged.lock().unwrap_or_else(PoisonError::into_inner);
        if logged.get(&kind).is_none_or(|last| last.elapsed() > REPEAT_AFTER) {
            warn!("Kafka: {kind}: {detail}");
            logged.insert(kind, Instant::now());
        }
    }
}

impl ClientContext for Events {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        debug!("Kafka: {facility}: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.warn(&error, reason);
    }
}

impl ConsumerContext for Events {
    fn pre_rebalance(&self, client: &Client, rebalance: &Rebalance<'_>) {
        if let Rebalance::Revoke(partitions) = rebalance {
            self.revoked.store(true, Ordering::Relaxed);
            // A pause would outlast the assignment, and the batch that it was for is dropped.
            client.resume(partitions).unwrap_or_else(|error| self.warn(&error, "resuming"));
        }
    }
}
