//! Column buffers, which hold their values as ClickHouse's Native format does.

mod containers;
mod leaves;

use std::ops::Range;

pub use self::containers::{Array, Map, Nullable};
pub use self::leaves::{Fixed, Text};
use crate::{Context, Result, Value};

pub trait Column: Send {
    /// Appends a row. After an error, [`Column::truncate`] removes what there is of it.
    fn push<'a>(&mut self, cx: &Context<'a>, value: Value<'a>) -> Result<()>;

    /// Appends the row that stands under a NULL.
    fn push_zero(&mut self);

    /// Appends a copy of these rows.
    fn repeat(&mut self, rows: Range<usize>);

    fn rows(&self) -> usize;

    fn truncate(&mut self, rows: usize);

    /// How many bytes [`Column::write`] writes.
    fn bytes(&self) -> usize;

    fn write(&self, out: &mut Vec<u8>);

    /// A row's bytes, if this is a column of single values. An integer's lowest comes first.
    fn value(&self, _row: usize) -> Option<&[u8]> {
        None
    }

    fn repeat_last(&mut self) {
        self.repeat(self.rows().saturating_sub(1)..self.rows());
    }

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

#[cfg(test)]
mod tests {
    use nitrox_language::Arena;

    use super::*;
    use crate::json::{Shape, parse};
    use crate::{Origin, scalars};

    #[test]
    fn a_repeated_row_is_as_if_pushed_again() {
        let arena = Arena::default();
        let cx = Context::new(&arena, Origin::default(), 0);
        let written = |rows: &[&'static str]| {
            let numbers = Array::new(Nullable::new(Fixed::new(scalars::Integer::<false, 16>)));
            let mut column = Map::new(Text::default(), numbers);
            for row in rows {
                match *row {
                    "again" => column.repeat_last(),
                    json => column.push(&cx, parse(&cx, json.as_bytes(), &Shape::Whole).unwrap()).unwrap(),
                }
            }
            let mut bytes = Vec::new();
            column.write(&mut bytes);
            bytes
        };
        let (first, second) = (r#"{"a":[1]}"#, r#"{"":[],"bc":[2,null,3]}"#);
        assert_eq!(
            written(&[first, "again", second, "again", "again", "{}", "again"]),
            written(&[first, first, second, second, second, "{}", "{}"])
        );
    }
}
