//! A storage's replacements as a whole, for those that hand them over or start afresh.

use std::collections::HashMap;

use nitrox_decode::{Change, Replacement, Value};
use nitrox_language::Arena;
use nitrox_planner::TenantFlags;
use serde_json::json;
use uuid::Uuid;

use super::flag::{self, Flag, Stage};
use super::journal::Journal;
use super::rewrite::{self, Rewrite};
use super::{Replacer, apply};
use crate::clickhouse::Error;
use crate::clusters::{Clusters, Shard};
use crate::ingest::REPLACEMENTS;
use crate::{Writer, runtime};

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

    pub(crate) async fn flags(&self) -> Result<HashMap<String, TenantFlags>, Error> {
        Ok(flag::by_tenant(&self.journal.flags().await?))
    }

    /// Takes on the flags of replacements that another program has applied. Nothing says which rows those changed,
    /// so the flags last until every partition with rows of the tenant has been merged.
    pub(crate) async fn adopt(&self, tenant: u64, flags: &TenantFlags) -> anyhow::Result<()> {
        let Journal { clickhouse, storage } = self.journal;
        let retires = if flags.needs_final { Vec::new() } else { flags.retired.clone() };
        let everything =
            Replacement { tenant: Value::UInt(tenant), rows: Vec::new(), changes: vec![Change::Erase], retires };
        let planned = rewrite::plan(&Arena::default(), storage, self.replacer.of, everything);
        let (mut replaced, rewrite) = planned.map_err(|invalid| anyhow::anyhow!("{invalid}"))?;
        for (number, shard) in self.shards.iter().enumerate() {
            let Some(Rewrite { unmerged, .. }) = &rewrite else { break };
            shard.catch_up(shard.writer(), storage.table.name).await?;
            apply::note_unmerged(&mut replaced, number, shard.writer(), unmerged).await?;
        }
        let hiding = Flag { tenant: replaced.tenant.clone(), retires: flags.hidden.clone(), ..Flag::default() };
        let flags =
            [replaced, hiding].map(|flag| Flag { id: Uuid::new_v4().to_string(), stage: Stage::Applied, ..flag });

        // A flag counts only while the journal has its entry.
        let entry = |flag: &Flag| json!({ "entry": flag.id, "storage": storage.name, "time": runtime::now() });
        clickhouse.insert_rows(REPLACEMENTS.name, &flags.each_ref().map(entry)).await?;
        Ok(self.journal.write(&flags).await?)
    }

    /// Forgets those that have a flag, for a table that has been emptied.
    pub(crate) async fn clear(&self) -> Result<(), Error> {
        let flags = self.journal.flags().await?;
        self.journal.forget(&flags.iter().map(|flag| flag.id.as_str()).collect::<Vec<_>>()).await
    }
}
