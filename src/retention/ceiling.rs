//! The most days for which the operator lets an event be kept.

use std::num::NonZeroU16;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use nitrox_language::Arena;
use tokio::sync::OnceCell;
use tracing::{info, warn};

use super::{Kept, cleanup};
use crate::clickhouse::Error;
use crate::clusters::{Clusters, Shard};
use crate::metrics::Counter;
use crate::runtime::Stop;
use crate::{chore, config, runtime};

/// Stays empty if there is none.
static IN_FORCE: OnceLock<InForce> = OnceLock::new();
static SWEPT: Counter =
    Counter::new("nitrox_rows_past_ceiling_total", "Rows deleted for passing the retention ceiling.");

/// What self-hosted Sentry puts in its variable unless the operator has changed it.
const STOCK_DAYS: u16 = 90;
const SWEEP_EVERY: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
pub(crate) struct Ceiling {
    /// Keep no event for longer than this. SENTRY_EVENT_RETENTION_DAYS sets it too
    #[arg(long, global = true, env = "NITROX_RETENTION_DAYS", value_name = "DAYS", value_parser = days)]
    retention_days: Option<Days>,
    #[arg(long = "SENTRY_EVENT_RETENTION_DAYS", global = true, env = "SENTRY_EVENT_RETENTION_DAYS", hide = true, value_parser = days)]
    sentry_days: Option<Days>,
}

struct InForce {
    days: u16,
    is_inherited: bool,
}

/// `None` for a variable that is set to nothing.
#[derive(Clone)]
struct Days(Option<u16>);

/// A guess could delete data early, so anything but a number is refused.
fn days(text: &str) -> Result<Days, &'static str> {
    let days = Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse::<NonZeroU16>).transpose();
    days.map(|days| Days(days.map(u16::from))).map_err(|_| "it must be a number of days from 1 to 65535")
}

impl Ceiling {
    /// Makes it the process's. If several are given, the lowest holds.
    pub(crate) fn install(self) {
        let [flag, sentry] = [self.retention_days, self.sentry_days].map(|days| days?.0);
        let own = flag.into_iter().chain(config::get().retention_days.map(u16::from)).min();
        let is_inherited = sentry == Some(STOCK_DAYS) && own.is_none_or(|days| days > STOCK_DAYS);
        if let Some(days) = own.into_iter().chain(sentry).min() {
            IN_FORCE.get_or_init(|| InForce { days, is_inherited });
        }
    }
}

pub(crate) fn ceiling() -> Option<u16> {
    IN_FORCE.get().map(|ceiling| ceiling.days)
}

/// Whether the ceiling may be there without anyone having chosen it. It then deletes no row before its TTL.
pub(super) fn is_inherited() -> bool {
    IN_FORCE.get().is_some_and(|ceiling| ceiling.is_inherited)
}

/// Deletes the events of `tables` that are past the ceiling, now and then, until `stop`. Those are rows with
/// a fixed TTL or none, and rows that were stored under a higher ceiling.
pub(crate) async fn enforce(tables: Vec<Kept>, clusters: Arc<Clusters>, stop: Stop) -> anyhow::Result<()> {
    let warned = OnceCell::new();
    let step = || async {
        sweep(&tables, &clusters).await?;
        warned.get_or_try_init(|| warn_of_spared(&tables, &clusters)).await.copied()
    };
    chore::repeat("enforcing the retention ceiling", SWEEP_EVERY, &stop, step).await;
    Ok(())
}

async fn warn_of_spared(tables: &[Kept], clusters: &Clusters) -> Result<(), Error> {
    for (shard, kept) in on_each_shard(tables, clusters) {
        let Some(spared) = cleanup::Purge::spared(&Arena::default(), kept, runtime::now()) else { continue };
        if let rows @ 1.. = spared.run(shard.writer(), true).await? {
            warn!(
                table = kept.table.name,
                rows,
                "rows older than {STOCK_DAYS} days stay until their TTL; `--retention-days {STOCK_DAYS}` deletes them"
            );
        }
    }
    Ok(())
}

fn on_each_shard<'c>(tables: &[Kept], clusters: &'c Clusters) -> Vec<(&'c Shard, Kept)> {
    tables.iter().flat_map(|kept| clusters.shards(kept.set).into_iter().zip(std::iter::repeat(*kept))).collect()
}

async fn sweep(tables: &[Kept], clusters: &Clusters) -> Result<(), Error> {
    let mut outcome = Ok(());
    for (shard, kept) in on_each_shard(tables, clusters) {
        let Some(purge) = cleanup::Purge::past_ceiling(&Arena::default(), kept, runtime::now()) else { continue };
        match purge.run(shard.writer(), false).await {
            Ok(0) => {}
            Ok(rows) => {
                SWEPT.add(&[("table", kept.table.name)], rows);
                info!(table = kept.table.name, rows, "deleted rows that are past the retention ceiling");
            }
            // One table's trouble must not keep the others' rows.
            Err(error) => outcome = Err(error),
        }
    }
    outcome
}
