//! Entities: their storages, their tenants and their columns.

mod columns;
mod definitions;
mod descriptions;
mod layers;
mod links;
mod routes;
mod subscriptions;

use nitrox_language::{Error, Type, did_you_mean};
use nitrox_planner::catalog::{Entity, Field, Meaning};

use self::columns::{Columns, stored_fields};
use self::layers::Layers;
use super::Checker;
use super::expression::{Scope, is_stand_in};
use super::storage::{Checked, lineage};
use crate::source::{At, Definition};
use crate::spec;

pub(super) fn check_all<'a>(cx: Checker<'a>, storages: &[Checked<'a>]) -> Vec<Entity<'a>> {
    let check =
        |definition| Layers::of(cx, definition).and_then(|layers| Some((check(cx, storages, &layers)?, layers)));
    let (entities, layers): (Vec<_>, Vec<_>) = cx.sources.entities.iter().filter_map(check).unzip();
    entities.iter().zip(&layers).map(|(entity, layers)| links::add(cx, storages, &entities, entity, layers)).collect()
}

fn check<'a>(cx: Checker<'a>, storages: &[Checked<'a>], layers: &Layers<'a>) -> Option<Entity<'a>> {
    let routed = layers.nearest(|spec| !spec.storages.is_empty());
    let listed = routes::list(cx, storages, routed)?;
    let storage = routes::own_storage(storages, &listed, routed.at().key("storages"))?;
    let scope = storages[storage].scope(cx);
    if scope.columns.is_empty() {
        // The storage's own mistake has been reported.
        return None;
    }

    let timed = layers.nearest(|spec| spec.time_column.is_some());
    let tenanted = layers.nearest(|spec| spec.cross_tenant || !spec.tenant_columns.is_empty());
    let demanding = layers.nearest(|spec| !spec.required_columns.is_empty());
    let Columns { fields, keyed_fields, functions, absent } =
        Columns::of(scope, &storages[storage].storage, layers, timed);
    let splits = layers.first(|spec| spec.split.as_deref()).unwrap_or_default().iter().map(|&splitter| splitter.into());
    let entity = Entity {
        description: descriptions::of_entity(storages, storage, layers),
        example: descriptions::example(cx, layers),
        field_descriptions: descriptions::of_fields(cx, storages, storage, layers),
        keyed_fields: cx.arena.slice(&keyed_fields),
        functions: cx.arena.slice(&functions),
        time_column: timed.spec.time_column.as_deref(),
        tenant_columns: cx.names(&tenanted.spec.tenant_columns),
        required_columns: cx.names(&demanding.spec.required_columns),
        absent,
        least_granularity: layers.first(|spec| spec.least_granularity).unwrap_or(1),
        longest_range: layers.first(|spec| spec.longest_range_hours).map(|hours| i64::from(hours) * 3600),
        splits: cx.arena.alloc_slice_fill_iter(splits),
        picks_granularity: true,
        ..Entity::new(&layers.own().spec.name, storage, columns::searchable(cx, fields))
    };
    check_tenancy(tenanted);
    check_restricted(scope, &entity, tenanted.at().key("tenant_columns"), entity.tenant_columns);
    check_restricted(scope, &entity, demanding.at().key("required_columns"), entity.required_columns);
    routes::check_rollups_keep_tenants(storages, &entity);
    let alternatives = cx.arena.slice(&routes::alternatives(storages, &listed, &entity));
    Some(Entity { alternatives, subscriptions: subscriptions::check(cx, storages, &entity, layers.own()), ..entity })
}

/// What `MATCH STORAGE(...)` reads. A storage answers to the tenant columns of every entity over its
/// table or, if none of those has any, over a table that it is related to. Without an entity over
/// any of them, it cannot be queried.
pub(super) fn of_storages<'a>(cx: Checker<'a>, storages: &[Checked<'a>], entities: &[Entity<'a>]) -> Vec<Entity<'a>> {
    let of_storage = |(index, Checked { storage, .. }): (usize, &Checked<'a>)| {
        let root = |index| lineage(storages, index).last();
        let related: Vec<_> = entities.iter().filter(|entity| root(entity.storage) == root(index)).collect();
        let is_direct = |entity: &Entity<'_>| storages[entity.storage].storage.table.name == storage.table.name;
        let has_direct = related.iter().any(|entity| is_direct(entity) && !entity.tenant_columns.is_empty());
        let binding = related.iter().filter(|entity| !has_direct || is_direct(entity));
        let mut tenants: Vec<_> = binding.flat_map(|entity| entity.tenant_columns).copied().collect();
        tenants.sort_unstable();
        tenants.dedup();
        let fields = stored_fields(cx, storage.columns);
        (!related.is_empty() && tenants.iter().all(|tenant| fields.contains_key(tenant))).then(|| Entity {
            tenant_columns: cx.arena.slice(&tenants),
            ..Entity::new(storage.name, index, columns::searchable(cx, fields))
        })
    };
    storages.iter().enumerate().filter_map(of_storage).collect()
}

/// The entity's column that the value at `at` names.
pub(super) fn field<'a>(at: At<'_>, entity: &Entity<'a>, name: &str) -> Option<&'a Field<'a>> {
    let hint = || did_you_mean(name, entity.fields.iter().map(|field| field.name));
    at.check(
        name,
        entity.field(name).ok_or_else(|| Error::new(format!("`{}` has no column `{name}`", entity.name)).hint(hint())),
    )
}

fn check_tenancy(definition: &Definition<spec::Entity>) {
    let (spec, at) = (&definition.spec, definition.at());
    match (spec.tenant_columns.is_empty(), spec.cross_tenant) {
        (true, false) => at.key("tenant_columns").key("name").report(
            Error::new("the entity has no `tenant_columns`")
                .hint("if any query may read every row, say `cross_tenant: true`".to_owned()),
        ),
        (false, true) => at.key("cross_tenant").fail("an entity with `tenant_columns` is not cross-tenant"),
        _ => {}
    }
}

/// Checks columns for which every query must name values.
fn check_restricted<'a>(scope: Scope<'a, 'a>, entity: &Entity<'a>, at: At<'a>, names: &[&str]) {
    for (index, name) in names.iter().enumerate() {
        let at = at.item(index);
        let Some(column) = at.check(name, scope.column(name)) else { continue };
        let is_plain = !column.hex
            && !column.empty_is_null
            && entity.field(column.name).is_some_and(|field| field.meaning == Meaning::Stored);
        let is_id =
            column.ty.is_integer() || matches!(column.ty.bare(), Type::String | Type::FixedString(_) | Type::Uuid);
        let why = match column.ty {
            ty if is_stand_in(ty) => continue,
            ty if !is_id || ty.is_nullable() => format!("be an integer, text or a UUID, and never null; it is {ty}"),
            _ if !is_plain => {
                "be queried as it is stored, without `shown_as`, `empty_is_null`, `as` or `omit`".to_owned()
            }
            _ => continue,
        };
        at.fail(format!("queries are confined by `{name}`, so it must {why}"));
    }
}
