//! Reads a JSON message, and keeps only the parts that a [`Shape`] asks for.

use std::fmt;

use bumpalo::collections::Vec;
use nitrox_language::Arena;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::{Invalid, Result, Value};

/// The parts of a value that some column reads. The rest is checked and skipped.
pub struct Shape {
    /// The shape of an object's value, if it is wanted.
    pub key: fn(&str) -> Option<&'static Self>,
    /// The shape of a list's item, if it is wanted.
    pub item: fn(usize) -> Option<&'static Self>,
    /// How many parts to make room for.
    pub capacity: usize,
}

pub static WHOLE: Shape = Shape { key: |_| Some(&WHOLE), item: |_| Some(&WHOLE), capacity: 2 };

pub fn parse<'a>(arena: &'a Arena, payload: &'a [u8], shape: &'static Shape) -> Result<Value<'a>> {
    let text = simdutf8::compat::from_utf8(payload)
        .map_err(|error| Invalid::new(format!("not UTF-8, from byte {}", error.valid_up_to() + 1)))?;
    let mut parser = serde_json::Deserializer::from_str(text);
    let message = Reader { arena, shape }.deserialize(&mut parser);
    match message.and_then(|message| parser.end().map(|()| message)) {
        Ok(message @ (Value::Object(_) | Value::List(_))) => Ok(message),
        Ok(scalar) => Err(Invalid::expected("an object", scalar)),
        // A message is one line of a body, and its own line number would mislead.
        Err(error) => Err(Invalid::new(format!("not JSON: {error}").replace(" line 1 column ", " byte "))),
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    arena: &'a Arena,
    shape: &'static Shape,
}

type Read<T, E> = std::result::Result<T, E>;

impl<'a> DeserializeSeed<'a> for Reader<'a> {
    type Value = Value<'a>;

    #[inline]
    fn deserialize<D: Deserializer<'a>>(self, input: D) -> Read<Value<'a>, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Reader<'a> {
    type Value = Value<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Read<Value<'a>, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Read<Value<'a>, E> {
        Ok(Value::Bool(value))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Read<Value<'a>, E> {
        Ok(Value::UInt(value))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Read<Value<'a>, E> {
        Ok(Value::Int(value))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Read<Value<'a>, E> {
        Ok(Value::Float(value))
    }

    fn visit_borrowed_str<E: Error>(self, text: &'a str) -> Read<Value<'a>, E> {
        Ok(Value::Text(text))
    }

    fn visit_str<E: Error>(self, text: &str) -> Read<Value<'a>, E> {
        Ok(Value::Text(self.arena.text(text)))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Read<Value<'a>, A::Error> {
        let mut items = Vec::with_capacity_in(self.shape.capacity, self.arena);
        loop {
            let item = match (self.shape.item)(items.len()) {
                Some(shape) => list.next_element_seed(Self { shape, ..self })?,
                None => list.next_element()?.map(|IgnoredAny| Value::Absent),
            };
            match item {
                Some(item) => items.push(item),
                None => return Ok(Value::List(items.into_bump_slice())),
            }
        }
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Read<Value<'a>, A::Error> {
        let mut entries = Vec::with_capacity_in(self.shape.capacity, self.arena);
        while let Some(key) = object.next_key_seed(Key(self.arena))? {
            match (self.shape.key)(key) {
                Some(shape) => entries.push((key, object.next_value_seed(Self { shape, ..self })?)),
                None => object.next_value().map(|IgnoredAny| ())?,
            }
        }
        Ok(Value::Object(entries.into_bump_slice()))
    }
}

struct Key<'a>(&'a Arena);

impl<'a> DeserializeSeed<'a> for Key<'a> {
    type Value = &'a str;

    #[inline]
    fn deserialize<D: Deserializer<'a>>(self, input: D) -> Read<&'a str, D::Error> {
        input.deserialize_str(self)
    }
}

impl<'a> Visitor<'a> for Key<'a> {
    type Value = &'a str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_borrowed_str<E: Error>(self, key: &'a str) -> Read<&'a str, E> {
        Ok(key)
    }

    fn visit_str<E: Error>(self, key: &str) -> Read<&'a str, E> {
        Ok(self.0.text(key))
    }
}
