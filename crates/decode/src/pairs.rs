//! The entries of a nested column of two fields, or of a map.

pub use bumpalo::collections::Vec;

use crate::{Context, Invalid, Result, Value};

pub type Pair<'a> = [Value<'a>; 2];

/// Takes an object, a list of pairs, or a list of objects with the keys `names`.
pub fn read<'a>(cx: &Context<'a>, source: Value<'a>, names: [&str; 2]) -> Result<Vec<'a, Pair<'a>>> {
    let expected = || Invalid::expected("an object or a list of pairs", source);
    if let Value::Object(entries) = source {
        return Ok(Vec::from_iter_in(entries.iter().map(|&(key, value)| [Value::Text(key), value]), cx.arena));
    }
    let mut pairs = Vec::with_capacity_in(source.items().map_err(|_| expected())?.len(), cx.arena);
    for item in source.present_items()? {
        pairs.push(match item {
            Value::List(&[key, value]) => [key, value],
            Value::Object(_) => match [item.get(names[0])?, item.get(names[1])?] {
                // Some other layout, whose content would be lost without a word.
                [Value::Absent, Value::Absent] => {
                    return Err(Invalid::new(format!("expected objects with `{}` and `{}`", names[0], names[1])));
                }
                pair => pair,
            },
            _ => return Err(Invalid::expected("a pair of two items", item)),
        });
    }
    Ok(pairs)
}

/// Sorts by the text of the keys, and then of the values.
pub fn sort<'a>(cx: &Context<'a>, pairs: &mut [Pair<'a>]) {
    let text = |value: Value<'a>| value.to_text(cx);
    pairs.sort_unstable_by(|a, b| text(a[0]).cmp(&text(b[0])).then_with(|| text(a[1]).cmp(&text(b[1]))));
}

/// The value of the last pair that has `key`.
#[inline]
pub fn last<'a>(pairs: &[Pair<'a>], key: &str) -> Value<'a> {
    let pair = pairs.iter().rfind(|pair| matches!(pair[0], Value::Text(text) if text == key));
    pair.map_or(Value::Absent, |pair| pair[1])
}
