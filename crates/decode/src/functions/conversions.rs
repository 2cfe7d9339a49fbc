//! From one type to another. A value that does not convert makes the message invalid, unless the
//! function's name ends in `OrNull`. Null stays null.

use std::net::{Ipv4Addr, Ipv6Addr};

use uuid::Uuid;

use crate::{Context, FromValue, Result, Value, scalars};

/// `null`, `boolean`, `number`, `string`, `array` or `object`.
pub fn JSONType(value: Value<'_>) -> &'static str {
    value.kind()
}

pub fn toString(text: Option<&str>) -> Option<&str> {
    text
}

pub fn toBool(truth: Option<bool>) -> Option<bool> {
    truth
}

#[inline]
pub fn toUInt8(number: Option<u8>) -> Option<u8> {
    number
}

#[inline]
pub fn toUInt16(number: Option<u16>) -> Option<u16> {
    number
}

#[inline]
pub fn toUInt32(number: Option<u32>) -> Option<u32> {
    number
}

#[inline]
pub fn toUInt64(number: Option<u64>) -> Option<u64> {
    number
}

#[inline]
pub fn toInt64(number: Option<i64>) -> Option<i64> {
    number
}

#[inline]
pub fn toFloat64(number: Option<f64>) -> Option<f64> {
    number
}

fn or_null<'a, T: FromValue<'a>>(cx: &Context<'a>, value: Value<'a>) -> Option<T> {
    Option::from_value(value, cx).ok().flatten()
}

pub fn toUInt8OrNull<'a>(cx: &Context<'a>, value: Value<'a>) -> Option<u8> {
    or_null(cx, value)
}

pub fn toUInt16OrNull<'a>(cx: &Context<'a>, value: Value<'a>) -> Option<u16> {
    or_null(cx, value)
}

pub fn toUInt32OrNull<'a>(cx: &Context<'a>, value: Value<'a>) -> Option<u32> {
    or_null(cx, value)
}

pub fn toUInt64OrNull<'a>(cx: &Context<'a>, value: Value<'a>) -> Option<u64> {
    or_null(cx, value)
}

pub fn toInt64OrNull<'a>(cx: &Context<'a>, value: Value<'a>) -> Option<i64> {
    or_null(cx, value)
}

pub fn toFloat64OrNull<'a>(cx: &Context<'a>, value: Value<'a>) -> Option<f64> {
    or_null(cx, value)
}

pub fn toUUIDOrNull(text: Option<&str>) -> Option<&str> {
    text.filter(|text| Uuid::try_parse(text).is_ok())
}

pub fn toIPv4OrNull(text: Option<&str>) -> Option<&str> {
    text.filter(|text| text.parse::<Ipv4Addr>().is_ok())
}

/// In its shortest spelling. An IPv4 address is not one.
pub fn toIPv6OrNull(text: Option<&str>) -> Option<String> {
    Some(text.filter(|text| text.contains(':'))?.parse::<Ipv6Addr>().ok()?.to_string())
}

pub fn isIPv6String(text: Option<&str>) -> bool {
    text.is_some_and(|text| text.parse::<Ipv6Addr>().is_ok())
}

/// A time that a `DateTime` column takes, in Unix seconds.
pub fn toDateTimeOrNull(time: Value<'_>) -> Option<u32> {
    u32::try_from(toUnixTimestamp(time).ok()??).ok()
}

pub fn toUnixTimestamp(time: Value<'_>) -> Result<Option<i64>> {
    Ok(toUnixTimestamp64Micro(time)?.map(|micros| micros.div_euclid(1_000_000)))
}

pub fn toUnixTimestamp64Micro(time: Value<'_>) -> Result<Option<i64>> {
    (!time.is_null()).then(|| scalars::microseconds(time)).transpose()
}

/// The milliseconds since the time's last whole second.
pub fn toMillisecond(time: Value<'_>) -> Result<Option<i64>> {
    Ok(toUnixTimestamp64Micro(time)?.map(|micros| micros.rem_euclid(1_000_000) / 1000))
}
