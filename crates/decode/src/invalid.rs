//! Why a message cannot be stored.

use std::fmt;

use crate::Value;

pub type Result<T> = std::result::Result<T, Invalid>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    reason: String,
    field: Option<&'static str>,
    column: Option<&'static str>,
}

/// How many bytes of a value a reason quotes.
const QUOTED: usize = 60;

impl Invalid {
    #[cold]
    pub fn new(reason: impl Into<String>) -> Self {
        Self(Box::new(Details { reason: reason.into(), field: None, column: None }))
    }

    /// `found` is not what was `expected`, such as "an integer".
    #[cold]
    pub fn expected(expected: &str, found: Value<'_>) -> Self {
        let found = match found {
            Value::Absent => return Self::new(format!("expected {expected}, but it is missing")),
            Value::List(_) => "a list".to_owned(),
            Value::Object(_) => "an object".to_owned(),
            Value::Huge(digits) if digits.len() <= QUOTED => digits.to_owned(),
            Value::Float(float) if !float.is_finite() => float.to_string(),
            Value::Text(text) if text.len() > QUOTED => {
                Value::Text(&text[..text.floor_char_boundary(QUOTED)]).to_json() + "..."
            }
            scalar => scalar.to_json(),
        };
        Self::new(format!("expected {expected}, found {found}"))
    }

    #[cold]
    pub(crate) fn expected_one_of<T>(choices: &[(&str, T)], found: Value<'_>) -> Self {
        let names: Vec<_> = choices.iter().map(|(name, _)| name).collect();
        Self::expected(&format!("one of {names:?}"), found)
    }

    /// Says which part of the message was being read, and for which column.
    #[cold]
    #[must_use]
    pub fn at(mut self, field: &'static str, column: Option<&'static str>) -> Self {
        (self.0.field, self.0.column) = (Some(field), column);
        self
    }

    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    pub fn field(&self) -> Option<&'static str> {
        self.0.field
    }

    pub fn column(&self) -> Option<&'static str> {
        self.0.column
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.field, self.0.column) {
            (Some(field), Some(column)) if field != column => write!(f, "`{field}` (column `{column}`): ")?,
            (Some(field), _) => write!(f, "`{field}`: ")?,
            _ => {}
        }
        f.write_str(&self.0.reason)
    }
}

impl std::error::Error for Invalid {}
