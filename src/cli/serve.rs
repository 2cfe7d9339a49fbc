//! `nitrox serve` and `nitrox api`

use anyhow::{Error, Result};
use clap::Args;
use tokio::net::TcpListener;

use super::roles::Roles;
use super::{replacer, scheduler, snuba};
use crate::clickhouse::Connection;
use crate::ingest::kafka::{self, Subscription};
use crate::subscriptions::{self, Target};
use crate::{Datasets, Writer, http, query, replacements};

#[derive(Args)]
pub(super) struct Bind {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:1218", value_name = "HOST:PORT")]
    bind: String,
}

impl Bind {
    pub(super) async fn listen(&self) -> Result<TcpListener> {
        http::listen(&self.bind).await
    }
}

#[derive(Args)]
#[command(args = snuba::api_flags(), mut_arg("bind", snuba::bind_as_profile_does))]
pub(super) struct ApiAlone {
    #[command(flatten)]
    bind: Bind,
    /// Take messages at /ingest/<storage>
    #[arg(long)]
    http_ingest: bool,
    #[command(flatten)]
    queries: query::Options,
    #[command(flatten)]
    stand_in: http::StandIn,
    #[command(flatten)]
    connection: Connection,
}

impl ApiAlone {
    async fn start(&self, datasets: &'static Datasets) -> Result<Roles> {
        let mut roles = Roles::new(datasets, &self.connection)?;
        roles.serve(self.bind.listen().await?, &self.queries, &self.stand_in, self.http_ingest)?;
        Ok(roles)
    }

    pub(super) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        let mut roles = self.start(datasets).await?;
        if self.http_ingest {
            roles.enforce_ceiling(&datasets.writers.iter().collect::<Vec<_>>());
        }
        roles.finish().await
    }
}

#[derive(Args)]
pub(super) struct Serve {
    /// Consume only for these datasets
    #[arg(long, value_delimiter = ',', num_args = 1.., value_name = "NAME")]
    datasets: Vec<String>,
    #[command(flatten)]
    api: ApiAlone,
    #[command(flatten)]
    replacements: replacements::Options,
    #[command(flatten)]
    subscriptions: subscriptions::Options,
    #[command(flatten)]
    kafka: kafka::Options,
}

impl Serve {
    pub(super) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        let chosen = self
            .datasets
            .iter()
            .map(|name| datasets.dataset(name))
            .collect::<Result<Vec<_>, _>>()
            .map_err(Error::msg)?;
        let is_chosen = |writer: &Writer| {
            let feeds = |storage: &usize| datasets.catalog.storages[*storage].name == writer.storage.name;
            chosen.is_empty() || chosen.iter().any(|dataset| dataset.fed_by.iter().any(feeds))
        };
        let mut roles = self.api.start(datasets).await?;
        let written: Vec<_> = datasets.writers.iter().filter(|writer| is_chosen(writer)).collect();
        roles.replace(&written, self.replacements);
        roles.enforce_ceiling(&written);
        let streams = written.iter().filter(|writer| !writer.topics.is_empty());
        let streams = streams.flat_map(|writer| Subscription::of(writer).by_slice());
        let replacements = written.iter().filter_map(|writer| replacer::subscription(writer, None));
        roles.consume(streams.chain(replacements).collect(), &self.kafka);
        let is_fed =
            |target: &Target| chosen.is_empty() || chosen.iter().any(|of| of.fed_by.contains(&target.rules.fed_by));
        let targets = Target::all(datasets).filter(is_fed);
        roles.schedule(
            targets.map(|target| (target, scheduler::streams(datasets, target, &self.kafka))).collect(),
            &self.subscriptions,
        );
        roles.finish().await
    }
}
