//! What the planner knows about datasets. The `datasets!` macro writes a [`Catalog`] as a constant,
//! from definitions that have passed every check, so nothing here is checked again.

mod changes;
mod entity;
mod grain;
mod quotas;
mod rollup;
mod storage;
mod subscriptions;
mod table;

pub use changes::{Deletable, Replaceable};
pub use entity::*;
pub use grain::Grain;
pub use nitrox_language::json_body::Schema as JsonBodySchema;
pub use nitrox_language::mql::{Kind as MetricKind, Schema as MqlSchema};
use nitrox_language::{Error, Result, did_you_mean};
pub use quotas::{Quota, Quotas};
pub use rollup::{Bucket, Derived, Granularities, Rollup, State};
pub use storage::{Column, Promotion, Properties, Storage};
pub use subscriptions::{By, Subscriptions};
pub use table::{Computed, Engine, Index, Table, TableColumn};

/// What columns are sorted by. With the length first, most steps of a search need not read a name.
pub fn name_order(name: &str) -> (usize, &str) {
    (name.len(), name)
}

#[derive(Clone, Copy, Debug)]
pub struct Catalog<'a> {
    pub datasets: &'a [Dataset<'a>],
    pub entities: &'a [Entity<'a>],
    /// Each after the storages that it derives from. Others refer to one by its index here.
    pub storages: &'a [Storage<'a>],
    /// What `MATCH STORAGE(name)` reads: a storage's own columns, under its entities' tenants.
    pub storage_entities: &'a [Entity<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct Dataset<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    /// Whether results spell out `NaN` and `Infinity`, which is not valid JSON, in place of `null`.
    pub bare_non_finite: bool,
    /// Whether a request that names no dataset means this one.
    pub default: bool,
    pub entities: &'a [&'a str],
    pub json_body: JsonBodySchema<'a>,
    pub mql: Option<MqlSchema<'a>>,
    /// The storages whose messages its entities read.
    pub fed_by: &'a [usize],
    pub quotas: Quotas,
}

impl<'a> Catalog<'a> {
    pub fn dataset(&self, name: &str) -> Option<&'a Dataset<'a>> {
        self.datasets.iter().find(|dataset| dataset.name == name)
    }

    pub(crate) fn entity(&self, name: &str) -> Result<&'a Entity<'a>> {
        find(self.entities, "entity", name)
    }

    pub(crate) fn storage_entity(&self, name: &str) -> Result<&'a Entity<'a>> {
        find(self.storage_entities, "storage", name)
    }
}

fn find<'a>(entities: &'a [Entity<'a>], kind: &str, name: &str) -> Result<&'a Entity<'a>> {
    entities.iter().find(|entity| entity.name == name).ok_or_else(|| {
        Error::new(format!("there is no {kind} `{name}`"))
            .at(name)
            .hint(did_you_mean(name, entities.iter().map(|entity| entity.name)))
    })
}
