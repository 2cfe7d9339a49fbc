//! What tenants and referrers may ask, over the defaults of each dataset.

use std::collections::HashMap;
use std::num::NonZeroU16;

use anyhow::{Result, ensure};
use nitrox_model::Quota;
use nitrox_planner::catalog::Catalog;
use schemars::JsonSchema;
use serde::Deserialize;

/// Each limit comes from the first of these that has it: the entry by name, the one for all, and the dataset.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Quotas {
    /// Of each tenant.
    pub(crate) tenant: Option<Quota>,
    /// Of each referrer.
    pub(crate) referrer: Option<Quota>,
    /// Of tenants by name, such as `site_id=7`.
    #[serde(default)]
    pub(crate) tenants: HashMap<String, Quota>,
    /// Of referrers by name.
    #[serde(default)]
    pub(crate) referrers: HashMap<String, Quota>,
    /// The window of `bytes_scanned`, if not 600 seconds.
    pub(crate) window_seconds: Option<NonZeroU16>,
}

/// A name that no tenant can have would otherwise leave that tenant without its quota.
pub(crate) fn check_quotas(catalog: &Catalog<'_>) -> Result<()> {
    let is_tenant_column = |name| catalog.entities.iter().any(|entity| entity.tenant_columns.contains(&name));
    // The empty name is that of queries across tenants.
    for name in super::get().quotas.tenants.keys().filter(|name| !name.is_empty()) {
        ensure!(
            name.split_once('=').is_some_and(|(column, _)| is_tenant_column(column)),
            "the config's `quotas`: the tenant `{name}` must be written as a tenant column, `=` and its value"
        );
    }
    Ok(())
}
