use nitrox_planner::catalog;
use schemars::JsonSchema;
use serde::Deserialize;

/// The quotas that hold where the config file sets none.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DefaultQuotas {
    /// Of each tenant.
    pub(crate) tenant: Quota,
    /// Of each referrer.
    pub(crate) referrer: Quota,
}

/// What one tenant or referrer may ask of one process. Past two thirds of a limit its queries get
/// half the threads, and at the limit they are refused.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Quota {
    /// Queries that run or wait at once.
    concurrent_queries: Option<u32>,
    /// Queries that start within any one second.
    queries_per_second: Option<u32>,
    /// Bytes that ClickHouse reads within the window, which is ten minutes by default.
    #[schemars(range(min = 0, max = 1e18))]
    bytes_scanned: Option<u64>,
}

impl From<Quota> for catalog::Quota {
    fn from(Quota { concurrent_queries, queries_per_second, bytes_scanned }: Quota) -> Self {
        Self {
            concurrent_queries: concurrent_queries.map(u64::from),
            queries_per_second: queries_per_second.map(u64::from),
            bytes_scanned,
        }
    }
}
