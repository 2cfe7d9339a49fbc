//! `nitrox consumer`

use anyhow::{Error, Result, ensure};
use clap::Args;

use super::roles::{Monitoring, Roles};
use super::snuba;
use crate::clickhouse::Connection;
use crate::ingest::kafka::{self, Subscription};
use crate::{Datasets, clusters, config};

#[derive(Args)]
#[command(args = snuba::consumer_flags())]
pub(super) struct Consumer {
    /// The storage to fill
    #[arg(long)]
    storage: String,
    /// The group, if not that of the storage's definition
    #[arg(long)]
    consumer_group: Option<String>,
    /// The topic, if not that of the storage's definition
    #[arg(long)]
    raw_events_topic: Option<String>,
    /// Read only the topics of this slice. Slices count from 0, in the order of the config file
    #[arg(long, value_name = "NUMBER")]
    slice_id: Option<usize>,
    /// The commit log, if not that of the storage's definition
    #[arg(long)]
    commit_log_topic: Option<String>,
    /// The topic for invalid messages, if not that of the storage's definition
    #[arg(long)]
    dead_letter_topic: Option<String>,
    #[command(flatten)]
    monitoring: Monitoring,
    #[command(flatten)]
    kafka: kafka::Options,
    #[command(flatten)]
    connection: Connection,
}

impl Consumer {
    pub(super) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        let mut subscription = Subscription::of(datasets.writer(&self.storage).map_err(Error::msg)?);
        subscription.group = self.consumer_group.unwrap_or(subscription.group);
        let mapped = |topic: String| config::topic(&topic).to_owned();
        subscription.commit_log = self.commit_log_topic.map(mapped).or(subscription.commit_log);
        subscription.dead_letter_topic = self.dead_letter_topic.map(mapped).or(subscription.dead_letter_topic);
        let writer = subscription.writer;
        let has_topic = self.raw_events_topic.is_some() || !writer.topics.is_empty();
        let mut subscriptions = match self.raw_events_topic {
            Some(topic) => vec![Subscription { topics: vec![mapped(topic)], slice: self.slice_id, ..subscription }],
            None => subscription.by_slice(),
        };
        if let Some(slice) = self.slice_id {
            ensure!(slice < clusters::slices(writer.storage.set).len(), "`{}` has no slice {slice}", self.storage);
            subscriptions.retain(|subscription| subscription.slice == self.slice_id);
            ensure!(
                !subscriptions.is_empty(),
                "the slices of `{}` share their topics; leave out --slice-id",
                self.storage
            );
        }
        ensure!(has_topic, "`{}` has no `stream`; name a topic with --raw-events-topic", self.storage);
        let mut roles = Roles::new(datasets, &self.connection)?;
        roles.monitor(&self.monitoring).await?;
        roles.enforce_ceiling(&[writer]);
        roles.consume(subscriptions, &self.kafka);
        roles.finish().await
    }
}
