//! A storage's columns, and the properties that queries care about.

use nitrox_decode::Value;
use nitrox_language::{Error, Expr, Subscript, Type, did_you_mean, snql};
use nitrox_planner::catalog::{Column, Promotion, name_order};

use super::types;
use crate::check::expression::{self, STAND_IN, Scope, is_stand_in};
use crate::check::{Checker, check_name};
use crate::source::At;
use crate::spec::{self, Shown};

/// A column as its definition gives it.
#[derive(Clone)]
pub(in crate::check) struct Declared<'a> {
    pub(in crate::check) whole: Leaf<'a>,
    /// Everything but the type, unless the type is all there is.
    pub(in crate::check) details: Option<&'a spec::Column>,
    /// The fields of a nested column.
    pub(in crate::check) fields: Vec<Leaf<'a>>,
    pub(in crate::check) promoted_from: Option<Subscript<'a>>,
}

/// A column, or a field of a nested column.
#[derive(Clone, Copy)]
pub(in crate::check) struct Leaf<'a> {
    /// For a field, `column.field`.
    pub(in crate::check) name: &'a str,
    /// For a field, the type of one item.
    pub(in crate::check) ty: Type<'a>,
    pub(in crate::check) spec: &'a spec::Field,
    pub(in crate::check) at: At<'a>,
}

impl<'a> Leaf<'a> {
    pub(in crate::check) fn is_hex(&self) -> bool {
        self.spec.shown_as == Some(Shown::Hex)
    }
}

impl<'a> Declared<'a> {
    /// Whether a message, or a rollup's view, gives the column its value.
    pub(in crate::check) fn is_filled(&self) -> bool {
        self.details.is_none_or(spec::Column::is_filled)
    }

    /// The columns of the table, each with its type there.
    pub(super) fn stored(&self, cx: Checker<'a>) -> Vec<(Leaf<'a>, Type<'a>)> {
        match &self.fields[..] {
            [] => vec![(self.whole, self.whole.ty)],
            fields => fields.iter().map(|field| (*field, Type::Array(cx.arena.alloc(field.ty)))).collect(),
        }
    }

    pub(super) fn hash_index(&self, cx: Checker<'a>) -> Option<&'a str> {
        self.details
            .filter(|details| details.hash_index)
            .map(|_| cx.format(format_args!("_{}_hash_map", self.whole.name)))
    }
}

pub(super) const HASHES: Type<'static> = Type::Array(&Type::UInt(64));

pub(super) fn declare<'a>(cx: Checker<'a>, storage: &'a spec::Storage, at: At<'a>) -> Vec<Declared<'a>> {
    let declare = |(name, column): (&'a String, &'a spec::ColumnOrType)| {
        let at = at.key("columns").key(name);
        check_column_name(cx, at.name(), name);
        let is_rollup = storage.rollup_of.is_some();
        let is_derived = is_rollup && column.details().is_none_or(spec::Column::is_filled);
        if column.ty().is_none() && !is_derived {
            at.fail("the key `type` is missing");
        }
        let parse =
            |text: &'a str| at.key("type").check(text, types::storable(Type::parse(cx.arena, text.trim()), is_rollup));
        let ty = column.ty().and_then(parse);
        let details = column.details();
        let whole =
            Leaf { name, ty: ty.unwrap_or(STAND_IN), spec: details.map_or(spec::Field::BARE, |d| &d.field), at };
        let promoted_from = details.and_then(|details| details.promoted_from.as_deref());
        let promoted_from = promoted_from.and_then(|text| promoted_key(cx, at.key("promoted_from"), text));
        let declared = Declared { whole, details, fields: fields(cx, whole, details), promoted_from };
        check_properties(&declared);
        declared
    };
    storage.columns.iter().map(declare).collect()
}

fn promoted_key<'a>(cx: Checker<'a>, at: At<'a>, text: &'a str) -> Option<Subscript<'a>> {
    let Expr::Subscript(subscript) = expression::parse(cx, at, text)? else {
        at.fail("expected a key of a column, like `tags[environment]`");
        return None;
    };
    Some(*subscript)
}

fn check_column_name<'a>(cx: Checker<'a>, at: At<'a>, name: &'a str) {
    check_name(at, name);
    let is_generated = name.strip_prefix('_').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphabetic());
    if is_generated || is_word && snql::parse_expression(cx.arena, name).ok() != Some(Expr::Column(name)) {
        at.fail(format!("`{name}` means something else in a query, so it cannot name a column"));
    }
}

fn fields<'a>(cx: Checker<'a>, whole: Leaf<'a>, details: Option<&'a spec::Column>) -> Vec<Leaf<'a>> {
    let parts = if let Type::Nested(parts) = whole.ty { parts } else { &[] };
    let at = whole.at.key("fields");
    let keys = details.into_iter().flat_map(|details| details.fields.keys()).map(|name| (name, at.key(name).name()));
    let together = details.into_iter().flat_map(|details| details.joined_together.iter().enumerate());
    for (name, at) in keys.chain(together.map(|(index, name)| (name, whole.at.key("joined_together").item(index)))) {
        if parts.iter().all(|(part, _)| part != name) && !is_stand_in(whole.ty) {
            let hint = did_you_mean(name, parts.iter().map(|(part, _)| *part));
            at.report(Error::new(format!("`{}` has no field `{name}`", whole.name)).hint(hint));
        }
    }
    let leaf = |&(name, ty): &(&'a str, Type<'a>)| Leaf {
        name: cx.format(format_args!("{}.{name}", whole.name)),
        ty,
        spec: details.and_then(|details| details.fields.get(name)).unwrap_or(spec::Field::BARE),
        at: at.key(name),
    };
    parts.iter().map(leaf).collect()
}

/// Reports each key that does not go with the column's type, or with its other keys.
fn check_properties(column: &Declared<'_>) {
    let Leaf { ty, at, .. } = column.whole;
    if is_stand_in(ty) {
        return;
    }
    let is_text = |ty: Type<'_>| ty.decoded() == Type::String;
    let is_nested = !column.fields.is_empty();
    for (key, value) in at.entries() {
        let needs = match key {
            "hash_index" if !is_nested || !ty.keyed().is_some_and(|(key, value)| is_text(key) && is_text(value)) => {
                "a column of type `Nested(key String, value String)`"
            }
            "absent_is_null" if ty.keyed().is_none() => "a key/value column",
            "default_as" if column.details.is_some_and(|details| details.default.is_some()) => {
                "a column without `default`"
            }
            "sorted" if column.fields.len() != 2 => "a nested column of two fields",
            "empty_is_null" if ty.bare() != Type::String => "a column of text",
            "from" | "translate" | "missing" | "invalid" | "only" if !column.is_filled() => {
                "a column that is filled from a message"
            }
            "translate" | "missing" | "invalid" | "only" | "default" | "default_as" | "shown_as" | "index"
            | "codec" | "ttl" | "materialized" | "renamed_from"
                if is_nested =>
            {
                "a column that is not nested, or one of its `fields`"
            }
            "default" if column.whole.spec.conversion.missing.is_some() => "a column without `missing`",
            _ => continue,
        };
        value.name().fail(format!("`{key}` is for {needs}"));
    }
    for leaf in column.fields.iter().chain([&column.whole]).filter(|leaf| leaf.is_hex()) {
        if !matches!(leaf.ty.bare(), Type::Uuid | Type::UInt(_)) {
            leaf.at.key("shown_as").fail("only a UUID or an unsigned integer can be shown as `hex`");
        }
    }
}

/// Everything that a query can name in the storage, in [`name_order`].
pub(super) fn for_queries<'a>(cx: Checker<'a>, storage: &'a str, declared: &[Declared<'a>]) -> &'a [Column<'a>] {
    let mut columns = Vec::new();
    for column in declared {
        let Leaf { name, ty, .. } = column.whole;
        let promotions: Vec<_> = (declared.iter())
            .filter_map(|other| Some((other.promoted_from.filter(|from| from.column == name)?, other.whole.name)))
            .map(|(from, column)| Promotion { key: from.key, column })
            .collect();
        let private = column.details.is_some_and(|details| details.private);
        columns.push(Column {
            private,
            hex: column.whole.is_hex(),
            empty_is_null: column.details.is_some_and(|details| details.empty_is_null),
            absent_is_null: column.details.is_some_and(|details| details.absent_is_null),
            promotions: cx.arena.slice(&promotions),
            hash_index: column.hash_index(cx),
            joined_together: match (ty, column.details) {
                (Type::Nested([("key", _), ("value", _)]), _) => &["key", "value"],
                (_, details) => details.map_or(&[], |details| cx.names(&details.joined_together)),
            },
            ..Column::plain(name, ty)
        });
        if !column.fields.is_empty() {
            let array =
                |(field, ty): (Leaf<'a>, _)| Column { hex: field.is_hex(), private, ..Column::plain(field.name, ty) };
            columns.extend(column.stored(cx).into_iter().map(array));
        }
        columns.extend(column.hash_index(cx).map(|name| Column { private, ..Column::plain(name, HASHES) }));
    }
    columns.sort_by_key(|column| name_order(column.name));
    check_promotions(Scope { cx, storage, columns: &columns }, declared);
    cx.arena.slice(&columns)
}

/// Also that no column has the name which `hash_index` gives to one.
fn check_promotions<'a>(scope: Scope<'_, 'a>, declared: &[Declared<'a>]) {
    let cx = scope.cx;
    for (index, column) in declared.iter().enumerate() {
        let at = column.whole.at;
        if declared.iter().any(|other| other.hash_index(cx) == Some(column.whole.name)) {
            at.name().fail("`hash_index` makes a column of this name");
        }
        let Some(from) = column.promoted_from else { continue };
        let text = column.details.and_then(|details| details.promoted_from.as_deref()).unwrap_or_default();
        at.key("promoted_from").check(text, scope.reference(Expr::Subscript(cx.arena.alloc(from))));
        let is_private = |name| scope.column(name).is_ok_and(|column| column.private);
        if is_private(column.whole.name) && !is_private(from.column) {
            at.key("private").fail(format!("`{}` holds the same values, so it must be private too", from.column));
        }
        if let Some(other) = declared[..index].iter().find(|other| other.promoted_from == Some(from)) {
            at.key("promoted_from").fail(format!("`{}` holds this key already", other.whole.name));
        }
    }
}

/// A value written in YAML, as a message would hold it.
pub(in crate::check) fn constant<'a>(cx: Checker<'a>, value: &'a serde_json::Value) -> Value<'a> {
    use serde_json::Value as Json;
    match value {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(number) => (number.as_u64().map(Value::UInt))
            .or(number.as_i64().map(Value::Int))
            .unwrap_or(Value::Float(number.as_f64().unwrap_or_default())),
        Json::String(text) => Value::Text(text),
        Json::Array(items) => {
            Value::List(cx.arena.slice(&items.iter().map(|item| constant(cx, item)).collect::<Vec<_>>()))
        }
        Json::Object(entries) => {
            let entries: Vec<_> = entries.iter().map(|(key, value)| (key.as_str(), constant(cx, value))).collect();
            Value::Object(cx.arena.slice(&entries))
        }
    }
}
