//! What a path or an expression cannot say about an error event.

use nitrox::hooks::{Context, Result, Value};

/// These have columns of their own, and are not flattened like other contexts.
const SPECIAL_CONTEXTS: [&str; 3] = ["flags", "replay", "trace"];

/// The fields of the trace context that are searched, in the order in which they are stored.
const TRACE_FIELDS: [&str; 6] = ["client_sample_rate", "op", "span_id", "status", "trace_id", "parent_span_id"];

/// `{"os": {"name": "Linux"}}` as the pair `os.name`, `Linux`: sorted, and then those of the trace.
/// The user's place takes that of any context called `geo`.
pub(crate) fn error_contexts<'a>(
    cx: &Context<'a>,
    contexts: Value<'a>,
    geo: Value<'a>,
) -> Result<Vec<(&'a str, Value<'a>)>> {
    let user_geo = (!geo.entries()?.is_empty()).then_some(("geo", geo));
    let is_flattened =
        |(name, _): &(&str, Value<'_>)| !SPECIAL_CONTEXTS.contains(name) && (*name != "geo" || user_geo.is_none());
    let mut fields = Vec::with_capacity(32);
    for (name, context) in contexts.entries()?.iter().copied().filter(is_flattened).chain(user_geo) {
        fields.extend(
            context.entries()?.iter().filter(|(key, _)| *key != "type").map(|&(key, value)| (name, key, value)),
        );
    }
    fields.sort_unstable_by_key(|&(name, key, _)| (name, key));

    let trace = contexts.get("trace")?;
    for key in TRACE_FIELDS {
        fields.push(match trace.get(key)? {
            Value::Text(id) if key == "trace_id" => {
                ("trace", key, Value::Text(cx.arena.text(&id.replace('-', "").to_lowercase())))
            }
            value => ("trace", key, value),
        });
    }
    let pair = |(name, key, value)| {
        let value = match value {
            Value::Bool(truth) => Value::Text(if truth { "True" } else { "False" }),
            Value::Absent | Value::Null | Value::List(_) | Value::Object(_) => return None,
            scalar => scalar,
        };
        Some((cx.concat(&[name, ".", key]), value))
    };
    Ok(fields.into_iter().filter_map(pair).collect())
}

/// Whether any exception was raised on the main thread, if the event says enough to tell.
pub(crate) fn on_main_thread(raising: &[Value<'_>], ids: &[Value<'_>], is_main: &[Value<'_>]) -> Option<bool> {
    let threads = || ids.iter().zip(is_main).filter(|(id, is_main)| !id.is_null() && !is_main.is_null());
    let can_tell = raising.iter().any(|id| !id.is_null()) && threads().next().is_some();
    // An event has one main thread. Looking at a few more keeps the search linear on any input.
    let mut main_threads = threads().filter(|(_, is_main)| is_main.is_true()).take(100);
    can_tell.then(|| main_threads.any(|(id, _)| raising.contains(id)))
}
