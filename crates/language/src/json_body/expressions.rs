//! Expressions and conditions as nested lists. The JSON parser has already bounded their depth.

use serde_json::Value;

use crate::json_field::Field;
use crate::size::Parts;
use crate::{Aliased, Arena, Expr, Order, Output, Result, Subscript, operators, snql};

pub(super) struct Reader<'a> {
    arena: &'a Arena,
    /// Of the strings that hold SnQL.
    parts: &'a Parts,
}

impl<'a> Reader<'a> {
    pub(super) fn new(arena: &'a Arena) -> Self {
        Self { arena, parts: arena.alloc(Parts::default()) }
    }

    pub(super) fn output(&self, field: &Field<'a>) -> Result<Output<'a>> {
        Ok(self.named(self.expression(field)?, field))
    }

    fn named(&self, expr: Expr<'a>, field: &Field<'a>) -> Output<'a> {
        let name = match (expr, field.value) {
            (Expr::Aliased(aliased), _) => aliased.alias,
            (_, Value::String(text)) => text,
            (_, list) => self.arena.text(&list.to_string()),
        };
        Output { name, expr }
    }

    /// `[function, column or columns, alias]`
    pub(super) fn aggregation(&self, field: &Field<'a>) -> Result<Output<'a>> {
        let [function, columns, alias] = &field.items().collect::<Vec<_>>()[..] else {
            return Err(field.expected("a function, its columns and an alias"));
        };
        let columns = columns.items().filter(|column| column.value != "");
        let args = columns.map(|column| self.expression(&column)).collect::<Result<Vec<_>>>()?;
        let call = self.call(function, function.text()?, &args)?;
        Ok(self.named(self.aliased(call, alias.value.as_str().filter(|alias| !alias.is_empty())), field))
    }

    pub(super) fn order(&self, field: &Field<'a>) -> Result<Order<'a>> {
        let head = field.items().next().and_then(|head| head.value.as_str()).unwrap_or_default();
        let name = head.strip_prefix('-');
        Ok(Order { expr: self.headed(field, name.unwrap_or(head))?, descending: name.is_some() })
    }

    /// `[left, operator, value]`, or a list of those of which any must hold.
    pub(super) fn condition(&self, field: &Field<'a>) -> Result<Expr<'a>> {
        if field.value.get(1).is_some_and(Value::is_string) {
            return self.comparison(field);
        }
        match field.items().map(|item| self.comparison(&item)).collect::<Result<Vec<_>>>()?[..] {
            [] => Err(field.expected("a condition")),
            [only] => Ok(only),
            ref several => Ok(self.arena.call("or", several)),
        }
    }

    fn comparison(&self, field: &Field<'a>) -> Result<Expr<'a>> {
        let [left, operator, right] = &field.items().collect::<Vec<_>>()[..] else {
            return Err(field.expected("an expression, an operator and a value"));
        };
        let left = self.expression(left)?;
        let function = match operator.text()? {
            "IS NULL" | "IS NOT NULL" if !right.value.is_null() => return Err(right.expected("null")),
            "IS NULL" => return Ok(self.arena.call("isNull", &[left])),
            "IS NOT NULL" => return Ok(self.arena.call("isNotNull", &[left])),
            sign => operators::function(sign).ok_or_else(|| operator.expected("an operator such as `=` or `IN`"))?,
        };
        let right = match function {
            "in" | "notIn" if !right.value.is_array() => return Err(right.expected("a list")),
            "in" | "notIn" => self.arena.call("tuple", &right.literals()?),
            _ => right.literal()?,
        };
        Ok(self.arena.call(function, &[left, right]))
    }

    /// A name, a literal, or `[function, [arguments]]` with or without an alias after those.
    pub(super) fn expression(&self, field: &Field<'a>) -> Result<Expr<'a>> {
        self.headed(field, field.items().next().and_then(|head| head.value.as_str()).unwrap_or_default())
    }

    /// `head` stands for the text that `field` is or starts with.
    fn headed(&self, field: &Field<'a>, head: &'a str) -> Result<Expr<'a>> {
        match field.value.as_array().map(Vec::as_slice) {
            None if field.value.is_string() => Ok(self.word(head)),
            None => field.literal(),
            Some([Value::String(_), Value::Array(args), alias @ ..])
                if matches!(alias, [] | [Value::String(_) | Value::Null]) =>
            {
                let call = self.call(field, head, &self.arguments(field, args)?)?;
                Ok(self.aliased(call, alias.first().and_then(Value::as_str)))
            }
            Some(_) => Err(field.expected("a function's name, a list of arguments and perhaps an alias")),
        }
    }

    /// Among arguments, a name that is followed by a list is a call too.
    fn arguments(&self, field: &Field<'a>, mut items: &'a [Value]) -> Result<Vec<Expr<'a>>> {
        let mut args = Vec::new();
        while let [first, rest @ ..] = items {
            items = rest;
            args.push(match (first, rest) {
                (Value::String(name), [Value::Array(inner), rest @ ..]) => {
                    items = rest;
                    self.call(field, name, &self.arguments(field, inner)?)?
                }
                _ => self.expression(&field.with(first))?,
            });
        }
        Ok(args)
    }

    /// `head` is a name, a name with parameters or, where there are no `args`, a whole call.
    fn call(&self, field: &Field<'a>, head: &'a str, args: &[Expr<'a>]) -> Result<Expr<'a>> {
        if !head.contains('(') {
            return Ok(self.arena.call(head, args));
        }
        let written = snql::parse_piece(self.arena, head, self.parts)
            .map_err(|error| error.prefixed(&format!("in `{head}`: ")))?;
        match written.call() {
            _ if args.is_empty() => Ok(written),
            Some((name, [])) => Ok(self.arena.call(name, args)),
            Some((name, parameters)) => Ok(self.arena.curried(name, Some(parameters), args)),
            None => Err(field.expected("a function that can take these columns")),
        }
    }

    /// A column, unless it is in quotes or looks like a number.
    fn word(&self, text: &'a str) -> Expr<'a> {
        if let Some(quoted) = text.strip_prefix('\'').and_then(|text| text.strip_suffix('\'')) {
            return Expr::string(quoted);
        }
        let number = text
            .starts_with(|c: char| c.is_ascii_digit() || c == '-')
            .then(|| snql::parse_piece(self.arena, text, self.parts));
        match (number, text.strip_suffix(']').and_then(|text| text.split_once('['))) {
            (Some(Ok(literal @ Expr::Literal(_))), _) => literal,
            (_, Some((column, key))) if Subscript::is_key(key) => self.arena.subscript(column, key),
            _ => Expr::Column(text),
        }
    }

    fn aliased(&self, expr: Expr<'a>, alias: Option<&'a str>) -> Expr<'a> {
        alias.map_or(expr, |alias| Expr::Aliased(self.arena.alloc(Aliased { expr, alias })))
    }
}
