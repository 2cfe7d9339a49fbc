//! Arithmetic. Null in, null out.

use crate::{Result, Value, scalars};

/// Whole numbers stay exact as long as the result fits in 64 bits.
fn arithmetic<'a>(
    (a, b): (Value<'_>, Value<'_>),
    whole: fn(i128, i128) -> Option<i128>,
    float: fn(f64, f64) -> f64,
) -> Result<Value<'a>> {
    let exact = |value| match value {
        Value::UInt(value) => Some(i128::from(value)),
        Value::Int(value) => Some(i128::from(value)),
        _ => None,
    };
    let result = exact(a).zip(exact(b)).and_then(|(a, b)| whole(a, b));
    Ok(match result.map(|result| (u64::try_from(result), i64::try_from(result))) {
        Some((Ok(positive), _)) => Value::UInt(positive),
        Some((_, Ok(negative))) => Value::Int(negative),
        _ if a.is_null() || b.is_null() => Value::Null,
        _ => Value::Float(float(scalars::float(a)?, scalars::float(b)?)),
    })
}

pub fn plus<'a>(a: Value<'a>, b: Value<'a>) -> Result<Value<'a>> {
    arithmetic((a, b), i128::checked_add, |a, b| a + b)
}

pub fn minus<'a>(a: Value<'a>, b: Value<'a>) -> Result<Value<'a>> {
    arithmetic((a, b), i128::checked_sub, |a, b| a - b)
}

pub fn multiply<'a>(a: Value<'a>, b: Value<'a>) -> Result<Value<'a>> {
    arithmetic((a, b), i128::checked_mul, |a, b| a * b)
}

pub fn divide(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    Some(a? / b?)
}

pub fn round(value: Option<f64>) -> Option<f64> {
    value.map(f64::round)
}

pub fn floor(value: Option<f64>) -> Option<f64> {
    value.map(f64::floor)
}

pub fn ceil(value: Option<f64>) -> Option<f64> {
    value.map(f64::ceil)
}

/// Drops all but this many digits after the point.
pub fn truncate(value: Option<f64>, digits: u8) -> Option<f64> {
    let scale = 10_f64.powi(digits.into());
    value.map(|value| (value * scale).trunc() / scale)
}
