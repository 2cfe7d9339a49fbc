//! The days for which a row is kept. None of these passes the operator's ceiling, and each reports a
//! message that does not get what it asks for.

use crate::{Context, FromValue, Invalid, Result, Value};

/// The days that the message asks for.
pub fn retention(cx: &Context<'_>, asked: Option<u16>) -> Option<u16> {
    asked.map(|days| grant(cx, asked, days))
}

/// The days that the message asks for, if it gives an integer. Otherwise the ceiling, or without one `default`.
pub fn retentionOr<'a>(cx: &Context<'a>, asked: Value<'a>, default: u16) -> Result<u16> {
    let is_integer = matches!(asked, Value::UInt(_) | Value::Int(_) | Value::Huge(_));
    let asked = is_integer.then(|| u16::from_value(asked, cx)).transpose()?;
    Ok(retention(cx, asked).or(cx.retention_ceiling).unwrap_or(default))
}

/// One of a few `tiers`, since each value makes partitions of its own. Less than the first gets the
/// first, and what is not listed gets the last. The ceiling takes the place of the last.
pub fn retentionTier<'a>(cx: &Context<'a>, asked: Option<u16>, tiers: &[Value<'a>]) -> Result<u16> {
    let (last, shorter) = tiers.split_last().ok_or_else(|| Invalid::new("`retentionTier` needs a tier"))?;
    for (index, tier) in shorter.iter().enumerate() {
        let tier = u16::from_value(*tier, cx)?;
        if asked.is_some_and(|days| days == tier || days < tier && index == 0) {
            return Ok(grant(cx, asked, tier));
        }
    }
    Ok(grant(cx, asked, cx.retention_ceiling.unwrap_or(u16::from_value(*last, cx)?)))
}

fn grant(cx: &Context<'_>, asked: Option<u16>, days: u16) -> u16 {
    let granted = days.min(cx.retention_ceiling.unwrap_or(u16::MAX));
    if asked.is_some_and(|asked| asked != granted) {
        cx.retention_changed.inspect(|changed| changed.set(true));
    }
    granted
}
