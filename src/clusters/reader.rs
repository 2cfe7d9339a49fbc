//! Runs a plan's statements on the cluster that holds its rows.

use super::Cluster;
use crate::clickhouse::{ClickHouse, Error};

/// The answer is whole or an error, and the same whatever zone each shard is in. A subquery, which
/// only picks the first rows, runs on each shard's own table.
const DISTRIBUTED: [(&str, &str); 3] =
    [("skip_unavailable_shards", "0"), ("session_timezone", "UTC"), ("distributed_product_mode", "local")];
/// ClickHouse turns to another replica when a shard's writer is down. That one must then have caught up.
const FRESH: [(&str, &str); 2] =
    [("max_replica_delay_for_distributed_queries", "1"), ("fallback_to_stale_replicas_for_distributed_queries", "0")];
/// The shards together can pass `max_rows_to_read` while they are being read. The embedded ClickHouse aborts if that
/// interrupts an asynchronous read.
const INTERRUPTIBLE: [(&str, &str); 2] = [("async_socket_for_remote", "0"), ("async_query_sending_for_remote", "0")];

/// Runs the statements of one plan.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) consistent: bool,
}

impl<'a> Reader<'a> {
    /// Of the first node that takes queries, which stands for all of them.
    pub(crate) fn address(self) -> &'a str {
        self.cluster.readers.first().address()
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
        let fresh: &[_] = if self.consistent { &FRESH } else { &[] };
        let is_bounded = settings.iter().any(|(name, _)| *name == "max_rows_to_read");
        let settings = [settings, &DISTRIBUTED, fresh, if is_bounded { &INTERRUPTIBLE } else { &[] }].concat();
        nodes.run(|node| node.query(sql, &settings)).await
    }

    /// Like [`ClickHouse::in_time`].
    pub(crate) async fn in_time<T>(self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        self.cluster.entries.first().in_time(work).await
    }
}
