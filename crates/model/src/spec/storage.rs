use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ColumnOrType, Deletes, Message, OneOrMany, Replacements, Stream};

/// A table. Its rows come from messages, unless it is a rollup, a twin or a merge of others.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Storage {
    /// Entities list it under `storages`, and messages are posted to `/ingest/<name>`.
    pub(crate) name: String,
    /// What a row is, for people.
    pub(crate) description: Option<String>,
    /// The storage whose rows this one sums up as they are inserted. Each column's `from` is then an
    /// expression over that storage: an aggregate, or a dimension to group by.
    pub(crate) rollup_of: Option<String>,
    /// For a rollup: the condition that a row of the source must meet to be counted.
    pub(crate) r#where: Option<String>,
    /// For a rollup: names for expressions over the source, which later names and `from` can use. An
    /// entity over the rollup can aggregate them as its columns do.
    #[serde(default)]
    pub(crate) names: IndexMap<String, String>,
    /// For a rollup: hold every row once for each of several spans of time. The name `granularity` then
    /// says which, and a bucket is `toStartOfInterval(<time>, toIntervalSecond(granularity))`.
    pub(crate) granularities: Option<Granularities>,
    /// The storages whose rows this one reads as one table. It has no `table` and no `columns`.
    pub(crate) merge_of: Option<Merge>,
    /// The storage whose table this one reads, for queries that need not see the latest writes.
    /// A twin has no other keys.
    pub(crate) twin_of: Option<String>,
    /// The name by which the config file puts it on a cluster, if not its own. A rollup or a twin is in
    /// its source's set, and a merge in that of its first storage.
    pub(crate) storage_set: Option<String>,
    /// How ClickHouse keeps the rows.
    pub(crate) table: Option<Table>,
    /// The columns by name, each a type or an object.
    #[serde(default)]
    pub(crate) columns: IndexMap<String, ColumnOrType>,
    /// A condition that every query adds, such as `deleted = 0`.
    pub(crate) filter: Option<String>,
    /// Drop the older versions of rows in every query, and not only in `consistent` ones.
    #[serde(default)]
    pub(crate) r#final: bool,
    /// Conditions that hold for every row. A query that states one does not pay for it.
    #[serde(default)]
    pub(crate) assume: Vec<String>,
    /// Columns whose conditions are tested before other columns are read, the most selective first.
    #[serde(default)]
    pub(crate) prewhere: Vec<String>,
    /// ClickHouse settings for every query that reads the storage.
    #[serde(default)]
    pub(crate) query_settings: IndexMap<String, Setting>,
    /// How a message is laid out, and which messages make no row.
    #[serde(default)]
    pub(crate) message: Message,
    /// With `--record-queries`, give this storage a message about each request to the query API.
    #[serde(default)]
    pub(crate) records_queries: bool,
    /// Where in Kafka the messages are. Without it they can only be posted over HTTP.
    pub(crate) stream: Option<Stream>,
    /// How messages change rows that are already stored.
    pub(crate) replacements: Option<Replacements>,
    /// Allows `DELETE /<storage>`.
    pub(crate) deletes: Option<Deletes>,
    /// Keep rows that are older than the operator's retention ceiling, because they are not events.
    #[serde(default)]
    pub(crate) outlives_ceiling: bool,
}

/// The spans of time for which a rollup keeps rows.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Granularities {
    /// The length of each.
    pub(crate) seconds: Vec<u32>,
    /// What `granularity` is for each, if not its seconds.
    pub(crate) codes: Option<Vec<u32>>,
    /// The source's array of the granularities in which a row is counted, if not in all.
    pub(crate) from: Option<String>,
    /// The seconds that a query reads if it names no granularity, if not the fewest.
    pub(crate) default: Option<u32>,
}

/// Several storages as one.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Merge {
    /// Their names.
    pub(crate) storages: Vec<String>,
    /// Columns that all of them have. Each is queried as in the first, and is nullable if it is in any.
    pub(crate) columns: Vec<String>,
}

/// The table of a storage. Keys are expressions over its columns.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    /// The table's name, if not `<storage>_local`.
    pub(crate) name: Option<String>,
    /// The name of its `Distributed` table on a cluster, if not `name` with `_dist` for `_local`.
    pub(crate) distributed: Option<String>,
    /// The name of a rollup's materialized view, if not `<storage>_mv_local`.
    pub(crate) view: Option<String>,
    /// `MergeTree`, `SummingMergeTree`, `AggregatingMergeTree`, `ReplacingMergeTree` or
    /// `ReplacingMergeTree(<version column>)`.
    pub(crate) engine: String,
    /// What the table is divided by. Old rows are dropped most cheaply a partition at a time.
    pub(crate) partition_by: Option<OneOrMany>,
    /// The sort key. Start it with the tenant columns.
    pub(crate) order_by: OneOrMany,
    /// The leading part of `order_by` that is indexed, if not all of it.
    pub(crate) primary_key: Option<OneOrMany>,
    /// The part of the primary key by which `SAMPLE` picks rows.
    pub(crate) sample_by: Option<String>,
    /// What decides a row's shard on a cluster.
    pub(crate) shard_by: Option<String>,
    /// When a row expires, such as `timestamp + toIntervalDay(90)`.
    pub(crate) ttl: Option<String>,
    /// ClickHouse's settings for the table.
    #[serde(default)]
    pub(crate) settings: IndexMap<String, Setting>,
}

/// The value of a ClickHouse setting.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Setting {
    Number(i64),
    Text(String),
}
