use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::quotas::DefaultQuotas;

/// A group of entities, and the first part of the URL at which they are queried.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dataset {
    /// Queries go to `/<name>/snql`.
    pub(crate) name: String,
    /// What the dataset holds, for people.
    pub(crate) description: Option<String>,
    /// The entities that belong to it. The first answers queries that come as a JSON body.
    pub(crate) entities: Vec<String>,
    /// Write `NaN` and `Infinity` in results as bare words, which Python reads but which are not
    /// valid JSON. Otherwise they are `null`.
    #[serde(default)]
    pub(crate) bare_non_finite: bool,
    /// Serve the requests to `/query` that name no dataset. At most one dataset can.
    #[serde(default)]
    pub(crate) default: bool,
    /// What a query that comes as a JSON body, and not as SnQL, can leave unsaid.
    #[serde(default)]
    pub(crate) json_body: JsonBody,
    /// Where its metrics are, if it takes MQL.
    pub(crate) mql: Option<Mql>,
    /// What a tenant and a referrer may ask, unless the config file says otherwise.
    #[serde(default)]
    pub(crate) quotas: DefaultQuotas,
}

/// The defaults and shorthands of JSON query bodies.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct JsonBody {
    /// Further keys of a body, each with the column whose values it lists, such as `site: site_id`.
    #[serde(default)]
    pub(crate) filters: IndexMap<String, String>,
    /// How many days a body without `from_date` reads, if not 7.
    pub(crate) default_days: Option<u16>,
}

/// How MQL's metrics and tags map to entities and columns.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mql {
    /// The part of a metric's name before the `:`, with its entity. Each is over a rollup that has
    /// `granularities`.
    pub(crate) entities: IndexMap<String, String>,
    /// The column that holds a metric's number.
    pub(crate) metric: String,
    /// The column to which aggregates are applied.
    pub(crate) value: String,
    /// The key/value column of tags, whose keys are numbers. If its values are too, the values in a
    /// query's filters are looked up as its keys are.
    pub(crate) tags: String,
    /// Each key of the context's `scope`, with the column whose values it lists.
    pub(crate) scope: IndexMap<String, String>,
}
