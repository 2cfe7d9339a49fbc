//! Makes a batch of messages: the next ones, or those of an intent.

use std::mem::take;
use std::time::{Duration, Instant};

use nitrox_decode::Origin;
use rdkafka::error::{KafkaResult, RDKafkaErrorCode};
use rdkafka::message::{BorrowedMessage, OwnedMessage};
use rdkafka::{Message as _, Offset};
use tracing::debug;

use super::intent::{self, Intent, MAX_SPAN_BYTES, Span};
use super::member::{Member, POLL, Step};
use super::memory::{Claim, Memory};
use super::offsets::{self, Positions};
use super::{Options, Subscription};
use crate::ingest::message::mix;
use crate::ingest::{Batch, Counts, Extras, Message, Refused, Sealed};
use crate::runtime;

/// A batch is measured again after this much input.
const MEASURE_EVERY: usize = 256 << 10;
/// Well below the million rows at which ClickHouse may split an insert, and so its token.
const MAX_ROWS: usize = 500_000;
/// After this long without a message, a replay asks whether its messages still exist.
const SILENCE: Duration = Duration::from_secs(5);

pub(super) struct Gathered {
    pub(super) sealed: Sealed,
    pub(super) clock: i64,
    pub(super) parts: Vec<Part>,
    _claim: Claim,
}

/// What a batch has from one partition.
pub(super) struct Part {
    pub(super) span: Span,
    pub(super) counts: Counts,
    /// Kafka's timestamp of the last message, in Unix milliseconds.
    pub(super) last_millis: i64,
    /// When each message was first received, where there is a commit log to say so.
    pub(super) received: Vec<f64>,
    /// Kept only where there is a topic for them.
    pub(super) dead_letters: Vec<OwnedMessage>,
    /// What the ids of its messages start from.
    seed: u64,
}

pub(super) struct Gatherer<'a> {
    member: &'a Member,
    subscription: &'a Subscription,
    options: &'a Options,
    memory: Memory,
    batch: Batch,
    parts: Vec<Part>,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(
        member: &'a Member,
        subscription: &'a Subscription,
        options: &'a Options,
        memory: Memory,
    ) -> Self {
        Self { member, subscription, options, memory, batch: Batch::new(subscription.writer, 0), parts: Vec::new() }
    }

    /// The batch that starts at `positions`, unless there is no message for a moment.
    pub(super) fn next(&mut self, positions: &Positions) -> Step<Option<Gathered>> {
        let member = self.member;
        if !member.is_fetching() {
            member.fetch(positions)?;
        }
        let Some(first) = member.poll(POLL)? else { return Ok(None) };
        self.open(runtime::now(), Refused::default());
        debug!(storage = member.status.storage, "opened a batch");
        let deadline = Instant::now() + Duration::from_millis(self.options.max_batch_time_ms.into());
        let (mut polled, mut claim) = (Some(first), self.memory.claim());
        let (mut messages, mut unmeasured, mut span_bytes) = (0, 0, 0);
        loop {
            if let Some(message) = polled.take() {
                if !self.select(&message) {
                    let start = positions.iter().find(|(known, _)| known.is(message.topic(), message.partition()));
                    let Some((partition, start)) = start else { continue };
                    let span = Span(partition.clone(), *start, *start);
                    span_bytes += span.most_bytes();
                    self.add_part(span);
                }
                self.add(&message);
                messages += 1;
                unmeasured += message.payload_len() + 64;
            }
            let is_large = unmeasured > MEASURE_EVERY && {
                unmeasured = 0;
                let copies: usize = self.parts.iter().map(|part| part.dead_letters.len()).sum();
                !claim.grow_to(self.batch.bytes() + copies * 512) || self.batch.rows() > MAX_ROWS
            };
            let is_full = is_large || messages >= self.options.max_batch_size || span_bytes > MAX_SPAN_BYTES;
            let left = deadline.saturating_duration_since(Instant::now());
            if is_full || left.is_zero() || member.stop.is_requested() || member.out_of_range.get() {
                return Ok(Some(self.seal(claim)).filter(|gathered| !gathered.parts.is_empty()));
            }
            polled = member.poll(left.min(POLL))?;
        }
    }

    /// The batch that `intent` describes, unless its offsets no longer give the same one.
    pub(super) fn again(&mut self, intent: &Intent, refused: Refused) -> Step<Option<Gathered>> {
        let member = self.member;
        self.open(intent.ticket.clock, refused);
        member.out_of_range.set(false);
        // One partition at a time, since each would otherwise be fetched beyond its end until the last is done.
        for span @ Span(_, start, end) in &intent.spans {
            self.add_part(Span(span.0.clone(), *start, *start));
            member.fetch(&intent::starts(std::slice::from_ref(span)))?;
            let (mut next, mut heard_at) = (*start, Instant::now());
            while next < *end {
                if let Some(message) = member.poll(POLL)? {
                    (next, heard_at) = (message.offset() + 1, Instant::now());
                    if next <= *end {
                        self.add(&message);
                    }
                } else if member.out_of_range.get() || heard_at.elapsed() > SILENCE && self.is_gone(span) {
                    member.stop_fetching()?;
                    return Ok(None);
                }
            }
        }
        member.stop_fetching()?;
        let mut claim = self.memory.claim();
        claim.grow_to(self.batch.bytes());
        Ok(Some(self.seal(claim)).filter(|gathered| gathered.sealed.digest == intent.digest))
    }

    /// Whether Kafka says so. If it does not answer, the span may well be there.
    fn is_gone(&self, Span(partition, _, end): &Span) -> bool {
        use RDKafkaErrorCode::{UnknownPartition, UnknownTopic, UnknownTopicOrPartition};
        let ends: KafkaResult<_> = offsets::edges(&self.member.client, [partition], Offset::End);
        match ends {
            Ok(ends) => ends.values().any(|last| last < end),
            Err(error) => {
                matches!(error.rdkafka_error_code(), Some(UnknownPartition | UnknownTopic | UnknownTopicOrPartition))
            }
        }
    }

    fn open(&mut self, clock: i64, refused: Refused) {
        if !self.parts.is_empty() {
            // An interrupted batch is still here.
            self.seal(self.memory.claim());
        }
        (self.batch.clock, self.batch.refused, self.batch.slice) = (clock, refused, self.subscription.slice);
    }

    /// Moves the message's part to the end, if it has one. Messages come in runs, so it is mostly there.
    fn select(&mut self, message: &BorrowedMessage<'_>) -> bool {
        let (topic, number, count) = (message.topic(), message.partition(), self.parts.len());
        let found = self.parts.iter().rposition(|part| part.span.0.is(topic, number));
        found.filter(|index| index + 1 < count).inspect(|index| self.parts.swap(*index, count - 1));
        found.is_some()
    }

    fn add_part(&mut self, span: Span) {
        let names = [self.subscription.writer.storage.name, &span.0.to_string()].join(":");
        let (seed, received, dead_letters) = (mix(names.bytes().map(u64::from)), Vec::new(), Vec::new());
        self.parts.push(Part { span, counts: Counts::default(), last_millis: 0, received, dead_letters, seed });
    }

    /// Adds a message of the last part.
    fn add(&mut self, polled: &BorrowedMessage<'_>) {
        let Some(part) = self.parts.last_mut() else { return };
        let millis = polled.timestamp().to_millis().unwrap_or(self.batch.clock.saturating_mul(1000));
        let (offset, payload) = (polled.offset(), polled.payload().unwrap_or_default());
        let message = Message {
            // The time and the length tell it from its namesake in a topic that was made anew.
            id: mix([part.seed, offset as u64, millis as u64, payload.len() as u64]),
            payload,
            origin: Origin { partition: polled.partition(), offset, time: millis.div_euclid(1000) },
            topic: &part.span.0.0,
        };
        let extras = || Extras { key: polled.key().unwrap_or_default(), headers: polled.headers() };
        match self.batch.add(&message, extras) {
            Ok(fate) => {
                part.counts.add(fate);
                part.received.extend(self.batch.received().filter(|_| self.subscription.commit_log.is_some()));
            }
            Err(invalid) => {
                self.batch.add_dead_letter(&message, &extras(), &invalid);
                part.counts.dead_letters += 1;
                part.dead_letters.extend(self.subscription.dead_letter_topic.as_ref().map(|_| polled.detach()));
            }
        }
        (part.span.2, part.last_millis) = (offset + 1, millis);
    }

    fn seal(&mut self, claim: Claim) -> Gathered {
        let (sealed, clock) = (self.batch.seal(), self.batch.clock);
        // Dead letters are rare, and their buffers not worth keeping.
        if self.memory.is_shared() || sealed.counts.dead_letters > 0 {
            self.batch = Batch::new(self.subscription.writer, 0);
        }
        Gathered { sealed, clock, parts: take(&mut self.parts), _claim: claim }
    }
}
