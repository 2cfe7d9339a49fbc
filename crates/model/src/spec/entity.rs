use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// What a query matches. It has the columns of its storage, and lists only what differs.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entity {
    /// Queries say `MATCH (<name>)`.
    pub(crate) name: String,
    /// What a row is, for people.
    #[expect(dead_code, reason = "for the readers of the file")]
    description: Option<String>,
    /// The entity's own storage, and before it any that should serve a query in its place: rollups,
    /// which do when they give exactly the same answer, and read-only twins.
    pub(crate) storages: Vec<Route>,
    /// Every query must bound this column on both sides. The column `time` is this one cut to the
    /// query's `GRANULARITY`.
    pub(crate) time_column: Option<String>,
    /// Every query must name values for each of these columns.
    #[serde(default)]
    pub(crate) tenant_columns: Vec<String>,
    /// Let any query read the rows of every tenant. Needed in place of `tenant_columns`.
    #[serde(default)]
    pub(crate) cross_tenant: bool,
    /// Mixins whose columns and functions the entity has too. Its own take precedence.
    #[serde(default)]
    pub(crate) include: Vec<String>,
    /// Columns of the storage that queries cannot name.
    #[serde(default)]
    pub(crate) omit: Vec<String>,
    /// Further columns, by name. A name like `tags[key]` gives one key a meaning of its own.
    #[serde(default)]
    pub(crate) columns: IndexMap<String, EntityColumn>,
    /// Functions for queries, each a signature such as `slow_rate(threshold)` with an expression.
    /// Inside its own expression, a function's name means ClickHouse's function.
    #[serde(default)]
    pub(crate) functions: IndexMap<String, String>,
}

/// Columns and functions that several entities share.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mixin {
    /// Entities list it under `include`.
    pub(crate) name: String,
    /// What it is for, for people.
    #[expect(dead_code, reason = "for the readers of the file")]
    description: Option<String>,
    /// As in an entity.
    #[serde(default)]
    pub(crate) columns: IndexMap<String, EntityColumn>,
    /// As in an entity.
    #[serde(default)]
    pub(crate) functions: IndexMap<String, String>,
}

/// A storage's name, or a storage with the circumstances in which it serves.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Route {
    Plain(String),
    Conditional(Conditional),
}

/// A storage that serves when any of its conditions holds, even though its answer may differ.
/// It must have every column that the entity reads.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Conditional {
    /// The storage's name.
    pub(crate) storage: String,
    /// When the query's time range starts more than this many days ago.
    pub(crate) older_than_days: Option<u16>,
    /// When the request's referrer starts with this text.
    pub(crate) referrer_starts_with: Option<String>,
}

/// A column that is worked out when it is queried. It has either `as` or `bucket_of`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EntityColumn {
    /// The type of the expression, spelled as in ClickHouse.
    #[serde(rename = "type")]
    pub(crate) ty: Option<String>,
    /// What the column means, for people.
    #[expect(dead_code, reason = "for the readers of the file")]
    description: Option<String>,
    /// An expression over other columns. In it, the column's own name means the storage's column.
    #[serde(rename = "as")]
    pub(crate) expr: Option<String>,
    /// A time column, which this one cuts to the query's `GRANULARITY`.
    pub(crate) bucket_of: Option<String>,
}

impl Route {
    pub(crate) fn storage(&self) -> &str {
        match self {
            Self::Plain(storage) | Self::Conditional(Conditional { storage, .. }) => storage,
        }
    }
}
