//! The keys that let stored rows be changed.

use schemars::JsonSchema;
use serde::Deserialize;

/// What to do with the messages that a `replacement_if` rule picks.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Replacements {
    /// The hook that takes such a message, and returns a `Result<Option<Replacement>>`.
    pub(crate) hook: String,
    /// Each replacement is about the rows with one value of this column, an integer or a `String`.
    pub(crate) tenant: String,
    /// The integer column whose values a replacement can retire.
    pub(crate) retire: Option<String>,
    /// A further topic of such messages, which the replacer reads.
    pub(crate) topic: Option<String>,
    /// The replacer's group on that topic, if not `nitrox-<storage>-replacer`.
    pub(crate) consumer_group: Option<String>,
}

/// What `DELETE /<storage>` may do.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Deletes {
    /// The columns by which a request may choose rows, besides the tenant columns, which it must name.
    /// Every rollup must keep each of them.
    #[serde(default)]
    pub(crate) by: Vec<String>,
    /// A request that matches more of the storage's rows is refused.
    pub(crate) max_rows: Option<u64>,
}
