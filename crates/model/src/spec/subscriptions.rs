use indexmap::IndexMap;
use nitrox_planner::catalog;
use schemars::JsonSchema;
use serde::Deserialize;

/// Queries that are registered once, and run on a schedule as data arrives.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Subscriptions {
    /// The topic that gets each result, in Snuba's format. Without one, results are read over HTTP.
    pub(crate) result_topic: Option<String>,
    /// How far past a window's end ingestion must be, to allow for late messages. 30 unless given.
    pub(crate) delay_seconds: Option<u16>,
    /// How long the consumer must have been at the end of a partition for time to move on. 60 unless given.
    #[schemars(range(min = 1, max = 65_535))]
    pub(crate) grace_seconds: Option<u16>,
    /// The shortest window and resolution. 60 unless given.
    #[schemars(range(min = 1, max = 65_535))]
    pub(crate) shortest_seconds: Option<u16>,
    /// Tenant columns, each with the field of a request that holds it, where that has another name.
    #[serde(default)]
    pub(crate) tenant_fields: IndexMap<String, String>,
    /// The most columns in a result, those of `BY` included. 10 unless given.
    #[schemars(range(min = 1, max = 65_535))]
    pub(crate) most_columns: Option<u16>,
    /// What may stand in `BY`. `anything` unless given.
    #[serde(default)]
    pub(crate) by: By,
}

/// `listed` is what `WHERE` restricts to listed integers.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum By {
    #[default]
    Anything,
    Listed,
    Nothing,
}

impl From<By> for catalog::By {
    fn from(written: By) -> Self {
        match written {
            By::Anything => Self::Anything,
            By::Listed => Self::Listed,
            By::Nothing => Self::Nothing,
        }
    }
}
