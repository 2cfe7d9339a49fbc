//! The operator's file, `--config`: what the environment's variables cannot say.

mod clusters;
mod limits;
mod quotas;
mod topics;

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Error, Result, anyhow};
use nitrox_model::Report;
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::clusters::{Cluster, Slice};
use self::limits::Limits;
pub(crate) use self::limits::seconds;
pub(crate) use self::quotas::{Quotas, check_quotas};
pub(crate) use self::topics::{check_topics, is_topic, topic};

static CONFIG: OnceLock<Config> = OnceLock::new();

/// Nitrox's configuration. Every key is optional.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    /// The most days for which an event is kept. Older events are deleted.
    pub(crate) retention_days: Option<NonZeroU16>,
    /// Topics of the definitions, each with its name on the brokers.
    #[serde(default)]
    pub(crate) topics: BTreeMap<String, String>,
    /// Where storage sets are kept, if not on the server that the variables name.
    #[serde(default)]
    pub(crate) clusters: Vec<Cluster>,
    /// What one query, one connection and one ClickHouse server may take.
    #[serde(default)]
    pub(crate) limits: Limits,
    /// What each tenant and each referrer may ask of one process.
    #[serde(default)]
    pub(crate) quotas: Quotas,
}

/// Makes the file at `path` the process's configuration.
pub(crate) fn install(path: Option<&Path>) -> Result<()> {
    let config = path.map(nitrox_model::read_yaml).transpose().map_err(without_lines)?;
    CONFIG.get_or_init(|| config.unwrap_or_default());
    Ok(())
}

/// A mistake is placed and its line is not shown, since the mistake may be to have written a password there.
fn without_lines(error: Box<dyn std::error::Error + Send + Sync>) -> Error {
    let Some(report) = error.downcast_ref::<Report>() else { return Error::from_boxed(error) };
    let mistakes: Vec<_> = report.mistakes().iter().filter_map(|mistake| mistake.lines().next()).collect();
    anyhow!("{}", mistakes.join("\n"))
}

pub(crate) fn get() -> &'static Config {
    CONFIG.get_or_init(Config::default)
}
