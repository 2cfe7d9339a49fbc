//! The functions that a `from` expression can call, named as in ClickHouse where it has them.
//! They are written as hooks are. `if`, `multiIf`, `and`, `or`, `coalesce`, `ifNull`, `concat`, `array`
//! and `tuple` are not here: the macro writes them in place.
#![allow(non_snake_case)]

use std::cmp::Ordering;
use std::net::Ipv6Addr;

use md5::{Digest, Md5};
use uuid::Uuid;

use crate::{Context, Invalid, Result, Value, scalars};

/// The Kafka partition of the message.
pub fn messagePartition(cx: &Context<'_>) -> i32 {
    cx.origin.partition
}

/// The Kafka offset of the message.
pub fn messageOffset(cx: &Context<'_>) -> i64 {
    cx.origin.offset
}

/// The Kafka timestamp of the message, or when it was posted.
pub fn messageTime(cx: &Context<'_>) -> i64 {
    cx.origin.time
}

pub fn isNull(value: Value<'_>) -> bool {
    value.is_null()
}

pub fn isNotNull(value: Value<'_>) -> bool {
    !value.is_null()
}

/// Whether the message has nothing there, not even `null`.
pub fn isMissing(value: Value<'_>) -> bool {
    value == Value::Absent
}

pub fn nullIf<'a>(value: Value<'a>, other: Value<'a>) -> Value<'a> {
    if equals(value, other) { Value::Null } else { value }
}

pub fn not(value: Value<'_>) -> bool {
    !value.is_true()
}

/// Numbers, and booleans as 0 and 1, compare with numbers, and text with text. Null with nothing.
#[inline]
fn compare(a: Value<'_>, b: Value<'_>) -> Option<Ordering> {
    match (a, b) {
        (Value::UInt(a), Value::UInt(b)) => Some(a.cmp(&b)),
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        (Value::Bool(a), _) => compare(Value::UInt(a.into()), b),
        (_, Value::Bool(b)) => compare(a, Value::UInt(b.into())),
        _ if a.is_null() || b.is_null() => None,
        _ => scalars::float(a).ok()?.partial_cmp(&scalars::float(b).ok()?),
    }
}

#[inline]
pub fn equals(a: Value<'_>, b: Value<'_>) -> bool {
    compare(a, b) == Some(Ordering::Equal)
}

/// Unlike SQL's, true where one side is null.
#[inline]
pub fn notEquals(a: Value<'_>, b: Value<'_>) -> bool {
    !equals(a, b)
}

pub fn less(a: Value<'_>, b: Value<'_>) -> bool {
    compare(a, b).is_some_and(Ordering::is_lt)
}

pub fn lessOrEquals(a: Value<'_>, b: Value<'_>) -> bool {
    compare(a, b).is_some_and(Ordering::is_le)
}

pub fn greater(a: Value<'_>, b: Value<'_>) -> bool {
    less(b, a)
}

pub fn greaterOrEquals(a: Value<'_>, b: Value<'_>) -> bool {
    lessOrEquals(b, a)
}

#[inline]
pub fn r#in(value: Value<'_>, list: &[Value<'_>]) -> bool {
    list.iter().any(|item| match (value, *item) {
        // Texts of different lengths differ at once, which ordering them would not notice.
        (Value::Text(a), Value::Text(b)) => a == b,
        (a, b) => equals(a, b),
    })
}

#[inline]
pub fn notIn(value: Value<'_>, list: &[Value<'_>]) -> bool {
    !r#in(value, list)
}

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

/// The number itself. One that does not fit makes the message invalid.
pub fn toUInt16(value: Option<u16>) -> Option<u16> {
    value
}

pub fn toUUIDOrNull(text: Option<&str>) -> Option<&str> {
    text.filter(|text| Uuid::try_parse(text).is_ok())
}

pub fn isIPv6String(text: Option<&str>) -> bool {
    text.is_some_and(|text| text.parse::<Ipv6Addr>().is_ok())
}

/// The hash as 32 hexadecimal digits, which a UUID column takes.
pub fn MD5(text: Option<&str>) -> Option<String> {
    text.map(|text| Uuid::from_bytes(Md5::digest(text).into()).simple().to_string())
}

pub fn lower(text: Option<&str>) -> Option<String> {
    text.map(str::to_lowercase)
}

pub fn upper(text: Option<&str>) -> Option<String> {
    text.map(str::to_uppercase)
}

pub fn trim(text: Option<&str>) -> Option<&str> {
    text.map(str::trim)
}

pub fn startsWith(text: Option<&str>, prefix: &str) -> bool {
    text.is_some_and(|text| text.starts_with(prefix))
}

/// The items of a list, the entries of an object or the bytes of a text. Null has none.
pub fn length(value: Value<'_>) -> Result<u64> {
    match value {
        Value::Text(text) => Ok(text.len() as u64),
        Value::Object(entries) => Ok(entries.len() as u64),
        Value::List(_) | Value::Null | Value::Absent => Ok(value.items()?.len() as u64),
        other => Err(Invalid::expected("a list, an object or text", other)),
    }
}
