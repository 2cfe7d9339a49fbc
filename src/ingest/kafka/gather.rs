//! Makes a batch of messages: the next ones, or those of an intent.

use std::mem::take;
use std::time::{Duration, Instant};

use nitrox_decode::Origin;
use rdkafka::error::{KafkaResult, RDKafkaErrorCode};
use rdkafka::message::{BorrowedMessage, OwnedMessage};
use rdkafka::{Message as _, Offset};
use tracing::debug;

use super::intent::{self, Intent, MAX_SPAN_BYTES, Span};
use super::member::{Member, POLL};
use super::memory::{Claim, Memory};
use super::offsets::{self, Positions};
use super::setback::Step;
use super::{Options, Subscription};
use crate::ingest::message::mix;
use crate::ingest::{Batch, Counts, Extras, Message, Refused, Sealed};
use crate::runtime;

/// A batch is measured again after this much input.
const MEASURE_EVERY: usize = 256 << 10;
/// Well below the million rows at which ClickHouse may split an insert, and so its token.
const MAX_ROWS: usize = 500_000;
/// Reading ahead stops this often, to let the insert go on.
const TURN: Duration = Duration::from_millis(1);
/// After this long without a message, a replay asks whether its messages still exist.
const SILENCE: Duration = Duration::from_secs(5);

pub(super) struct Gathered {
    pub(super) sealed: Sealed,
    pub(super) clock: i64,
    pub(super) parts: Vec<Part>,
    /// Whether it closed for its size, so that more messages are likely to be waiting.
    pub(super) is_full: bool,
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
    /// There is none for a batch that is made again, whose intent says where it ends.
    filling: Option<Filling>,
}

/// What decides when a batch closes.
struct Filling {
    deadline: Instant,
    claim: Claim,
    messages: u32,
    /// The input since the batch was last found to have room.
    unmeasured: usize,
    span_bytes: usize,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(
        member: &'a Member,
        subscription: &'a Subscription,
        options: &'a Options,
        memory: Memory,
    ) -> Self {
        Self { member, subscription, options, memory, batch: new_batch(subscription), parts: Vec::new(), filling: None }
    }

    /// The batch that starts at `positions`, unless there is no message for a moment.
    pub(super) fn next(&mut self, positions: &Positions) -> Step<Option<Gathered>> {
        self.member.heed_group()?;
        if !self.member.is_fetching() {
            self.discard();
            self.member.fetch(positions)?;
        }
        while self.fill(positions, POLL)? && self.filling.is_some() {}
        let is_full = self.is_full();
        Ok(self.filling.take().map(|filling| self.seal(filling.claim, is_full)))
    }

    /// Takes a short turn at the batch that [`Self::next`] is to return, and says whether that can take more.
    pub(super) fn read_ahead(&mut self, positions: &Positions) -> Step<bool> {
        Ok(self.member.is_fetching() && self.fill(positions, TURN)?)
    }

    /// Whether it has messages that [`Self::next`] will not have to fetch again.
    pub(super) fn has_read_ahead(&self) -> bool {
        self.filling.is_some() && self.member.is_fetching()
    }

    /// Forgets an unfinished batch. Fetching must have stopped, so that its messages come again.
    pub(super) fn discard(&mut self) {
        self.filling = None;
        if !take(&mut self.parts).is_empty() {
            self.batch = new_batch(self.subscription);
        }
    }

    /// Adds messages for about `patience`. Returns false if the batch can take no more.
    fn fill(&mut self, positions: &Positions, patience: Duration) -> Step<bool> {
        let (member, until) = (self.member, Instant::now() + patience);
        loop {
            let now = Instant::now();
            let left = self.filling.as_ref().map_or(patience, |open| open.deadline.saturating_duration_since(now));
            if self.is_full() || left.is_zero() || member.stop.is_requested() || member.out_of_range.get() {
                return Ok(false);
            }
            if now > until {
                return Ok(true);
            }
            let Some(message) = member.poll(left.min(patience))? else { return Ok(true) };
            self.admit(&message, positions);
        }
    }

    /// Adds a message of any partition, and opens a batch for the first.
    fn admit(&mut self, message: &BorrowedMessage<'_>, positions: &Positions) {
        let mut span_bytes = 0;
        if !self.select(message) {
            let start = positions.iter().find(|(known, _)| known.is(message.topic(), message.partition()));
            let Some((partition, start)) = start else { return };
            let span = Span(partition.clone(), *start, *start);
            span_bytes = span.most_bytes();
            self.add_part(span);
        }
        let filling = self.filling.get_or_insert_with(|| {
            self.batch.reopen(runtime::now(), Refused::default());
            debug!(storage = self.member.status.storage, "opened a batch");
            let deadline = Instant::now() + Duration::from_millis(self.options.max_batch_time_ms.into());
            Filling { deadline, claim: self.memory.claim(), messages: 0, unmeasured: 0, span_bytes: 0 }
        });
        filling.messages += 1;
        filling.unmeasured += message.payload_len() + 64;
        filling.span_bytes += span_bytes;
        self.add(message);
    }

    /// One that is full for want of memory may have room again once another batch is stored.
    fn is_full(&mut self) -> bool {
        let Some(filling) = &mut self.filling else { return false };
        if filling.unmeasured > MEASURE_EVERY {
            let copies: usize = self.parts.iter().map(|part| part.dead_letters.len()).sum();
            if !filling.claim.grow_to(self.batch.bytes() + copies * 512) || self.batch.rows() > MAX_ROWS {
                return true;
            }
            filling.unmeasured = 0;
        }
        filling.messages >= self.options.max_batch_size || filling.span_bytes > MAX_SPAN_BYTES
    }

    /// The batch that `intent` describes, unless its offsets no longer give the same one.
    pub(super) fn again(&mut self, intent: &Intent, refused: Refused) -> Step<Option<Gathered>> {
        let member = self.member;
        self.discard();
        self.batch.reopen(intent.ticket.clock, refused);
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
        Ok(Some(self.seal(claim, false)).filter(|gathered| gathered.sealed.digest == intent.digest))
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
        let millis = polled.timestamp().to_millis().unwrap_or(self.batch.clock().saturating_mul(1000));
        let (offset, payload) = (polled.offset(), polled.payload().unwrap_or_default());
        let message = Message {
            // The time and the length tell it from its namesake in a topic that was made anew.
            id: mix([part.seed, offset as u64, millis as u64, payload.len() as u64]),
            payload,
            origin: Origin { partition: polled.partition(), offset, time: millis.div_euclid(1000) },
            topic: &part.span.0.0,
        };
        match self.batch.add(&message, || Extras::of(polled)) {
            Ok(fate) => {
                part.counts.add(fate);
                part.received.extend(self.batch.received().filter(|_| self.subscription.commit_log.is_some()));
            }
            Err(rejection) => {
                self.batch.add_dead_letter(&message, &Extras::of(polled), &rejection);
                part.counts.dead_letters += 1;
                part.dead_letters.extend(self.subscription.dead_letter_topic.as_ref().map(|_| polled.detach()));
            }
        }
        (part.span.2, part.last_millis) = (offset + 1, millis);
    }

    fn seal(&mut self, claim: Claim, is_full: bool) -> Gathered {
        let (sealed, clock) = (self.batch.seal(), self.batch.clock());
        // Dead letters are rare, and their buffers not worth keeping.
        if self.memory.is_shared() || sealed.counts.dead_letters > 0 {
            self.batch = new_batch(self.subscription);
        }
        Gathered { sealed, clock, parts: take(&mut self.parts), is_full, _claim: claim }
    }
}

/// It gets its clock when it is opened.
fn new_batch(subscription: &Subscription) -> Batch {
    Batch::new(subscription.writer, 0).of_slice(subscription.slice)
}
