//! What several of Sentry's storages do alike with their messages.

use nitrox::hooks::{Context, Invalid, Result, Value};

/// `{"os": {"name": "Linux"}}` as `{"os.name": "Linux"}`. Only single values are kept, and not a
/// context's `type`, which repeats its name.
pub(crate) fn context_fields<'a>(cx: &Context<'a>, contexts: Value<'a>) -> Result<Value<'a>> {
    let fields = contexts.entries()?.iter().flat_map(|&(name, context)| {
        let fields = if let Value::Object(fields) = context { fields } else { &[] };
        fields.iter().filter(|(key, _)| *key != "type").filter_map(move |&(key, value)| {
            let value = match value {
                Value::Bool(truth) => Value::Text(if truth { "True" } else { "False" }),
                Value::Absent | Value::Null | Value::List(_) | Value::Object(_) => return None,
                single => single,
            };
            Some((cx.concat(&[name, ".", key]), value))
        })
    });
    Ok(cx.object(fields))
}

/// The entries that hold more than null or the empty string.
pub(crate) fn without_blanks<'a>(cx: &Context<'a>, object: Value<'a>) -> Result<Value<'a>> {
    let is_blank = |value| matches!(value, Value::Absent | Value::Null | Value::Text(""));
    Ok(cx.object(object.entries()?.iter().copied().filter(|(_, value)| !is_blank(*value))))
}

/// The number that Sentry's tables know a metric's series by: the Adler-32 of its ids and sorted tags.
pub(crate) fn timeseries_id(org_id: u64, project_id: u64, metric_id: u64, tags: Value<'_>) -> Result<u32> {
    let mut checksum = Adler32::default();
    [org_id, project_id, metric_id].iter().for_each(|id| checksum.add(&id.to_le_bytes()));
    for (key, value) in tags.entries()? {
        checksum.add(key.as_bytes());
        match value {
            Value::Text(text) => checksum.add(text.as_bytes()),
            Value::UInt(index) => checksum.add(&index.to_le_bytes()),
            other => return Err(Invalid::expected("a tag's value or its index", *other)),
        }
    }
    Ok(checksum.finish())
}

/// RFC 1950's checksum, with sums wide enough that only the end needs a division.
#[derive(Default)]
struct Adler32 {
    sum: u64,
    sum_of_sums: u128,
}

impl Adler32 {
    fn add(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.sum += u64::from(*byte);
            self.sum_of_sums += u128::from(self.sum + 1);
        }
    }

    fn finish(self) -> u32 {
        const PRIME: u32 = 65_521;
        ((self.sum_of_sums % u128::from(PRIME)) as u32) << 16 | ((self.sum + 1) % u64::from(PRIME)) as u32
    }
}
