//! Times that a column would not take as they are written.

use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use jiff::{Timestamp, civil};

use crate::{Invalid, Result, Value};

/// Reads a time by a format like `%d/%m/%Y %H:%M`, and gives Unix seconds. Without `%z` it is UTC.
pub fn strptime<'a>(text: Option<&'a str>, format: &str) -> Result<Value<'a>> {
    let Some(text) = text else { return Ok(Value::Null) };
    let misfit = || Invalid::expected(&format!("a time like `{format}`"), Value::Text(text));
    let time = read(text.trim(), format).ok_or_else(misfit)?;
    Ok(match (time.subsec_nanosecond(), time.as_second()) {
        (0, seconds) => Value::whole(seconds.into()),
        _ => Value::Float(time.as_microsecond() as f64 / 1e6),
    })
}

fn read(text: &str, format: &str) -> Option<Timestamp> {
    let parts = BrokenDownTime::parse(format, text).ok()?;
    let is_period = parts.day().is_none() && parts.day_of_year().is_none() && parts.weekday().is_none();
    // A year or a month stands for its first day.
    let date = if is_period { civil::Date::new(parts.year()?, parts.month().unwrap_or(1), 1) } else { parts.to_date() };
    let time = date.ok()?.to_datetime(parts.to_time().ok()?);
    parts.offset().unwrap_or(Offset::UTC).to_timestamp(time).ok()
}
