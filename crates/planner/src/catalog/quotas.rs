//! How much a tenant or a referrer may ask.

/// A dataset's defaults.
#[derive(Clone, Copy, Debug)]
pub struct Quotas {
    pub tenant: Quota,
    pub referrer: Quota,
}

/// `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quota {
    pub concurrent_queries: Option<u64>,
    pub queries_per_second: Option<u64>,
    pub bytes_scanned: Option<u64>,
}

impl Quota {
    /// With the limits of `fallback` where it has none.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        Self {
            concurrent_queries: self.concurrent_queries.or(fallback.concurrent_queries),
            queries_per_second: self.queries_per_second.or(fallback.queries_per_second),
            bytes_scanned: self.bytes_scanned.or(fallback.bytes_scanned),
        }
    }
}
