//! A member of a consumer group, which stays in the group whatever it is waiting for.
//!
//! Every long wait polls, and so may end in an [`Interrupt`]. To poll without being handed messages,
//! it fetches from no partition. That also frees what was fetched ahead.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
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
use super::setback::{Interrupt, Setback, Step};
use super::{Options, Status, Subscription};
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
        self.heed_group()?;
        let polled = self.client.poll(timeout);
        self.status.note_poll();
        self.unpolled_since.set(None);
        self.heed_group()?;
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

    /// Fails if the partitions have changed, or were asked back during [`Self::wait_working`].
    pub(super) fn heed_group(&self) -> Step<()> {
        self.client.context().give_back(&self.client);
        if self.client.context().take_rebalanced() {
            self.is_fetching.set(false);
            return Err(Interrupt::StartOver);
        }
        Ok(())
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

    /// Like [`Self::wait`], but first calls `work` until it returns false. That may poll, briefly, without
    /// losing the partitions any sooner than a wait would.
    pub(super) fn wait_working<T>(
        &self,
        server: &'static str,
        answer: impl Future<Output = T>,
        mut work: impl FnMut() -> Step<bool>,
    ) -> Step<T> {
        let (mut answer, started, group) = (pin!(answer), Instant::now(), self.client.context());
        loop {
            if let Poll::Ready(answer) = self.runtime.block_on(poll_fn(|cx| Poll::Ready(answer.as_mut().poll(cx)))) {
                return Ok(answer);
            }
            if started.elapsed() > UNPOLLED || group.is_asked_back() || !group.keeping(&mut work)? {
                return self.wait(server, answer);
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

impl Drop for Member {
    /// The client would wait for this forever before it left the group.
    fn drop(&mut self) {
        self.client.context().give_back(&self.client);
    }
}

/// The time since the first call that found `start` empty.
fn elapsed_since_first(start: &Cell<Option<Instant>>) -> Duration {
    let since = start.get().unwrap_or_else(Instant::now);
    start.set(Some(since));
    since.elapsed()
}
