//! A process's copy of the flags, and of which rollups are complete. It is renewed in the background, so that a query only reads memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nitrox_planner::catalog::{Replaceable, Storage};
use nitrox_planner::{Flags, TableFlags};

use super::flag;
use super::journal::Journal;
use crate::clickhouse::{ClickHouse, Error};
use crate::clusters::Clusters;
use crate::migrate::Readiness;
use crate::runtime::{Stop, lock};
use crate::{Datasets, chore};

/// For how long a copy is trusted, from the moment at which it was asked for. Every process must agree on this.
const TERM: Duration = Duration::from_secs(5);
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// Lets a query that was planned at the very end of a term reach ClickHouse.
const MARGIN: Duration = Duration::from_millis(500);

/// Waits until every process either has the flags written so far, or knows that its copy is stale.
pub(crate) async fn outlast() {
    tokio::time::sleep(TERM + MARGIN).await;
}

pub(crate) struct Lease {
    clickhouse: Arc<ClickHouse>,
    storages: Vec<(&'static Storage<'static>, Replaceable<'static>)>,
    held: Mutex<Held>,
    rollups: Readiness,
}

struct Held {
    tables: Arc<[TableFlags<'static>]>,
    versions: Vec<(u64, u64)>,
    ends: Instant,
}

/// The flags as one query sees them.
pub(crate) struct Snapshot {
    tables: Arc<[TableFlags<'static>]>,
    is_stale: bool,
    incomplete: Arc<[&'static str]>,
}

impl Snapshot {
    pub(crate) fn flags(&self) -> Flags<'_> {
        Flags { tables: &self.tables, is_stale: self.is_stale, incomplete: &self.incomplete }
    }
}

impl Lease {
    /// One that has run out.
    pub(crate) fn new(datasets: &Datasets, clusters: &Arc<Clusters>) -> Self {
        let storages: Vec<_> =
            datasets.writers.iter().filter_map(|writer| Some((writer.storage, writer.replacer.as_ref()?.of))).collect();
        let tables = storages.iter().map(|&(_, of)| TableFlags { of, tenants: HashMap::new() }).collect();
        let held = Mutex::new(Held { tables, versions: Vec::new(), ends: Instant::now() });
        Self {
            clickhouse: clusters.home().clone(),
            storages,
            held,
            rollups: Readiness::new(datasets.catalog, clusters.clone()),
        }
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let held = lock(&self.held);
        Snapshot {
            tables: held.tables.clone(),
            is_stale: Instant::now() >= held.ends,
            incomplete: self.rollups.incomplete(),
        }
    }

    /// Runs `serving`, and keeps the lease meanwhile. It first tries briefly to get one, so that the
    /// first queries need no `FINAL` and can read rollups.
    pub(crate) async fn hold_for<T>(&self, serving: impl Future<Output = T>, stop: &Stop) -> T {
        // A failure is reported by the next attempt.
        let _ = tokio::join!(tokio::time::timeout(RENEW_EVERY, self.renew_flags()), self.rollups.renew());
        let renewing = async {
            tokio::join!(
                chore::repeat("reading the replacement flags", RENEW_EVERY, stop, || self.renew_flags()),
                async {
                    while stop.sleep(RENEW_EVERY).await {
                        self.rollups.renew().await;
                    }
                }
            );
            std::future::pending().await
        };
        tokio::select! {
            served = serving => served,
            never = renewing => never,
        }
    }

    pub(crate) async fn renew(&self) -> Result<(), Error> {
        tokio::join!(self.renew_flags(), self.rollups.renew()).0
    }

    async fn renew_flags(&self) -> Result<(), Error> {
        let (ends, mut versions) = (Instant::now() + TERM, Vec::new());
        let journal = |storage| Journal { clickhouse: &self.clickhouse, storage };
        for &(storage, _) in &self.storages {
            versions.extend(journal(storage).version().await?);
        }
        if versions == lock(&self.held).versions {
            lock(&self.held).ends = ends;
            return Ok(());
        }
        let mut tables = Vec::new();
        for &(storage, of) in &self.storages {
            tables.push(TableFlags { of, tenants: flag::by_tenant(&journal(storage).flags().await?) });
        }
        *lock(&self.held) = Held { tables: tables.into(), versions, ends };
        Ok(())
    }
}
