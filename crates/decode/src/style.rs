//! How a value that is not text is spelled where text is wanted.

use std::fmt::{self, Write};

use bumpalo::collections::String;
use nitrox_language::Arena;

use crate::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// Compact JSON with sorted keys: `true`, `1e-7`, `{"a":1,"b":2}`.
    #[default]
    Json,
    /// Python's `str`, and `json.dumps` for lists and objects: `True`, `1e-07`, `{"b": 2, "a": 1}`.
    /// Messages may hold `NaN` and `Infinity`, as Python writes them.
    Python,
}

impl Style {
    pub(crate) fn spell<'a>(self, arena: &'a Arena, value: Value<'a>) -> &'a str {
        match (self, value) {
            (_, Value::UInt(whole)) => arena.text(itoa::Buffer::new().format(whole)),
            (Self::Json, Value::Bool(truth)) => ["false", "true"][usize::from(truth)],
            (Self::Json, _) => arena.text(&value.to_json()),
            (Self::Python, Value::Bool(truth)) => ["False", "True"][usize::from(truth)],
            (Self::Python, Value::Float(float)) if float.is_nan() => "nan",
            (Self::Python, Value::Float(float)) if float.is_infinite() => ["-inf", "inf"][usize::from(float > 0.0)],
            (Self::Python, _) => {
                let mut text = String::with_capacity_in(24, arena);
                let _ = write!(text, "{}", Dumped(value));
                text.into_bump_str()
            }
        }
    }
}

/// A value as `json.dumps` writes it.
struct Dumped<'a>(Value<'a>);

impl fmt::Display for Dumped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { ", " };
        match self.0 {
            Value::Absent | Value::Null => f.write_str("null"),
            Value::Bool(truth) => write!(f, "{truth}"),
            Value::UInt(whole) => write!(f, "{whole}"),
            Value::Int(whole) => write!(f, "{whole}"),
            Value::Huge(digits) => f.write_str(digits),
            Value::Float(float) => dump_float(f, float),
            Value::Text(text) => dump_text(f, text),
            Value::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{}", comma(index), Self(*item))?;
                }
                f.write_char(']')
            }
            Value::Object(entries) => {
                f.write_char('{')?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    write!(f, "{}{}: {}", comma(index), Self(Value::Text(key)), Self(*value))?;
                }
                f.write_char('}')
            }
        }
    }
}

fn dump_float(f: &mut fmt::Formatter<'_>, float: f64) -> fmt::Result {
    if float.is_infinite() {
        return f.write_str(if float > 0.0 { "Infinity" } else { "-Infinity" });
    }
    if float == 0.0 || float.is_nan() || (1e-4..1e16).contains(&float.abs()) {
        return write!(f, "{float:?}");
    }
    let scientific = format!("{float:e}");
    let (digits, exponent) = scientific.split_once('e').ok_or(fmt::Error)?;
    write!(f, "{digits}e{:+03}", exponent.parse::<i32>().map_err(|_| fmt::Error)?)
}

fn dump_text(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('"')?;
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ (b'"' | b'\\')) => write!(f, "\\{}", char::from(byte)),
            Ok(byte @ b' '..=b'~') => f.write_char(byte.into()),
            Ok(b'\n') => f.write_str("\\n"),
            Ok(b'\r') => f.write_str("\\r"),
            Ok(b'\t') => f.write_str("\\t"),
            Ok(8) => f.write_str("\\b"),
            Ok(12) => f.write_str("\\f"),
            _ => write!(f, "\\u{unit:04x}"),
        }?;
    }
    f.write_char('"')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::{Shape, parse};
    use crate::{Context, Origin};

    #[test]
    fn each_style_has_its_spelling() {
        let arena = Arena::default();
        let cx = Context { style: Style::Python, ..Context::new(&arena, Origin::default(), 0) };
        for (message, json, python) in [
            ("true", "true", "True"),
            ("-3", "-3", "-3"),
            ("2.0", "2.0", "2.0"),
            ("-0.0", "-0.0", "-0.0"),
            ("0.0001", "0.0001", "0.0001"),
            ("1e-7", "1e-7", "1e-07"),
            ("9e15", "9000000000000000.0", "9000000000000000.0"),
            ("1.5e300", "1.5e+300", "1.5e+300"),
            ("100000000000000000000", "1e+20", "100000000000000000000"),
            ("-Infinity", "null", "-inf"),
            (r#"{"z":[NaN,true],"a":"é\n💥"}"#, r#"{"a":"é\n💥","z":[null,true]}"#, {
                r#"{"z": [NaN, true], "a": "\u00e9\n\ud83d\udca5"}"#
            }),
        ] {
            let value = parse(&cx, message.as_bytes(), &Shape::Whole).unwrap();
            assert_eq!([Style::Json, Style::Python].map(|style| style.spell(&arena, value)), [json, python]);
        }
    }
}
