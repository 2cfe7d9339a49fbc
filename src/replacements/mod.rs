//! Replacements: messages that change rows which are already stored.
//!
//! Ingestion puts each in the `journal`, after the rows before it. A replacer flags its tenant, waits
//! until every API process's `lease` on the flags has been renewed or has run out, and inserts new
//! versions of the rows (`apply`, `rewrite`). The flag and the message go once ClickHouse has merged the
//! old versions away (`settle`). All of this is kept in ClickHouse, so any step can be cut short.

mod apply;
mod flag;
mod journal;
mod lease;
mod ledger;
mod once;
mod rewrite;
mod settle;

use std::sync::Arc;
use std::time::Duration;

use nitrox_decode::{Context, Replacement};
use nitrox_planner::catalog::{Replaceable, Storage};

use self::journal::Journal;
pub(crate) use self::journal::{FLAGS, JOURNAL_COLUMNS};
pub(crate) use self::lease::{Lease, Snapshot, outlast};
pub(crate) use self::ledger::Ledger;
pub(crate) use self::once::APPLIED;
use crate::chore;
use crate::clusters::Clusters;
use crate::runtime::Stop;

/// How often the journal is read.
const POLL: Duration = Duration::from_secs(1);
const SETTLE_EVERY: Duration = Duration::from_secs(60);

/// A storage's `replacements`.
pub struct Replacer {
    pub of: Replaceable<'static>,
    pub read: for<'a> fn(&Context<'a>, &'a [u8]) -> nitrox_decode::Result<Option<Replacement<'a>>>,
    pub topic: Option<&'static str>,
    pub consumer_group: &'static str,
}

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Replacements")]
#[group(id = "replacements")]
pub(crate) struct Options {
    /// Make ClickHouse merge replaced rows away if it has not done so after this long
    #[arg(long, env = "NITROX_MERGE_REPLACED_AFTER", default_value_t = 43_200, value_name = "SECONDS")]
    merge_replaced_after: u32,
}

/// Applies and settles the storage's replacements until `stop`. Several may run at once.
pub(crate) async fn run(
    storage: &'static Storage<'static>,
    replacer: &'static Replacer,
    options: Options,
    clusters: Arc<Clusters>,
    stop: Stop,
) -> anyhow::Result<()> {
    let (journal, shards) = (Journal { clickhouse: clusters.home(), storage }, clusters.shards(storage.set));
    let [applying, settling] =
        ["applying", "settling"].map(|doing| format!("{doing} replacements of `{}`", storage.name));
    tokio::join!(
        chore::repeat(&applying, POLL, &stop, || apply::pending(journal, &shards, replacer)),
        chore::repeat(&settling, SETTLE_EVERY, &stop, || settle::merged(
            journal,
            &shards,
            options.merge_replaced_after
        )),
    );
    Ok(())
}
