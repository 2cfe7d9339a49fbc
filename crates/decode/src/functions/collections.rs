//! Lists and objects.

use bumpalo::collections::Vec;

use crate::json::{self, Shape};
use crate::{Context, FromValue, Invalid, Result, Value, pairs};

/// The items of a list, the entries of an object or the bytes of a text. Null has none.
pub fn length(value: Value<'_>) -> Result<u64> {
    match value {
        Value::Text(text) => Ok(text.len() as u64),
        Value::Object(entries) => Ok(entries.len() as u64),
        Value::List(_) | Value::Null | Value::Absent => Ok(value.items()?.len() as u64),
        other => Err(Invalid::expected("a list, an object or text", other)),
    }
}

pub fn empty(value: Value<'_>) -> Result<bool> {
    Ok(length(value)? == 0)
}

pub fn notEmpty(value: Value<'_>) -> Result<bool> {
    Ok(length(value)? > 0)
}

/// Up to `count` items from place `first` on, counting from 1.
pub fn arraySlice<'a>(list: &'a [Value<'a>], first: u32, count: u32) -> Value<'a> {
    let rest = list.get((first as usize).saturating_sub(1)..).unwrap_or_default();
    Value::List(&rest[..rest.len().min(count as usize)])
}

/// An object or a list of pairs, as an object sorted by key. Of a repeated key the last value stays.
pub fn toMap<'a>(cx: &Context<'a>, source: Value<'a>) -> Result<Value<'a>> {
    let mut entries = match source {
        Value::Object(entries) if entries.is_sorted_by(|a, b| a.0 < b.0) => return Ok(source),
        Value::Object(entries) => Vec::from_iter_in(entries.iter().copied(), cx.arena),
        _ => {
            let mut entries = Vec::with_capacity_in(source.items()?.len(), cx.arena);
            for item in source.present_items()? {
                let Value::List(&[key, value, ..]) = item else { return Err(Invalid::expected("a pair", item)) };
                entries.extend(key.to_text(cx).map(|key| (key, value)));
            }
            entries
        }
    };
    if !entries.is_sorted_by(|a, b| a.0 < b.0) {
        entries.reverse();
        entries.sort_by_key(|entry| entry.0);
        entries.dedup_by_key(|entry| entry.0);
    }
    Ok(Value::Object(entries.into_bump_slice()))
}

/// An object or a list of pairs, as a list of objects with `key` and `value`.
pub fn mapEntries<'a>(cx: &Context<'a>, source: Value<'a>) -> Result<Value<'a>> {
    let pairs = pairs::read(cx, source, ["key", "value"])?;
    let entry = |&[key, value]: &pairs::Pair<'a>| Value::Object(cx.arena.alloc([("key", key), ("value", value)]));
    Ok(Value::List(cx.arena.alloc_slice_fill_iter(pairs.iter().map(entry))))
}

/// An object or a list of pairs, as a list of the pairs that have another key.
pub fn mapRemove<'a>(cx: &Context<'a>, source: Value<'a>, key: &str) -> Result<Value<'a>> {
    let mut pairs = pairs::read(cx, source, ["key", "value"])?;
    pairs.retain(|pair| pair[0] != Value::Text(key));
    Ok(Value::List(cx.arena.alloc_slice_fill_iter(pairs.into_bump_slice().iter().map(|pair| Value::List(pair)))))
}

/// The value of JSON that the message holds as text, or as a list of bytes. Anything else is left as it is.
pub fn parseJSON<'a>(cx: &Context<'a>, encoded: Value<'a>) -> Result<Value<'a>> {
    let bytes = match encoded {
        Value::Text(text) => text.as_bytes(),
        Value::List(bytes) => cx.arena.alloc_slice_try_fill_iter(bytes.iter().map(|byte| u8::from_value(*byte, cx)))?,
        other => return Ok(other),
    };
    json::parse(cx, bytes, &Shape::Whole)
}
