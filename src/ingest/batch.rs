//! Messages that are stored together. Each ends as rows, skipped, a replacement or a dead letter.

use std::cell::Cell;
use std::fmt;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nitrox_decode::{Columns, Context, Fate, Invalid};
use nitrox_language::Arena;

use super::message::mix;
use super::sealed::Sealed;
use super::set_aside::{self, SetAside};
use super::slices::Slices;
use super::{Counts, Extras, Fence, Message, Refused};
use crate::{Writer, retention};

/// Decoding reads no clock, so the same messages and the same `clock` give the same rows.
pub(crate) struct Batch {
    writer: &'static Writer,
    slices: Slices,
    arena: Arena,
    replacements: SetAside,
    dead_letters: SetAside,
    /// The dead letters that are in `refused`.
    refusals: SetAside,
    counts: Counts,
    digest: u64,
    received: Cell<Option<f64>>,
    retention_changed: Cell<bool>,
    /// When the batch was opened, in Unix seconds.
    clock: i64,
    refused: Refused,
    slice: Option<usize>,
}

/// Why a message adds nothing to the blocks.
pub(crate) enum Rejection {
    Invalid(Invalid),
    /// An earlier try found that ClickHouse refuses its row.
    Refused(Invalid),
    /// It is beyond its fence.
    Forbidden(Invalid),
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Invalid(invalid) | Self::Refused(invalid) | Self::Forbidden(invalid)) = self;
        invalid.fmt(f)
    }
}

impl Batch {
    pub(crate) fn new(writer: &'static Writer, clock: i64) -> Self {
        Self {
            writer,
            slices: Slices::new(writer),
            arena: Arena::default(),
            replacements: SetAside::default(),
            dead_letters: SetAside::default(),
            refusals: SetAside::default(),
            counts: Counts::default(),
            digest: 0,
            received: Cell::default(),
            retention_changed: Cell::default(),
            clock,
            refused: Refused::default(),
            slice: None,
        }
    }

    /// For messages of which an earlier try found these to be refused.
    pub(super) fn without(self, refused: Refused) -> Self {
        Self { refused, ..self }
    }

    /// For the topics of one slice, if it has its own. A message of another is invalid.
    pub(super) fn of_slice(self, slice: Option<usize>) -> Self {
        Self { slice, ..self }
    }

    /// Readies a batch that was sealed for other messages.
    pub(super) fn reopen(&mut self, clock: i64, refused: Refused) {
        (self.clock, self.refused) = (clock, refused);
    }

    pub(super) fn clock(&self) -> i64 {
        self.clock
    }

    pub(crate) fn add<'m>(
        &mut self,
        message: &Message<'_>,
        extras: impl Fn() -> Extras<'m>,
    ) -> Result<Fate, Rejection> {
        self.add_behind(None, message, extras)
    }

    pub(super) fn add_behind<'m>(
        &mut self,
        fence: Option<&Fence>,
        message: &Message<'_>,
        extras: impl Fn() -> Extras<'m>,
    ) -> Result<Fate, Rejection> {
        let decoded = self.decode(fence, message, &extras).and_then(|fate| {
            let has_turned = self.slices.turn_to_owner(self.slice).map_err(Rejection::Invalid)?;
            if has_turned { self.decode(fence, message, &extras) } else { Ok(fate) }
        });
        let outcome = match decoded {
            Err(_) => 0,
            Ok(Fate::Skipped) => 1,
            Ok(Fate::Replacement) => 2,
            Ok(Fate::Rows(rows)) => 3 + rows as u64,
        };
        self.digest = self.digest.wrapping_add(mix([message.id, outcome]));

        let refusal = self.refused.get(&message.id).map(|reason| Rejection::Refused(Invalid::new(reason)));
        let fate = refusal.map_or(decoded, Err).inspect_err(|_| self.slices.discard())?;
        self.counts.add(fate);
        match fate {
            Fate::Rows(rows) => {
                self.slices.keep(message.id, rows);
                self.counts.retention_changed += usize::from(self.retention_changed.get());
            }
            Fate::Replacement => self.replacements.push(self.clock, self.writer.storage.name, message, &extras(), ""),
            Fate::Skipped => {}
        }
        Ok(fate)
    }

    fn decode<'m>(
        &mut self,
        fence: Option<&Fence>,
        message: &Message<'_>,
        extras: &impl Fn() -> Extras<'m>,
    ) -> Result<Fate, Rejection> {
        self.arena.reset();
        self.received.set(None);
        self.retention_changed.set(false);
        let header = |name: &str| extras().header(name);
        let cx = Context {
            headers: &header,
            received: Some(&self.received),
            retention_ceiling: retention::ceiling(),
            retention_changed: Some(&self.retention_changed),
            ..Context::new(&self.arena, message.origin, self.clock)
        };
        let decoder = self.slices.decoder();
        // Hooks are users' code, and one message must not stop a stream.
        let decoded = catch_unwind(AssertUnwindSafe(|| decoder.decode(&cx, message.payload)));
        let fate = decoded.unwrap_or_else(|_| Err(Invalid::new("a hook panicked"))).map_err(Rejection::Invalid)?;
        fence.map_or(Ok(fate), |fence| fence.check(decoder, fate).map_err(Rejection::Forbidden))
    }

    pub(super) fn add_dead_letter(&mut self, message: &Message<'_>, extras: &Extras<'_>, why: &Rejection) {
        let letters = if matches!(why, Rejection::Refused(_)) { &mut self.refusals } else { &mut self.dead_letters };
        letters.push(self.clock, self.writer.storage.name, message, extras, &why.to_string());
        self.counts.dead_letters += 1;
    }

    /// When the message that was added last says that it was first received, in Unix seconds.
    pub(crate) fn received(&self) -> Option<f64> {
        self.received.get()
    }

    /// Also returns what `fill` has added to the counts.
    pub(super) fn counting<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> (T, Counts) {
        let earlier = take(&mut self.counts);
        let filled = (fill(self), self.counts);
        self.counts += earlier;
        filled
    }

    pub(crate) fn rows(&self) -> usize {
        self.counts.rows
    }

    /// The size of the blocks so far. This visits every column, so it is not for every message.
    pub(crate) fn bytes(&mut self) -> usize {
        self.slices.bytes() + self.replacements.bytes() + self.dead_letters.bytes()
    }

    /// Takes the contents. The batch is then empty, and keeps its buffers for the next messages.
    pub(crate) fn seal(&mut self) -> Sealed {
        let counts = take(&mut self.counts);
        let letters = |letters: &mut SetAside| letters.take(&set_aside::DEAD_LETTERS);
        Sealed {
            refusals: letters(&mut self.refusals),
            storage: self.writer.storage,
            rows: self.slices.take(),
            replacements: self.replacements.take(&set_aside::REPLACEMENTS),
            dead_letters: letters(&mut self.dead_letters),
            refused: take(&mut self.refused),
            digest: take(&mut self.digest),
            counts,
        }
    }
}
