//! Adds the empty buckets to a result, as the plan's [`Fill`] says.

use std::collections::HashMap;
use std::error::Error;
use std::fmt;

use nitrox_decode::Value;
use nitrox_language::{Arena, Type, time};
use nitrox_planner::{Fill, Filler, MAX_LIMIT};

use super::compact::{Compact, Row, text};
use crate::config;

/// What a value takes in memory and in the answer besides its text, about.
const VALUE_BYTES: usize = 32;

/// The filled result would pass a limit, which is the query's fault.
#[derive(Debug)]
pub(super) struct TooLarge(String);

/// The answer's rows. `names` are those of the columns.
pub(super) fn rows<'r>(
    arena: &'r Arena,
    fill: &Fill,
    result: &Compact<'r>,
    names: &[String],
) -> Result<Vec<Row<'r>>, Box<dyn Error>> {
    let types: Vec<_> = result.types.iter().map(|ty| Type::parse(arena, ty).bare()).collect();
    let time = fill.columns.iter().position(|filler| *filler == Filler::Time);
    let time = time.filter(|_| types.len() == fill.columns.len()).ok_or("its columns are not the query's")?;
    let Series { firsts, found } = Series::among(fill, &result.rows, time)?;
    check_size(fill, &firsts, names)?;

    let starts: Vec<_> = fill.starts.iter().map(|start| arena.text(&spell(*start, types[time]))).collect();
    let blank = |series: usize, bucket: usize| {
        &*arena.alloc_slice_fill_with(types.len(), |column| match (fill.columns[column], types[column]) {
            (Filler::Time, _) => Value::Text(starts[bucket]),
            (Filler::Key, _) => firsts[series][column],
            (Filler::Zero, Type::UInt(_) | Type::Int(_) | Type::Float(_) | Type::Decimal(..)) => Value::Text("0"),
            (Filler::Zero | Filler::Null, _) => Value::Null,
        })
    };
    let page = (0..firsts.len() * starts.len()).skip(fill.offset.min(MAX_LIMIT) as usize).take(fill.limit as usize);
    let rows = page.map(|index| {
        let (series, bucket) = match fill.is_by_time {
            true => (index % firsts.len(), index / firsts.len()),
            false => (index / starts.len(), index % starts.len()),
        };
        found.get(&(series, bucket)).copied().unwrap_or_else(|| blank(series, bucket))
    });
    Ok(rows.collect())
}

/// The rows that ClickHouse sent, sorted by their keys.
struct Series<'r> {
    /// The first row of each.
    firsts: Vec<Row<'r>>,
    /// By the positions of their series and their bucket.
    found: HashMap<(usize, usize), Row<'r>>,
}

impl<'r> Series<'r> {
    /// `time` is a column that holds the bucket.
    fn among(fill: &Fill, rows: &[Row<'r>], time: usize) -> Result<Self, &'static str> {
        let buckets: HashMap<_, usize> = fill.starts.iter().copied().zip(0..).collect();
        let (mut positions, mut firsts, mut found) = (HashMap::new(), Vec::new(), HashMap::new());
        if !fill.columns.contains(&Filler::Key) {
            positions.insert(Vec::new(), 0);
            firsts.push(&[][..]);
        }
        for &row in rows {
            let series = *positions.entry(key(fill, row).collect()).or_insert_with(|| {
                firsts.push(row);
                firsts.len() - 1
            });
            let start = time::parse_seconds(text(row[time]).trim_matches('"'));
            let bucket = *start.and_then(|start| buckets.get(&start)).ok_or("a row is in no bucket")?;
            if found.insert((series, bucket), row).is_some() {
                return Err("two rows are in one bucket");
            }
        }
        Ok(Self { firsts, found })
    }
}

fn key<'r>(fill: &Fill, row: Row<'r>) -> impl Iterator<Item = &'r str> {
    row.iter().zip(&fill.columns).filter(|(_, filler)| **filler == Filler::Key).map(|(value, _)| text(*value))
}

fn check_size(fill: &Fill, series: &[Row<'_>], names: &[String]) -> Result<(), TooLarge> {
    let (buckets, most_bytes) = (fill.starts.len(), config::get().limits.result_bytes());
    let rows = series.len() * buckets;
    if rows as u64 > MAX_LIMIT {
        return Err(TooLarge(format!("{MAX_LIMIT} rows: each series has {buckets} buckets")));
    }
    let row_bytes: usize = names.iter().map(|name| name.len() + VALUE_BYTES).sum();
    let key_bytes: usize = series.iter().flat_map(|row| key(fill, row)).map(str::len).sum();
    if rows * row_bytes + buckets * key_bytes > most_bytes {
        return Err(TooLarge(format!("{most_bytes} bytes")));
    }
    Ok(())
}

/// The start of a bucket, as ClickHouse would write it.
fn spell(start: i64, ty: Type<'_>) -> String {
    match (time::display(start), ty) {
        (text, Type::Date) => format!("\"{}\"", &text[.."2024-01-02".len()]),
        (text, _) => format!("\"{}Z\"", text.replace(' ', "T")),
    }
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FILL would pass the limit of {}; read fewer series, or use a longer GRANULARITY", self.0)
    }
}

impl Error for TooLarge {}
