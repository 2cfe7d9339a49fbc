//! `clusters`

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// ClickHouse servers that hold some storage sets. A node is `host` or `host:port`, with its HTTP port.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cluster {
    /// What messages call it.
    pub(crate) name: String,
    /// The sets that it holds. A set that several clusters hold is sliced, and each needs `slice`.
    pub(crate) storage_sets: Vec<String>,
    /// The replicas of each shard, in the order of ClickHouse's `remote_servers`. The first is the shard's
    /// writer. With more than one, tables are replicated.
    pub(crate) shards: Vec<Vec<String>>,
    /// The name of those shards in ClickHouse's `remote_servers`. With it, queries and inserts go through
    /// `Distributed` tables. Several shards need it, and so do `query_nodes`.
    pub(crate) cluster_name: Option<String>,
    /// Nodes that hold no rows, and take the queries and inserts.
    #[serde(default)]
    pub(crate) query_nodes: Vec<String>,
    /// Nodes for the queries that are not `consistent`.
    pub(crate) read_only: Option<ReadOnly>,
    /// Make replicated tables although each shard has one replica, so that more can be added later.
    #[serde(default)]
    pub(crate) replicated: bool,
    /// The database, if not `CLICKHOUSE_DATABASE`.
    pub(crate) database: Option<String>,
    /// The user, if not `CLICKHOUSE_USER`.
    pub(crate) user: Option<String>,
    /// The variable that holds the password, if not `CLICKHOUSE_PASSWORD`.
    pub(crate) password_variable: Option<String>,
    /// Which tenants of its sets it holds, if not all.
    pub(crate) slice: Option<Slice>,
}

/// Nodes that keep queries away from the writers. The cluster's other nodes stand in when these are down.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadOnly {
    /// Replicas from `shards` or, with `Distributed` tables, nodes that hold no rows.
    pub(crate) nodes: Vec<String>,
    /// The entry of `remote_servers` that they read, if not the cluster's: the same shards, with fewer replicas.
    pub(crate) cluster_name: Option<String>,
}

/// The rows in which a column's value, modulo 256, is in a range.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Slice {
    /// An integer column, such as a tenant's.
    pub(crate) by: String,
    /// The first remainder that the slice holds.
    pub(crate) from: u8,
    /// The last.
    pub(crate) to: u8,
    /// The slice's own topic in the place of each that the definitions name. Without any, the slices share a consumer.
    #[serde(default)]
    pub(crate) topics: BTreeMap<String, String>,
}

impl Cluster {
    pub(crate) fn is_replicated(&self) -> bool {
        self.replicated || self.shards.iter().any(|replicas| replicas.len() > 1)
    }
}

impl Slice {
    pub(crate) fn holds(&self, remainder: u8) -> bool {
        (self.from..=self.to).contains(&remainder)
    }

    pub(crate) fn topic<'a>(&'a self, defined: &'a str) -> &'a str {
        self.topics.get(defined).map_or(defined, String::as_str)
    }
}
