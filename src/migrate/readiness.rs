//! A process's knowledge of which rollups are complete. It is renewed in the background, so that a query only reads memory.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nitrox_planner::catalog::{Catalog, Storage};
use nitrox_planner::sql::Printer;

use super::mark::{self, Mark};
use crate::clickhouse::UNLOGGED;
use crate::clusters::{Clusters, Shard};
use crate::runtime::lock;

const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Readiness {
    clusters: Arc<Clusters>,
    /// Each with its fingerprint.
    rollups: Vec<(&'static Storage<'static>, Option<String>)>,
    /// Reads the comments of their tables.
    sql: String,
    incomplete: Mutex<Arc<[&'static str]>>,
}

impl Readiness {
    /// No rollup counts as complete until it has been seen to be.
    pub(crate) fn new(catalog: &Catalog<'static>, clusters: Arc<Clusters>) -> Self {
        let fingerprinted = |storage: &'static Storage<'static>| {
            Some((storage, mark::fingerprint(catalog, &storage.table, storage.rollup.as_ref()?).ok()))
        };
        let rollups: Vec<_> = catalog.storages.iter().filter_map(fingerprinted).collect();
        let tables: Arc<[_]> = rollups.iter().map(|(storage, _)| storage.table.name).collect();
        let mut sql = Printer::new("SELECT name, comment FROM system.tables WHERE database = currentDatabase()");
        sql.list(" AND name IN (", ", ", tables.iter(), |sql, table| sql.string(table)).sql(")").sql(UNLOGGED);
        Self { clusters, rollups, sql: sql.finish(), incomplete: Mutex::new(tables) }
    }

    /// The tables of the rollups that are missing, being filled, or filled by another definition.
    pub(crate) fn incomplete(&self) -> Arc<[&'static str]> {
        lock(&self.incomplete).clone()
    }

    /// A rollup on a shard that does not answer stays as it was last seen.
    pub(crate) async fn renew(&self) {
        let (mut seen, mut incomplete) = (HashMap::new(), HashSet::new());
        for (storage, fingerprint) in &self.rollups {
            let table = storage.table.name;
            for shard in self.clusters.shards(storage.set) {
                let node = shard.writer().name();
                if !seen.contains_key(&node) {
                    seen.insert(node.clone(), self.comments(shard).await);
                }
                let is_complete = match &seen[&node] {
                    None => !self.incomplete().contains(&table),
                    Some(comments) => (comments.get(table))
                        .is_some_and(|comment| Mark::read(comment).is_none_or(|mark| mark.holds == *fingerprint)),
                };
                if !is_complete {
                    incomplete.insert(table);
                }
            }
        }
        *lock(&self.incomplete) = incomplete.into_iter().collect();
    }

    async fn comments(&self, shard: &Shard) -> Option<HashMap<String, String>> {
        for replica in &shard.replicas {
            if let Ok(Ok(rows)) = tokio::time::timeout(PATIENCE, replica.rows::<(String, String)>(&self.sql)).await {
                return Some(rows.into_iter().collect());
            }
        }
        None
    }
}
