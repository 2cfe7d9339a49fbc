//! Column buffers, which hold their values as ClickHouse's Native format does.

mod containers;
mod leaves;

pub use self::containers::{Array, Map, Nullable};
pub use self::leaves::{Fixed, Text};
use crate::{Context, Result, Value};

pub trait Column: Send {
    /// Appends a row. After an error, [`Column::truncate`] removes what there is of it.
    fn push<'a>(&mut self, cx: &Context<'a>, value: Value<'a>) -> Result<()>;

    /// Appends the row that stands under a NULL.
    fn push_zero(&mut self);

    fn rows(&self) -> usize;

    fn truncate(&mut self, rows: usize);

    /// How many bytes [`Column::write`] writes.
    fn bytes(&self) -> usize;

    fn write(&self, out: &mut Vec<u8>);

    /// Appends `value`, or `fallback` if that could not be read or does not fit.
    #[inline]
    fn push_or<'a>(&mut self, cx: &Context<'a>, value: Result<Value<'a>>, fallback: Value<'a>) -> Result<()> {
        let rows = self.rows();
        value.and_then(|value| self.push(cx, value)).or_else(|_| {
            self.truncate(rows);
            self.push(cx, fallback)
        })
    }
}

/// Seven bits to a byte, lowest first.
#[inline]
pub(crate) fn write_length(out: &mut Vec<u8>, mut length: usize) {
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
}

#[inline]
pub(crate) fn write_text(out: &mut Vec<u8>, text: &[u8]) {
    write_length(out, text.len());
    out.extend_from_slice(text);
}
