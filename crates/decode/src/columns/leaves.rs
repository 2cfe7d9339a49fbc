//! Columns of single values.

use std::ops::Range;

use super::{Column, write_text};
use crate::scalars::Scalar;
use crate::{Context, FromValue, Result, Value};

pub struct Fixed<S> {
    scalar: S,
    data: Vec<u8>,
}

impl<S: Scalar> Fixed<S> {
    pub fn new(scalar: S) -> Self {
        Self { scalar, data: Vec::new() }
    }

    /// For a number that only describes a row, which is worth more than the number.
    pub fn push_or_zero(&mut self, number: i64) {
        if self.scalar.encode(Value::Int(number), &mut self.data).is_err() {
            self.push_zero();
        }
    }
}

impl<S: Scalar> Column for Fixed<S> {
    #[inline]
    fn push(&mut self, _: &Context<'_>, value: Value<'_>) -> Result<()> {
        self.scalar.encode(value, &mut self.data)
    }

    #[inline]
    fn push_zero(&mut self) {
        self.data.resize(self.data.len() + self.scalar.width(), 0);
    }

    fn repeat(&mut self, rows: Range<usize>) {
        let width = self.scalar.width();
        self.data.extend_from_within(rows.start * width..rows.end * width);
    }

    #[inline]
    fn rows(&self) -> usize {
        self.data.len() / self.scalar.width()
    }

    fn value(&self, row: usize) -> Option<&[u8]> {
        self.data.chunks_exact(self.scalar.width()).nth(row)
    }

    fn truncate(&mut self, rows: usize) {
        self.data.truncate(rows * self.scalar.width());
    }

    fn bytes(&self) -> usize {
        self.data.len()
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.data);
    }
}

/// A `String` column. It takes any value but null: see [`Value::to_text`].
#[derive(Default)]
pub struct Text {
    data: Vec<u8>,
    /// Where each row starts in `data`.
    starts: Vec<usize>,
}

impl Text {
    /// A `String` in ClickHouse need not be UTF-8.
    #[inline]
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        self.starts.push(self.data.len());
        write_text(&mut self.data, bytes);
    }
}

impl Column for Text {
    #[inline]
    fn push<'a>(&mut self, cx: &Context<'a>, value: Value<'a>) -> Result<()> {
        <&str>::from_value(value, cx).map(|text| self.push_bytes(text.as_bytes()))
    }

    #[inline]
    fn push_zero(&mut self) {
        self.push_bytes(&[]);
    }

    fn repeat(&mut self, rows: Range<usize>) {
        for row in rows {
            self.starts.push(self.data.len());
            self.data.extend_from_within(self.starts[row]..self.starts[row + 1]);
        }
    }

    #[inline]
    fn rows(&self) -> usize {
        self.starts.len()
    }

    fn value(&self, row: usize) -> Option<&[u8]> {
        self.data.get(*self.starts.get(row)?..self.starts.get(row + 1).copied().unwrap_or(self.data.len()))
    }

    fn truncate(&mut self, rows: usize) {
        self.data.truncate(self.starts.get(rows).copied().unwrap_or(usize::MAX));
        self.starts.truncate(rows);
    }

    fn bytes(&self) -> usize {
        self.data.len()
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.data);
    }
}
