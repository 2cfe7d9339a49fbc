//! What a member's client reports: its errors, and the partitions that the group gives and takes.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, TopicPartitionList};
use tracing::warn;

use super::client::{Client, Quiet};
use super::offsets::Partition;
use crate::runtime::lock;

/// An error that goes on is logged this often.
const REPEAT_AFTER: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Events {
    owned: Mutex<Vec<Partition>>,
    rebalanced: AtomicBool,
    is_keeping: AtomicBool,
    is_asked_back: AtomicBool,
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

    /// Partitions that are asked back during `work` are kept until [`Self::give_back`]. The group
    /// waits for them, just as it would for the member's next poll.
    pub(super) fn keeping<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_keeping.store(true, Ordering::Relaxed);
        let done = catch_unwind(AssertUnwindSafe(work));
        self.is_keeping.store(false, Ordering::Relaxed);
        // A client that went on keeping them could never close.
        done.unwrap_or_else(|panic| resume_unwind(panic))
    }

    pub(super) fn is_asked_back(&self) -> bool {
        self.is_asked_back.load(Ordering::Relaxed)
    }

    /// Gives back the partitions that were asked back, unless they are being kept.
    pub(super) fn give_back(&self, client: &Client) {
        if self.is_asked_back() && !self.is_keeping.load(Ordering::Relaxed) {
            self.note_owned(Vec::new(), client.unassign());
        }
    }

    fn note_owned(&self, owned: Vec<Partition>, answered: KafkaResult<()>) {
        answered.unwrap_or_else(|error| self.warn(&error, "rebalancing"));
        *lock(&self.owned) = owned;
        self.is_asked_back.store(false, Ordering::Relaxed);
        self.rebalanced.store(true, Ordering::Relaxed);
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
        if kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS {
            let owned = partitions.elements().iter().map(Partition::of).collect();
            self.note_owned(owned, client.assign(&TopicPartitionList::new()));
        } else {
            self.is_asked_back.store(true, Ordering::Relaxed);
            self.give_back(client);
        }
    }
}
