use indexmap::IndexMap;
use nitrox_planner::catalog;
use schemars::JsonSchema;
use serde::Deserialize;

/// What a query matches. It has the columns of its storage, and lists only what differs.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entity {
    /// Queries say `MATCH (<name>)`.
    pub(crate) name: String,
    /// What a row is, for people.
    pub(crate) description: Option<String>,
    /// SnQL without parameters, on which the playground opens. Only its syntax is checked, and it is not inherited.
    /// A tenant's token is not shown it.
    pub(crate) example: Option<String>,
    /// Another entity that this one starts from. Its columns, functions and relationships are added
    /// to, and its other keys replaced.
    pub(crate) extends: Option<String>,
    /// The entity's own storage, and before it any that should serve a query in its place: rollups,
    /// which do when they give exactly the same answer, and read-only twins.
    #[serde(default)]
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
    /// Columns besides the tenant's for which every query must name values.
    #[serde(default)]
    pub(crate) required_columns: Vec<String>,
    /// `GRANULARITY` must be a multiple of this many seconds.
    #[schemars(range(min = 1, max = 4_294_967_295_u32))]
    pub(crate) least_granularity: Option<u32>,
    /// The longest time range that the entity's own storage serves. Its rollups serve any.
    pub(crate) longest_range_hours: Option<u16>,
    /// How a query for a few rows or groups out of very many may be run in steps.
    pub(crate) split: Option<Vec<Splitter>>,
    /// Entities that each hold some of this one's rows, and that answer the queries about only those.
    pub(crate) parts: Option<Parts>,
    /// Lets queries be registered to run on a schedule. It is not inherited.
    pub(crate) subscriptions: Option<super::Subscriptions>,
    /// The joins that start at this entity, by name: `MATCH (a: this) -[name]-> (b: other)`.
    #[serde(default)]
    pub(crate) relationships: IndexMap<String, Relationship>,
    /// Mixins whose columns and functions the entity has too. Its own take precedence.
    #[serde(default)]
    pub(crate) include: Vec<String>,
    /// Columns of the storage that queries cannot name.
    #[serde(default)]
    pub(crate) omit: Vec<String>,
    /// Columns, and functions like `apdex()`, that a query may name though the entity lacks them. Unless
    /// `columns` gives a value, they are NULL, and so is any call that takes them.
    #[serde(default)]
    pub(crate) absent: Vec<String>,
    /// Further columns, by name. A name like `tags[key]` gives one key a meaning of its own.
    #[serde(default)]
    pub(crate) columns: IndexMap<String, EntityColumn>,
    /// Functions for queries, each a signature such as `slow_rate(threshold)` with an expression.
    /// Inside its own expression, a function's name means ClickHouse's function.
    #[serde(default)]
    pub(crate) functions: IndexMap<String, Function>,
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
    pub(crate) absent: Vec<String>,
    /// As in an entity.
    #[serde(default)]
    pub(crate) columns: IndexMap<String, EntityColumn>,
    /// As in an entity.
    #[serde(default)]
    pub(crate) functions: IndexMap<String, Function>,
}

/// A storage's name, or a storage with the circumstances in which it serves.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Route {
    Plain(String),
    Conditional(Conditional),
}

/// A storage that serves when any of its conditions holds, even though its answer may differ.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Conditional {
    /// The storage's name.
    pub(crate) storage: String,
    /// When the query's time range starts more than this many days ago.
    pub(crate) older_than_days: Option<u16>,
    /// When the request's referrer starts with this text.
    pub(crate) referrer_starts_with: Option<String>,
    /// For a rollup: when it would give the same answer, were the time range in whole buckets. A bucket
    /// counts if it starts in the range.
    #[serde(default)]
    pub(crate) whatever_the_range: bool,
}

/// A column that is worked out when it is queried. With only a `type`, it is the storage's
/// column as that type.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EntityColumn {
    /// The type of the expression, spelled as in ClickHouse.
    #[serde(rename = "type")]
    pub(crate) ty: Option<String>,
    /// What the column means, for people.
    pub(crate) description: Option<String>,
    /// An expression over other columns. In it, the column's own name means the storage's column.
    #[serde(rename = "as")]
    pub(crate) expr: Option<String>,
    /// A time column, which this one cuts to the query's `GRANULARITY`.
    pub(crate) bucket_of: Option<String>,
    /// An array of keys and an array of values, which this column makes one that can be subscripted.
    pub(crate) pairs_of: Option<Vec<String>>,
}

/// A function's expression, alone or with what its arguments must be.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Function {
    Plain(String),
    Checked(CheckedFunction),
}

/// A function that refuses a column or a literal of the wrong kind.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CheckedFunction {
    /// The function's expression.
    #[serde(rename = "as")]
    pub(crate) expr: String,
    /// Arguments by name, each with what it must be.
    pub(crate) arguments: IndexMap<String, Demand>,
}

/// A kind of value.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Demand {
    Unsigned,
    Integer,
    Number,
    Text,
    Time,
}

/// `time` reads a window of the range at a time. `columns` picks the rows before it reads most columns.
/// `groups` looks up the groups that have a row which `HAVING` needs, before it aggregates any.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Splitter {
    Time,
    Columns,
    Groups,
}

/// A query goes to the part to which its conditions on `column` confine it, or else to the one part
/// to which none of its names is `absent`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parts {
    /// The column of text whose value says which part a row is in.
    pub(crate) column: String,
    /// Values, each with its entity.
    pub(crate) values: IndexMap<String, String>,
    /// The entity of every other value.
    pub(crate) otherwise: String,
}

/// A join from this entity, on the left, to another.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Relationship {
    /// The entity on the right.
    pub(crate) entity: String,
    /// `inner` unless given.
    #[serde(default)]
    pub(crate) join: Join,
    /// Columns of this entity, each with the column on the right that must equal it.
    pub(crate) keys: IndexMap<String, String>,
}

/// `left` keeps the rows that have no match, and `inner` drops them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Join {
    #[default]
    Inner,
    Left,
}

impl Route {
    pub(crate) fn storage(&self) -> &str {
        match self {
            Self::Plain(storage) | Self::Conditional(Conditional { storage, .. }) => storage,
        }
    }
}

impl From<Demand> for catalog::Demand {
    fn from(written: Demand) -> Self {
        match written {
            Demand::Unsigned => Self::Unsigned,
            Demand::Integer => Self::Integer,
            Demand::Number => Self::Number,
            Demand::Text => Self::Text,
            Demand::Time => Self::Time,
        }
    }
}

impl From<Splitter> for catalog::Splitter {
    fn from(written: Splitter) -> Self {
        match written {
            Splitter::Time => Self::Time,
            Splitter::Columns => Self::Columns,
            Splitter::Groups => Self::Groups,
        }
    }
}
