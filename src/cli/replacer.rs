//! `nitrox replacer`

use anyhow::{Error, Result, ensure};
use clap::Args;

use super::roles::{Monitoring, Roles};
use crate::clickhouse::Connection;
use crate::ingest::kafka::{self, Subscription};
use crate::{Datasets, Writer, config, replacements};

#[derive(Args)]
#[command(args = super::snuba::replacer_flags())]
pub(super) struct Replacer {
    /// The storage whose rows are replaced
    #[arg(long)]
    storage: String,
    /// The group, if not that of the storage's definition
    #[arg(long)]
    consumer_group: Option<String>,
    /// The topic, if not that of the storage's definition
    #[arg(long)]
    replacements_topic: Option<String>,
    #[command(flatten)]
    monitoring: Monitoring,
    #[command(flatten)]
    replacements: replacements::Options,
    #[command(flatten)]
    kafka: kafka::Options,
    #[command(flatten)]
    connection: Connection,
}

impl Replacer {
    pub(super) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        let writer = datasets.writer(&self.storage).map_err(Error::msg)?;
        ensure!(writer.replacer.is_some(), "`{}` has no `replacements`", self.storage);
        let mut roles = Roles::new(datasets, &self.connection)?;
        roles.monitor(&self.monitoring).await?;
        roles.replace(&[writer], self.replacements);
        if let Some(mut subscription) = subscription(writer, self.replacements_topic) {
            subscription.group = self.consumer_group.unwrap_or(subscription.group);
            roles.consume(vec![subscription], &self.kafka);
        }
        roles.finish().await
    }
}

/// Reads the topic of the storage's replacements, or else `topic`, as the storage's own stream is read.
/// So its messages go into the same journal.
pub(super) fn subscription(writer: &'static Writer, topic: Option<String>) -> Option<Subscription> {
    let replacer = writer.replacer.as_ref()?;
    let topic = config::topic(topic.as_deref().or(replacer.topic)?).to_owned();
    Some(Subscription { topics: vec![topic], ..Subscription::aside(writer, replacer.consumer_group.to_owned()) })
}
