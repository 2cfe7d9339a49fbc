//! `nitrox bootstrap`

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use nitrox_language::Arena;
use tracing::info;

use super::migrate::Report;
use super::replacer;
use crate::clickhouse::Connection;
use crate::clusters::Clusters;
use crate::ingest::kafka::{self, Subscription, topics};
use crate::migrate::Allowed;
use crate::runtime::Stop;
use crate::subscriptions::Target;
use crate::{Datasets, config};

/// How often it tries to reach a server, a second apart.
const ATTEMPTS: u32 = 60;

#[derive(Args)]
pub(super) struct Bootstrap {
    /// Go ahead. It allows no step that loses data
    #[arg(long)]
    force: bool,
    /// Take Nitrox's deduplication settings off the tables, for a return to Snuba
    #[arg(long, conflicts_with = "names")]
    undo: bool,
    /// Create the missing topics [default]
    #[arg(long = "kafka", overrides_with = "no_kafka")]
    with_kafka: bool,
    /// Leave Kafka alone
    #[arg(long)]
    no_kafka: bool,
    /// Migrate [default]
    #[arg(long = "migrate", overrides_with = "no_migrate")]
    with_migrate: bool,
    /// Leave ClickHouse alone
    #[arg(long)]
    no_migrate: bool,
    #[command(flatten)]
    allowed: Allowed,
    #[command(flatten)]
    kafka: kafka::Options,
    #[command(flatten)]
    connection: Connection,
}

impl Bootstrap {
    pub(super) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        ensure!(self.force || self.undo, "`bootstrap` needs --force; `migrate --plan` shows what it would change");
        let (clusters, stop) = (Clusters::new(&self.connection)?, Stop::on_signal()?);
        let (arena, mut report) = (Arena::default(), Report::default());
        if !self.no_kafka && !self.undo {
            let existing = reach("Kafka", &stop, || topics::existing(&self.kafka)).await?;
            let missing: Vec<_> =
                wanted_topics(datasets).into_iter().filter(|(topic, _)| !existing.contains(topic)).collect();
            if !missing.is_empty() {
                topics::create(&self.kafka, &missing).await?;
            }
            missing.iter().for_each(|(topic, _)| report.line(format_args!("create topic {topic}")));
        }
        if self.undo {
            clusters.wanted(&arena, datasets).await?.undo(&stop, |step| report.line(step)).await?;
        } else if !self.no_migrate {
            for clickhouse in clusters.nodes() {
                // An answer of ClickHouse's own, such as a refused login, will not change.
                let answers =
                    || async { clickhouse.server().await.err().filter(|error| !error.is_answer()).map_or(Ok(()), Err) };
                reach("ClickHouse", &stop, answers).await?;
            }
            clusters.wanted(&arena, datasets).await?.migrate(&self.allowed, &stop, |step| report.line(step)).await?;
        }
        report.finish();
        Ok(())
    }
}

/// Every topic that Nitrox reads or writes, and whether a commit log follows it.
fn wanted_topics(datasets: &'static Datasets) -> BTreeMap<String, bool> {
    let mut topics = BTreeMap::new();
    let mut add = |topic: String, is_followed| *topics.entry(topic).or_default() |= is_followed;
    for writer in datasets.writers {
        for stream in Subscription::of(writer).by_slice().into_iter().chain(replacer::subscription(writer, None)) {
            stream.topics.into_iter().for_each(|topic| add(topic, stream.commit_log.is_some()));
            stream.commit_log.into_iter().chain(stream.dead_letter_topic).for_each(|topic| add(topic, false));
        }
    }
    Target::all(datasets)
        .filter_map(|target| target.rules.result_topic)
        .for_each(|topic| add(config::topic(topic).to_owned(), false));
    topics
}

/// Waits for a server that may still be starting.
async fn reach<T, E: Display, F: Future<Output = Result<T, E>>>(
    server: &str,
    stop: &Stop,
    ask: impl Fn() -> F,
) -> Result<T> {
    let mut attempt = 0;
    loop {
        let error = match ask().await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        attempt += 1;
        if attempt == 1 {
            info!("waiting for {server}: {error}");
        }
        if attempt == ATTEMPTS || !stop.sleep(Duration::from_secs(1)).await {
            return Err(anyhow!("cannot reach {server}: {error}"));
        }
    }
}
