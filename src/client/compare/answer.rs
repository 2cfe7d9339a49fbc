//! What a client relies on in an answer, and the first way in which two answers differ.

use serde_json::Value;

use crate::client::non_finite::replace_non_finite;

/// The most characters of a value or a message that a report quotes.
const QUOTED: usize = 160;

pub(super) struct Answer {
    status: u16,
    /// Null if it is not JSON.
    body: Value,
}

#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub(super) tolerance: f64,
    /// Whether the query asks for an order.
    pub(super) is_ordered: bool,
}

impl Answer {
    pub(super) fn read(status: u16, body: &[u8]) -> Self {
        Self {
            status,
            body: serde_json::from_slice(&replace_non_finite(body, |word| format!(r#"{{"float":"{word}"}}"#)))
                .unwrap_or_default(),
        }
    }

    /// `None` for a result.
    pub(super) fn failure(&self) -> Option<String> {
        let (status, error) = (self.status, &self.body["error"]);
        match error["type"].as_str() {
            _ if status == 200 && self.body["data"].is_array() => None,
            Some(kind) => Some(format!("{status} {} {}", kind.escape_debug(), quote(&error["message"]))),
            None => Some(format!("{status} with neither a result nor an error")),
        }
    }

    /// The wording of errors, timings and statistics do not count.
    pub(super) fn difference(&self, other: &Self, rules: Rules) -> Option<String> {
        let (ours, theirs) = (self.failure(), other.failure());
        if ours.is_some() || theirs.is_some() {
            let is_same = self.status == other.status
                && ours.is_some() == theirs.is_some()
                && ["type", "code"].iter().all(|key| self.body["error"][key] == other.body["error"][key]);
            let [ours, theirs] = [ours, theirs].map(|failure| failure.unwrap_or_else(|| "a result".to_owned()));
            return (!is_same).then(|| format!("{ours}, against {theirs}"));
        }
        let part = |key| Some(format!("{key}{}", rules.difference(&self.body[key], &other.body[key])?));
        part("meta").or_else(|| rules.rows(&self.body["data"], &other.body["data"])).or_else(|| part("totals"))
    }
}

impl Rules {
    fn rows(self, ours: &Value, theirs: &Value) -> Option<String> {
        let in_order = self.difference(ours, theirs)?;
        match (self.difference(&sorted(ours), &sorted(theirs)), self.is_ordered) {
            (None, false) => None,
            (None, true) => Some(format!("the same rows in another order, which a tie allows: data{in_order}")),
            (Some(_), true) => Some(format!("data{in_order}")),
            (Some(difference), false) => Some(format!("once sorted, data{difference}")),
        }
    }

    /// The path to it, and both values.
    fn difference(self, ours: &Value, theirs: &Value) -> Option<String> {
        match (ours, theirs) {
            (Value::Array(ours), Value::Array(theirs)) if ours.len() != theirs.len() => {
                Some(format!(" has {} items, against {}", ours.len(), theirs.len()))
            }
            (Value::Array(ours), Value::Array(theirs)) => (ours.iter().zip(theirs).enumerate())
                .find_map(|(index, (ours, theirs))| Some(format!("[{index}]{}", self.difference(ours, theirs)?))),
            (Value::Object(ours), Value::Object(theirs)) if ours.keys().eq(theirs.keys()) => {
                (ours.iter()).find_map(|(key, ours)| {
                    Some(format!(".{}{}", key.escape_debug(), self.difference(ours, &theirs[key])?))
                })
            }
            _ => {
                let is_close = |(ours, theirs): (f64, f64)| (ours - theirs).abs() <= self.tolerance * ours.abs();
                let is_same = ours == theirs || float(ours).zip(float(theirs)).is_some_and(is_close);
                (!is_same).then(|| format!(" is {}, against {}", quote(ours), quote(theirs)))
            }
        }
    }
}

fn float(value: &Value) -> Option<f64> {
    value.as_f64().filter(|_| value.is_f64())
}

/// By all but their floats first, so that the last digit of one does not pair the wrong rows.
fn sorted(rows: &Value) -> Value {
    let mut rows = rows.as_array().cloned().unwrap_or_default();
    rows.sort_by_cached_key(|row| {
        let cells = || row.as_object().into_iter().flat_map(|row| row.values());
        let exact: Vec<_> = cells().filter(|cell| !cell.is_f64()).map(Value::to_string).collect();
        (exact, cells().filter_map(float).map(|number| format!("{number:.6e}")).collect::<Vec<_>>())
    });
    rows.into()
}

fn quote(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(QUOTED).map(|(end, _)| format!("{}...", &text[..end])).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(ours: &str, theirs: &str, is_ordered: bool) -> Option<String> {
        let answer = |rows: &str| Answer::read(200, format!(r#"{{"meta": [], "data": [{rows}]}}"#).as_bytes());
        answer(ours).difference(&answer(theirs), Rules { tolerance: 1e-9, is_ordered })
    }

    #[test]
    fn only_floats_may_be_a_little_off() {
        assert_eq!(compare(r#"{"a": 0.3}"#, r#"{"a": 0.30000000000000004}"#, true), None);
        assert_eq!(compare(r#"{"a": 0.3}"#, r#"{"a": 0.31}"#, true).unwrap(), "data[0].a is 0.3, against 0.31");
        assert!(compare(r#"{"a": 18446744073709551615}"#, r#"{"a": 18446744073709551614}"#, true).is_some());
        assert!(compare(r#"{"a": 1}"#, r#"{"a": 1.0}"#, true).is_some());
        assert!(compare(r#"{"a": null}"#, "{}", true).is_some());
    }

    #[test]
    fn order_counts_where_it_was_asked_for() {
        let (ours, theirs) = (r#"{"a": 1, "b": 2}, {"a": 2, "b": 2}"#, r#"{"b": 2, "a": 2}, {"a": 1, "b": 2}"#);
        assert_eq!(compare(ours, theirs, false), None);
        assert!(compare(ours, theirs, true).unwrap().starts_with("the same rows in another order"));
        assert!(compare(r#"{"a": 1}, {"a": 1}, {"a": 2}"#, r#"{"a": 1}, {"a": 2}, {"a": 2}"#, false).is_some());
    }

    #[test]
    fn bare_words_are_floats_and_quoted_ones_are_text() {
        let row = r#"{"a": "\" NaN \\", "b": [NaN, -Infinity]}"#;
        assert_eq!(compare(row, row, true), None);
        assert!(compare(row, &row.replace("-Inf", "Inf"), true).unwrap().starts_with("data[0].b[1]"));
        assert!(compare(r#"{"a": NaN}"#, r#"{"a": "NaN"}"#, true).is_some());
    }
}
