//! Which ClickHouse server does what.
//!
//! The *home* node is the one that the environment names. It holds Nitrox's own tables, and every
//! storage set that the config file gives to no [`Cluster`]. A set that it gives to several is sliced.

mod agreement;
mod check;
mod cluster;
mod failover;
mod health;
mod layout;
mod reader;
mod wanted;

use std::sync::Arc;

use anyhow::Result;
use nitrox_planner::Plan;

pub(crate) use self::cluster::{Cluster, Shard};
pub(crate) use self::layout::{install, places, slices};
pub(crate) use self::reader::Reader;
use crate::clickhouse::{ClickHouse, Connection, Epoch, Error};
use crate::config;

/// Stands for the storage set of Nitrox's own tables. No definition can name it.
pub(crate) const OWN_SET: &str = "";

pub(crate) struct Clusters {
    /// The home node as a cluster, and then those of the config file, as [`places`] numbers them.
    all: Vec<Cluster>,
}

impl Clusters {
    /// Connects to nothing yet.
    pub(crate) fn new(connection: &Connection) -> Result<Self> {
        let mut clients = cluster::Clients::new(connection);
        let mut all = vec![Cluster::single(clients.home())];
        for described in &config::get().clusters {
            all.push(Cluster::new(described, &mut clients)?);
        }
        let clusters = Self { all };
        clusters.check_slices_are_apart()?;
        Ok(clusters)
    }

    /// Holds Nitrox's own tables.
    pub(crate) fn home(&self) -> &Arc<ClickHouse> {
        self.home_cluster().shards[0].writer()
    }

    pub(crate) fn home_cluster(&self) -> &Cluster {
        &self.all[0]
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Arc<ClickHouse>> {
        self.all.iter().flat_map(Cluster::nodes)
    }

    /// Where `plan` runs.
    pub(crate) fn reader(&self, plan: &Plan, consistent: bool) -> Reader<'_> {
        Reader { cluster: &self.all[plan.cluster], consistent }
    }

    /// The cluster of each of the set's slices. A set that is not sliced has one.
    pub(crate) fn holding(&self, set: &str) -> impl Iterator<Item = &Cluster> + use<'_> {
        layout::numbers(set).into_iter().map(|number| &self.all[number])
    }

    /// Every shard of every slice.
    pub(crate) fn shards(&self, set: &str) -> Vec<&Shard> {
        self.holding(set).flat_map(|cluster| &cluster.shards).collect()
    }

    /// Of all the servers that a batch is sent to: the home node, and the writers of the set or of one slice.
    pub(crate) async fn epoch(&self, set: &str, slice: Option<usize>) -> Result<Epoch, Error> {
        let clusters = self.holding(set).enumerate().filter(|(number, _)| slice.is_none_or(|only| only == *number));
        let writers = clusters.flat_map(|(_, cluster)| &cluster.shards).map(Shard::writer);
        let mut servers: Vec<&ClickHouse> = vec![self.home()];
        servers.extend(writers.filter(|writer| !Arc::ptr_eq(writer, self.home())).map(Arc::as_ref));
        Epoch::of(&servers).await
    }

    /// Two blocks of one batch have the same token, so a table that got both would drop the second.
    fn check_slices_are_apart(&self) -> Result<()> {
        for set in config::get().clusters.iter().flat_map(|cluster| &cluster.storage_sets) {
            let mut seen = std::collections::HashSet::new();
            for node in self.shards(set).into_iter().flat_map(|shard| &shard.replicas) {
                let name = node.name();
                anyhow::ensure!(seen.insert(name.clone()), "`{set}` is given to {name} twice");
            }
        }
        Ok(())
    }
}
