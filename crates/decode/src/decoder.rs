//! The interface of a generated decoder, and the Native block that its columns become.

use nitrox_language::Arena;

use crate::columns::{Column, write_length, write_text};
use crate::{Result, Value};

/// Turns the messages of one storage into rows, and holds the rows.
pub trait Decoder: Columns {
    /// Appends the message's row. After an error some columns may be a row longer than the others.
    fn decode<'a>(&mut self, cx: &Context<'a>, payload: &'a [u8]) -> Result<Fate>;
}

/// The buffers of a table's columns.
pub trait Columns: Send {
    /// Visits each column with its name and the type in which it is sent.
    fn visit(&mut self, visitor: &mut dyn FnMut(&'static str, &'static str, &mut dyn Column));
}

/// What became of a valid message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Rows(usize),
    Skipped,
    /// It asks for a change to rows that are already stored.
    Replacement,
}

/// Where a message came from. A message posted over HTTP is in partition 0, at its line's number.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub partition: i32,
    pub offset: i64,
    /// Kafka's timestamp, or else the batch's, in Unix seconds.
    pub time: i64,
}

/// What is at hand while one message is decoded. A hook gets it by taking it as its first argument.
pub struct Context<'a> {
    /// Freed when the message is done.
    pub arena: &'a Arena,
    pub origin: Origin,
}

impl<'a> Context<'a> {
    pub fn list(&self, items: &[Value<'a>]) -> Value<'a> {
        Value::List(self.arena.slice(items))
    }

    /// Joins texts without leaving the arena.
    pub fn concat(&self, parts: &[&str]) -> &'a str {
        let length = parts.iter().map(|part| part.len()).sum();
        let mut text = bumpalo::collections::String::with_capacity_in(length, self.arena);
        parts.iter().for_each(|part| text.push_str(part));
        text.into_bump_str()
    }
}

/// Moves the `rows` rows of `columns` into a block of ClickHouse's Native format.
pub fn write_block(columns: &mut dyn Columns, rows: usize) -> Vec<u8> {
    let (mut count, mut bytes) = (0, 0);
    columns.visit(&mut |name, ty, column| {
        count += 1;
        bytes += name.len() + ty.len() + 8 + column.bytes();
    });
    let mut block = Vec::with_capacity(bytes + 20);
    write_length(&mut block, count);
    write_length(&mut block, rows);
    columns.visit(&mut |name, ty, column| {
        write_text(&mut block, name.as_bytes());
        write_text(&mut block, ty.as_bytes());
        column.write(&mut block);
        column.truncate(0);
    });
    block
}
