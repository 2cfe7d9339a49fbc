//! Times: text as [`time::parse`] or [`spelled`] reads it, or Unix seconds. Digits that a column has no room for
//! are dropped, so a time never moves into the next second or day.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use nitrox_language::time;

use super::{Scalar, spelled};
use crate::{Invalid, Result, Value};

const NANOSECONDS: i64 = 1_000_000_000;
const DAY: i64 = 86_400;
/// The years 1900 to 2299, which `Date32` and `DateTime64` hold.
const EXTENDED: RangeInclusive<i64> = -2_208_988_800..=10_413_791_999;

/// Whole seconds within `range`, and the nanoseconds after them.
#[inline]
fn instant(value: Value<'_>, range: RangeInclusive<i64>) -> Result<(i64, i64)> {
    let split = |time: Timestamp| {
        let nanoseconds = i64::from(time.subsec_nanosecond());
        (time.as_second() + nanoseconds.div_euclid(NANOSECONDS), nanoseconds.rem_euclid(NANOSECONDS))
    };
    let from_float = |seconds: f64| {
        // A float is good to the microsecond, and 0.403 must not become 0.402.
        let whole = seconds.floor();
        let micros = ((seconds - whole) * 1e6).round_ties_even() as i64;
        Some(((whole as i64).checked_add(micros / 1_000_000)?, micros % 1_000_000 * 1000))
    };
    let instant = match value {
        Value::UInt(seconds) => i64::try_from(seconds).ok().map(|seconds| (seconds, 0)),
        Value::Int(seconds) => Some((seconds, 0)),
        Value::Float(seconds) if seconds.is_finite() => from_float(seconds),
        Value::Text(text) => time::parse(text).map(split).or_else(|| {
            // Shorter numbers are more likely years or compact dates than the first years of the 1970s.
            let seconds = text.parse().ok().filter(|seconds| *seconds >= 1e8);
            seconds.and_then(from_float).or_else(|| spelled::parse(text).map(split))
        }),
        _ => None,
    };
    instant.filter(|(seconds, _)| range.contains(seconds)).ok_or_else(|| misfit(value, &range))
}

/// Since 1970.
#[inline]
pub fn microseconds(value: Value<'_>) -> Result<i64> {
    instant(value, EXTENDED).map(|(seconds, nanoseconds)| seconds * 1_000_000 + nanoseconds / 1000)
}

#[cold]
fn misfit(value: Value<'_>, range: &RangeInclusive<i64>) -> Invalid {
    let [first, last] = [range.start(), range.end()].map(|limit| time::display(*limit).to_string());
    let (first, last) = (&first[..10], &last[..10]);
    let expected = format!("a time from {first} to {last}, like 2024-01-02T03:04:05Z or in Unix seconds");
    Invalid::expected(&expected, value)
}

pub struct Date;

impl Scalar for Date {
    fn width(&self) -> usize {
        2
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let (seconds, _) = instant(value, 0..=(i64::from(u16::MAX) + 1) * DAY - 1)?;
        out.extend_from_slice(&((seconds / DAY) as u16).to_le_bytes());
        Ok(())
    }
}

pub struct Date32;

impl Scalar for Date32 {
    fn width(&self) -> usize {
        4
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let (seconds, _) = instant(value, EXTENDED)?;
        out.extend_from_slice(&(seconds.div_euclid(DAY) as i32).to_le_bytes());
        Ok(())
    }
}

pub struct DateTime;

impl Scalar for DateTime {
    fn width(&self) -> usize {
        4
    }

    #[inline]
    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let (seconds, _) = instant(value, 0..=u32::MAX.into())?;
        out.extend_from_slice(&(seconds as u32).to_le_bytes());
        Ok(())
    }
}

/// With this many digits after the second, up to 9.
pub struct DateTime64(pub u8);

impl Scalar for DateTime64 {
    fn width(&self) -> usize {
        8
    }

    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let per_second = 10_i64.pow(self.0.into());
        let last = (i64::MAX / per_second - 1).min(*EXTENDED.end());
        let (seconds, nanoseconds) = instant(value, *EXTENDED.start()..=last)?;
        let ticks = seconds * per_second + nanoseconds / (NANOSECONDS / per_second);
        out.extend_from_slice(&ticks.to_le_bytes());
        Ok(())
    }
}
