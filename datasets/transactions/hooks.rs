//! What a path or an expression cannot say about a transaction.

use nitrox::hooks::{Context, FromValue, Invalid, Result, Value};

/// SDKs send up to a thousand.
const MOST_SPANS: usize = 2000;

/// The contexts without the fields that have columns. The user's place stands in for a missing `geo`.
pub(crate) fn transaction_contexts<'a>(cx: &Context<'a>, contexts: Value<'a>, geo: Value<'a>) -> Result<Value<'a>> {
    let thread = contexts.get("trace")?.get("data")?.get("thread.id").unwrap_or(Value::Absent);
    let stored = |&(name, context): &(&'a str, Value<'a>)| {
        let left_out: &[&str] = match name {
            "trace" => &["trace_id", "span_id", "hash", "exclusive_time"],
            "app" => &["start_type"],
            "profile" => &["profile_id", "profiler_id"],
            "replay" => &["replay_id"],
            _ => return (name, context),
        };
        let thread = (name == "trace" && !thread.is_null()).then_some(("thread_id", thread));
        let is_kept = |key| !left_out.contains(&key) && thread.is_none_or(|(replaced, _)| key != replaced);
        let fields = context.entries().unwrap_or_default().iter().copied();
        (name, cx.object(fields.filter(|(key, _)| is_kept(key)).chain(thread)))
    };
    let user_geo = (contexts.get("geo")? == Value::Absent).then_some(("geo", geo));
    Ok(cx.object(contexts.entries()?.iter().map(stored).chain(user_geo)))
}

/// Sentry still finds a replay's transactions by the tag `replayId`, which newer SDKs do not send.
pub(crate) fn with_replay_tag<'a>(cx: &Context<'a>, tags: Value<'a>, replay_id: Option<&str>) -> Result<Value<'a>> {
    let (Some(id), Value::Absent) = (replay_id, tags.get("replayId")?) else { return Ok(tags) };
    let id = Value::Text(cx.arena.text(&id.replace('-', "").to_lowercase()));
    Ok(cx.object(tags.entries()?.iter().copied().chain([("replayId", id)])))
}

/// `{"lcp": {"value": 2.5, "unit": "second"}}` as `{"lcp": 2.5}`. Measurements in another layout are
/// dropped, since the transaction is worth storing without them.
pub(crate) fn measured_values<'a>(cx: &Context<'a>, measurements: Value<'a>) -> Value<'a> {
    let entries = measurements.entries().unwrap_or_default();
    if entries.iter().any(|(_, measurement)| measurement.entries().is_err()) {
        return Value::Null;
    }
    cx.object(entries.iter().filter_map(|&(name, measurement)| match measurement.get("value").ok()? {
        Value::Bool(truth) => Some((name, Value::UInt(truth.into()))),
        value => (value.kind() == "number").then_some((name, value)),
    }))
}

/// The transaction's own span and its children, sorted, without those that lack an `op`, a `hash` or an
/// `exclusive_time`. The children come as a list for each field, so that the rest of them is never parsed.
pub(crate) fn timed_spans<'a>(
    cx: &Context<'a>,
    trace: Value<'a>,
    ops: &[Value<'a>],
    hashes: &[Value<'a>],
    times: &[Value<'a>],
) -> Result<Vec<Value<'a>>> {
    let own = [trace.get("op")?, trace.get("hash")?, trace.get("exclusive_time")?];
    let children = ops.iter().zip(hashes).zip(times).map(|((op, hash), time)| [*op, *hash, *time]);
    let complete = [own].into_iter().chain(children).filter(|fields| !fields.iter().any(|field| field.is_null()));

    let mut spans = Vec::with_capacity(MOST_SPANS.min(ops.len() + 1));
    for [op, hash, time] in complete.take(MOST_SPANS) {
        let group = u64::from_str_radix(FromValue::from_value(hash, cx)?, 16)
            .map_err(|_| Invalid::expected("a span's hash of up to 16 hexadecimal digits", hash))?;
        let span = cx.object([("op", op), ("hash", hash), ("exclusive_time", time)]);
        spans.push(((<&str>::from_value(op, cx)?, group), f64::from_value(time, cx)?, span));
    }
    spans.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    Ok(spans.into_iter().map(|(.., span)| span).collect())
}
