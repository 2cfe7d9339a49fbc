//! What an entity says of other entities: its relationships and its parts.

use indexmap::IndexMap;
use nitrox_language::{Expr, Type};
use nitrox_planner::catalog::{Entity, Meaning, Parts, Relationship};

use super::field;
use super::layers::Layers;
use crate::check::expression::is_stand_in;
use crate::check::storage::Checked;
use crate::check::{Checker, check_name, inference};
use crate::source::At;
use crate::spec;

pub(super) fn add<'a>(
    cx: Checker<'a>,
    storages: &[Checked<'a>],
    all: &[Entity<'a>],
    entity: &Entity<'a>,
    layers: &Layers<'a>,
) -> Entity<'a> {
    let mut relationships = IndexMap::new();
    for layer in layers.base_first() {
        for (name, spec) in &layer.spec.relationships {
            let at = layer.at().key("relationships").key(name);
            check_name(at.name(), name);
            let right = cx.entity(at.key("entity"), &spec.entity, all);
            relationships
                .extend(right.map(|(_, right)| (name, relationship(cx, storages, at, name, spec, [entity, right]))));
        }
    }
    let own = layers.own();
    Entity {
        relationships: cx.arena.alloc_slice_fill_iter(relationships.into_values()),
        parts: own.spec.parts.as_ref().and_then(|spec| parts(cx, own.at().key("parts"), spec, entity, all)),
        ..*entity
    }
}

fn relationship<'a>(
    cx: Checker<'a>,
    storages: &[Checked<'a>],
    at: At<'a>,
    name: &'a str,
    spec: &'a spec::Relationship,
    [left, right]: [&Entity<'a>; 2],
) -> Relationship<'a> {
    if spec.keys.is_empty() {
        at.key("keys").fail("a relationship needs a pair of columns");
    }
    for (own, other) in &spec.keys {
        let at = at.key("keys").key(own);
        let types = field(at.name(), left, own).zip(field(at, right, other)).map(|(own, other)| (own.ty, other.ty));
        if let Some((own, other)) =
            types.filter(|(a, b)| !is_stand_in(*a) && !is_stand_in(*b) && !inference::can_join(*a, *b))
        {
            at.fail(format!(
                "a key of type {own} cannot equal one of type {other}; convert one in a column of its entity"
            ));
        }
    }
    // FINAL leaves one row for each sort key in each partition.
    let storage = &storages[right.storage].storage;
    let is_key = |part: &Expr<'_>| {
        spec.keys.values().any(|key| {
            *part == Expr::Column(key) && right.field(key).is_some_and(|field| field.meaning == Meaning::Stored)
        })
    };
    Relationship {
        name,
        entity: right.name,
        optional: spec.join == spec::Join::Left,
        keys: cx.arena.alloc_slice_fill_iter(spec.keys.iter().map(|(own, other)| (own.as_str(), other.as_str()))),
        unique: storage.r#final && storage.table.order_by.iter().chain(storage.table.partition_by).all(is_key),
    }
}

fn parts<'a>(
    cx: Checker<'a>,
    at: At<'a>,
    spec: &'a spec::Parts,
    whole: &Entity<'a>,
    all: &[Entity<'a>],
) -> Option<Parts<'a>> {
    let column = field(at.key("column"), whole, &spec.column);
    if let Some(column) = column.filter(|it| !is_stand_in(it.ty) && inference::differ_in_kind(it.ty, Type::String)) {
        at.key("column").fail(format!("expected a column of text, and `{}` is {}", column.name, column.ty));
    }
    if spec.values.is_empty() {
        at.key("values").fail("expected a value with its entity");
    }
    let part = |at: At<'a>, name: &str| {
        let (index, part) = cx.entity(at, name, all)?;
        if !whole.tenant_columns.iter().all(|column| part.tenant_columns.contains(column)) {
            at.fail(format!("a part must have the tenant columns of `{}`", whole.name));
        }
        Some(index)
    };
    let named: Vec<_> = spec
        .values
        .iter()
        .filter_map(|(value, name)| Some((value.as_str(), part(at.key("values").key(value), name)?)))
        .collect();
    Some(Parts {
        column: &spec.column,
        named: cx.arena.slice(&named),
        otherwise: part(at.key("otherwise"), &spec.otherwise)?,
    })
}
