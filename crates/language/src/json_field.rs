//! Reads the JSON that comes with a query, and says where in it a mistake is.

use serde_json::Value;

use crate::{Error, Expr, Literal, Real, Result, did_you_mean, time};

/// A part of a JSON document. An absent one is null.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(crate) value: &'a Value,
    /// The last keys that lead to it, put together only for a mistake. The items of a list go by the list's.
    keys: [&'a str; 3],
}

impl<'a> Field<'a> {
    pub(crate) fn root(name: &'a str, value: &'a Value) -> Self {
        Self { value, keys: ["", "", name] }
    }

    pub(crate) fn get(&self, key: &'a str) -> Self {
        let [_, outer, inner] = self.keys;
        Self { value: &self.value[key], keys: [outer, inner, key] }
    }

    pub(crate) fn with(&self, value: &'a Value) -> Self {
        Self { value, ..*self }
    }

    /// Like `rollup.interval`.
    fn path(&self) -> String {
        self.keys.into_iter().skip_while(|key| key.is_empty()).collect::<Vec<_>>().join(".")
    }

    pub(crate) fn given(self) -> Option<Self> {
        (!self.value.is_null()).then_some(self)
    }

    pub(crate) fn expected(&self, what: &str) -> Error {
        let found = self.value.to_string();
        Error::new(format!("`{}`: expected {what}, found {}", self.path(), &found[..found.floor_char_boundary(80)]))
    }

    /// Fails unless this is an object whose keys are all `known`.
    pub(crate) fn only(&self, known: impl IntoIterator<Item = &'a str> + Clone) -> Result<()> {
        let object = self.value.as_object().ok_or_else(|| self.expected("an object"))?;
        let Some(key) = object.keys().find(|key| known.clone().into_iter().all(|known| known != *key)) else {
            return Ok(());
        };
        let hint = did_you_mean(key, known);
        Err(Error::new(format!("there is no key `{}`", self.get(key).path())).hint(hint))
    }

    /// The items of a list, nothing for null, and any other value by itself.
    pub(crate) fn items(&self) -> impl Iterator<Item = Self> {
        let items = match self.value {
            Value::Array(items) => &items[..],
            Value::Null => &[],
            single => std::slice::from_ref(single),
        };
        items.iter().map(|item| self.with(item))
    }

    pub(crate) fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.expected("text"))
    }

    /// False unless it is given.
    pub(crate) fn flag(&self) -> Result<bool> {
        self.given().map_or(Some(false), |given| given.value.as_bool()).ok_or_else(|| self.expected("true or false"))
    }

    /// A whole number from `least`, unless there is none.
    pub(crate) fn count<T: TryFrom<i64>>(&self, least: i64) -> Result<Option<T>> {
        let count = self.value.as_i64().filter(|count| *count >= least).and_then(|count| count.try_into().ok());
        if count.is_none() && !self.value.is_null() {
            return Err(self.expected(&format!("a whole number from {least}")));
        }
        Ok(count)
    }

    /// Unix seconds.
    pub(crate) fn time(&self) -> Result<i64> {
        self.value
            .as_str()
            .and_then(time::parse_seconds)
            .ok_or_else(|| self.expected("a time like 2024-01-02T03:04:05"))
    }

    pub(crate) fn literal(&self) -> Result<Expr<'a>> {
        Ok(Expr::Literal(match self.value {
            Value::Null => Literal::Null,
            Value::Bool(truth) => Literal::Bool(*truth),
            Value::String(text) => Literal::String(text),
            Value::Number(number) => {
                number.as_i128().map_or(Literal::Float(Real(number.as_f64().unwrap_or_default())), Literal::Int)
            }
            _ => return Err(self.expected("text, a number or null")),
        }))
    }

    /// [`Field::items`], each a literal.
    pub(crate) fn literals(&self) -> Result<Vec<Expr<'a>>> {
        self.items().map(|item| item.literal()).collect()
    }
}
