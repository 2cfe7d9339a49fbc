//! A storage's replacements as a whole, for those that hand them over or start afresh.

use super::journal::Journal;
use super::{Replacer, apply};
use crate::Writer;
use crate::clickhouse::Error;
use crate::clusters::{Clusters, Shard};

pub(crate) struct Ledger<'a> {
    journal: Journal<'a>,
    shards: Vec<&'a Shard>,
    replacer: &'static Replacer,
}

impl<'a> Ledger<'a> {
    /// `None` for a storage that takes no replacements.
    pub(crate) fn of(writer: &'static Writer, clusters: &'a Clusters) -> Option<Self> {
        let (replacer, journal) =
            (writer.replacer.as_ref()?, Journal { clickhouse: clusters.home(), storage: writer.storage });
        Some(Self { journal, shards: clusters.shards(writer.storage.set), replacer })
    }

    /// Returns once none is left to apply.
    pub(crate) async fn apply_all(&self) -> Result<(), Error> {
        while !self.journal.pending().await?.is_empty() {
            apply::pending(self.journal, &self.shards, self.replacer).await?;
        }
        Ok(())
    }

    /// Forgets those that have a flag, for a table that has been emptied.
    pub(crate) async fn clear(&self) -> Result<(), Error> {
        let flags = self.journal.flags().await?;
        self.journal.forget(&flags.iter().map(|flag| flag.id.as_str()).collect::<Vec<_>>()).await
    }
}
