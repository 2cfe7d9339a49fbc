//! The tables that each server is to have. A migration sends its statements to each, and none `ON CLUSTER`.

use std::sync::Arc;

use anyhow::{Context, Result};
use nitrox_language::Arena;
use nitrox_planner::catalog::{Engine, Storage, Table, TableColumn};

use super::layout::numbers;
use super::{Cluster, Clusters, agreement};
use crate::clickhouse::{ClickHouse, zone};
use crate::migrate::{self, Node, Nodes, Wanted};
use crate::{Datasets, config, replacements};

impl Clusters {
    /// In the order in which they are migrated. A server comes once for its rows, and again for the
    /// `Distributed` tables, which must not get ahead of any shard.
    pub(crate) async fn wanted<'a>(&'a self, arena: &'a Arena, datasets: &'static Datasets) -> Result<Nodes<'a>> {
        let (catalog, mut nodes) = (datasets.catalog, Vec::new());
        let described = [None].into_iter().chain(config::get().clusters.iter().map(Some));
        for (number, (cluster, described)) in self.all.iter().zip(described).enumerate() {
            let mut is_utc = true;
            for node in cluster.nodes() {
                is_utc &= node.server().await?.is_utc;
            }
            if let Some(described) = described {
                let name = &described.name;
                agreement::check(cluster, described)
                    .await
                    .with_context(|| format!("the cluster `{name}` cannot work"))?;
            }
            let is_here = |storage: &&Storage<'_>| storage.owns_table && numbers(storage.set).contains(&number);
            let storages: Vec<&'a Storage<'a>> = catalog.storages.iter().filter(is_here).collect();
            let node = |clickhouse: &'a ClickHouse, mut tables: Vec<Wanted<'a>>, follows| {
                tables.iter_mut().filter(|_| !is_utc).for_each(|wanted| pin(arena, &mut wanted.table));
                Node { catalog, clickhouse, tables, follows }
            };

            let mut local: Vec<_> = (storages.iter().copied())
                .map(|storage| {
                    let keeper_path = described.and_then(|described| keeper_path(arena, cluster, described, storage));
                    Wanted { table: Table { keeper_path, ..storage.table }, storage: Some(storage) }
                })
                .collect();
            let is_replaced =
                datasets.writers.iter().any(|writer| writer.replacer.is_some() && is_here(&writer.storage));
            let own: Vec<_> = match described {
                None => migrate::own_tables().collect(),
                Some(_) => is_replaced.then_some(&replacements::APPLIED).into_iter().collect(),
            };
            local.extend(own.into_iter().map(|table| Wanted { table: *table, storage: None }));
            for (position, replica) in cluster.shards.iter().flat_map(|shard| shard.replicas.iter().enumerate()) {
                nodes.push(node(replica, local.clone(), position > 0));
            }
            for server in cluster.nodes() {
                let Some(name) = described.and_then(|described| cluster.name_on(described, server)) else { break };
                nodes.push(node(
                    server,
                    storages.iter().map(|storage| distributed(arena, name, storage)).collect(),
                    false,
                ));
            }
        }
        Ok(Nodes(nodes))
    }
}

impl Cluster {
    /// The entry of `remote_servers` that the `Distributed` tables of `node` read.
    pub(super) fn name_on<'a>(&self, described: &'a config::Cluster, node: &Arc<ClickHouse>) -> Option<&'a str> {
        let is_preferred = self.readers.preferred().any(|reader| Arc::ptr_eq(reader, node));
        let read_only = described.read_only.as_ref().filter(|_| is_preferred);
        read_only.and_then(|read_only| read_only.cluster_name.as_deref()).or(described.cluster_name.as_deref())
    }
}

/// As Snuba has it. Slices may share a Keeper and the names of their shards, so theirs name the cluster too.
fn keeper_path<'a>(
    arena: &'a Arena,
    cluster: &Cluster,
    described: &config::Cluster,
    storage: &Storage<'_>,
) -> Option<&'a str> {
    let slice = described.slice.as_ref().map(|_| format!("-{}", described.name)).unwrap_or_default();
    let (set, database, table) = (storage.set, cluster.shards[0].writer().database(), storage.table.name);
    described
        .is_replicated()
        .then(|| arena.text(&format!("/clickhouse/tables/{set}{slice}/{{shard}}/{database}/{table}")))
}

fn distributed<'a>(arena: &'a Arena, cluster: &'a str, storage: &Storage<'a>) -> Wanted<'a> {
    let local = storage.table;
    let plain = |column: &TableColumn<'a>| TableColumn {
        computed: column.computed,
        ..TableColumn::new(column.name, column.ty)
    };
    let table = Table {
        engine: Engine::Distributed(cluster, local.name),
        // A rollup's rows stay on the shard of their source's.
        shard_by: local.shard_by.filter(|_| storage.rollup.is_none()),
        ..Table::new(local.distributed, arena.alloc_slice_fill_iter(local.columns.iter().map(plain)), &[])
    };
    Wanted { table, storage: None }
}

fn pin<'a>(arena: &'a Arena, table: &mut Table<'a>) {
    let pinned = |column: &TableColumn<'a>| TableColumn { ty: zone::pin(arena, column.ty), ..*column };
    table.columns = arena.slice(&table.columns.iter().map(pinned).collect::<Vec<_>>());
}
