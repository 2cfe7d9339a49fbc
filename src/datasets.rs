//! What `datasets!()` compiles the definitions to.

use nitrox_decode::Decoder;
use nitrox_language::{Error, did_you_mean};
use nitrox_planner::catalog::{Catalog, Dataset, Deletable, Storage};

use crate::Replacer;

pub struct Datasets {
    /// The crate that they were compiled in.
    pub package: &'static str,
    pub catalog: &'static Catalog<'static>,
    pub writers: &'static [Writer],
    /// Templates of the queries that `dev --demo` suggests.
    pub demo_queries: &'static [&'static str],
}

/// A storage that takes messages.
pub struct Writer {
    pub storage: &'static Storage<'static>,
    pub new_decoder: fn() -> Box<dyn Decoder>,
    /// Changes with anything that the rows of a message depend on.
    pub fingerprint: &'static str,
    /// The parts of a message that it reads: a list of [`nitrox_decode::Field`], in JSON.
    pub fields: &'static str,
    pub topics: &'static [&'static str],
    pub consumer_group: &'static str,
    pub commit_log: Option<&'static str>,
    pub dead_letter_topic: Option<&'static str>,
    /// Templates of the messages that `dev --demo` stores, one to a line.
    pub demo: &'static str,
    pub replacer: Option<Replacer>,
    pub deletes: Option<Deletable<'static>>,
    /// Whether its rows are no events, and so may be older than the retention ceiling.
    pub outlives_ceiling: bool,
    /// In JSON Schema.
    pub message_schema: &'static str,
    /// The same without what only private columns read.
    pub tenants_message_schema: &'static str,
}

impl Datasets {
    pub(crate) fn dataset(&self, name: &str) -> Result<&'static Dataset<'static>, String> {
        let known = self.catalog.datasets.iter().map(|dataset| dataset.name);
        self.catalog.dataset(name).ok_or_else(|| hinted(format!("dataset '{name}' does not exist"), name, known))
    }

    pub(crate) fn writer(&self, storage: &str) -> Result<&'static Writer, String> {
        let known = self.writers.iter().map(|writer| writer.storage.name);
        let found = self.writers.iter().find(|writer| writer.storage.name == storage);
        found.ok_or_else(|| hinted(format!("no storage called '{storage}' takes messages"), storage, known))
    }
}

fn hinted<'k>(message: String, name: &str, known: impl Iterator<Item = &'k str>) -> String {
    Error::new(message).hint(did_you_mean(name, known)).to_string()
}
