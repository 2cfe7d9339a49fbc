//! The protocol that stores each message once, whoever fails at whatever step.
//!
//! 1. Commit the batch's start, with an [`Intent`] that names its offsets and its token.
//! 2. Insert it under that token.
//! 3. Produce its dead letters and its commit log.
//! 4. Commit its end, which removes the intent.
//!
//! Before step 1 nothing has been inserted, so the messages are simply read again. After it, whoever
//! finds the intent in a partition of its own makes the whole batch again, the other partitions
//! included, and goes through the same steps for its own. ClickHouse drops the token's second
//! insert, even one from a member that does not know yet that it has been replaced. Kafka refuses
//! that member's commits, so it cannot start another batch.
//!
//! In a backlog, the next batch is decoded during step 2. It takes its own step 1 only after this one's step 4.
//!
//! Where the token cannot be trusted, rows are stored again rather than lost, and that is counted.

use std::time::Instant;

use anyhow::{Result, bail};
use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;
use tracing::{debug, info, warn};

use super::gather::{Gathered, Gatherer};
use super::intent::{self, Intent, Span};
use super::member::{Member, POLL};
use super::memory::Memory;
use super::offsets::{self, Partition, Positions};
use super::outputs::Outputs;
use super::setback::{Interrupt, Setback, Step};
use super::{Options, Subscription};
use crate::Writer;
use crate::clickhouse::Epoch;
use crate::clusters::Clusters;
use crate::ingest::ticket::{Ticket, Void};
use crate::ingest::{Outcome, Refused, Stored};
use crate::metrics::Counter;

static REPLAYS: Counter =
    Counter::new("nitrox_replayed_batches_total", "Unfinished batches that were taken over, under the same token.");
static MISSED: Counter =
    Counter::new("nitrox_missed_messages_total", "Offsets that Kafka discarded before they were read.");

pub(super) struct Consumer<'a> {
    member: &'a Member,
    writer: &'static Writer,
    slice: Option<usize>,
    clusters: &'a Clusters,
    gatherer: Gatherer<'a>,
    outputs: Outputs<'a>,
    /// Whether a partition without a commit starts at its end. That is for a group that is new to the
    /// topic: a partition that turns up later is new, and all of it is wanted.
    skips_to_latest: bool,
    has_batch: bool,
}

/// A batch that this member is to see through.
struct Job {
    intent: Intent,
    /// The spans whose offsets are this member's to commit.
    own: Vec<Span>,
    batch: Gathered,
    /// Whether anyone may have sent the token before.
    was_sent: bool,
    /// Where the next batch starts, if that is to be read while this one is first sent.
    next: Option<Positions>,
}

impl<'a> Consumer<'a> {
    pub(super) fn new(
        member: &'a Member,
        subscription: &'a Subscription,
        options: &'a Options,
        memory: Memory,
        clusters: &'a Clusters,
    ) -> Result<Self> {
        Ok(Self {
            member,
            writer: subscription.writer,
            slice: subscription.slice,
            clusters,
            gatherer: Gatherer::new(member, subscription, options, memory),
            outputs: Outputs::new(member, subscription, options)?,
            skips_to_latest: options.skips_to_latest(),
            has_batch: false,
        })
    }

    pub(super) fn run(mut self) -> Result<()> {
        while !self.member.stop.is_requested() {
            self.has_batch = false;
            match self.consume(&self.member.client.context().owned()) {
                Ok(()) | Err(Interrupt::StartOver) => {}
                Err(Interrupt::Stopped) if self.has_batch => {
                    bail!("the last batch was not committed; its messages will be read again")
                }
                Err(Interrupt::Stopped) => break,
                Err(Interrupt::Fatal(error)) => return Err(error),
            }
        }
        Ok(())
    }

    /// Starts from what is committed, and knows nothing else.
    fn consume(&mut self, owned: &[Partition]) -> Step<()> {
        let (member, started) = (self.member, Instant::now());
        member.stop_fetching()?;
        self.gatherer.discard();
        if owned.is_empty() {
            member.status.set_positions(&Positions::new());
            while !member.stop.is_requested() {
                member.poll(POLL)?;
                member.note_idle(started);
            }
            return Ok(());
        }
        let (mut positions, started) = (self.recover(owned)?, Instant::now());
        while self.gatherer.has_read_ahead() || !member.stop.is_requested() && !member.out_of_range.get() {
            let Some(batch) = self.gatherer.next(&positions)? else {
                member.note_idle(started);
                continue;
            };
            self.has_batch = true;
            let ticket = Ticket::new(self.writer, batch.clock, member.persist(|| self.epoch())?);
            let spans: Vec<_> = batch.parts.iter().map(|part| part.span.clone()).collect();
            let intent = Intent { ticket, digest: batch.sealed.digest, spans: spans.clone() };
            positions.extend(intent::ends(&spans));
            let next = batch.is_full.then(|| positions.clone());
            self.finish(Job { intent, own: spans, batch, was_sent: false, next })?;
            member.status.set_positions(&positions);
            self.has_batch = false;
        }
        Ok(())
    }

    /// Finishes the batches that earlier owners began, and returns where each partition goes on.
    fn recover(&mut self, owned: &[Partition]) -> Step<Positions> {
        let (member, storage) = (self.member, self.writer.storage.name);
        let commits = member.persist(|| Ok(offsets::committed(&member.client, owned)?))?;
        let mut positions: Positions = commits.iter().map(|commit| (commit.partition.clone(), commit.offset)).collect();
        member.status.set_positions(&positions);
        for (intent, own) in Intent::pending(&commits) {
            let (epoch, ends) = (member.persist(|| self.epoch())?, intent::ends(&own));
            intent.ticket.check(self.writer, epoch).or_else(|void| self.abandon(&own, void))?;
            let batch = self.gather_again(&intent, &own, Refused::default())?;
            REPLAYS.add(&[("storage", storage)], 1);
            info!(storage, offsets = %intent::describe(&intent.spans), "replaying an unfinished batch");
            self.finish(Job { intent, own, batch, was_sent: true, next: None })?;
            positions.extend(ends);
        }
        if positions.len() < owned.len() || member.out_of_range.get() {
            positions = member.persist(|| self.relocate(owned, &positions))?;
            member.out_of_range.set(false);
        }
        self.skips_to_latest = false;
        member.status.set_positions(&positions);
        Ok(positions)
    }

    /// Commits a place for each partition that has none, or one that Kafka does not hold.
    fn relocate(&self, owned: &[Partition], committed: &Positions) -> Result<Positions, Setback> {
        let firsts = offsets::edges(&self.member.client, owned, Offset::Beginning)?;
        let ends = offsets::edges(&self.member.client, owned, Offset::End)?;
        let mut positions = Positions::new();
        for partition in owned {
            let edges = firsts.get(partition).zip(ends.get(partition));
            let (&first, &end) = edges.ok_or_else(|| Setback::kafka(format!("{partition} has no offsets")))?;
            let place = match committed.get(partition) {
                Some(offset) if (first..=end).contains(offset) => *offset,
                None if self.skips_to_latest && committed.keys().all(|known| known.0 != partition.0) => end,
                _ => first,
            };
            positions.insert(partition.clone(), place);
        }
        self.member.commit(&positions, "")?;
        let storage = self.writer.storage.name;
        for ((partition, was), now) in committed.iter().filter_map(|entry| Some((entry, positions.get(entry.0)?))) {
            if was < now {
                MISSED.add(&[("storage", storage)], (now - was) as usize);
                warn!(storage, %partition, missed = now - was, "Kafka discarded unread messages; going on from offset {now}");
            } else if was > now {
                let reason = Void::Messages.count(self.writer);
                warn!(storage, %partition, reason, "the partition ends before offset {was}; reading it from its oldest message, so rows may be stored twice");
            }
        }
        Ok(positions)
    }

    fn finish(&mut self, mut job: Job) -> Step<()> {
        let (member, storage) = (self.member, self.writer.storage.name);
        let stored = loop {
            let mut has_disk_error = false;
            match member.persist(|| self.insert(&mut job, &mut has_disk_error))? {
                Outcome::Stored(stored) => break stored,
                Outcome::Refused(refused) => {
                    drop(job.batch);
                    job.batch = self.gather_again(&job.intent, &job.own, refused)?;
                }
            }
        };
        let Job { own, batch: Gathered { mut parts, .. }, .. } = job;
        parts.retain(|part| own.iter().any(|span| span.0 == part.span.0));
        self.outputs.produce(&mut parts, &stored)?;
        self.commit_ends(&own, &stored)?;

        parts.iter().for_each(|part| part.counts.publish(self.writer, &stored));
        debug!(storage, offsets = %intent::describe(&own), "stored a batch");
        match parts.iter().map(|part| part.counts.dead_letters).sum::<usize>() {
            0 => {}
            count => warn!(storage, count, "invalid messages were set aside: see `nitrox dead-letters list`"),
        }
        member.resume();
        Ok(())
    }

    /// One try at steps 1 and 2.
    fn insert(&mut self, job: &mut Job, has_disk_error: &mut bool) -> Result<Outcome, Setback> {
        if !self.member.is_fetching() {
            // Other consumers can use the memory while this one is held up.
            self.gatherer.discard();
        }
        if job.was_sent {
            self.renew(job, has_disk_error)?;
        }
        loop {
            // On a retry this changes nothing, and shows that the partitions are still this member's.
            self.commit(&job.own, &intent::starts(&job.own), &job.intent.metadata())?;
            let is_retry = std::mem::replace(&mut job.was_sent, true);
            let store = job.batch.sealed.store(self.clusters, &job.intent.ticket.token);
            let next = job.next.take();
            let read_ahead = || next.as_ref().map_or(Ok(false), |starts| self.gatherer.read_ahead(starts));
            let outcome = self.member.wait_working("clickhouse", store, read_ahead)??;
            // ClickHouse may have failed between the last look and the retry.
            if !is_retry || !self.renew(job, has_disk_error)? {
                return Ok(outcome);
            }
        }
    }

    /// Takes a new token if the old one is void, and says whether it did.
    fn renew(&self, job: &mut Job, has_disk_error: &mut bool) -> Result<bool, Setback> {
        let epoch = self.epoch()?;
        let Err(void) = job.intent.ticket.check(self.writer, epoch) else { return Ok(false) };
        if job.own.len() < job.intent.spans.len() {
            return Ok(self.abandon(&job.own, void)?);
        }
        // A full disk voids the token of every try.
        if matches!(void, Void::DiskError | Void::Unreadable) && std::mem::replace(has_disk_error, true) {
            void.count(self.writer);
        } else {
            self.report_repeat(&job.own, void);
        }
        (job.intent.ticket, job.was_sent) = (Ticket::new(self.writer, job.batch.clock, epoch), false);
        Ok(true)
    }

    fn gather_again(&mut self, intent: &Intent, own: &[Span], refused: Refused) -> Step<Gathered> {
        self.gatherer.again(intent, refused)?.map_or_else(|| self.abandon(own, Void::Messages), Ok)
    }

    /// Removes an intent from this member's partitions, whose messages then go into new batches.
    fn abandon<T>(&self, own: &[Span], void: Void) -> Step<T> {
        self.report_repeat(own, void);
        self.member.persist(|| self.commit(own, &intent::starts(own), ""))?;
        Err(Interrupt::StartOver)
    }

    fn report_repeat(&self, own: &[Span], void: Void) {
        let (storage, reason) = (self.writer.storage.name, void.count(self.writer));
        warn!(storage, reason, offsets = %intent::describe(own), "repeating a batch, whose rows may be stored twice");
    }

    fn commit_ends(&self, own: &[Span], _: &Stored) -> Step<()> {
        self.member.persist(|| self.commit(own, &intent::ends(own), ""))
    }

    /// Commits, unless the offsets were taken from under the batch, as deleting a topic does.
    fn commit(&self, own: &[Span], positions: &Positions, metadata: &str) -> Result<(), Setback> {
        let commits = offsets::committed(&self.member.client, positions.keys())?;
        let is_in_place = |Span(partition, start, end): &Span| {
            commits.iter().any(|commit| commit.partition == *partition && [*start, *end].contains(&commit.offset))
        };
        if !own.iter().all(is_in_place) {
            return Err(Interrupt::StartOver.into());
        }
        self.member.commit(positions, metadata)
    }

    fn epoch(&self) -> Result<Epoch, Setback> {
        Ok(self.member.wait("clickhouse", self.clusters.epoch(self.writer.storage.set, self.slice))??)
    }
}
