//! What tenants and referrers may ask, over the defaults of each dataset.

use std::collections::HashMap;
use std::num::NonZeroU16;

use nitrox_model::Quota;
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
