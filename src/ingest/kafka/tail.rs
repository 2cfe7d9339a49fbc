//! What lies between a group's commit and a partition's end. A consumer that has stored everything may still
//! rest short of the end: none is given a transaction's markers, and Snuba's commits no replacement until an
//! event follows it.

use std::ops::Range;
use std::time::{Duration, Instant};

use nitrox_decode::{Fate, Origin};
use rdkafka::Message as _;
use rdkafka::consumer::BaseConsumer;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::message::BorrowedMessage;

use super::client::Quiet;
use super::offsets::{self, Partition};
use crate::ingest::{Batch, Extras, Message};
use crate::{Writer, runtime};

/// Nothing is read before the commit has stood for this long, so a consumer that keeps up costs nothing.
const REST: Duration = Duration::from_secs(3);

pub(super) struct Tail {
    /// From the commit on, the offsets that are known to give no row.
    rowless: Range<i64>,
    has_rows: bool,
    since: Instant,
}

impl Tail {
    pub(super) fn new(commit: i64) -> Self {
        Self { rowless: commit..commit, has_rows: false, since: Instant::now() }
    }

    /// Whether `unread` is known to give no row. `client` must report a partition's end.
    pub(super) fn is_rowless(
        &mut self,
        client: &BaseConsumer<Quiet>,
        writer: &'static Writer,
        partition: &Partition,
        unread: Range<i64>,
    ) -> KafkaResult<bool> {
        if self.rowless.start != unread.start {
            *self = Self::new(unread.start);
        }
        if !self.has_rows && self.rowless.end < unread.end && self.since.elapsed() >= REST {
            offsets::read(client, partition, self.rowless.end, |polled| {
                match polled {
                    Ok(message) if gives_rows(writer, &message) => self.has_rows = true,
                    Ok(message) => self.rowless.end = message.offset() + 1,
                    Err(KafkaError::PartitionEOF(_)) => self.rowless.end = unread.end,
                    Err(_) => return false,
                }
                !self.has_rows && self.rowless.end < unread.end
            })?;
        }
        Ok(self.rowless.end >= unread.end)
    }
}

fn gives_rows(writer: &'static Writer, polled: &BorrowedMessage<'_>) -> bool {
    let now = runtime::now();
    let time = polled.timestamp().to_millis().map_or(now, |millis| millis.div_euclid(1000));
    let origin = Origin { partition: polled.partition(), offset: polled.offset(), time };
    let message = Message { id: 0, payload: polled.payload().unwrap_or_default(), origin, topic: polled.topic() };
    matches!(Batch::new(writer, now).add(&message, || Extras::of(polled)), Ok(Fate::Rows(1..)))
}
