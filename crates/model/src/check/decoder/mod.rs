//! How messages fill a storage's columns.

mod readings;
mod schedule;
mod schema;
mod wanted;

use nitrox_decode::scalars;
use nitrox_language::{Error, Expr};

use self::readings::Reader;
use self::schedule::Need;
use super::Checker;
use super::expression::{Scope, is_stand_in};
use super::storage::{Checked, Declared, Leaf, constant};
use crate::decoder::{Base, Decoder, Form, Function, Labelled, Layout, Nested, Reading, Slot, Step, Verdict};
use crate::source::At;
use crate::spec::{self, OneOrMany};

pub(super) fn check_all<'a>(cx: Checker<'a>, storages: &[Checked<'a>], functions: &[Function<'a>]) -> Vec<Decoder<'a>> {
    let mut decoders: Vec<Decoder<'a>> = Vec::new();
    for (index, checked) in storages.iter().enumerate() {
        let spec = &checked.definition.spec;
        if spec.rollup_of.is_some() || spec.twin_of.is_some() || spec.merge_of.is_some() {
            continue;
        }
        let decoder = check(Reader::new(cx, functions), index, checked);
        let shares_offsets = |other: &&Decoder<'a>| {
            other.consumer_group == decoder.consumer_group
                && other.topics.iter().any(|topic| decoder.topics.contains(topic))
        };
        if let Some(other) = decoders.iter().find(shares_offsets) {
            let other = storages[other.storage].storage.name;
            checked.definition.at().key("stream").key("consumer_group").fail(format!(
                "`{other}` reads the same topic in this group, so each storage would get only some of the messages"
            ));
        }
        decoders.push(decoder);
    }
    decoders
}

fn check<'a>(mut reader: Reader<'_, 'a>, storage: usize, checked: &Checked<'a>) -> Decoder<'a> {
    let (cx, spec, at) = (reader.cx, &checked.definition.spec, checked.definition.at());
    let message = at.key("message");
    let parser =
        spec.message.parser.as_deref().and_then(|name| message.key("parser").check(name, reader.function(name, 1)));
    reader.define_root(message.key("root"), spec.message.root.as_deref().unwrap_or("$"));
    for (name, text) in &spec.message.names {
        reader.define(message.key("names").key(name), name, text);
    }
    let mut rules = rules(&reader, &spec.message, message.key("rules"));
    let stream = spec.stream.as_ref();
    if let Some(text) = stream.and_then(|stream| stream.received.as_deref()) {
        rules.push((Verdict::Received, reader.read(at.key("stream").key("received"), text)));
    }

    let filled = || checked.declared.iter().filter(|column| column.is_filled());
    let nested: Vec<_> =
        filled().filter(|column| !column.fields.is_empty()).map(|column| nested(&reader, column)).collect();
    let slots = filled()
        .filter(|column| column.fields.is_empty())
        .map(|column| single(&reader, checked.scope(cx), &nested, column))
        .collect();

    let topics: Vec<_> = OneOrMany::items(stream.map(|stream| &stream.topic)).iter().map(String::as_str).collect();
    topics.iter().enumerate().for_each(|(index, topic)| check_topic(at.key("stream").key("topic").item(index), topic));
    let output = |key, topic: Option<&'a str>| {
        topic.inspect(|topic| {
            check_topic(at.key("stream").key(key), topic);
            if topics.contains(topic) {
                at.key("stream").key(key).fail("the storage reads this topic, and would read what it writes there");
            }
        })
    };
    let commit_log = output("commit_log", stream.and_then(|stream| stream.commit_log.as_deref()));
    let dead_letter_topic = output("dead_letter_topic", stream.and_then(|stream| stream.dead_letter_topic.as_deref()));
    let group = stream.and_then(|stream| stream.consumer_group.as_deref());
    let demo = format!("{}.jsonl", spec.name);
    let mut decoder = Decoder {
        storage,
        parser,
        style: spec.message.style.into(),
        wanted: Default::default(),
        rows: reader.rows,
        names: reader.into_names(),
        rules,
        schedule: Default::default(),
        nested,
        slots,
        topics,
        commit_log,
        dead_letter_topic,
        consumer_group: group.unwrap_or_else(|| cx.format(format_args!("nitrox-{}", spec.name))),
        demo: cx.sources.demos.iter().map(|file| file.path.as_path()).find(|path| path.ends_with(&demo)),
        replacer: None,
        deletes: None,
        outlives_ceiling: spec.outlives_ceiling,
        message_schema: String::new(),
        tenants_message_schema: String::new(),
    };
    decoder.message_schema = schema::of(&decoder, checked, true).to_string();
    decoder.tenants_message_schema = schema::of(&decoder, checked, false).to_string();
    decoder.schedule = schedule::of(&decoder);
    match wanted::by(&decoder) {
        Some(wanted) => decoder.wanted = wanted,
        None => {
            let is_raw = |leaf: &Leaf<'_>| leaf.spec.from.as_ref().is_some_and(|from| from.contains("rawJSON"));
            let raw = filled().map(|column| column.whole).find(is_raw);
            (raw.map_or(at.key("columns"), |leaf| leaf.at.key("from")))
                .fail("`rawJSON` takes a part of a JSON message that nothing else reads");
        }
    }
    check_replacements(&decoder, message.key("rules"));
    decoder
}

pub(super) fn check_topic(at: At<'_>, topic: &str) {
    if !(1..250).contains(&topic.len()) || !topic.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
        at.fail("a topic's name has letters, digits and `. _ -`");
    }
}

fn check_replacements(decoder: &Decoder<'_>, at: At<'_>) {
    let needs = schedule::needs(decoder);
    for (index, (verdict, rule)) in decoder.rules.iter().enumerate() {
        if *verdict == Verdict::ReplacementIf && schedule::need(&rule.reading, &needs) == Need::Row {
            at.item(index).fail("a replacement is a whole message, so its rule cannot read an `arrayJoin`");
        }
    }
}

fn rules<'a>(reader: &Reader<'_, 'a>, message: &'a spec::Message, at: At<'a>) -> Vec<(Verdict, Labelled<'a>)> {
    let rule = |(index, rule): (usize, &'a spec::Rule)| {
        let (verdict, key, text) = match (&rule.require, &rule.skip_if, &rule.replacement_if) {
            (Some(text), None, None) => (Verdict::Require, "require", text),
            (None, Some(text), None) => (Verdict::SkipIf, "skip_if", text),
            (None, None, Some(text)) => (Verdict::ReplacementIf, "replacement_if", text),
            _ => {
                at.item(index).fail("a rule has one of `require`, `skip_if` and `replacement_if`");
                return None;
            }
        };
        Some((verdict, reader.read(at.item(index).key(key), text)))
    };
    message.rules.iter().enumerate().filter_map(rule).collect()
}

fn single<'a>(reader: &Reader<'_, 'a>, scope: Scope<'a, 'a>, nested: &[Nested<'a>], column: &Declared<'a>) -> Slot<'a> {
    let Leaf { name, spec, at, .. } = column.whole;
    let from = match column.promoted_from.filter(|_| spec.from.is_none()) {
        None => reader.read(at.key("from"), spec.from.as_deref().unwrap_or(name)),
        Some(key) => {
            let pairs = nested.iter().position(|nested| nested.column == key.column && nested.keyed);
            // Of a column that has no keys at all, the storage's checks have told.
            if pairs.is_none() && scope.type_of(Expr::Column(key.column)).is_some_and(|ty| ty.keyed().is_some()) {
                at.key("promoted_from").fail("only a nested key/value column can fill this one; add a `from`");
            }
            let label = reader.cx.format(format_args!("{}[{}]", key.column, key.key));
            Labelled { label, reading: Reading::Promoted(pairs.unwrap_or_default(), key.key) }
        }
    };
    let default =
        column.details.and_then(|details| fallback(reader.cx, column.whole, "default", details.default.as_ref()));
    let slot = slot(reader.cx, column.whole, from);
    Slot { missing: slot.missing.or(default), ..slot }
}

fn nested<'a>(reader: &Reader<'_, 'a>, column: &Declared<'a>) -> Nested<'a> {
    let Leaf { name, ty, spec, at } = column.whole;
    let from = reader.read(at.key("from"), spec.from.as_deref().unwrap_or(name));
    let short = |field: &Leaf<'a>| &field.name[name.len() + 1..];
    let stars = if let Reading::Path(_, steps) = &from.reading {
        steps.iter().filter(|step| **step == Step::Each).count()
    } else {
        0
    };
    let layout = match (&column.fields[..], stars) {
        ([key, value], 0) if key.spec.from.is_none() && value.spec.from.is_none() => {
            Layout::Pairs([short(key), short(value)])
        }
        (_, 0) => Layout::Records,
        (_, 1) => Layout::Groups,
        _ => {
            at.key("from").fail("the path of a nested column can have one `*`");
            Layout::Groups
        }
    };
    let field = |field: &Leaf<'a>| {
        if matches!(layout, Layout::Pairs(_)) && field.spec.conversion.translate.is_some() {
            let hint = "read the column from `mapEntries(...)`, and this field from `key` or `value`".to_owned();
            field.at.key("translate").name().report(Error::new("`translate` needs the field's `from`").hint(hint));
        }
        let text = field.spec.from.as_deref().unwrap_or(short(field));
        let reading = reader.read_item(field.at.key("from"), text, layout == Layout::Groups);
        let label = match (&from.reading, &reading) {
            (Reading::Path(..), Reading::Path(Base::Item, _)) => {
                reader.cx.format(format_args!("{}.*.{text}", from.label))
            }
            _ => from.label,
        };
        slot(reader.cx, *field, Labelled { label, reading })
    };
    Nested {
        column: name,
        layout,
        keyed: ty.keyed().is_some(),
        sorted: column.details.is_some_and(|details| details.sorted),
        fields: column.fields.iter().map(field).collect(),
        from,
    }
}

fn slot<'a>(cx: Checker<'a>, leaf: Leaf<'a>, mut from: Labelled<'a>) -> Slot<'a> {
    let spec::Conversion { translate, missing, invalid, only } = &leaf.spec.conversion;
    if let Some(table) = translate {
        let entries: Vec<_> = table.iter().map(|(name, value)| (name.as_str(), constant(cx, value))).collect();
        entries.iter().for_each(|(name, value)| check_fit(Leaf { at: leaf.at.key("translate"), ..leaf }, name, *value));
        let table = Reading::Constant(nitrox_decode::Value::Object(cx.arena.slice(&entries)));
        from.reading = Reading::Form(Form::Translate, vec![from.reading, table]);
    } else if let Reading::Constant(value) = from.reading {
        check_fit(leaf, "from", value);
    }
    Slot {
        column: leaf.name,
        ty: leaf.ty,
        hex: leaf.is_hex(),
        from,
        only: only.map(|only| only.name()),
        missing: fallback(cx, leaf, "missing", missing.as_ref()),
        invalid: fallback(cx, leaf, "invalid", invalid.as_ref()),
    }
}

fn fallback<'a>(
    cx: Checker<'a>,
    leaf: Leaf<'a>,
    key: &str,
    value: Option<&'a serde_json::Value>,
) -> Option<nitrox_decode::Value<'a>> {
    value.map(|value| constant(cx, value)).inspect(|value| check_fit(leaf, key, *value))
}

fn check_fit(leaf: Leaf<'_>, key: &str, value: nitrox_decode::Value<'_>) {
    if !is_stand_in(leaf.ty)
        && let Err(invalid) = scalars::check(leaf.ty, leaf.is_hex(), value)
    {
        leaf.at.key(key).fail(format!("this does not fit {}: {invalid}", leaf.ty));
    }
}
