//! The JSON Schema of a message that makes rows.
//!
//! It gives each value's usual form. The decoder also converts others, such as a number in quotes.

use std::collections::{BTreeMap, BTreeSet};

use nitrox_language::{Expr, Type};
use serde_json::{Map, Value, json};

use crate::check::storage::Checked;
use crate::decoder::{Base, Decoder, Form, Layout, Nested, Reading, Slot, Step, Verdict};

/// A part of a message.
#[derive(Default)]
struct Node<'a> {
    /// What a column demands of it, if one takes it as it is.
    value: Option<Value>,
    description: Option<&'a str>,
    is_required: bool,
    /// Whether its keys may come as a list of pairs.
    is_looked_up: bool,
    keys: BTreeMap<&'a str, Self>,
    each: Option<Box<Self>>,
}

struct Builder<'d, 'a> {
    decoder: &'d Decoder<'a>,
    root: Node<'a>,
    /// Whether something that the schema cannot express may refuse a message.
    has_logic: bool,
    /// The names that have been looked into. Each may use the last one twice.
    mentioned: BTreeSet<usize>,
}

pub(super) fn of<'a>(decoder: &Decoder<'a>, checked: &Checked<'a>, shows_private: bool) -> Value {
    if decoder.parser.is_some() {
        return json!({ "description": "A hook parses these messages, so they need not be JSON.", "x-has-logic": true });
    }
    let is_shown = |column| shows_private || !checked.storage.reads_private(Expr::Column(column));
    let description = |column| {
        let declared = checked.declared.iter().find(|declared| declared.whole.name == column)?;
        declared.details?.description.as_deref()
    };
    let root = Node { is_required: true, ..Node::default() };
    let mut builder = Builder { decoder, root, has_logic: false, mentioned: BTreeSet::new() };
    for slot in decoder.slots.iter().filter(|slot| is_shown(slot.column)) {
        builder.slot(slot, None, description(slot.column));
    }
    for nested in decoder.nested.iter().filter(|nested| is_shown(nested.column)) {
        builder.nested(nested, description(nested.column));
    }
    // A rule may read what only a private column holds.
    let mut columns =
        decoder.slots.iter().map(|slot| slot.column).chain(decoder.nested.iter().map(|nested| nested.column));
    let hides = columns.any(|column| !is_shown(column));
    for (_, rule) in decoder.rules.iter().filter(|(verdict, _)| *verdict != Verdict::Received && !hides) {
        builder.mention(&rule.reading, None);
    }

    let mut schema = builder.root.schema();
    tidy(&mut schema);
    if let Some(text) = &checked.definition.spec.description {
        schema["description"] = json!(text);
    }
    if builder.has_logic || hides {
        schema["x-has-logic"] = json!(true);
    }
    schema
}

impl<'a> Builder<'_, 'a> {
    /// The steps from the whole message, if `reading` is a path and so is each name that it starts at.
    fn path(&self, reading: &Reading<'a>, item: Option<&[Step<'a>]>) -> Option<Vec<Step<'a>>> {
        let Reading::Path(base, steps) = reading else { return None };
        let mut path = match *base {
            Base::Message => Vec::new(),
            Base::Item => item?.to_vec(),
            Base::Name(index) => {
                let mut path = self.path(&self.decoder.names.get(index)?.reading, None)?;
                path.extend((self.decoder.rows == Some(index)).then_some(Step::Each));
                path
            }
        };
        path.extend(steps);
        Some(path)
    }

    /// Lists the parts that an expression reads, of which nothing more is known.
    fn mention(&mut self, reading: &Reading<'a>, item: Option<&[Step<'a>]>) {
        self.has_logic = true;
        match (self.path(reading, item), reading) {
            (Some(path), _) => _ = self.root.at(&path, false),
            (_, Reading::Path(Base::Name(index), _)) if self.mentioned.insert(*index) => {
                self.decoder.names.get(*index).into_iter().for_each(|name| self.mention(&name.reading, None));
            }
            (_, Reading::Call(_, args) | Reading::Form(_, args)) => args.iter().for_each(|arg| self.mention(arg, item)),
            _ => {}
        }
    }

    fn slot(&mut self, slot: &Slot<'a>, item: Option<&[Step<'a>]>, description: Option<&'a str>) {
        let (source, choices) = match &slot.from.reading {
            Reading::Constant(_) | Reading::ParentIndex => return,
            Reading::Form(Form::Translate, args) if let [source, Reading::Constant(table)] = &args[..] => {
                (source, Some(table.entries().unwrap_or_default().iter().map(|(name, _)| *name).collect::<Vec<_>>()))
            }
            reading => (reading, None),
        };
        let (Some(path), Reading::Path(_, steps)) = (self.path(source, item), source) else {
            return self.mention(source, item);
        };
        // Each `*` makes a list of what follows it.
        let ty = steps.iter().filter(|step| **step == Step::Each).fold(slot.ty, |ty, _| ty.item().unwrap_or(ty));
        let is_optional = ty.is_nullable() || matches!(ty, Type::Array(_) | Type::Map(..));
        let node = self.root.at(&path, !is_optional && slot.missing.is_none() && slot.invalid.is_none());
        let demanded = choices.map_or_else(|| of_slot(slot, ty), |names| json!({ "type": ["string"], "enum": names }));
        // Text can be made of anything, so another column's demand is the stricter.
        if node.value.as_ref().is_none_or(|earlier| *earlier == json!({ "type": ["string"] })) {
            node.value = Some(demanded);
        }
        node.description = node.description.or(description);
    }

    fn nested(&mut self, nested: &Nested<'a>, description: Option<&'a str>) {
        let Some(mut path) = self.path(&nested.from.reading, None) else {
            return self.mention(&nested.from.reading, None);
        };
        let node = self.root.at(&path, false);
        node.description = node.description.or(description);
        if let (Layout::Pairs(names), [key, value]) = (nested.layout, &nested.fields[..]) {
            let held = of_slot(value, value.ty);
            let held = if nested.keyed || value.ty.is_nullable() { or_null(held) } else { held };
            node.value = Some(pairs(names, of_slot(key, key.ty), held));
        } else {
            path.push(Step::Each);
            nested.fields.iter().for_each(|field| self.slot(field, Some(&path), None));
        }
    }
}

impl<'a> Node<'a> {
    /// A list may be absent or empty, so only what follows the last `*` can be required.
    fn at(&mut self, path: &[Step<'a>], is_required: bool) -> &mut Self {
        let Some((step, rest)) = path.split_first() else { return self };
        let next = match *step {
            Step::Key(key) | Step::Lookup(key) => {
                self.is_looked_up |= matches!(step, Step::Lookup(_));
                self.keys.entry(key).or_default()
            }
            Step::Each => self.each.get_or_insert_default(),
        };
        next.is_required |= *step == Step::Each || is_required && !rest.contains(&Step::Each);
        next.at(rest, is_required)
    }

    fn schema(&self) -> Value {
        let places: Option<BTreeMap<u8, _>> = self.keys.iter().map(|(key, of)| Some((key.parse().ok()?, of))).collect();
        let mut schema = match (&self.each, places.filter(|_| !self.is_looked_up), &self.value) {
            (Some(each), ..) => json!({ "type": ["array"], "items": each.schema() }),
            (_, Some(places), _) if let Some((&last, _)) = places.last_key_value() => {
                let items = (0..=last).map(|place| places.get(&place).map_or(json!({}), |node| node.schema()));
                let required = places.iter().rfind(|(_, node)| node.is_required);
                let least = required.map_or(0, |(place, _)| usize::from(*place) + 1);
                json!({ "type": ["array"], "prefixItems": items.collect::<Value>(), "minItems": least })
            }
            (_, _, value) if self.keys.is_empty() => value.clone().unwrap_or(json!({})),
            (_, _, value) => self.object(value.as_ref()),
        };
        if let Some(text) = self.description {
            schema["description"] = json!(text);
        }
        if self.is_required { schema } else { or_null(schema) }
    }

    /// `whole` is what a column that takes all of it demands.
    fn object(&self, whole: Option<&Value>) -> Value {
        let keyed = whole.filter(|whole| whole.get("additionalProperties").is_some()).cloned();
        let types = if self.is_looked_up { json!(["object", "array"]) } else { json!(["object"]) };
        let mut schema = keyed.unwrap_or(json!({ "type": types }));
        let properties: Map<_, _> = self.keys.iter().map(|(key, node)| ((*key).to_owned(), node.schema())).collect();
        schema["properties"] = properties.into();
        let required: Vec<_> = self.keys.iter().filter(|(_, node)| node.is_required).map(|(key, _)| key).collect();
        if !required.is_empty() {
            schema["required"] = json!(required);
        }
        schema
    }
}

fn of_slot(slot: &Slot<'_>, ty: Type<'_>) -> Value {
    let mut schema = of_type(ty, slot.hex);
    match slot.only {
        Some("number") if ty.is_integer() && !slot.hex => {}
        Some(kind) if schema["type"].as_array().is_some_and(|types| types.contains(&json!(kind))) => {
            schema["type"] = json!([kind]);
        }
        Some(kind) => schema = json!({ "type": [kind] }),
        None => {}
    }
    schema
}

/// Its `type` is always a list, to which null can be added.
fn of_type(ty: Type<'_>, is_hex: bool) -> Value {
    let text = |key: &str, value: Value| json!({ "type": ["string"], key: value });
    let inner = |ty: Type<'_>| if ty.is_nullable() { or_null(of_type(ty, is_hex)) } else { of_type(ty, is_hex) };
    match ty.bare() {
        Type::UInt(bits) if is_hex => text("pattern", json!(format!("^[0-9a-fA-F]{{1,{}}}$", bits / 4))),
        Type::UInt(bits) => json!({ "type": ["integer"], "minimum": 0, "maximum": u64::MAX >> (64 - bits) }),
        Type::Int(bits) => {
            json!({ "type": ["integer"], "minimum": i64::MIN >> (64 - bits), "maximum": i64::MAX >> (64 - bits) })
        }
        Type::Float(32) => json!({ "type": ["number"], "minimum": f32::MIN, "maximum": f32::MAX }),
        Type::Float(_) => json!({ "type": ["number"] }),
        Type::Decimal(digits, scale) => {
            let whole = if digits > scale { format!("[0-9]{{1,{}}}", digits - scale) } else { "0".to_owned() };
            let fraction = if scale > 0 { format!("(\\.[0-9]{{1,{scale}}})?") } else { String::new() };
            json!({ "type": ["string", "number"], "pattern": format!("^-?{whole}{fraction}$") })
        }
        Type::Bool => json!({ "type": ["boolean"] }),
        Type::String => json!({ "type": ["string"] }),
        Type::FixedString(length) => text("maxLength", json!(length)),
        Type::Uuid => text("pattern", json!("^([0-9a-fA-F]{32}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})$")),
        Type::Date | Type::Date32 => text("format", json!("date")),
        Type::DateTime(_) | Type::DateTime64(..) => {
            json!({ "type": ["string", "number"], "format": "date-time", "minimum": 0, "maximum": u32::MAX })
        }
        Type::IPv4 => text("format", json!("ipv4")),
        Type::IPv6 => json!({ "type": ["string"], "anyOf": [{ "format": "ipv6" }, { "format": "ipv4" }] }),
        Type::Enum(_, members) => text("enum", members.iter().map(|(name, _)| *name).collect()),
        Type::Array(item) => json!({ "type": ["array"], "items": inner(*item) }),
        Type::Map(key, value) => pairs(["key", "value"], of_type(*key, false), or_null(of_type(*value, false))),
        _ => json!({}),
    }
}

/// An object, or a list of pairs or of objects with the two `names`.
fn pairs(names: [&str; 2], key: Value, value: Value) -> Value {
    let mut schema = json!({
        "type": ["object", "array"],
        "additionalProperties": value,
        "items": { "anyOf": [
            { "type": "object", "properties": { names[0]: key, names[1]: value }, "required": names },
            { "type": "array", "prefixItems": [key, value], "minItems": 2, "maxItems": 2 },
        ] },
    });
    if key["type"] == json!(["integer"]) {
        schema["propertyNames"] = json!({ "pattern": "^-?[0-9]+$" });
    }
    schema
}

/// Writes a list of one type as that type, which more generators of clients can read.
fn tidy(schema: &mut Value) {
    if let Some([only]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        schema["type"] = only.clone();
    }
    match schema {
        Value::Object(keys) => keys.values_mut().for_each(tidy),
        Value::Array(items) => items.iter_mut().for_each(tidy),
        _ => {}
    }
}

fn or_null(mut schema: Value) -> Value {
    for (key, null) in [("type", json!("null")), ("enum", Value::Null)] {
        schema.get_mut(key).and_then(Value::as_array_mut).into_iter().for_each(|list| list.push(null.clone()));
    }
    schema
}
