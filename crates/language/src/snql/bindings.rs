//! What a request gives its query besides the text. A value becomes a literal of the tree, and is never parsed as SnQL.

use serde_json::{Map, Value};

use crate::json_field::Field;
use crate::{Arena, Error, Expr, Result, did_you_mean};

/// How many bytes the uses of parameters may come to, beyond the size of their request.
const FREE_REPEATS: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
pub struct Bindings<'a> {
    /// What `now()` is, in Unix seconds. Without it, the call is left as it is.
    pub now: Option<i64>,
    pub parameters: Option<&'a Map<String, Value>>,
    /// The size of the request.
    pub bytes: usize,
}

impl<'a> Bindings<'a> {
    /// The literal, or the array of literals, for `written`, which is like `$name`.
    pub(super) fn value(&self, arena: &'a Arena, written: &'a str) -> Result<Expr<'a>> {
        let name = &written[1..];
        let value = self.parameters.and_then(|given| given.get(name)).ok_or_else(|| {
            let known = self.parameters.into_iter().flat_map(Map::keys).map(String::as_str);
            Error::new(format!("the parameter `{name}` has no value")).hint(did_you_mean(name, known))
        });
        let bound = value.map(|value| Field::root(written, value)).and_then(|field| match field.value {
            Value::Array(_) => Ok(arena.call("array", &field.literals()?)),
            _ => field.literal(),
        });
        bound.map_err(|error| error.at(written))
    }

    /// Adds a use of `value` to `used` bytes. Without a limit, a short request could stand for an enormous query.
    pub(super) fn charge(&self, used: usize, value: Expr<'_>) -> Result<usize> {
        let items = value.list().unwrap_or(std::slice::from_ref(&value));
        let used = used + items.iter().map(|item| 1 + item.as_str().map_or(1, str::len)).sum::<usize>();
        if used > self.bytes + FREE_REPEATS {
            return Err(Error::new(format!(
                "repeated parameters grow the query past the limit of {FREE_REPEATS} bytes"
            )));
        }
        Ok(used)
    }
}
