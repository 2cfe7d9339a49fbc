//! Keeps a caller to its datasets and its tenants.
//!
//! `tenants` makes the conditions without which no table is read, `private` hides columns, and `shield` keeps
//! the caller's expressions away from the values of rows that those conditions drop.

pub(crate) mod private;
pub(crate) mod shield;
mod tenants;
mod view;

use nitrox_language::{Arena, Error, Result};

pub use self::tenants::{Choices, Tenants};
use crate::catalog::{Catalog, Dataset, Entity};
use crate::context::Planner;

/// The data that a caller may read or write.
#[derive(Clone, Debug)]
pub struct Reach {
    /// `None` for every dataset.
    pub datasets: Option<Vec<String>>,
    /// `None` for every tenant.
    pub tenants: Option<Tenants>,
}

impl Reach {
    pub const ALL: &'static Self = &Self { datasets: None, tenants: None };

    pub fn is_all(&self) -> bool {
        self.datasets.is_none() && self.tenants.is_none()
    }

    pub fn check_dataset(&self, name: &str) -> Result<()> {
        if self.has(name) { Ok(()) } else { Err(beyond("dataset", name)) }
    }

    /// The values to which a delete from the storage called `name` is kept.
    pub fn for_deleting<'a>(&'a self, arena: &'a Arena, catalog: &Catalog<'a>, name: &str) -> Result<Choices<'a>> {
        self.check(catalog, "storage", name, |dataset| {
            dataset.fed_by.iter().any(|of| catalog.storages[*of].name == name)
        })?;
        let Some(tenants) = &self.tenants else { return Ok(Choices::new()) };
        let no_tenants = |_| Error::new(format!("`{name}` has no tenant columns")).forbidden();
        tenants.of(arena, catalog, catalog.storage_entity(name).map_err(no_tenants)?)
    }

    /// The values that a new row of the storage called `name` must have. No tenant column is left out, since
    /// the row could otherwise be written for a reader who is confined by that one.
    pub fn for_inserting<'a>(&'a self, arena: &'a Arena, catalog: &Catalog<'a>, name: &str) -> Result<Choices<'a>> {
        let choices = self.for_deleting(arena, catalog, name)?;
        for entity in catalog.storage_entities.iter().filter(|_| self.tenants.is_some()) {
            let lineage = std::iter::successors(Some(&catalog.storages[entity.storage]), |storage| {
                storage.rollup.map(|rollup| &catalog.storages[rollup.source])
            });
            if lineage.clone().all(|storage| storage.name != name) {
                continue;
            }
            for column in entity.tenant_columns {
                let is_kept = lineage.clone().filter_map(|storage| storage.rollup).all(|rollup| rollup.keeps(column));
                if !is_kept || choices.iter().all(|(named, _)| named != column) {
                    let message = format!("the token does not confine the `{column}` of `{}`", entity.name);
                    return Err(Error::new(message).forbidden());
                }
            }
        }
        Ok(choices)
    }

    fn has(&self, dataset: &str) -> bool {
        self.datasets.as_ref().is_none_or(|names| names.iter().any(|name| name == dataset))
    }

    fn check(&self, catalog: &Catalog<'_>, kind: &str, name: &str, holds: impl Fn(&Dataset<'_>) -> bool) -> Result<()> {
        let is_within = |dataset: &Dataset<'_>| self.has(dataset.name) && holds(dataset);
        if self.datasets.is_none() || catalog.datasets.iter().any(is_within) { Ok(()) } else { Err(beyond(kind, name)) }
    }
}

fn beyond(kind: &str, name: &str) -> Error {
    Error::new(format!("the token does not cover the {kind} `{name}`")).at(name).forbidden()
}

impl<'a> Planner<'a> {
    pub(crate) fn is_confined(&self) -> bool {
        self.context.reach.tenants.is_some()
    }

    /// The entity that a query names, if one of the caller's datasets lists it.
    pub(crate) fn entity(&self, name: &str) -> Result<&'a Entity<'a>> {
        let entity = self.catalog.entity(name)?;
        self.context.reach.check(self.catalog, "entity", name, |dataset| dataset.entities.contains(&name))?;
        Ok(entity)
    }

    /// What `STORAGE(name)` reads, if it serves an entity of one of the caller's datasets.
    pub(crate) fn storage_entity(&self, name: &str) -> Result<&'a Entity<'a>> {
        let stored = self.catalog.storage_entity(name)?;
        let is_served = |entity: &&Entity<'_>| entity.storages().any(|storage| storage == stored.storage);
        self.context.reach.check(self.catalog, "storage", name, |dataset| {
            self.catalog.entities.iter().filter(is_served).any(|entity| dataset.entities.contains(&entity.name))
        })?;
        Ok(stored)
    }
}
