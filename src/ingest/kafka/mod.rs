//! Feeds batches from Kafka. An offset is committed only once its batch is stored.

mod client;
mod offsets;
mod options;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nitrox_decode::Origin;
use rdkafka::Message as _;
use rdkafka::consumer::Consumer as _;
use rdkafka::message::BorrowedMessage;
use tokio::runtime::Handle;
use tracing::{debug, info, warn};

use self::client::Client;
use self::offsets::Offsets;
pub(crate) use self::options::{Options, Subscription};
use super::{Batch, Extras, Message, Sealed};
use crate::clickhouse::ClickHouse;
use crate::runtime::{self, Stop};

/// A batch closes at this size, whatever the options say.
const MAX_BATCH_BYTES: usize = 16 << 20;
/// A batch is measured again after this much input.
const MEASURE_EVERY: usize = 256 << 10;
/// The longest wait for a message, and so for noticing a request to stop.
const POLL: Duration = Duration::from_millis(100);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

/// Runs until `stop` is requested, and then stores and commits what it has read.
pub(crate) async fn consume(
    subscription: Subscription,
    options: Options,
    clickhouse: Arc<ClickHouse>,
    stop: Stop,
) -> Result<()> {
    let (runtime, storage) = (Handle::current(), subscription.writer.storage.name);
    let run = move || {
        let client = client::connect(&subscription, &options)?;
        info!(storage, topics = %subscription.topics.join(","), group = subscription.group, "consuming");
        Consumer::new(&client, &subscription, &options, clickhouse, runtime).run(&stop)
    };
    runtime::blocking(run).await.with_context(|| format!("the consumer of `{storage}` failed"))
}

struct Consumer<'c> {
    client: &'c Client,
    options: &'c Options,
    storage: &'static str,
    clickhouse: Arc<ClickHouse>,
    runtime: Handle,
    batch: Batch,
    offsets: Offsets,
    /// When the batch closes, once it has a message.
    deadline: Option<Instant>,
    messages: usize,
    unmeasured: usize,
    /// A batch that ClickHouse has not taken yet. Meanwhile the partitions are paused.
    stuck: Option<Stuck>,
}

struct Stuck {
    sealed: Sealed,
    offsets: Offsets,
    wait: Duration,
    retry_at: Instant,
}

impl<'c> Consumer<'c> {
    fn new(
        client: &'c Client,
        subscription: &Subscription,
        options: &'c Options,
        clickhouse: Arc<ClickHouse>,
        runtime: Handle,
    ) -> Self {
        Self {
            client,
            options,
            storage: subscription.writer.storage.name,
            clickhouse,
            runtime,
            batch: Batch::new(subscription.writer, 0),
            offsets: Offsets::default(),
            deadline: None,
            messages: 0,
            unmeasured: 0,
            stuck: None,
        }
    }

    fn run(mut self, stop: &Stop) -> Result<()> {
        let (client, mut now) = (self.client, Instant::now());
        while !stop.is_requested() {
            let due = self.stuck.as_ref().map(|stuck| stuck.retry_at).or(self.deadline);
            let polled = client.poll(due.map_or(POLL, |due| due.saturating_duration_since(now).min(POLL)));
            now = Instant::now();
            if client.context().take_revoked() {
                // Whoever gets the partitions next reads again from the committed offsets.
                self.take_batch();
                self.stuck = None;
                continue;
            }
            match polled {
                Some(Ok(message)) => self.add(&message, now),
                Some(Err(error)) => client::check(client, &error)?,
                None => {}
            }
            if self.stuck.as_ref().map(|stuck| stuck.retry_at).or(self.deadline).is_some_and(|due| due <= now) {
                self.flush()?;
            }
        }
        while self.stuck.is_some() || self.deadline.is_some() {
            if !self.flush()? {
                bail!("the last batch was not stored; its messages will be read again");
            }
        }
        Ok(())
    }

    fn add(&mut self, received: &BorrowedMessage<'_>, now: Instant) {
        if self.deadline.is_none() {
            self.deadline = Some(now + Duration::from_millis(self.options.max_batch_time_ms.into()));
            self.batch.clock = runtime::now();
        }
        let time = received.timestamp().to_millis().map_or(self.batch.clock, |millis| millis.div_euclid(1000));
        let origin = Origin { partition: received.partition(), offset: received.offset(), time };
        let message = Message { payload: received.payload().unwrap_or_default(), origin, topic: received.topic() };
        if self.offsets.include(message.topic, origin.partition, origin.offset) && self.options.skips_to_latest() {
            client::hold_position(self.client, message.topic, origin.partition, origin.offset);
        }
        let extras = || Extras { key: received.key().unwrap_or_default(), headers: received.headers() };
        if let Err(invalid) = self.batch.add(&message, extras) {
            self.batch.add_dead_letter(&message, &extras(), &invalid);
        }

        self.messages += 1;
        self.unmeasured += message.payload.len() + 64;
        let is_large = self.unmeasured > MEASURE_EVERY && {
            self.unmeasured = 0;
            self.batch.bytes() > MAX_BATCH_BYTES
        };
        if is_large || self.messages >= self.options.max_batch_size as usize {
            self.deadline = Some(now);
        }
    }

    fn take_batch(&mut self) -> (Sealed, Offsets) {
        (self.deadline, self.messages) = (None, 0);
        (self.batch.seal(), std::mem::take(&mut self.offsets))
    }

    /// Tries to store the stuck batch or else the open one, and says whether it could. There is no
    /// poll between the insert and the commit, so a rebalance waits for both.
    fn flush(&mut self) -> Result<bool> {
        let (mut sealed, offsets, waited) = match self.stuck.take() {
            Some(Stuck { sealed, offsets, wait, .. }) => (sealed, offsets, Some(wait)),
            None => {
                let (sealed, offsets) = self.take_batch();
                (sealed, offsets, None)
            }
        };
        let (client, storage) = (self.client, self.storage);
        match self.runtime.block_on(sealed.store(&self.clickhouse)) {
            Ok(stored) => {
                let counts = stored.counts();
                debug!(storage, ?counts, "stored a batch");
                if counts.dead_letters > 0 {
                    warn!(storage, count = counts.dead_letters, "invalid messages were stored in nitrox_dead_letters");
                }
                offsets.commit(client, &stored);
                if waited.is_some() {
                    info!(storage, "ClickHouse takes inserts again");
                    client.resume(&client.assignment()?)?;
                }
                Ok(true)
            }
            Err(error) => {
                if waited.is_none() {
                    warn!(storage, "pausing until ClickHouse takes the insert: {error}");
                }
                client.pause(&client.assignment()?)?;
                let wait = waited.map_or(FIRST_RETRY, |wait| LONGEST_RETRY.min(wait * 2));
                self.stuck = Some(Stuck { sealed, offsets, wait, retry_at: Instant::now() + wait });
                Ok(false)
            }
        }
    }
}
