//! Sends a request to one of several nodes that can take it, and to the next if that one is down.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tracing::warn;

use crate::clickhouse::{ClickHouse, Error};
use crate::metrics::Counter;
use crate::runtime::lock;

static FAILURES: Counter =
    Counter::new("nitrox_node_failures_total", "Requests that a node did not answer, where another could take them.");

/// For how long a node that did not answer is asked last.
const SHUNNED_FOR: Duration = Duration::from_secs(30);
/// A request that failed later than this is not sent again: its client has waited long enough.
const RETRY_WITHIN: Duration = Duration::from_secs(10);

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

    pub(super) fn first(&self) -> &ClickHouse {
        &self.nodes[0].0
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
