//! Entities: their storages, their tenants and their columns.

mod routes;

use std::collections::BTreeMap;

use nitrox_language::{Error, Expr, Type};
use nitrox_planner::catalog::{Column, Entity, Field, KeyedField, Meaning};

use super::definitions::{Definitions, Name};
use super::expression::{STAND_IN, Scope, is_stand_in};
use super::storage::{Checked, lineage};
use super::{Checker, inference};
use crate::source::{At, Definition};
use crate::spec;

type Fields<'a> = BTreeMap<&'a str, Field<'a>>;

pub(super) fn check<'a>(
    cx: Checker<'a>,
    storages: &[Checked<'a>],
    definition: &'a Definition<spec::Entity>,
) -> Option<Entity<'a>> {
    let (spec, at) = (&definition.spec, definition.at());
    let listed = routes::list(cx, storages, definition)?;
    let storage = routes::own_storage(storages, &listed, at.key("storages"))?;
    let scope = storages[storage].scope(cx);
    if scope.columns.is_empty() {
        // The storage's own mistake has been reported.
        return None;
    }

    let mut fields = stored_fields(cx, scope.columns);
    for (index, name) in spec.omit.iter().enumerate() {
        at.key("omit").item(index).check(name, scope.column(name));
        fields.retain(|field, _| field.split('.').next() != Some(name) && field != name);
    }
    let (keyed_fields, functions) = define(scope, definition, &mut fields);
    if let Some(name) = &spec.time_column {
        let bucket = bucket(scope, &fields, at.key("time_column"), name);
        // A stored column called `time` keeps its name.
        fields.extend(
            bucket.filter(|_| !fields.contains_key("time")).map(|field| ("time", Field { name: "time", ..field })),
        );
    }
    check_tenants(scope, definition, &fields);

    let entity = Entity {
        name: &spec.name,
        fields: cx.arena.alloc_slice_fill_iter(fields.into_values()),
        keyed_fields: cx.arena.slice(&keyed_fields),
        functions: cx.arena.slice(&functions),
        storage,
        alternatives: &[],
        time_column: spec.time_column.as_deref(),
        tenant_columns: cx.arena.alloc_slice_fill_iter(spec.tenant_columns.iter().map(String::as_str)),
    };
    routes::check_rollups_keep_tenants(storages, &entity);
    Some(Entity { alternatives: cx.arena.slice(&routes::alternatives(storages, &listed, &entity)), ..entity })
}

/// What `MATCH STORAGE(...)` reads. A storage answers to the tenant columns of every entity over
/// it or over a storage that it derives from, and cannot be queried if there is none.
pub(super) fn of_storages<'a>(cx: Checker<'a>, storages: &[Checked<'a>], entities: &[Entity<'a>]) -> Vec<Entity<'a>> {
    let of_storage = |(index, checked): (usize, &Checked<'a>)| {
        let root = |index| lineage(storages, index).last();
        let related: Vec<_> = entities.iter().filter(|entity| root(entity.storage) == root(index)).collect();
        let fields = stored_fields(cx, checked.storage.columns);
        let mut tenants: Vec<_> = related.iter().flat_map(|entity| entity.tenant_columns).copied().collect();
        tenants.sort_unstable();
        tenants.dedup();
        (!related.is_empty() && tenants.iter().all(|tenant| fields.contains_key(tenant))).then(|| Entity {
            name: checked.storage.name,
            fields: cx.arena.alloc_slice_fill_iter(fields.into_values()),
            keyed_fields: &[],
            functions: &[],
            storage: index,
            alternatives: &[],
            time_column: None,
            tenant_columns: cx.arena.slice(&tenants),
        })
    };
    storages.iter().enumerate().filter_map(of_storage).collect()
}

/// The storage's columns, and `<name>_key` and `<name>_value` for each key/value column, which
/// give a row for each pair.
fn stored_fields<'a>(cx: Checker<'a>, columns: &[Column<'a>]) -> Fields<'a> {
    let mut fields = Fields::new();
    for column in columns {
        if let Type::Nested(parts @ [("key", _), ("value", _)]) = column.ty {
            for &(part, ty) in parts {
                let name = cx.format(format_args!("{}_{part}", column.name));
                let array = Expr::Column(cx.format(format_args!("{}.{part}", column.name)));
                fields.entry(name).or_insert(Field {
                    name,
                    ty,
                    meaning: Meaning::Computed(cx.arena.call("arrayJoin", &[array])),
                });
            }
        }
        fields.insert(column.name, Field { name: column.name, ty: shown_type(column), meaning: Meaning::Stored });
    }
    fields
}

fn shown_type<'a>(column: &Column<'a>) -> Type<'a> {
    if column.hex { Type::String } else { column.ty }
}

/// Adds the columns that the entity and its mixins define, and returns their keys and functions.
fn define<'a>(
    scope: Scope<'a, 'a>,
    definition: &'a Definition<spec::Entity>,
    fields: &mut Fields<'a>,
) -> (Vec<KeyedField<'a>>, Vec<nitrox_planner::catalog::Function<'a>>) {
    let (cx, spec, at) = (scope.cx, &definition.spec, definition.at());
    let mixins = spec.include.iter().enumerate().filter_map(|(index, name)| {
        let known = cx.sources.mixins.iter().map(|mixin| mixin.spec.name.as_str());
        let mixin = &cx.sources.mixins[cx.find(at.key("include").item(index), "mixin", name, known)?];
        Some((&mixin.spec.columns, &mixin.spec.functions, mixin.at()))
    });

    let (mut definitions, mut declared) = (Definitions::new(scope), BTreeMap::new());
    for (columns, functions, at) in mixins.chain([(&spec.columns, &spec.functions, at)]) {
        for (key, column) in columns {
            let at = at.key("columns").key(key);
            match (Name::parse(scope, at.name(), key), &column.expr, &column.bucket_of) {
                (None, ..) => continue,
                (Some(name @ (Name::Column(_) | Name::Key(_))), Some(text), None) => {
                    definitions.add(name, text, at.key("as"))
                }
                (Some(Name::Column(_)), None, Some(_)) => {}
                (Some(Name::Function(..)), ..) => at.name().fail("a function belongs under `functions`"),
                _ => at.fail("a column of an entity has either `as` or `bucket_of`"),
            }
            declared.insert(key.as_str(), (column, at));
        }
        for (key, body) in functions {
            let at = at.key("functions").key(key);
            match Name::parse(scope, at.name(), key) {
                Some(name @ Name::Function(..)) => definitions.add(name, body, at),
                Some(_) => at.name().fail(format!("expected a signature, like `{key}()`")),
                None => {}
            }
        }
    }

    let (mut keyed_fields, mut functions) = (Vec::new(), Vec::new());
    for (name, expr) in definitions.expand_all() {
        match name {
            Name::Column(name) => {
                let ty = declared.get(name).map_or(STAND_IN, |(column, at)| computed_type(scope, column, *at, expr));
                fields.insert(name, Field { name, ty, meaning: Meaning::Computed(expr) });
            }
            Name::Key(subscript) => keyed_fields.push(KeyedField { subscript, expr }),
            Name::Function(..) => functions.extend(name.function(expr)),
        }
    }
    for (name, (column, at)) in declared {
        let bucket = column.bucket_of.as_deref().and_then(|time| bucket(scope, fields, at.key("bucket_of"), time));
        fields.extend(bucket.map(|field| (name, Field { name, ..field })));
        if let Some((keyed, _)) = name.split_once('[') {
            at.name().check(name, scope.reference(scope.cx.arena.subscript(keyed, "")));
        }
    }
    (keyed_fields, functions)
}

fn computed_type<'a>(scope: Scope<'a, 'a>, column: &'a spec::EntityColumn, at: At<'a>, expr: Expr<'a>) -> Type<'a> {
    let shown = expr.column().and_then(|name| scope.column(name).ok()).filter(|column| column.hex).map(shown_type);
    let inferred = shown.or_else(|| scope.infer(expr));
    let written =
        column.ty.as_deref().and_then(|text| at.key("type").check(text, Type::parse(scope.cx.arena, text).known()));
    if let Some((written, inferred)) = written.zip(inferred).filter(|(a, b)| inference::differ_in_kind(*a, *b)) {
        at.key("type").fail(format!("the expression is {inferred}, not {written}"));
    }
    written.or(inferred).unwrap_or(STAND_IN)
}

/// A field that cuts the time column `name` to the query's granularity.
fn bucket<'a>(scope: Scope<'a, 'a>, fields: &Fields<'a>, at: At<'a>, name: &'a str) -> Option<Field<'a>> {
    let field = at.check(name, fields.get(name).ok_or_else(|| scope.unknown(name, fields.keys().copied())))?;
    if !field.ty.is_time() && !is_stand_in(field.ty) {
        at.fail(format!("expected a column of times, and `{name}` is {}", field.ty));
    }
    let time = match field.meaning {
        Meaning::Stored => Expr::Column(field.name),
        Meaning::Computed(time) | Meaning::Bucket(time) => time,
    };
    let time = match field.ty.bare() {
        // The functions that cut a time refuse a date.
        Type::Date | Type::Date32 => scope.cx.arena.call("toDateTime", &[time]),
        _ => time,
    };
    Some(Field { name, ty: Type::DateTime(None), meaning: Meaning::Bucket(time) })
}

fn check_tenants<'a>(scope: Scope<'a, 'a>, definition: &'a Definition<spec::Entity>, fields: &Fields<'a>) {
    let (spec, at) = (&definition.spec, definition.at());
    match (spec.tenant_columns.is_empty(), spec.cross_tenant) {
        (true, false) => at.key("tenant_columns").key("name").report(
            Error::new("the entity has no `tenant_columns`")
                .hint("if any query may read every row, say `cross_tenant: true`".to_owned()),
        ),
        (false, true) => at.key("cross_tenant").fail("an entity with `tenant_columns` is not cross-tenant"),
        _ => {}
    }
    for (index, name) in spec.tenant_columns.iter().enumerate() {
        let at = at.key("tenant_columns").item(index);
        let Some(column) = at.check(name, scope.column(name)) else { continue };
        let is_plain = !column.hex
            && !column.empty_is_null
            && fields.get(column.name).is_some_and(|field| field.meaning == Meaning::Stored);
        let is_id =
            column.ty.is_integer() || matches!(column.ty.bare(), Type::String | Type::FixedString(_) | Type::Uuid);
        if !is_stand_in(column.ty) && (!is_plain || !is_id || column.ty.is_nullable()) {
            at.fail("a tenant column holds an integer, text or a UUID, is never null, and is queried as it is stored");
        }
    }
}
