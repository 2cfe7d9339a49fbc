//! `nitrox subscriptions-scheduler-executor`

use anyhow::{Result, anyhow};
use clap::Args;

use super::roles::{Monitoring, Roles};
use crate::Datasets;
use crate::clickhouse::Connection;
use crate::ingest::kafka::{self, Subscription};
use crate::subscriptions::{self, Streams, Target};

/// The start of the names of the groups in which schedulers elect one.
const GROUP: &str = "nitrox-subscriptions";

#[derive(Args)]
pub(super) struct Scheduler {
    /// The dataset of the entities
    #[arg(long)]
    dataset: String,
    /// An entity whose subscriptions are to run. It may be given several times
    #[arg(long, required = true)]
    entity: Vec<String>,
    /// The group that ingests the entities' messages, if not that of the storage's definition
    #[arg(long)]
    followed_consumer_group: Option<String>,
    /// Instances that agree on this elect one of them for each entity
    #[arg(long, default_value = GROUP)]
    consumer_group: String,
    /// Accepted as Snuba's: a change takes effect within seconds
    #[arg(long, hide = true)]
    schedule_ttl: Option<u32>,
    #[command(flatten)]
    monitoring: Monitoring,
    #[command(flatten)]
    subscriptions: subscriptions::Options,
    #[command(flatten)]
    kafka: kafka::Options,
    #[command(flatten)]
    connection: Connection,
}

impl Scheduler {
    pub(super) async fn run(mut self, datasets: &'static Datasets) -> Result<()> {
        self.entity.sort_unstable();
        self.entity.dedup();
        let mut targets = Vec::new();
        for entity in &self.entity {
            let target = Target::find(datasets, &self.dataset, entity).map_err(|invalid| anyhow!(invalid.message))?;
            let mut streams =
                Streams { group: Some(self.consumer_group.clone()), ..streams(datasets, target, &self.kafka) };
            if let (Some(followed), Some(group)) = (&mut streams.followed, &self.followed_consumer_group) {
                followed.group.clone_from(group);
            }
            targets.push((target, streams));
        }
        let mut roles = Roles::new(datasets, &self.connection)?;
        roles.monitor(&self.monitoring).await?;
        roles.schedule(targets, &self.subscriptions);
        roles.keep_health_file(&self.kafka);
        roles.finish().await
    }
}

/// The topics and groups that the definitions name.
pub(super) fn streams(datasets: &Datasets, target: Target, options: &kafka::Options) -> Streams {
    let writer = datasets.writer(target.fed_by(datasets)).ok();
    Streams { options: options.clone(), followed: writer.map(Subscription::of), group: Some(GROUP.to_owned()) }
}
