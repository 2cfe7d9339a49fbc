//! What a path or an expression cannot say about an error event, and what each kind of replacement does.

use nitrox::hooks::{
    Change, ColumnName, Context, FromValue, IntoValue, Invalid, Match, Replacement, Result, Value, column, functions,
};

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

const GROUP: ColumnName = column("group_id");
const HASH: ColumnName = column("primary_hash");
const TIMESTAMP: ColumnName = column("timestamp");
const RECEIVED: ColumnName = column("received");
const TAGS: ColumnName = column("tags");

/// What `[2, <kind>, <details>]` asks for.
pub(crate) fn error_replacement<'a>(cx: &Context<'a>, message: Value<'a>) -> Result<Option<Replacement<'a>>> {
    let &[_, kind, details] = message.items()? else { return Err(Invalid::expected("three items", message)) };
    let details = Details { cx, fields: details };
    let tombstone = || vec![Change::Erase, Change::Set(column("deleted"), Value::UInt(1))];
    let regroup = || details.field("new_group_id").map(|group| vec![Change::Set(GROUP, Value::UInt(group))]);
    let (rows, changes, retires) = match <&str>::from_value(kind, cx)? {
        "start_delete_groups" | "start_merge" | "start_unmerge" | "start_delete_tag" => return Ok(None),
        "exclude_groups" => (Vec::new(), Vec::new(), details.groups("group_ids")?),
        "end_delete_groups" => {
            let groups = details.groups("group_ids")?;
            (details.earlier_events_of(&groups)?, tombstone(), groups)
        }
        "end_merge" => {
            let (groups, mut changes) = (details.groups("previous_group_ids")?, regroup()?);
            changes.extend(
                details.optional("new_group_first_seen")?.map(|at| Change::Set(column("group_first_seen"), at)),
            );
            (details.earlier_events_of(&groups)?, changes, groups)
        }
        "end_unmerge" => {
            let mut rows = details.earlier_events_of(&[details.field("previous_group_id")?])?;
            rows.push(details.with_hash(details.list("hashes")?)?);
            (rows, regroup()?, Vec::new())
        }
        "end_delete_tag" => {
            let tag: &str = details.field("tag")?;
            if tag.is_empty() {
                return Ok(None);
            }
            let rows = vec![Match::HasKey(TAGS, tag), Match::AtMost(RECEIVED, Value::UInt(details.time()?))];
            (rows, vec![Change::RemoveKey(TAGS, tag)], Vec::new())
        }
        "tombstone_events" => {
            let mut rows = details.named_events()?;
            // Reprocessing may have stored the same event again, under another hash.
            if let Some(hash) = details.optional("old_primary_hash")? {
                rows.push(details.with_hash(&[hash])?);
            }
            (rows, tombstone(), Vec::new())
        }
        "replace_group" => (details.named_events()?, regroup()?, Vec::new()),
        _ => return Err(Invalid::expected("a known kind of replacement", kind)),
    };
    Ok(Some(Replacement { tenant: details.fields.get("project_id")?, rows, changes, retires }))
}

/// The third item of a replacement.
struct Details<'c, 'a> {
    cx: &'c Context<'a>,
    fields: Value<'a>,
}

impl<'a> Details<'_, 'a> {
    /// The events that the groups had when the message was sent. An event's own clock may be a day ahead.
    fn earlier_events_of(&self, groups: &[u64]) -> Result<Vec<Match<'a>>> {
        let (time, groups) = (self.time()?, groups.iter().map(|group| Value::UInt(*group)));
        Ok(vec![
            Match::OneOf(GROUP, self.cx.arena.alloc_slice_fill_iter(groups)),
            Match::AtMost(RECEIVED, Value::UInt(time)),
            Match::AtMost(TIMESTAMP, Value::UInt(time + 86_400)),
        ])
    }

    fn named_events(&self) -> Result<Vec<Match<'a>>> {
        let mut rows = vec![Match::OneOf(column("event_id"), self.list("event_ids")?)];
        rows.extend(self.optional("from_timestamp")?.map(|time| Match::AtLeast(TIMESTAMP, time)));
        rows.extend(self.optional("to_timestamp")?.map(|time| Match::AtMost(TIMESTAMP, time)));
        Ok(rows)
    }

    /// As when an event is stored, a hash that is no UUID stands for its MD5.
    fn with_hash(&self, hashes: &[Value<'a>]) -> Result<Match<'a>> {
        let stored = |hash: &Value<'a>| {
            let text = Some(<&str>::from_value(*hash, self.cx)?);
            functions::toUUIDOrNull(text).map_or_else(|| functions::MD5(text).into_value(self.cx), |_| Ok(*hash))
        };
        Ok(Match::OneOf(HASH, self.cx.arena.slice(&hashes.iter().map(stored).collect::<Result<Vec<_>>>()?)))
    }

    /// When the message was sent, in Unix seconds.
    fn time(&self) -> Result<u64> {
        self.read("datetime", |time| u64::from_value(functions::toUnixTimestamp(time).into_value(self.cx)?, self.cx))
    }

    fn groups(&self, key: &'static str) -> Result<Vec<u64>> {
        self.list(key)?
            .iter()
            .map(|group| u64::from_value(*group, self.cx).map_err(|error| error.at(key, None)))
            .collect()
    }

    fn list(&self, key: &'static str) -> Result<&'a [Value<'a>]> {
        self.read(key, |list| if list.is_null() { Err(Invalid::expected("a list", list)) } else { list.items() })
    }

    fn optional(&self, key: &'static str) -> Result<Option<Value<'a>>> {
        Ok(self.field::<Option<Value<'a>>>(key)?.filter(|value| *value != Value::Text("")))
    }

    fn field<T: FromValue<'a>>(&self, key: &'static str) -> Result<T> {
        self.read(key, |value| T::from_value(value, self.cx))
    }

    fn read<T>(&self, key: &'static str, convert: impl FnOnce(Value<'a>) -> Result<T>) -> Result<T> {
        self.fields.get(key).and_then(convert).map_err(|error| error.at(key, None))
    }
}
