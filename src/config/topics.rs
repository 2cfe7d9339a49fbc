//! The topic map: what each topic of the definitions is called on the brokers.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use nitrox_language::{Error, did_you_mean};

use crate::Datasets;

/// The brokers' name for a topic that a definition or a flag names.
pub(crate) fn topic(name: &str) -> &str {
    super::get().topics.get(name).map_or(name, String::as_str)
}

/// Every topic that the definitions name, before it is mapped.
fn defined_topics(datasets: &Datasets) -> BTreeSet<&'static str> {
    let of_streams = datasets.writers.iter().flat_map(|writer| {
        let replacements = writer.replacer.as_ref().and_then(|replacer| replacer.topic);
        writer.topics.iter().copied().chain(writer.commit_log).chain(writer.dead_letter_topic).chain(replacements)
    });
    let of_results = datasets.catalog.entities.iter().filter_map(|entity| entity.subscriptions.as_ref()?.result_topic);
    of_streams.chain(of_results).collect()
}

/// Whether brokers take this name.
pub(crate) fn is_topic(name: &str) -> bool {
    (1..250).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// A misspelt key would otherwise leave a consumer waiting on a topic that nobody fills.
pub(crate) fn check_topics(datasets: &Datasets) -> Result<()> {
    let defined = defined_topics(datasets);
    for (name, mapped) in &super::get().topics {
        if !defined.contains(name.as_str()) {
            let hint = did_you_mean(name, defined.iter().copied());
            bail!(Error::new(format!("the config's `topics`: no definition names `{name}`")).hint(hint));
        }
        ensure!(
            is_topic(mapped),
            "the config's `topics`: `{name}` must map to up to 249 letters, digits, `.`, `_` and `-`"
        );
    }
    Ok(())
}
