//! Subscriptions: queries that are registered once, and run over a window that moves as data arrives.
//!
//! A request becomes a [`Definition`], which the `store` keeps in ClickHouse. Each entity has a
//! `scheduler`. Its `source` says whether this process leads and, through the `watermark`, which windows
//! ingestion has passed. Those go into a `pool`, where the `evaluator` answers many tenants with one query.
//! A result is produced before its subscription's `state` is saved, so a crash can repeat it and never lose it.

mod definition;
mod evaluator;
mod pool;
mod scheduler;
mod source;
mod state;
pub(crate) mod status;
pub(crate) mod store;
pub(crate) mod transfer;
mod watermark;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::watch;
use tokio::task::JoinSet;

pub(crate) use self::definition::{CONFINED_BY, Definition, Invalid, LONGEST_RESOLUTION, LONGEST_WINDOW, Target};
pub(crate) use self::evaluator::{Failure, evaluate_alone};
use self::scheduler::Scheduler;
pub(crate) use self::source::Streams;
use self::store::Store;
use crate::clusters::Clusters;
use crate::runtime::Stop;
use crate::{Datasets, chore};

/// How often changes are looked for, in ClickHouse and in Kafka.
pub(crate) const POLL: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(3600);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Subscriptions")]
#[group(id = "subscriptions")]
pub(crate) struct Options {
    /// Skip and count the windows that ended longer ago than this
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    stale_threshold_seconds: Option<u32>,
    /// The most queries that an entity's subscriptions run at once
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    total_concurrent_queries: u16,
    /// The most subscriptions that one query answers
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    subscriptions_per_query: u16,
}

/// Starts a scheduler for each target, and the task that tells them of changes and sweeps up after deletions.
pub(crate) fn spawn(
    tasks: &mut JoinSet<Result<()>>,
    datasets: &'static Datasets,
    targets: Vec<(Target, Streams)>,
    options: &Options,
    clusters: &Arc<Clusters>,
    stop: &Stop,
) {
    if targets.is_empty() {
        return;
    }
    let versions = watch::Sender::default();
    for (target, streams) in targets {
        let scheduler = Scheduler::new(datasets, target, streams, options.clone(), clusters.clone(), stop.clone());
        tasks.spawn(scheduler.run(versions.subscribe()));
    }
    let (clickhouse, stop) = (clusters.home().clone(), stop.clone());
    tasks.spawn(async move {
        let read = || async { Store(&clickhouse).versions().await.map(|read| drop(versions.send_replace(read))) };
        tokio::join!(
            chore::repeat("reading the subscriptions", POLL, &stop, read),
            chore::repeat("sweeping up deleted subscriptions", SWEEP_EVERY, &stop, || Store(&clickhouse).sweep()),
        );
        Ok(())
    });
}
