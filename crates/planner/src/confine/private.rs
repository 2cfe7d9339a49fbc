//! The columns that a tenant cannot read.

use nitrox_language::{Clauses, Error, Expr, Result};

use crate::catalog::{Entity, Field, Meaning, Storage};
use crate::context::Planner;

/// The entity as the caller knows it: without private columns, and those that are worked out from any.
pub(crate) fn hide<'a>(planner: &Planner<'a>, entity: &'a Entity<'a>) -> &'a Entity<'a> {
    let storage = &planner.catalog.storages[entity.storage];
    if !applies(planner, storage) {
        return entity;
    }
    let fields: Vec<_> = entity.fields.iter().copied().filter(|field| is_public(storage, field)).collect();
    planner.arena.alloc(Entity { fields: planner.arena.slice(&fields), ..*entity })
}

pub(super) fn is_public(storage: &Storage<'_>, field: &Field<'_>) -> bool {
    match field.meaning {
        Meaning::Stored => !storage.reads_private(Expr::Column(field.name)),
        Meaning::Computed(expr) | Meaning::Bucket(expr) => !storage.reads_private(expr),
        Meaning::Pairs(keys, values) => ![keys, values].iter().any(|name| storage.reads_private(Expr::Column(name))),
        Meaning::Measured => true,
    }
}

/// For clauses in the terms of `storage`, where functions and keys have become the columns that they read.
pub(crate) fn check(planner: &Planner<'_>, storage: &Storage<'_>, clauses: &Clauses<'_>) -> Result<()> {
    if applies(planner, storage) && clauses.exprs().any(|expr| storage.reads_private(expr)) {
        return Err(Error::new("the query reads a private column, which a tenant's token cannot").forbidden());
    }
    Ok(())
}

fn applies(planner: &Planner<'_>, storage: &Storage<'_>) -> bool {
    planner.is_confined() && storage.properties.private
}
