//! Reads a JSON message, and keeps only the parts that a [`Shape`] asks for.
//!
//! serde_json cannot do what messages need: it refuses the `NaN` that Python writes, and forgets the
//! digits of an integer that overflows. The tests hold this parser to serde_json in all else.

mod tokens;

use bumpalo::collections::Vec;

use self::tokens::{Read, Tokens};
use crate::{Context, Invalid, Result, Value};

/// What some column reads of a value. The rest is checked and skipped.
pub enum Shape {
    Whole,
    /// The value's text, exactly as the message has it.
    Raw,
    Parts {
        /// The shape of an object's value, if it is wanted.
        key: fn(&str) -> Option<&'static Self>,
        /// How many keys are wanted.
        keys: usize,
        /// The shape of a list's item, if it is wanted.
        item: fn(usize) -> Option<&'static Self>,
    },
}

impl Shape {
    /// For a value of which only the presence matters.
    pub const NO_PARTS: Self = Self::Parts { key: |_| None, keys: 0, item: |_| None };
}

/// How deep a value that is kept can be. Hooks and printers recurse over it.
const DEEPEST_KEPT: usize = 128;
const DEEPEST_SKIPPED: usize = 1024;

/// A whole message. Null passes here so that a storage's rules can skip it.
#[inline]
pub fn message<'a>(cx: &Context<'a>, payload: &'a [u8], shape: &Shape) -> Result<Value<'a>> {
    match parse(cx, payload, shape)? {
        message @ (Value::Object(_) | Value::List(_) | Value::Null) => Ok(message),
        single => Err(Invalid::expected("an object", single)),
    }
}

pub fn parse<'a>(cx: &Context<'a>, payload: &'a [u8], shape: &Shape) -> Result<Value<'a>> {
    let text = simdutf8::compat::from_utf8(payload)
        .map_err(|error| Invalid::new(format!("not UTF-8, from byte {}", error.valid_up_to() + 1)))?;
    let mut parser = Parser {
        tokens: Tokens::new(cx, text),
        items: Vec::with_capacity_in(64, cx.arena),
        entries: Vec::with_capacity_in(64, cx.arena),
    };
    let value = parser.value(shape, 0).and_then(|value| parser.tokens.end().map(|()| value));
    value.map_err(|problem| parser.tokens.invalid(problem))
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    /// The parts so far of each list and object that is open, so that each is allocated once.
    items: Vec<'a, Value<'a>>,
    entries: Vec<'a, (&'a str, Value<'a>)>,
}

impl<'a> Parser<'a> {
    #[inline(always)]
    fn value(&mut self, shape: &Shape, depth: usize) -> Read<Value<'a>> {
        match self.tokens.peek() {
            _ if matches!(shape, Shape::Raw) => self.raw(depth),
            b'"' => self.tokens.string().map(Value::Text),
            b'{' => self.object(shape, deeper(depth, DEEPEST_KEPT)?),
            b'[' => self.list(shape, deeper(depth, DEEPEST_KEPT)?),
            b'0'..=b'9' | b'-' => self.tokens.number(),
            _ => self.tokens.word(),
        }
    }

    fn raw(&mut self, depth: usize) -> Read<Value<'a>> {
        let start = self.tokens.position();
        self.skip(depth)?;
        Ok(Value::Text(self.tokens.since(start)))
    }

    fn object(&mut self, shape: &Shape, depth: usize) -> Read<Value<'a>> {
        let start = self.entries.len();
        let mut more = self.tokens.open(b'}');
        while more {
            let name = self.tokens.key(Tokens::string)?;
            let (part, most) = match shape {
                Shape::Parts { key, keys, .. } => (key(name), *keys),
                _ => (Some(shape), usize::MAX),
            };
            match part {
                Some(part) => {
                    let value = self.value(part, depth)?;
                    // Repeated keys must not pile up: each of a message's many rows may search them.
                    if self.entries.len() - start >= most
                        && let Some(entry) = self.entries[start..].iter_mut().rfind(|entry| entry.0 == name)
                    {
                        entry.1 = value;
                    } else {
                        self.entries.push((name, value));
                    }
                }
                None => self.skip(depth)?,
            }
            more = self.tokens.more(b'}')?;
        }
        Ok(Value::Object(take(&mut self.entries, start)))
    }

    fn list(&mut self, shape: &Shape, depth: usize) -> Read<Value<'a>> {
        let start = self.items.len();
        let mut more = self.tokens.open(b']');
        while more {
            let part = if let Shape::Parts { item, .. } = shape { item(self.items.len() - start) } else { Some(shape) };
            let item = match part {
                Some(part) => self.value(part, depth)?,
                None => self.skip(depth).map(|()| Value::Absent)?,
            };
            self.items.push(item);
            more = self.tokens.more(b']')?;
        }
        Ok(Value::List(take(&mut self.items, start)))
    }

    #[inline(always)]
    fn skip(&mut self, depth: usize) -> Read<()> {
        match self.tokens.peek() {
            b'"' => self.tokens.skip_string(),
            b'{' => self.skip_parts(b'}', deeper(depth, DEEPEST_SKIPPED)?),
            b'[' => self.skip_parts(b']', deeper(depth, DEEPEST_SKIPPED)?),
            b'0'..=b'9' | b'-' => self.tokens.skip_number(),
            _ => self.tokens.word().map(drop),
        }
    }

    fn skip_parts(&mut self, closer: u8, depth: usize) -> Read<()> {
        let mut more = self.tokens.open(closer);
        while more {
            if closer == b'}' {
                self.tokens.key(Tokens::skip_string)?;
            }
            self.skip(depth)?;
            more = self.tokens.more(closer)?;
        }
        Ok(())
    }
}

#[inline]
fn deeper(depth: usize, deepest: usize) -> Read<usize> {
    if depth < deepest { Ok(depth + 1) } else { Err(&"too deeply nested") }
}

#[inline]
fn take<'a, T: Copy>(open: &mut Vec<'a, T>, start: usize) -> &'a [T] {
    let parts = open.bump().alloc_slice_copy(&open[start..]);
    open.truncate(start);
    parts
}

#[cfg(test)]
mod tests;
