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
        let mut nodes = self.home_cluster().wanted(arena, datasets, 0, None).await?;
        for (number, described) in (1..).zip(&config::get().clusters) {
            nodes.extend(self.all[number].wanted(arena, datasets, number, Some(described)).await?);
        }
        Ok(Nodes(nodes))
    }
}

impl Cluster {
    /// The home node has the `number` 0, and is not `described` in the config file.
    async fn wanted<'a>(
        &'a self,
        arena: &'a Arena,
        datasets: &'static Datasets,
        number: usize,
        described: Option<&'static config::Cluster>,
    ) -> Result<Vec<Node<'a>>> {
        let mut is_utc = true;
        for node in self.nodes() {
            is_utc &= node.server().await?.is_utc;
        }
        if let Some(described) = described {
            let checked = agreement::check(self, described).await;
            checked.with_context(|| format!("the cluster `{}` cannot work", described.name))?;
        }

        let catalog = datasets.catalog;
        let is_here = |storage: &Storage<'_>| storage.owns_table && numbers(storage.set).contains(&number);
        let storages: Vec<&'a Storage<'a>> = catalog.storages.iter().filter(|storage| is_here(storage)).collect();
        let mut local = Vec::new();
        for &storage in &storages {
            let keeper_path = described.and_then(|described| keeper_path(arena, self, described, storage));
            local.push(Wanted { table: Table { keeper_path, ..storage.table }, storage: Some(storage) });
        }
        if described.is_none() {
            local.extend(migrate::own_tables().map(Wanted::own));
        } else if datasets.writers.iter().any(|writer| writer.replacer.is_some() && is_here(writer.storage)) {
            local.push(Wanted::own(&replacements::APPLIED));
        }

        let mut nodes = Vec::new();
        for shard in &self.shards {
            for (position, clickhouse) in shard.replicas.iter().enumerate() {
                nodes.push(Node { catalog, clickhouse, tables: local.clone(), follows: position > 0 });
            }
        }
        for clickhouse in self.nodes() {
            let Some(name) = described.and_then(|described| self.name_on(described, clickhouse)) else { break };
            let tables = storages.iter().map(|storage| distributed(arena, name, storage)).collect();
            nodes.push(Node { catalog, clickhouse, tables, follows: false });
        }
        if !is_utc {
            for wanted in nodes.iter_mut().flat_map(|node| &mut node.tables) {
                pin(arena, &mut wanted.table);
            }
        }
        Ok(nodes)
    }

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
