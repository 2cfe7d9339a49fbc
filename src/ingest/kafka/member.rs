//! A member of a consumer group, which stays in the group whatever it is waiting for.
//!
//! Every wait polls, and so may end in an [`Interrupt`]. To poll without being handed messages,
//! it fetches from no partition. That also frees what was fetched ahead.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use tokio::runtime::Handle;
use tracing::{info, warn};

use super::client::{self, Client};
use super::memory::Memory;
use super::offsets::{self, Positions};
use super::{Options, Status, Subscription};
use crate::clickhouse;
use crate::metrics::Counter;
use crate::runtime::Stop;

static RETRIES: Counter = Counter::new("nitrox_retries_total", "Steps of a consumer that failed and were tried again.");

/// The longest wait for a message, and so for noticing a request to stop.
pub(super) const POLL: Duration = Duration::from_millis(100);
/// A wait polls only after this long. An ordinary insert then keeps what was fetched ahead, and is
/// committed before a rebalance can take its partitions.
const UNPOLLED: Duration = Duration::from_secs(3);
/// A wait that lasts this long is reported.
const SLOW: Duration = Duration::from_secs(15);
/// How long work in progress gets once a stop is requested.
const GRACE: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

/// Why a consumer drops what it is doing. What is committed always says how to go on.
pub(super) enum Interrupt {
    /// The partitions or their offsets have changed.
    StartOver,
    Stopped,
    Fatal(anyhow::Error),
}

pub(super) type Step<T> = Result<T, Interrupt>;

/// Why one try at something did not succeed.
pub(super) enum Setback {
    Interrupt(Interrupt),
    Failure {
        server: &'static str,
        code: i32,
        reason: String,
    },
    /// The group is rebalancing, which is nothing to report.
    Rebalancing,
}

impl From<Interrupt> for Setback {
    fn from(interrupt: Interrupt) -> Self {
        Self::Interrupt(interrupt)
    }
}

impl From<clickhouse::Error> for Setback {
    fn from(error: clickhouse::Error) -> Self {
        Self::Failure { server: "clickhouse", code: error.code, reason: error.to_string() }
    }
}

impl From<KafkaError> for Setback {
    fn from(error: KafkaError) -> Self {
        use RDKafkaErrorCode::{AssignmentLost, IllegalGeneration, RebalanceInProgress, UnknownMemberId};
        match error.rdkafka_error_code() {
            Some(AssignmentLost | IllegalGeneration | RebalanceInProgress | UnknownMemberId) => Self::Rebalancing,
            _ => Self::kafka(error),
        }
    }
}

impl Setback {
    pub(super) fn kafka(reason: impl Display) -> Self {
        Self::Failure { server: "kafka", code: 0, reason: reason.to_string() }
    }
}

pub(super) struct Member {
    pub(super) client: Client,
    pub(super) status: Arc<Status>,
    pub(super) stop: Stop,
    /// Set when a partition does not have the offset that was to be fetched.
    pub(super) out_of_range: Cell<bool>,
    topics: String,
    runtime: Handle,
    is_fetching: Cell<bool>,
    /// When the present stretch without a poll began, once there has been a wait in it.
    unpolled_since: Cell<Option<Instant>>,
    stopping_since: Cell<Option<Instant>>,
    /// The causes that have been logged since work last went on.
    said: RefCell<Vec<(&'static str, i32)>>,
}

impl Member {
    pub(super) fn join(
        subscription: &Subscription,
        options: &Options,
        memory: Memory,
        status: Arc<Status>,
        runtime: Handle,
        stop: Stop,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            client: client::join(subscription, options, memory)?,
            status,
            stop,
            out_of_range: Cell::default(),
            topics: subscription.topics.join(", "),
            runtime,
            is_fetching: Cell::default(),
            unpolled_since: Cell::default(),
            stopping_since: Cell::default(),
            said: RefCell::default(),
        })
    }

    pub(super) fn poll(&self, timeout: Duration) -> Step<Option<BorrowedMessage<'_>>> {
        let polled = self.client.poll(timeout);
        self.status.note_poll();
        self.unpolled_since.set(None);
        if self.client.context().take_rebalanced() {
            self.is_fetching.set(false);
            return Err(Interrupt::StartOver);
        }
        match polled {
            Some(Ok(message)) => return Ok(Some(message)),
            Some(Err(error)) => self.note(&error)?,
            None => {}
        }
        if self.stop.is_requested() && elapsed_since_first(&self.stopping_since) > GRACE {
            return Err(Interrupt::Stopped);
        }
        Ok(None)
    }

    /// The client recovers from any other error by itself.
    fn note(&self, error: &KafkaError) -> Step<()> {
        if let Some((_, reason)) = self.client.client().fatal_error() {
            return Err(Interrupt::Fatal(anyhow!("Kafka: {reason}")));
        }
        match error.rdkafka_error_code() {
            Some(RDKafkaErrorCode::AutoOffsetReset | RDKafkaErrorCode::LogTruncation) => self.out_of_range.set(true),
            _ => self.client.context().warn(error, &format!("reading {}", self.topics)),
        }
        Ok(())
    }

    pub(super) fn is_fetching(&self) -> bool {
        self.is_fetching.get()
    }

    /// Fetches from these places and no others. The partitions need not be the member's own.
    pub(super) fn fetch(&self, positions: &Positions) -> Step<()> {
        // Assigning would make the client forget the loss, and let a late commit through.
        while self.client.assignment_lost() {
            self.poll(POLL)?;
        }
        let assigned = offsets::list_of(positions, "").and_then(|list| self.client.assign(&list));
        self.is_fetching.set(!positions.is_empty());
        assigned.map_err(|error| Interrupt::Fatal(error.into()))
    }

    pub(super) fn stop_fetching(&self) -> Step<()> {
        if self.is_fetching() { self.fetch(&Positions::new()) } else { Ok(()) }
    }

    /// The broker refuses this from a member that has lost its partitions.
    pub(super) fn commit(&self, positions: &Positions, metadata: &str) -> Result<(), Setback> {
        Ok(self.client.commit(&offsets::list_of(positions, metadata)?, CommitMode::Sync)?)
    }

    /// Waits for an answer from `server`.
    pub(super) fn wait<T>(&self, server: &'static str, answer: impl Future<Output = T>) -> Step<T> {
        let (mut answer, started) = (pin!(answer), Instant::now());
        loop {
            if elapsed_since_first(&self.unpolled_since) > UNPOLLED || started.elapsed() > UNPOLLED {
                self.stop_fetching()?;
                self.poll(Duration::ZERO)?;
            }
            if let Ok(answer) = self.runtime.block_on(async { tokio::time::timeout(POLL, &mut answer).await }) {
                return Ok(answer);
            }
            if started.elapsed() > SLOW {
                self.pause(server, i32::MIN, "it is slow to answer");
            }
        }
    }

    /// Tries until it succeeds, waiting longer each time.
    pub(super) fn persist<T>(&self, mut attempt: impl FnMut() -> Result<T, Setback>) -> Step<T> {
        let mut delay = FIRST_RETRY;
        loop {
            match attempt() {
                Ok(done) => return Ok(done),
                Err(Setback::Interrupt(interrupt)) => return Err(interrupt),
                Err(Setback::Rebalancing) => {}
                Err(Setback::Failure { server, code, reason }) => {
                    RETRIES.add(&[("storage", self.status.storage), ("server", server)], 1);
                    self.pause(server, code, &reason);
                }
            }
            self.stop_fetching()?;
            let retry_at = Instant::now() + delay;
            while Instant::now() < retry_at {
                if self.stop.is_requested() {
                    return Err(Interrupt::Stopped);
                }
                self.poll(POLL)?;
            }
            delay = LONGEST_RETRY.min(delay * 2);
        }
    }

    fn pause(&self, server: &'static str, code: i32, reason: &str) {
        self.status.set_problem(Some(format!("waiting for {server}: {reason}")));
        if !self.said.borrow().contains(&(server, code)) {
            self.said.borrow_mut().push((server, code));
            warn!(storage = self.status.storage, "paused, waiting for {server}: {reason}");
        }
    }

    /// Just after a rebalance, having nothing to do does not yet show that the trouble is over.
    pub(super) fn note_idle(&self, rebalanced_at: Instant) {
        if rebalanced_at.elapsed() > LONGEST_RETRY {
            self.resume();
        }
    }

    /// Notes that nothing holds the consumer up any more.
    pub(super) fn resume(&self) {
        if !self.said.take().is_empty() {
            self.status.set_problem(None);
            info!(storage = self.status.storage, "resumed");
        }
    }
}

/// The time since the first call that found `start` empty.
fn elapsed_since_first(start: &Cell<Option<Instant>>) -> Duration {
    let since = start.get().unwrap_or_else(Instant::now);
    start.set(Some(since));
    since.elapsed()
}
