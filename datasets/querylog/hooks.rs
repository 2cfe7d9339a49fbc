//! What a path or an expression cannot say about a logged request.

use nitrox::hooks::{Context, Result, Value};

/// Those who read a statement's `stats` count on these keys.
const ALWAYS: [(&str, Value<'_>); 4] = [
    ("clickhouse_table", Value::Text("")),
    ("final", Value::Bool(false)),
    ("query_id", Value::Text("")),
    ("sample", Value::Null),
];

/// And on these being absent where they are unknown.
const NEVER_NULL: [&str; 4] = ["cache_hit", "consistent", "is_duplicate", "max_threads"];

/// Of a repeated key the last is stored, so the defaults come first.
pub(crate) fn complete_stats<'a>(cx: &Context<'a>, stats: Value<'a>) -> Result<Value<'a>> {
    let known = stats.entries()?.iter().copied().filter(|(key, value)| !(value.is_null() && NEVER_NULL.contains(key)));
    Ok(cx.object(ALWAYS.into_iter().chain(known)))
}
