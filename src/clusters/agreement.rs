//! Whether the servers' own configuration agrees with the config file.
//!
//! Queries and inserts follow ClickHouse's `remote_servers`, while replacements, deletes and migrations
//! follow the file. A shard that only one of them knew would keep rows that should be gone.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use nitrox_planner::sql::Printer;

use super::Cluster;
use crate::clickhouse::ClickHouse;
use crate::config;

pub(super) async fn check(cluster: &Cluster, described: &config::Cluster) -> Result<()> {
    for node in cluster.nodes() {
        let Some(name) = cluster.name_on(described, node) else { break };
        let is_whole = described.cluster_name.as_deref() == Some(name);
        let checked = check_members(cluster, node, name, is_whole).await;
        checked.with_context(|| format!("`{name}` in the `remote_servers` of {}", node.name()))?;
    }
    if described.is_replicated() { check_macros(cluster).await } else { Ok(()) }
}

/// `is_whole` is false for the entry of read-only nodes, which has only some replicas.
async fn check_members(cluster: &Cluster, node: &Arc<ClickHouse>, name: &str, is_whole: bool) -> Result<()> {
    let mut sql = Printer::new(
        "SELECT count(), toBool(min(ifNull(internal_replication, 0))), maxIf(replica_num, is_local) \
         FROM system.clusters WHERE cluster = ",
    );
    sql.string(name).sql(" GROUP BY shard_num ORDER BY shard_num");
    let shards: Vec<(usize, bool, usize)> = node.rows_of_server(&sql.finish()).await?;
    let listed = cluster.shards.len();
    ensure!(!shards.is_empty(), "there is no such entry");
    ensure!(shards.len() == listed, "it has {} shards, and the config file has {listed}", shards.len());
    if !is_whole {
        return Ok(());
    }
    for (number, (shard, (replicas, is_internal, own))) in (1..).zip(cluster.shards.iter().zip(shards)) {
        let listed = shard.replicas.len();
        ensure!(replicas == listed, "its shard {number} has {replicas} replicas, and the config file has {listed}");
        ensure!(is_internal || replicas == 1, "its shard {number} needs `internal_replication`");
        // Behind another address, a server does not find itself.
        if own.checked_sub(1).and_then(|own| shard.replicas.get(own)).is_some_and(|there| !Arc::ptr_eq(there, node)) {
            bail!("that server is replica {own} of shard {number}, and the config file has another in that place");
        }
    }
    Ok(())
}

/// Tables replicate one another exactly where `{shard}` is the same.
async fn check_macros(cluster: &Cluster) -> Result<()> {
    let mut shards = HashSet::new();
    for shard in &cluster.shards {
        let mut names = HashSet::new();
        for node in &shard.replicas {
            let found = node.rows_of_server::<(String, String)>("SELECT getMacro('shard'), getMacro('replica')").await;
            names.extend(found.with_context(|| format!("{} needs the macros `shard` and `replica`", node.name()))?);
        }
        let (writer, own) =
            (shard.writer().name(), names.iter().map(|(shard, _)| shard.clone()).collect::<HashSet<_>>());
        ensure!(own.len() == 1, "the replicas of {writer} must have the same macro `shard`");
        ensure!(names.len() == shard.replicas.len(), "the replicas of {writer} must differ in the macro `replica`");
        ensure!(own.into_iter().all(|name| shards.insert(name)), "{writer} has the macro `shard` of another shard");
    }
    Ok(())
}
