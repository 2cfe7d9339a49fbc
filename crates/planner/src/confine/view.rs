//! The catalog as a caller may be told of it.

use nitrox_language::{Arena, Expr};

use super::{Reach, private};
use crate::catalog::{Catalog, Entity, Field, Relationship, Storage};

impl Reach {
    /// The entity called `name`, with only the fields, functions and relationships that the caller can use.
    /// `None` if it can run no query on it.
    pub fn view<'a>(&'a self, arena: &'a Arena, catalog: &Catalog<'a>, name: &str) -> Option<Entity<'a>> {
        let entity = self.view_alone(arena, catalog, name)?;
        let can_join = |relationship: &Relationship<'a>| {
            self.view_alone(arena, catalog, relationship.entity).is_some_and(|other| {
                relationship.keys.iter().all(|(left, right)| entity.field(left).and(other.field(right)).is_some())
            })
        };
        Some(Entity { relationships: kept(arena, entity.relationships, can_join), ..entity })
    }

    fn view_alone<'a>(&'a self, arena: &'a Arena, catalog: &Catalog<'a>, name: &str) -> Option<Entity<'a>> {
        self.check(catalog, "entity", name, |dataset| dataset.entities.contains(&name)).ok()?;
        let entity = catalog.entity(name).ok()?;
        let Some(tenants) = &self.tenants else { return Some(*entity) };
        tenants.of(arena, catalog, entity).ok()?;

        let storage = &catalog.storages[entity.storage];
        let is_public = |field: &Field<'a>| {
            let meant = entity.stored_as(field.name).unwrap_or(Expr::Column(field.name));
            private::is_public(storage, field) && !is_private(storage, meant)
        };
        let seen = Entity {
            example: None,
            fields: kept(arena, entity.fields, is_public),
            keyed_fields: kept(arena, entity.keyed_fields, |keyed| !is_private(storage, keyed.expr)),
            functions: kept(arena, entity.functions, |function| !is_private(storage, function.body)),
            ..*entity
        };
        let mut needed = entity.tenant_columns.iter().chain(entity.required_columns).chain(&entity.time_column);
        needed.all(|column| seen.field(column).is_some() || tenants.columns().contains_key(*column)).then_some(seen)
    }
}

/// Whether `expr` reads a private column, or a value that a rollup keeps in a private state.
fn is_private(storage: &Storage<'_>, expr: Expr<'_>) -> bool {
    let states = storage.rollup.iter().flat_map(|rollup| rollup.states);
    let hidden = states.filter(|state| storage.reads_private(Expr::Column(state.column)));
    let mut measured = hidden.flat_map(|state| state.named_args).filter_map(|arg| arg.column());
    storage.reads_private(expr)
        || measured.any(|name| storage.column(name).is_none() && expr.any(&|node| node.column() == Some(name)))
}

fn kept<'a, T: Copy>(arena: &'a Arena, items: &[T], keep: impl Fn(&T) -> bool) -> &'a [T] {
    arena.slice(&items.iter().copied().filter(keep).collect::<Vec<_>>())
}
