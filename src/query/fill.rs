//! Adds the empty buckets to a result, as the plan's [`Fill`] says.

use std::collections::HashMap;
use std::error::Error;
use std::fmt;

use nitrox_language::{Arena, Type, time};
use nitrox_planner::{Fill, Filler, MAX_LIMIT};
use serde_json::value::{RawValue, to_raw_value};

use super::compact::{Compact, Row};
use crate::config;

/// What a value takes in memory and in the answer besides its text, about.
const VALUE_BYTES: usize = 32;

/// The filled result would pass a limit, which is the query's fault.
#[derive(Debug)]
pub(super) struct TooLarge(String);

/// The values that ClickHouse did not send.
pub(super) struct Blanks<'p> {
    fill: &'p Fill,
    /// The first column that holds the bucket.
    time: usize,
    /// The start of each bucket, as ClickHouse would write it.
    starts: Vec<Box<RawValue>>,
    zero: Box<RawValue>,
    is_number: Vec<bool>,
}

impl<'p> Blanks<'p> {
    pub(super) fn new(fill: &'p Fill, result: &Compact<'_>) -> Result<Self, Box<dyn Error>> {
        let arena = Arena::default();
        let types: Vec<_> = result.meta.iter().map(|meta| Type::parse(&arena, &meta.ty).bare()).collect();
        let time = fill.columns.iter().position(|filler| *filler == Filler::Time);
        let time = time.filter(|_| types.len() == fill.columns.len()).ok_or("its columns are not the query's")?;
        let spell = |start: &i64| match (time::display(*start), types[time]) {
            (text, Type::Date) => to_raw_value(&text[.."2024-01-02".len()]),
            (text, _) => to_raw_value(&(text.replace(' ', "T") + "Z")),
        };
        let starts = fill.starts.iter().map(spell).collect::<Result<_, _>>()?;
        let is_number =
            types.iter().map(|ty| matches!(ty, Type::UInt(_) | Type::Int(_) | Type::Float(_) | Type::Decimal(..)));
        Ok(Self { fill, time, starts, zero: to_raw_value(&0)?, is_number: is_number.collect() })
    }

    /// The values of the answer's rows, one row after another. `names` are those of the columns.
    pub(super) fn among<'r>(
        &'r self,
        result: &'r Compact<'r>,
        names: &[String],
    ) -> Result<Vec<&'r RawValue>, Box<dyn Error>> {
        let (fill, buckets) = (self.fill, self.starts.len());
        let positions: HashMap<_, _> = fill.starts.iter().copied().zip(0..).collect();
        let (mut numbers, mut series, mut found) = (HashMap::new(), Vec::new(), HashMap::new());
        if !fill.columns.contains(&Filler::Key) {
            numbers.insert(Vec::new(), 0);
            series.push(&[][..]);
        }
        for row in result.rows() {
            let number = *numbers.entry(self.key(row)).or_insert_with(|| {
                series.push(row);
                series.len() - 1
            });
            let start = time::parse_seconds(row[self.time].get().trim_matches('"'));
            let bucket: usize = *start.and_then(|start| positions.get(&start)).ok_or("a row is in no bucket")?;
            if found.insert((number, bucket), row).is_some() {
                return Err("two rows are in one bucket".into());
            }
        }

        let rows = series.len() * buckets;
        let row_bytes: usize = names.iter().map(|name| name.len() + VALUE_BYTES).sum();
        let bytes = rows * row_bytes + buckets * numbers.keys().flatten().map(|key| key.len()).sum::<usize>();
        let most_bytes = config::get().limits.result_bytes();
        if rows as u64 > MAX_LIMIT {
            return Err(TooLarge(format!("{MAX_LIMIT} rows: each series has {buckets} buckets")).into());
        } else if bytes > most_bytes {
            return Err(TooLarge(format!("{most_bytes} bytes")).into());
        }

        let mut values = Vec::new();
        for index in (0..rows).skip(fill.offset.min(MAX_LIMIT) as usize).take(fill.limit as usize) {
            let (number, bucket) = match fill.is_by_time {
                true => (index % series.len(), index / series.len()),
                false => (index / buckets, index % buckets),
            };
            match found.get(&(number, bucket)) {
                Some(row) => values.extend_from_slice(row),
                None => values.extend(fill.columns.iter().enumerate().map(|(column, filler)| match filler {
                    Filler::Time => &*self.starts[bucket],
                    Filler::Key => series[number][column],
                    Filler::Zero if self.is_number[column] => &*self.zero,
                    Filler::Zero | Filler::Null => RawValue::NULL,
                })),
            }
        }
        Ok(values)
    }

    fn key<'r>(&self, row: &Row<'r>) -> Vec<&'r str> {
        row.iter()
            .zip(&self.fill.columns)
            .filter(|(_, filler)| **filler == Filler::Key)
            .map(|(value, _)| value.get())
            .collect()
    }
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FILL would pass the limit of {}; read fewer series, or use a longer GRANULARITY", self.0)
    }
}

impl Error for TooLarge {}
