//! The interface of a generated decoder, and the Native block that its columns become.

use crate::columns::{Column, write_length, write_text};
use crate::{Context, Result};

/// Turns the messages of one storage into rows, and holds the rows.
pub trait Decoder: Columns {
    /// Appends the message's rows. After an error the columns may hold parts of them.
    fn decode<'a>(&mut self, cx: &Context<'a>, payload: &'a [u8]) -> Result<Fate>;
}

/// The buffers of a table's columns.
pub trait Columns: Send {
    /// Visits each column with its name and the type in which it is sent.
    fn visit(&mut self, visitor: &mut dyn FnMut(&'static str, &'static str, &mut dyn Column));

    /// The size of their values. This visits every column, so it is not for every message.
    fn bytes(&mut self) -> usize {
        let mut bytes = 0;
        self.visit(&mut |_, _, column| bytes += column.bytes());
        bytes
    }
}

/// What became of a valid message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Rows(usize),
    Skipped,
    /// It asks for a change to rows that are already stored.
    Replacement,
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
