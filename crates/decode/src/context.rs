//! What is at hand while one message is decoded.

use std::cell::Cell;

use bumpalo::collections::Vec;
use nitrox_language::Arena;

use crate::{Result, Style, Value, scalars};

/// Where a message came from. A message posted over HTTP is in partition 0, at its line's number.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub partition: i32,
    pub offset: i64,
    /// Kafka's timestamp, or else the batch's, in Unix seconds.
    pub time: i64,
}

/// Gives the value of a message's Kafka header. Few storages ask, so nothing is read until one does.
pub type Headers<'a> = &'a dyn Fn(&str) -> Option<&'a [u8]>;

/// A hook gets this by taking it as its first argument.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Freed when the message is done.
    pub arena: &'a Arena,
    pub origin: Origin,
    /// When the message's batch was opened, in Unix seconds. A retried batch has the same.
    pub clock: i64,
    pub headers: Headers<'a>,
    pub style: Style,
    /// Takes the time at which the message says that it was first received, in Unix seconds.
    pub received: Option<&'a Cell<Option<f64>>>,
    /// The most days for which the operator lets a row be kept.
    pub retention_ceiling: Option<u16>,
    /// Set once the message is given another retention than it asks for.
    pub retention_changed: Option<&'a Cell<bool>>,
}

impl<'a> Context<'a> {
    /// For a message without headers, and with no ceiling on its retention.
    pub fn new(arena: &'a Arena, origin: Origin, clock: i64) -> Self {
        Self {
            arena,
            origin,
            clock,
            headers: &|_| None,
            style: Style::default(),
            received: None,
            retention_ceiling: None,
            retention_changed: None,
        }
    }

    /// A time that cannot be read is left out, and does not make the message invalid.
    pub fn note_received(&self, time: Result<Value<'_>>) {
        let time = time.ok().filter(|time| !time.is_null()).and_then(|time| scalars::microseconds(time).ok());
        self.received.inspect(|cell| cell.set(time.map(|microseconds| microseconds as f64 / 1e6)));
    }

    pub fn list(&self, items: &[Value<'a>]) -> Value<'a> {
        Value::List(self.arena.slice(items))
    }

    pub fn object(&self, entries: impl IntoIterator<Item = (&'a str, Value<'a>)>) -> Value<'a> {
        let entries = entries.into_iter();
        let (least, most) = entries.size_hint();
        let mut object = Vec::with_capacity_in(most.unwrap_or(least).min(least + 64), self.arena);
        entries.for_each(|entry| object.push(entry));
        Value::Object(object.into_bump_slice())
    }

    /// Joins texts without leaving the arena.
    pub fn concat(&self, parts: &[&str]) -> &'a str {
        self.arena.concat(parts)
    }
}
