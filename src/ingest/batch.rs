//! Messages that are stored together. Each ends as rows, skipped, a replacement or a dead letter.

use std::cell::Cell;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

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
    pub(crate) clock: i64,
    /// What an earlier try at storing the same messages found. They now count as invalid.
    pub(crate) refused: Refused,
    /// The slice whose topics the messages are from, if it has its own. A message of another is invalid.
    pub(crate) slice: Option<usize>,
    /// What the next message is held to.
    pub(super) fence: Option<Arc<Fence>>,
    /// Whether a fence has made a message invalid.
    pub(super) has_trespassed: bool,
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
            fence: None,
            has_trespassed: false,
        }
    }

    /// An invalid message adds nothing to the blocks.
    pub(crate) fn add<'m>(&mut self, message: &Message<'_>, extras: impl Fn() -> Extras<'m>) -> Result<Fate, Invalid> {
        let decoded = self.decode(message, &extras).and_then(|fate| match self.slices.turn_to_owner(self.slice)? {
            true => self.decode(message, &extras),
            false => Ok(fate),
        });
        let outcome = match decoded {
            Err(_) => 0,
            Ok(Fate::Skipped) => 1,
            Ok(Fate::Replacement) => 2,
            Ok(Fate::Rows(rows)) => 3 + rows as u64,
        };
        self.digest = self.digest.wrapping_add(mix([message.id, outcome]));

        let refusal = self.refused.get(&message.id).map(Invalid::new);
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

    fn decode<'m>(&mut self, message: &Message<'_>, extras: &impl Fn() -> Extras<'m>) -> Result<Fate, Invalid> {
        self.arena.reset();
        self.received.set(None);
        self.retention_changed.set(false);
        let header = |name: &str| extras().header(name);
        let cx = Context::new(&self.arena, message.origin, self.clock);
        let cx = Context { headers: &header, received: Some(&self.received), ..cx };
        let cx =
            Context { retention_ceiling: retention::ceiling(), retention_changed: Some(&self.retention_changed), ..cx };
        let decoder = self.slices.decoder();
        // Hooks are users' code, and one message must not stop a stream.
        let decoded = catch_unwind(AssertUnwindSafe(|| decoder.decode(&cx, message.payload)));
        let fate = decoded.unwrap_or_else(|_| Err(Invalid::new("a hook panicked")))?;
        let Some(fence) = &self.fence else { return Ok(fate) };
        fence.check(self.slices.decoder(), fate).inspect_err(|_| self.has_trespassed = true)
    }

    pub(crate) fn add_dead_letter(&mut self, message: &Message<'_>, extras: &Extras<'_>, invalid: &Invalid) {
        let letters = if self.refused.contains_key(&message.id) { &mut self.refusals } else { &mut self.dead_letters };
        letters.push(self.clock, self.writer.storage.name, message, extras, &invalid.to_string());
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
        let mut bytes = self.slices.bytes();
        for columns in [&mut self.replacements, &mut self.dead_letters] {
            columns.visit(&mut |_, _, column| bytes += column.bytes());
        }
        bytes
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
