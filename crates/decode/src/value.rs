//! A part of a message.

use std::collections::BTreeMap;

use bumpalo::collections::Vec;
use serde::{Serialize, Serializer};

use crate::{Context, Invalid, Result};

/// A JSON value that borrows from the message, and from the arena that lives as long.
#[derive(Clone, Copy, Debug, PartialEq)]
// With a one-byte tag, each move copies the padding in overlapping pieces, which stalls the processor.
#[repr(u64)]
pub enum Value<'a> {
    /// What a path gives where the message has nothing. It counts as null.
    Absent,
    Null,
    Bool(bool),
    UInt(u64),
    /// Below zero.
    Int(i64),
    /// An integer that does not fit in 64 bits, as the message writes it.
    Huge(&'a str),
    Float(f64),
    Text(&'a str),
    List(&'a [Self]),
    /// In the message's order.
    Object(&'a [(&'a str, Self)]),
}

impl<'a> Value<'a> {
    /// For a number that fits in 64 bits, with a sign or without.
    #[inline]
    pub fn whole(number: i128) -> Self {
        u64::try_from(number).map_or(Self::Int(number as i64), Self::UInt)
    }

    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Absent | Self::Null)
    }

    /// `fallback` in the place of null.
    #[inline]
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        if self.is_null() { fallback } else { self }
    }

    /// Whether a condition with this value holds.
    #[inline]
    pub fn is_true(self) -> bool {
        matches!(self, Self::Bool(true) | Self::UInt(1..))
    }

    /// An object's entries. Null has none.
    #[inline]
    pub fn entries(self) -> Result<&'a [(&'a str, Self)]> {
        match self {
            Self::Object(entries) => Ok(entries),
            Self::Absent | Self::Null => Ok(&[]),
            other => Err(Invalid::expected("an object", other)),
        }
    }

    /// A list's items. Null has none.
    #[inline]
    pub fn items(self) -> Result<&'a [Self]> {
        match self {
            Self::List(items) => Ok(items),
            Self::Absent | Self::Null => Ok(&[]),
            other => Err(Invalid::expected("a list", other)),
        }
    }

    /// A list's items that are not null.
    #[inline]
    pub fn present_items(self) -> Result<impl Iterator<Item = Self>> {
        Ok(self.items()?.iter().copied().filter(|item| !item.is_null()))
    }

    /// An object's value for `key`: the last, if the key is repeated.
    #[inline]
    pub fn get(self, key: &str) -> Result<Self> {
        let entry = self.entries()?.iter().rfind(|(name, _)| *name == key);
        Ok(entry.map_or(Self::Absent, |(_, value)| *value))
    }

    /// A step of a path that is a number: an index into a list, or a key of an object.
    #[inline]
    pub fn item(self, index: usize, key: &str) -> Result<Self> {
        match self {
            Self::List(items) => Ok(items.get(index).copied().unwrap_or(Self::Absent)),
            other => other.get(key),
        }
    }

    /// The value for `key` in an object, or in the first pair of a list that has that key.
    pub fn lookup(self, key: &str) -> Result<Self> {
        let Self::List(pairs) = self else { return self.get(key) };
        let value = pairs.iter().find_map(|pair| match pair {
            Self::List([Self::Text(name), value]) if *name == key => Some(*value),
            _ => None,
        });
        Ok(value.unwrap_or(Self::Absent))
    }

    /// The list of what `read` gives for each item that is not null: `*` in a path.
    pub fn map(self, cx: &Context<'a>, mut read: impl FnMut(Self) -> Result<Self>) -> Result<Self> {
        let mut values = Vec::with_capacity_in(self.items()?.len(), cx.arena);
        for item in self.present_items()? {
            values.push(read(item)?);
        }
        Ok(Self::List(values.into_bump_slice()))
    }

    /// Text as it is, and any other value but null in the storage's [`Style`](crate::Style).
    #[inline]
    pub fn to_text(self, cx: &Context<'a>) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Absent | Self::Null => None,
            other => Some(cx.style.spell(cx.arena, other)),
        }
    }

    /// What `table`, an object, has for this value's text. Null stays null.
    #[inline]
    pub fn translate(self, cx: &Context<'a>, table: Self) -> Result<Self> {
        let Some(text) = self.to_text(cx) else { return Ok(self) };
        let entries = table.entries()?;
        let entry = entries.iter().find(|(name, _)| *name == text);
        entry.map(|(_, value)| *value).ok_or_else(|| Invalid::expected_one_of(entries, self))
    }

    /// Compact, and with the keys of objects sorted.
    pub fn to_json(self) -> String {
        serde_json::to_string(&self).unwrap_or_default()
    }

    /// The name of the value's JSON type.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Absent | Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::UInt(_) | Self::Int(_) | Self::Huge(_) | Self::Float(_) => "number",
            Self::Text(_) => "string",
            Self::List(_) => "array",
            Self::Object(_) => "object",
        }
    }

    /// The value itself, if it is null or of the JSON type `kind`.
    #[inline]
    pub fn only(self, kind: &str) -> Result<Self> {
        if self.is_null() || self.kind() == kind {
            return Ok(self);
        }
        Err(Invalid::expected(&format!("a {kind}"), self))
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        match *self {
            Self::Absent | Self::Null => out.serialize_unit(),
            Self::Bool(value) => out.serialize_bool(value),
            Self::UInt(value) => out.serialize_u64(value),
            Self::Int(value) => out.serialize_i64(value),
            Self::Huge(digits) => out.serialize_f64(digits.parse().unwrap_or(f64::NAN)),
            Self::Float(value) => out.serialize_f64(value),
            Self::Text(text) => out.serialize_str(text),
            Self::List(items) => out.collect_seq(items),
            Self::Object(entries) => out.collect_map(entries.iter().copied().collect::<BTreeMap<_, _>>()),
        }
    }
}
