//! Reads ClickHouse's `JSONCompact`, and leaves each value as the text that it is.

use std::borrow::Cow;
use std::error::Error;
use std::fmt;
use std::slice::Chunks;

use serde::de::{DeserializeSeed, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(super) type Row<'r> = [&'r RawValue];

#[derive(Deserialize)]
pub(super) struct Compact<'r> {
    #[serde(borrow)]
    pub(super) meta: Vec<Meta<'r>>,
    /// One row after another, since a list for each would cost more to allocate than to parse.
    #[serde(rename = "data", deserialize_with = "flatten")]
    values: Vec<&'r RawValue>,
    pub(super) totals: Option<Vec<&'r RawValue>>,
    #[serde(default)]
    pub(super) statistics: Statistics,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Meta<'r> {
    #[serde(skip_deserializing)]
    pub(super) name: &'r str,
    #[serde(rename = "type", borrow)]
    pub(super) ty: Cow<'r, str>,
}

#[derive(Default, Deserialize)]
pub(super) struct Statistics {
    pub(super) elapsed: f64,
    pub(super) rows_read: u64,
    pub(super) bytes_read: u64,
}

impl<'r> Compact<'r> {
    pub(super) fn parse(result: &'r [u8]) -> Result<Self, Box<dyn Error>> {
        Ok(serde_json::from_str(str::from_utf8(result)?)?)
    }

    /// The results of a split query's steps, as one.
    pub(super) fn join(parts: &'r [Vec<u8>]) -> Result<Self, Box<dyn Error>> {
        let (first, rest) = parts.split_first().ok_or("no statement was run")?;
        let mut whole = Self::parse(first)?;
        for part in rest {
            let Self { mut values, statistics, .. } = Self::parse(part)?;
            whole.values.append(&mut values);
            whole.statistics.elapsed += statistics.elapsed;
            whole.statistics.rows_read += statistics.rows_read;
            whole.statistics.bytes_read += statistics.bytes_read;
        }
        Ok(whole)
    }

    pub(super) fn rows(&self) -> Chunks<'_, &'r RawValue> {
        self.values.chunks(self.meta.len().max(1))
    }
}

/// How many rows one result has.
pub(super) fn count(result: &[u8]) -> serde_json::Result<u64> {
    #[derive(Deserialize)]
    struct Counted {
        rows: u64,
    }
    serde_json::from_slice(result).map(|Counted { rows }| rows)
}

fn flatten<'r, D: Deserializer<'r>>(rows: D) -> Result<Vec<&'r RawValue>, D::Error> {
    let mut values = Vec::with_capacity(64);
    Append { values: &mut values, is_row: false }.deserialize(rows)?;
    Ok(values)
}

/// Appends the values of a row, or of a list of rows.
struct Append<'v, 'r> {
    values: &'v mut Vec<&'r RawValue>,
    is_row: bool,
}

impl<'r> DeserializeSeed<'r> for Append<'_, 'r> {
    type Value = ();

    fn deserialize<D: Deserializer<'r>>(self, list: D) -> Result<(), D::Error> {
        list.deserialize_seq(self)
    }
}

impl<'r> Visitor<'r> for Append<'_, 'r> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'r>>(self, mut list: A) -> Result<(), A::Error> {
        if self.is_row {
            while let Some(value) = list.next_element()? {
                self.values.push(value);
            }
        } else {
            while list.next_element_seed(Append { values: self.values, is_row: true })?.is_some() {}
        }
        Ok(())
    }
}
