//! What a path or an expression cannot say about an error event.

use nitrox::hooks::{Context, Result, Value};

/// These have columns of their own, and are not flattened like other contexts.
const SPECIAL_CONTEXTS: [&str; 3] = ["flags", "replay", "trace"];

/// The fields of the trace context that are searched, in the order in which they are stored.
const TRACE_FIELDS: [&str; 6] = ["client_sample_rate", "op", "span_id", "status", "trace_id", "parent_span_id"];

/// The contexts that are stored, and their fields, both sorted. The trace comes last.
/// The user's place takes that of any context called `geo`.
pub(crate) fn error_contexts<'a>(cx: &Context<'a>, contexts: Value<'a>, geo: Value<'a>) -> Result<Value<'a>> {
    let user_geo = (!geo.entries()?.is_empty()).then_some(("geo", geo));
    let is_flattened =
        |(name, _): &(&str, Value<'_>)| !SPECIAL_CONTEXTS.contains(name) && (*name != "geo" || user_geo.is_none());
    let mut stored = Vec::with_capacity(8);
    for (name, context) in contexts.entries()?.iter().copied().filter(is_flattened).chain(user_geo) {
        let fields = cx.arena.alloc_slice_copy(context.entries()?);
        fields.sort_unstable_by_key(|(key, _)| *key);
        stored.push((name, Value::Object(fields)));
    }
    stored.sort_unstable_by_key(|(name, _)| *name);

    let trace = contexts.get("trace")?;
    let mut fields = TRACE_FIELDS.map(|key| (key, Value::Absent));
    for (key, value) in &mut fields {
        *value = match trace.get(key)? {
            Value::Text(id) if *key == "trace_id" => Value::Text(cx.arena.text(&id.replace('-', "").to_lowercase())),
            other => other,
        };
    }
    stored.push(("trace", cx.object(fields)));
    Ok(cx.object(stored))
}

/// Whether any exception was raised on the main thread, if the event says enough to tell.
pub(crate) fn on_main_thread(raising: &[Value<'_>], ids: &[Value<'_>], is_main: &[Value<'_>]) -> Option<bool> {
    let threads = || ids.iter().zip(is_main).filter(|(id, is_main)| !id.is_null() && !is_main.is_null());
    let can_tell = raising.iter().any(|id| !id.is_null()) && threads().next().is_some();
    // An event has one main thread. Looking at a few more keeps the search linear on any input.
    let mut main_threads = threads().filter(|(_, is_main)| is_main.is_true()).take(100);
    can_tell.then(|| main_threads.any(|(id, _)| raising.contains(id)))
}
