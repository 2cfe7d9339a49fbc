//! Sends a request to one of several nodes that can take it, and to the next if that one is down.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tracing::warn;

use super::Cluster;
use crate::clickhouse::{ClickHouse, Error};
use crate::metrics::Counter;
use crate::runtime::lock;

static FAILURES: Counter =
    Counter::new("nitrox_node_failures_total", "Requests that a node did not answer, where another could take them.");

/// For how long a node that did not answer is asked last.
const SHUNNED_FOR: Duration = Duration::from_secs(30);
/// A request that failed later than this is not sent again: its client has waited long enough.
const RETRY_WITHIN: Duration = Duration::from_secs(10);

/// The answer is whole or an error, and the same whatever zone each shard is in. A subquery, which
/// only picks the first rows, runs on each shard's own table.
const DISTRIBUTED: [(&str, &str); 3] =
    [("skip_unavailable_shards", "0"), ("session_timezone", "UTC"), ("distributed_product_mode", "local")];
/// ClickHouse turns to another replica when a shard's writer is down. That one must then have caught up.
const FRESH: [(&str, &str); 2] =
    [("max_replica_delay_for_distributed_queries", "1"), ("fallback_to_stale_replicas_for_distributed_queries", "0")];

/// Runs the statements of one plan.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) consistent: bool,
}

impl<'a> Reader<'a> {
    /// Of the first node that takes queries, which stands for all of them.
    pub(crate) fn address(self) -> &'a str {
        self.cluster.readers.nodes[0].0.address()
    }

    /// What a node gives a query by default.
    pub(crate) async fn threads(self) -> Result<u32, Error> {
        let readers = &self.cluster.readers;
        // Asking a node in turn would make each query skip one.
        match readers.nodes().find_map(|node| node.known_server()) {
            Some(server) => Ok(server.threads),
            None => readers.run(ClickHouse::server).await.map(|server| server.threads),
        }
    }

    /// Like [`ClickHouse::query`].
    pub(crate) async fn query(self, sql: &str, settings: &[(&str, &str)]) -> Result<Vec<u8>, Error> {
        let nodes = if self.consistent { &self.cluster.entries } else { &self.cluster.readers };
        if !self.cluster.is_distributed {
            return nodes.run(|node| node.query(sql, settings)).await;
        }
        let settings = [settings, &DISTRIBUTED, if self.consistent { &FRESH } else { &[] }].concat();
        nodes.run(|node| node.query(sql, &settings)).await
    }

    /// Like [`ClickHouse::in_time`].
    pub(crate) async fn in_time<T>(self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        self.cluster.entries.nodes[0].0.in_time(work).await
    }
}

/// Nodes that can stand in for one another.
pub(super) struct Choice {
    /// Each with the time when it last failed.
    nodes: Vec<(Arc<ClickHouse>, Mutex<Option<Instant>>)>,
    /// How many of the first take turns. The others are spares.
    preferred: usize,
    turn: AtomicUsize,
}

impl Choice {
    pub(super) fn new(preferred: Vec<Arc<ClickHouse>>, spares: Vec<Arc<ClickHouse>>) -> Self {
        let count = preferred.len();
        let nodes = preferred.into_iter().chain(spares).map(|node| (node, Mutex::default())).collect();
        Self { nodes, preferred: count, turn: AtomicUsize::new(0) }
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = &Arc<ClickHouse>> {
        self.nodes.iter().map(|(node, _)| node)
    }

    pub(super) fn preferred(&self) -> impl Iterator<Item = &Arc<ClickHouse>> {
        self.nodes().take(self.preferred)
    }

    pub(super) async fn run<'a, T, F>(&'a self, request: impl Fn(&'a ClickHouse) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        if let [(only, _)] = &self.nodes[..] {
            return request(only).await;
        }
        let (started, mut order) = (Instant::now(), self.nodes.iter().collect::<Vec<_>>());
        order[..self.preferred].rotate_left(self.turn.fetch_add(1, Ordering::Relaxed) % self.preferred);
        order.sort_by_cached_key(|(_, failed)| lock(failed).is_some_and(|at| started < at + SHUNNED_FOR));
        loop {
            let (node, failed) = order.remove(0);
            let outcome = request(node).await;
            let error = outcome.as_ref().err().filter(|error| error.is_the_nodes());
            let had_failed = std::mem::replace(&mut *lock(failed), error.map(|_| Instant::now())).is_some();
            let Some(error) = error else { return outcome };
            FAILURES.add(&[("node", &node.name())], 1);
            if !had_failed {
                warn!("turning to other nodes: {error}");
            }
            if order.is_empty() || started.elapsed() > RETRY_WITHIN {
                return outcome;
            }
        }
    }
}
