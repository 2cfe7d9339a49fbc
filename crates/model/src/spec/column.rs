use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Conversion, OneOrMany};

/// A type, spelled as in ClickHouse, or an object with the type and more.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum ColumnOrType {
    Type(String),
    Column(Box<Column>),
}

/// A column of a storage.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(crate) struct Column {
    /// The type, spelled as in ClickHouse. `Nested(key K, value V)` and `Map(K, V)` can be
    /// subscripted in queries, as in `tags[campaign]`. In a rollup, it can be left to follow from `from`.
    #[serde(rename = "type")]
    pub(crate) ty: Option<String>,
    /// What the column means, for people.
    pub(crate) description: Option<String>,
    #[serde(flatten)]
    pub(crate) field: Field,
    /// Like `missing`, and also the column's `DEFAULT` in the table.
    pub(crate) default: Option<Value>,
    /// An expression over the row's other columns, which ClickHouse works out as it inserts the row.
    pub(crate) materialized: Option<String>,
    /// Write nothing to the column, so that it holds its type's zero.
    #[serde(default)]
    pub(crate) unfilled: bool,
    /// Queries see the empty string as NULL.
    #[serde(default)]
    pub(crate) empty_is_null: bool,
    /// For a key/value column: a key that is absent reads as NULL, and not as zero or the empty string.
    #[serde(default)]
    pub(crate) absent_is_null: bool,
    /// A tenant's token cannot read the column, or what an entity, a rollup or ClickHouse works out from it.
    #[serde(default)]
    pub(crate) private: bool,
    /// The key that this column holds, such as `tags[environment]`. Queries for the key read this
    /// column, and unless it has a `from`, the key's value fills it.
    pub(crate) promoted_from: Option<String>,
    /// For a key/value column of strings: keep an indexed hash of each pair, which speeds up
    /// filters like `tags[k] = 'v'`. Where a row repeats a key, such a filter then looks at every pair.
    #[serde(default)]
    pub(crate) hash_index: bool,
    /// For a nested column of two fields: store its pairs sorted by key, then by value.
    #[serde(default)]
    pub(crate) sorted: bool,
    /// For a nested column: fields whose items stay together in a query that has `arrayJoin` on each
    /// of them. A `key` and a `value` always do.
    #[serde(default)]
    pub(crate) joined_together: Vec<String>,
    /// For a nested column: the fields that need more than their type. Their paths start at an item.
    #[serde(default)]
    pub(crate) fields: IndexMap<String, Field>,
}

/// What a column and a field of a nested column both can have.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(crate) struct Field {
    /// Where the value comes from, if not from the key of the column's name: a path in the message
    /// such as `request.path`, or an expression over paths. In a rollup, an expression over its source.
    pub(crate) from: Option<String>,
    #[serde(flatten)]
    pub(crate) conversion: Conversion,
    /// The column's `DEFAULT` in the table, as an expression over the row's other columns.
    pub(crate) default_as: Option<String>,
    /// `hex`: queries see a UUID without dashes, and an integer as hexadecimal digits, which is then
    /// also how messages write it.
    pub(crate) shown_as: Option<Shown>,
    /// A data-skipping index on the column, such as `minmax`, `bloom_filter` or `set(100)`.
    pub(crate) index: Option<String>,
    /// How ClickHouse compresses the column, such as `[Delta, ZSTD(1)]`.
    pub(crate) codec: Option<OneOrMany>,
    /// When the column's value expires, such as `timestamp + toIntervalDay(30)`.
    pub(crate) ttl: Option<String>,
    /// Its former name. A table that has that column gets it renamed, and keeps its values.
    pub(crate) renamed_from: Option<String>,
}

/// How queries see a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shown {
    Hex,
}

impl Column {
    pub(crate) fn is_filled(&self) -> bool {
        !self.unfilled && self.materialized.is_none()
    }
}

impl ColumnOrType {
    pub(crate) fn ty(&self) -> Option<&str> {
        match self {
            Self::Type(ty) => Some(ty),
            Self::Column(column) => column.ty.as_deref(),
        }
    }

    pub(crate) fn details(&self) -> Option<&Column> {
        match self {
            Self::Type(_) => None,
            Self::Column(column) => Some(column),
        }
    }
}

impl Field {
    /// What a column has that is only a type.
    pub(crate) const BARE: &'static Self = &Self {
        from: None,
        conversion: Conversion::NONE,
        default_as: None,
        shown_as: None,
        index: None,
        codec: None,
        ttl: None,
        renamed_from: None,
    };
}
