//! Tests and comparisons.

use std::cmp::Ordering;

use crate::{Value, scalars};

#[inline]
pub fn isNull(value: Value<'_>) -> bool {
    value.is_null()
}

#[inline]
pub fn isNotNull(value: Value<'_>) -> bool {
    !value.is_null()
}

/// Whether the message has nothing there, not even `null`.
#[inline]
pub fn isMissing(value: Value<'_>) -> bool {
    matches!(value, Value::Absent)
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
    match (a, b) {
        // Texts of different lengths differ at once, which ordering them would not notice.
        (Value::Text(a), Value::Text(b)) => a == b,
        _ => compare(a, b) == Some(Ordering::Equal),
    }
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
    list.iter().any(|item| equals(value, *item))
}

#[inline]
pub fn notIn(value: Value<'_>, list: &[Value<'_>]) -> bool {
    !r#in(value, list)
}

/// Null counts as less than anything.
pub fn greatest<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    if less(a, b) { b } else { a.or(b) }
}

/// Null counts as more than anything.
pub fn least<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    if less(b, a) { b } else { a.or(b) }
}
