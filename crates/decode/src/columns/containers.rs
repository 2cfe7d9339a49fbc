//! Columns made of other columns.

use std::ops::Range;

use super::Column;
use crate::{Context, Result, Value, pairs};

pub struct Nullable<C> {
    nulls: Vec<u8>,
    values: C,
}

impl<C> Nullable<C> {
    pub fn new(values: C) -> Self {
        Self { nulls: Vec::new(), values }
    }
}

impl<C: Column> Column for Nullable<C> {
    #[inline]
    fn push<'a>(&mut self, cx: &Context<'a>, value: Value<'a>) -> Result<()> {
        if value.is_null() {
            self.push_zero();
            return Ok(());
        }
        self.nulls.push(0);
        self.values.push(cx, value)
    }

    #[inline]
    fn push_zero(&mut self) {
        self.nulls.push(1);
        self.values.push_zero();
    }

    fn repeat(&mut self, rows: Range<usize>) {
        self.nulls.extend_from_within(rows.clone());
        self.values.repeat(rows);
    }

    #[inline]
    fn rows(&self) -> usize {
        self.nulls.len()
    }

    fn truncate(&mut self, rows: usize) {
        self.nulls.truncate(rows);
        self.values.truncate(rows);
    }

    fn bytes(&self) -> usize {
        self.nulls.len() + self.values.bytes()
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.nulls);
        self.values.write(out);
    }
}

/// Null is the empty array. Each field of a nested column is one of these, filled item by item.
pub struct Array<C> {
    /// How many items there are up to the end of each row.
    ends: Vec<[u8; 8]>,
    pub items: C,
}

impl<C: Column> Array<C> {
    pub fn new(items: C) -> Self {
        Self { ends: Vec::new(), items }
    }

    /// Makes a row of the items pushed since the last.
    #[inline]
    pub fn end_row(&mut self) {
        self.ends.push((self.items.rows() as u64).to_le_bytes());
    }

    /// How many items the first `rows` rows have.
    fn items_in(&self, rows: usize) -> usize {
        self.ends[..rows].last().map_or(0, |end| u64::from_le_bytes(*end) as usize)
    }
}

impl<C: Column> Column for Array<C> {
    #[inline]
    fn push<'a>(&mut self, cx: &Context<'a>, value: Value<'a>) -> Result<()> {
        value.items()?.iter().try_for_each(|item| self.items.push(cx, *item))?;
        self.end_row();
        Ok(())
    }

    fn push_zero(&mut self) {
        self.end_row();
    }

    fn repeat(&mut self, rows: Range<usize>) {
        for row in rows {
            self.items.repeat(self.items_in(row)..self.items_in(row + 1));
            self.end_row();
        }
    }

    #[inline]
    fn rows(&self) -> usize {
        self.ends.len()
    }

    fn truncate(&mut self, rows: usize) {
        self.ends.truncate(rows);
        self.items.truncate(self.items_in(self.ends.len()));
    }

    fn bytes(&self) -> usize {
        self.ends.as_flattened().len() + self.items.bytes()
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.ends.as_flattened());
        self.items.write(out);
    }
}

/// Takes what [`pairs::read`] does. A pair with a null is left out, as in a key/value column.
pub struct Map<K, V> {
    keys: Array<K>,
    values: V,
}

impl<K: Column, V> Map<K, V> {
    pub fn new(keys: K, values: V) -> Self {
        Self { keys: Array::new(keys), values }
    }
}

impl<K: Column, V: Column> Column for Map<K, V> {
    fn push<'a>(&mut self, cx: &Context<'a>, value: Value<'a>) -> Result<()> {
        for [key, value] in pairs::read(cx, value, ["key", "value"])? {
            if !key.is_null() && !value.is_null() {
                self.keys.items.push(cx, key)?;
                self.values.push(cx, value)?;
            }
        }
        self.keys.end_row();
        Ok(())
    }

    fn push_zero(&mut self) {
        self.keys.end_row();
    }

    fn repeat(&mut self, rows: Range<usize>) {
        self.values.repeat(self.keys.items_in(rows.start)..self.keys.items_in(rows.end));
        self.keys.repeat(rows);
    }

    fn rows(&self) -> usize {
        self.keys.rows()
    }

    fn truncate(&mut self, rows: usize) {
        self.keys.truncate(rows);
        self.values.truncate(self.keys.items.rows());
    }

    fn bytes(&self) -> usize {
        self.keys.bytes() + self.values.bytes()
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.keys.write(out);
        self.values.write(out);
    }
}
