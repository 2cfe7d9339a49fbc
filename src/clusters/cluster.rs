//! The servers of one cluster.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use nitrox_planner::catalog::Table;
use nitrox_planner::sql::Printer;

use super::failover::Choice;
use super::layout;
use crate::clickhouse::{ClickHouse, Connection, Error};
use crate::config;

/// An insert returns once the shards have its rows, and gives them to each shard's first replica.
const DISTRIBUTED_INSERT: [(&str, &str); 4] = [
    ("distributed_foreground_insert", "1"),
    ("load_balancing", "in_order"),
    ("skip_unavailable_shards", "0"),
    ("session_timezone", "UTC"),
];

pub(crate) struct Cluster {
    pub(crate) shards: Vec<Shard>,
    /// Whether queries and inserts go through `Distributed` tables.
    pub(super) is_distributed: bool,
    /// The nodes that take inserts and consistent queries.
    pub(super) entries: Choice,
    /// The nodes that take the other queries.
    pub(super) readers: Choice,
}

pub(crate) struct Shard {
    /// The first is the writer.
    pub(crate) replicas: Vec<Arc<ClickHouse>>,
}

impl Cluster {
    pub(super) fn single(node: Arc<ClickHouse>) -> Self {
        let only = || Choice::new(vec![node.clone()], Vec::new());
        Self { is_distributed: false, entries: only(), readers: only(), shards: vec![Shard { replicas: vec![node] }] }
    }

    pub(super) fn new(described: &config::Cluster, clients: &mut Clients<'_>) -> Result<Self> {
        let mut connect = |addresses: &[String]| {
            let connected = addresses.iter().map(|address| clients.get(described, address));
            connected.collect::<Result<Vec<_>>>().with_context(|| format!("in the cluster `{}`", described.name))
        };
        let shards = described.shards.iter().map(|replicas| Ok(Shard { replicas: connect(replicas)? }));
        let shards = shards.collect::<Result<Vec<_>>>()?;
        let (mut entries, mut readers) = (connect(&described.query_nodes)?, connect(&described.query_nodes)?);
        if entries.is_empty() {
            entries.extend(shards.iter().map(|shard| shard.writer().clone()));
            readers.extend(shards.iter().flat_map(|shard| shard.replicas.clone()));
        }
        let readers = match &described.read_only {
            None => Choice::new(readers, Vec::new()),
            Some(read_only) => {
                let preferred = connect(&read_only.nodes)?;
                readers.retain(|node| !preferred.iter().any(|other| Arc::ptr_eq(node, other)));
                Choice::new(preferred, readers)
            }
        };
        let entries = Choice::new(entries, Vec::new());
        Ok(Self { shards, is_distributed: described.cluster_name.is_some(), entries, readers })
    }

    /// Each once.
    pub(super) fn nodes(&self) -> Vec<&Arc<ClickHouse>> {
        let mut nodes: Vec<_> = self.shards.iter().flat_map(|shard| &shard.replicas).collect();
        for reader in self.readers.nodes() {
            if !nodes.iter().any(|node| Arc::ptr_eq(node, reader)) {
                nodes.push(reader);
            }
        }
        nodes
    }

    /// The name under which `table` takes inserts.
    pub(crate) fn name_of<'a>(&self, table: &Table<'a>) -> &'a str {
        if self.is_distributed { table.distributed } else { table.name }
    }

    /// Like [`ClickHouse::insert`]. The token reaches each shard, whichever node passes it on.
    pub(crate) async fn insert(&self, statement: &str, block: Bytes, token: &str) -> Result<(), Error> {
        let settings: &[_] = if self.is_distributed { &DISTRIBUTED_INSERT } else { &[] };
        self.entries.run(|node| node.insert_with(statement, block.clone(), token, settings)).await
    }
}

impl Shard {
    pub(crate) fn writer(&self) -> &Arc<ClickHouse> {
        &self.replicas[0]
    }

    /// Waits until `replica` has every part of `table` that any replica has taken so far.
    pub(crate) async fn catch_up(&self, replica: &ClickHouse, table: &str) -> Result<(), Error> {
        if self.replicas.len() == 1 {
            return Ok(());
        }
        replica.execute_long(&Printer::new("SYSTEM SYNC REPLICA ").name(table).sql(" LIGHTWEIGHT").finish(), &[]).await
    }
}

/// Makes one client for each database, however many clusters name it.
pub(super) struct Clients<'a> {
    home: &'a Connection,
    made: Vec<(String, Arc<ClickHouse>)>,
}

impl<'a> Clients<'a> {
    pub(super) fn new(home: &'a Connection) -> Self {
        let node = ClickHouse::new(home).refusing_distributed(layout::undistributed());
        Self { home, made: vec![(home.login.user.clone(), Arc::new(node))] }
    }

    pub(super) fn home(&self) -> Arc<ClickHouse> {
        self.made[0].1.clone()
    }

    fn get(&mut self, cluster: &config::Cluster, address: &str) -> Result<Arc<ClickHouse>> {
        let mut connection = self.home.clone();
        let (host, port) = split_address(address)?;
        (connection.host, connection.port) = (host.to_owned(), port.unwrap_or(connection.port));
        connection.database = cluster.database.clone().unwrap_or(connection.database);
        connection.login.user = cluster.user.clone().unwrap_or(connection.login.user);
        if let Some(variable) = &cluster.password_variable {
            // The cause would quote a value that is not Unicode, and the name may be the password itself.
            let password = std::env::var(variable).ok();
            connection.login.password = password.context("the variable that `password_variable` names is not set")?;
        }
        let (user, node) = (connection.login.user.clone(), Arc::new(ClickHouse::new(&connection)));
        if let Some((_, made)) = self.made.iter().find(|made| made.0 == user && made.1.name() == node.name()) {
            return Ok(made.clone());
        }
        self.made.push((user, node.clone()));
        Ok(node)
    }
}

/// `host`, `host:port`, `[ipv6]` or `[ipv6]:port`.
fn split_address(address: &str) -> Result<(&str, Option<u16>)> {
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (host, Some(port.parse::<u16>())),
        _ => (address, None),
    };
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let is_host = bracketed.map_or(is_name, |ip| ip.parse::<std::net::Ipv6Addr>().is_ok());
    // The address is not quoted, since a URL may hold a password.
    ensure!(is_host && !matches!(port, Some(Err(_))), "a node is written `host`, `host:port` or `[ipv6]:port`");
    Ok((bracketed.unwrap_or(host), port.transpose()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_host_and_perhaps_a_port() {
        assert_eq!(split_address("ch-1.internal").unwrap(), ("ch-1.internal", None));
        assert_eq!(split_address("10.0.0.1:8124").unwrap(), ("10.0.0.1", Some(8124)));
        assert_eq!(split_address("[::1]").unwrap(), ("::1", None));
        assert_eq!(split_address("[::1]:1").unwrap(), ("::1", Some(1)));
        for wrong in ["", ":1", "a:", "a:70000", "::1", "http://a:1", "a b", "[a]"] {
            assert!(split_address(wrong).is_err(), "{wrong}");
        }
    }
}
