//! Whether each cluster can answer queries.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::{Cluster, Clusters};
use crate::clickhouse::ClickHouse;
use crate::config;

impl Clusters {
    /// The name of each cluster that cannot, with the reason. The home node's is `clickhouse`.
    pub(crate) async fn problems(&self, patience: Duration) -> Vec<(String, String)> {
        let nodes: HashMap<_, _> = self.all.iter().flat_map(needs).flatten().map(|node| (node.name(), node)).collect();
        let mut pings = JoinSet::new();
        for (name, node) in nodes {
            let node = node.clone();
            pings.spawn(async move {
                match tokio::time::timeout(patience, node.rows::<(u8,)>("SELECT 1")).await {
                    Ok(answer) => answer.err().map(|error| (name, error.to_string())),
                    Err(_) => Some((name, format!("no answer within {patience:?}"))),
                }
            });
        }
        let down: HashMap<_, _> = pings.join_all().await.into_iter().flatten().collect();
        let all_down = |group: Vec<&Arc<ClickHouse>>| {
            group.iter().map(|node| down.get(&node.name()).cloned()).collect::<Option<Vec<_>>>()?.pop()
        };
        let described = config::get().clusters.iter().map(|cluster| format!("clickhouse:{}", cluster.name));
        let named = ["clickhouse".to_owned()].into_iter().chain(described).zip(&self.all);
        named.filter_map(|(name, cluster)| Some((name, needs(cluster).find_map(all_down)?))).collect()
    }
}

/// Groups of nodes, of each of which a query needs one.
fn needs(cluster: &Cluster) -> impl Iterator<Item = Vec<&Arc<ClickHouse>>> {
    cluster.shards.iter().map(|shard| shard.replicas.iter().collect()).chain([cluster.readers.nodes().collect()])
}
