//! The keys that say how messages become rows.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::OneOrMany;

/// The layout of a storage's messages.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Message {
    /// The hook that turns a message's bytes into a value, if they are not JSON.
    pub(crate) parser: Option<String>,
    /// How a number, boolean, list or object is spelled where a column takes text.
    #[serde(default)]
    pub(crate) style: Style,
    /// The path at which other paths start, such as `$.payload`. `$` is the whole message.
    pub(crate) root: Option<String>,
    /// Names for paths and expressions. Each can start a path in later names, rules and columns.
    /// One name can be `arrayJoin(<list>)`: the message then makes a row for each item of the list,
    /// and the name stands for that item.
    #[serde(default)]
    pub(crate) names: IndexMap<String, String>,
    /// Tested in order before the columns are read. The first that applies decides. A rule that reads
    /// an `arrayJoin` is tested for each item, and with `skip_if` leaves out only that item's row.
    #[serde(default)]
    pub(crate) rules: Vec<Rule>,
}

/// A way to spell values as text.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Style {
    /// As compact JSON with sorted keys: `true`, `1e-7`, `{"a":1,"b":2}`.
    #[default]
    Json,
    /// As Python does: `True`, `1e-07`, `{"b": 2, "a": 1}`. Messages may then hold `NaN` and `Infinity`.
    Python,
}

/// A condition on a message, under exactly one of these keys.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    /// The message is invalid unless this holds.
    pub(crate) require: Option<String>,
    /// The message is counted as skipped if this holds.
    pub(crate) skip_if: Option<String>,
    /// If this holds, the message asks for a change to stored rows. It is kept as it is.
    pub(crate) replacement_if: Option<String>,
}

/// A storage's place in Kafka.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stream {
    /// The topic to read, or a list of them.
    pub(crate) topic: OneOrMany,
    /// The consumer group, if not `nitrox-<storage>`.
    pub(crate) consumer_group: Option<String>,
    /// The topic that is told how far each partition has been stored, in Snuba's format.
    pub(crate) commit_log: Option<String>,
    /// When a message was first received, as a path or expression, for the commit log's `received_p99`.
    pub(crate) received: Option<String>,
    /// The topic that gets a copy of each invalid message, in Snuba's format.
    pub(crate) dead_letter_topic: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub(crate) struct Conversion {
    /// The value to store for each that a message can have, such as `{ ok: 0, failed: 1 }`. Any other
    /// does not fit the column.
    pub(crate) translate: Option<IndexMap<String, Value>>,
    /// The value to store when the message has none, or has null.
    pub(crate) missing: Option<Value>,
    /// The value to store, `null` included, when the message's does not fit the column. Without it,
    /// such a message is invalid.
    #[serde(default, deserialize_with = "present")]
    pub(crate) invalid: Option<Value>,
    /// The one JSON type that fits. Otherwise `"12"` is read as a number, `1` as true, and so on.
    pub(crate) only: Option<JsonType>,
}

impl Conversion {
    pub(super) const NONE: Self = Self { translate: None, missing: None, invalid: None, only: None };
}

/// A type of JSON value.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum JsonType {
    Boolean,
    Number,
    String,
}

impl JsonType {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Number => "number",
            Self::String => "string",
        }
    }
}

/// Tells `key: null` from no key at all.
fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}

impl From<Style> for nitrox_decode::Style {
    fn from(written: Style) -> Self {
        match written {
            Style::Json => Self::Json,
            Style::Python => Self::Python,
        }
    }
}
