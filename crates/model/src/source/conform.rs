//! Checks a file's structure against its JSON Schema.
//!
//! `serde` stops at the first mistake. This reports every one, and gives back a value that `serde`
//! will accept, so that the checks of meaning can run too.

use nitrox_language::{Error, closest, did_you_mean};
use serde_json::Value as Schema;
use serde_yaml::{Mapping, Value};

use super::At;
use super::tree::Content;

pub(super) fn conform(at: At<'_>, schema: &Schema) -> Value {
    Checker { root: schema }.value(at, schema).unwrap_or_default()
}

struct Checker<'s> {
    root: &'s Schema,
}

impl<'s> Checker<'s> {
    /// The forms that a value may take, with references followed.
    fn forms(&self, schema: &'s Schema) -> Vec<&'s Schema> {
        if let Some(target) = schema["$ref"].as_str().and_then(|path| self.root.pointer(&path[1..])) {
            return self.forms(target);
        }
        match schema["anyOf"].as_array() {
            Some(forms) => forms.iter().flat_map(|form| self.forms(form)).collect(),
            None => vec![schema],
        }
    }

    /// `None` where the value is beyond repair.
    fn value(&self, at: At<'_>, schema: &'s Schema) -> Option<Value> {
        let forms = self.forms(schema);
        let found = type_of(at.content());
        let Some(form) = forms.iter().find(|form| types(form).is_none_or(|types| types.contains(&found))) else {
            let expected: Vec<_> = forms.iter().filter_map(|form| types(form)).flatten().collect();
            at.report(wrong_type(&expected, found));
            return None;
        };
        match at.content() {
            Content::Scalar(value) => scalar(at, value, form),
            Content::List(_) => Some(at.items().filter_map(|item| self.value(item, &form["items"])).collect()),
            Content::Map(_) => Some(Value::Mapping(self.map(at, form))),
        }
    }

    fn map(&self, at: At<'_>, schema: &'s Schema) -> Mapping {
        let known = || schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str());
        let mut map = Mapping::new();
        let mut unusable = Vec::new();
        for (mut key, value) in whole_entries(at) {
            let mut form = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            if *form == Schema::Bool(false) {
                value.name().report(unknown_key(key, known()));
                let absent = known().filter(|known| at.entries().all(|(given, _)| given != *known));
                let Some(meant) = closest(key, absent) else { continue };
                (key, form) = (meant, &schema["properties"][meant]);
            }
            match self.value(value, form) {
                // `key:` with nothing after it is as good as no key, except where null is a value.
                Some(Value::Null) if self.forms(form).iter().all(|form| types(form).is_some()) => {}
                Some(value) => drop(map.insert(key.into(), value)),
                None => unusable.push(key),
            }
        }
        for key in schema["required"].as_array().into_iter().flatten().filter_map(Schema::as_str) {
            if !map.contains_key(key) {
                if !unusable.contains(&key) {
                    at.fail(format!("the key `{key}` is missing"));
                }
                let is_list = schema["properties"][key]["type"] == "array";
                map.insert(key.into(), if is_list { Value::Sequence(Vec::new()) } else { "".into() });
            }
        }
        map
    }
}

/// A map's entries, without the pieces of values that a comma cut: YAML reads `{ type: Decimal(12, 2) }`
/// as the type `Decimal(12`, and a key `2)` with no value.
fn whole_entries(at: At<'_>) -> Vec<(&str, At<'_>)> {
    let is_unclosed = |text: &str| text.matches('(').count() > text.matches(')').count();
    let mut entries: Vec<(&str, At<'_>)> = Vec::new();
    for (key, value) in at.entries() {
        match entries.last() {
            Some((_, last)) if type_of(value.content()) == "null" && last.text().is_some_and(is_unclosed) => {
                last.fail("between braces, a value ends at a comma; put it in quotes");
            }
            _ => entries.push((key, value)),
        }
    }
    entries
}

fn scalar(at: At<'_>, value: &Value, schema: &Schema) -> Option<Value> {
    if let (Some(choices), Some(text)) = (schema["enum"].as_array(), value.as_str())
        && !choices.iter().any(|choice| choice == text)
    {
        let hint = did_you_mean(text, choices.iter().filter_map(Schema::as_str));
        at.report(Error::new(format!("`{text}` is not a choice here")).hint(hint));
        return None;
    }
    let maximum = schema["maximum"].as_f64().or((schema["format"] == "uint32").then_some(u32::MAX.into()));
    if let (Some(least), Some(most), Some(number)) = (schema["minimum"].as_f64(), maximum, value.as_f64())
        && !(least..=most).contains(&number)
    {
        at.fail(format!("expected a number from {least} to {most}"));
        return None;
    }
    Some(value.clone())
}

/// The JSON types that `schema` admits, unless it admits all.
fn types(schema: &Schema) -> Option<Vec<&str>> {
    match &schema["type"] {
        Schema::String(one) => Some(vec![one]),
        Schema::Array(several) => Some(several.iter().filter_map(Schema::as_str).collect()),
        _ => None,
    }
}

fn type_of(content: &Content) -> &'static str {
    match content {
        Content::List(_) => "array",
        Content::Map(_) => "object",
        Content::Scalar(Value::Null) => "null",
        Content::Scalar(Value::Bool(_)) => "boolean",
        Content::Scalar(Value::Number(number)) if number.is_f64() => "number",
        Content::Scalar(Value::Number(_)) => "integer",
        Content::Scalar(_) => "string",
    }
}

fn wrong_type(expected: &[&str], found: &str) -> Error {
    let words = |ty: &str| match ty {
        "array" => "a list",
        "object" => "keys and values",
        "boolean" => "true or false",
        "integer" => "a whole number",
        "number" => "a number",
        "string" => "text",
        _ => "nothing",
    };
    let wanted: Vec<_> = expected.iter().filter(|ty| **ty != "null").map(|ty| words(ty)).collect();
    let hint = match found {
        "boolean" | "integer" | "number" if expected.contains(&"string") => Some("put it in quotes"),
        "string" if expected.contains(&"array") => Some("put it in square brackets"),
        _ => None,
    };
    Error::new(format!("expected {}, found {}", wanted.join(" or "), words(found))).hint(hint.map(str::to_owned))
}

fn unknown_key<'k>(key: &str, known: impl Iterator<Item = &'k str>) -> Error {
    Error::new(format!("there is no key `{key}` here")).hint(did_you_mean(key, known))
}
