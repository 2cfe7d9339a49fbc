//! Reads ClickHouse's `JSONCompact`, and leaves each value as the text that it is.

use std::error::Error;

use nitrox_decode::json::{self, Shape};
use nitrox_decode::{Context, Origin, Value};
use nitrox_language::Arena;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The parts of a list or an object, each as its text.
const PARTS: Shape = Shape::Parts { key: |_| Some(&Shape::Raw), keys: usize::MAX, item: |_| Some(&Shape::Raw) };
const ROWS: Shape = Shape::Parts { key: |_| None, keys: 0, item: |_| Some(&PARTS) };
const COLUMN: Shape = Shape::Parts { key: |key| (key == "type").then_some(&Shape::Whole), keys: 1, item: |_| None };
const META: Shape = Shape::Parts { key: |_| None, keys: 0, item: |_| Some(&COLUMN) };
const RESULT: Shape = Shape::Parts {
    key: |key| match key {
        "meta" => Some(&META),
        "data" => Some(&ROWS),
        "totals" | "statistics" => Some(&PARTS),
        _ => None,
    },
    keys: 4,
    item: |_| None,
};

/// A value for each column. See [`text`].
pub(super) type Row<'r> = &'r [Value<'r>];

pub(super) struct Compact<'r> {
    /// Of the columns.
    pub(super) types: Vec<&'r str>,
    pub(super) rows: Vec<Row<'r>>,
    pub(super) totals: Option<Row<'r>>,
    pub(super) statistics: Statistics,
}

#[derive(Default)]
pub(super) struct Statistics {
    pub(super) elapsed: f64,
    pub(super) rows_read: u64,
    pub(super) bytes_read: u64,
}

impl<'r> Compact<'r> {
    pub(super) fn parse(arena: &'r Arena, result: &'r [u8]) -> Result<Self> {
        let result = read(arena, result, &RESULT)?;
        let (Value::List(meta), Value::List(data)) = (result.get("meta")?, result.get("data")?) else {
            return Err("it lacks `meta` or `data`".into());
        };
        let row = |row: Value<'r>| match row {
            Value::List(values) if values.len() == meta.len() => Ok(values),
            _ => Err("a row does not have a value for each column"),
        };
        let (mut types, mut rows) = (Vec::with_capacity(meta.len()), Vec::with_capacity(data.len()));
        for column in meta {
            types.push(text(column.get("type")?));
        }
        for values in data {
            rows.push(row(*values)?);
        }
        let totals = Some(result.get("totals")?).filter(|totals| !totals.is_null()).map(row).transpose()?;
        Ok(Self { types, rows, totals, statistics: Statistics::parse(result.get("statistics")?)? })
    }

    /// The results of a split query's steps, as one.
    pub(super) fn join(arena: &'r Arena, parts: &'r [Vec<u8>]) -> Result<Self> {
        let (first, rest) = parts.split_first().ok_or("no statement was run")?;
        let mut whole = Self::parse(arena, first)?;
        for part in rest {
            let Self { mut rows, statistics, .. } = Self::parse(arena, part)?;
            whole.rows.append(&mut rows);
            whole.statistics.elapsed += statistics.elapsed;
            whole.statistics.rows_read += statistics.rows_read;
            whole.statistics.bytes_read += statistics.bytes_read;
        }
        Ok(whole)
    }
}

impl Statistics {
    /// A login's profile can turn them off.
    fn parse(statistics: Value<'_>) -> Result<Self> {
        let mut read = Self::default();
        for (name, figure) in statistics.entries()? {
            match *name {
                "elapsed" => read.elapsed = text(*figure).parse()?,
                "rows_read" => read.rows_read = text(*figure).parse()?,
                "bytes_read" => read.bytes_read = text(*figure).parse()?,
                _ => {}
            }
        }
        Ok(read)
    }
}

/// The JSON of a row's value, or of one of its [`entries`].
pub(super) fn text(value: Value<'_>) -> &str {
    if let Value::Text(text) = value { text } else { "null" }
}

/// Those of the object that `text` spells, in order.
pub(super) fn entries<'r>(arena: &'r Arena, text: &'r str) -> Result<&'r [(&'r str, Value<'r>)]> {
    Ok(read(arena, text.as_bytes(), &PARTS)?.entries()?)
}

/// How many rows one result has.
pub(super) fn count(result: &[u8]) -> serde_json::Result<u64> {
    #[derive(serde::Deserialize)]
    struct Counted {
        rows: u64,
    }
    serde_json::from_slice(result).map(|Counted { rows }| rows)
}

fn read<'r>(arena: &'r Arena, json: &'r [u8], shape: &Shape) -> Result<Value<'r>> {
    Ok(json::parse(&Context::new(arena, Origin::default(), 0), json, shape)?)
}
