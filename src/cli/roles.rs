//! The commands that run roles against the configured ClickHouse and Kafka.

use std::sync::Arc;

use anyhow::{Error, Result, ensure};
use clap::Args;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tracing::info;

use super::{replacer, scheduler, snuba};
use crate::clickhouse::Connection;
use crate::clusters::{self, Clusters};
use crate::http::{self, Api};
use crate::ingest::kafka::{self, Subscription};
use crate::query::{Log, Queries};
use crate::retention::Kept;
use crate::runtime::Stop;
use crate::subscriptions::{self, Streams, Target};
use crate::{Datasets, Writer, config, query, replacements, retention};

/// The roles of one process. When one of them fails, the others are stopped.
pub(super) struct Roles {
    datasets: &'static Datasets,
    pub(super) clusters: Arc<Clusters>,
    pub(super) stop: Stop,
    running: JoinSet<Result<()>>,
}

impl Roles {
    pub(super) fn new(datasets: &'static Datasets, connection: &Connection) -> Result<Self> {
        Ok(Self {
            datasets,
            clusters: Arc::new(Clusters::new(connection)?),
            stop: Stop::on_signal()?,
            running: JoinSet::new(),
        })
    }

    pub(super) fn serve(
        &mut self,
        listener: TcpListener,
        options: &query::Options,
        stand_in: &http::StandIn,
        ingests: bool,
    ) -> Result<()> {
        let log = options.record_queries.then(|| Log::new(self.datasets).map(Arc::new)).transpose()?;
        if let Some(log) = &log {
            self.running.spawn(log.clone().run(self.clusters.clone(), self.stop.clone()));
        }
        let queries = Queries::new(self.datasets, self.clusters.clone(), options.clone(), log);
        let api = Api::new(self.datasets, self.clusters.clone(), queries, ingests, self.stop.clone());
        self.listen(listener, api.standing_in(stand_in)?)
    }

    /// Serves `/metrics`, `/health` and `/ready`, if there is an address for them.
    pub(super) async fn monitor(&mut self, address: Option<&str>) -> Result<()> {
        let Some(address) = address else { return Ok(()) };
        self.listen(
            http::listen(address).await?,
            Api::monitoring(self.datasets, self.clusters.clone(), self.stop.clone()),
        )
    }

    fn listen(&mut self, listener: TcpListener, api: Api) -> Result<()> {
        info!("listening on http://{}", listener.local_addr()?);
        let (lease, stop) = (api.lease(), self.stop.clone());
        let serving = http::serve(listener, api, stop.clone());
        match lease {
            Some(lease) => self.running.spawn(async move { lease.hold_for(serving, &stop).await }),
            None => self.running.spawn(serving),
        };
        Ok(())
    }

    /// For all of the process's consumers at once, since they share its memory.
    pub(super) fn consume(&mut self, subscriptions: Vec<Subscription>, options: &kafka::Options) {
        kafka::spawn(&mut self.running, subscriptions, options, &self.clusters, &self.stop);
    }

    /// Applies the replacements of those of `writers` that take any.
    pub(super) fn replace(&mut self, writers: &[&'static Writer], options: replacements::Options) {
        for writer in writers {
            let Some(replacer) = &writer.replacer else { continue };
            let (clusters, stop) = (self.clusters.clone(), self.stop.clone());
            self.running.spawn(replacements::run(writer.storage, replacer, options, clusters, stop));
        }
    }

    /// Keeps the events of `writers`, and the dead letters, under the retention ceiling.
    pub(super) fn enforce_ceiling(&mut self, writers: &[&'static Writer]) {
        self.running.spawn(retention::enforce(Kept::written_by(writers), self.clusters.clone(), self.stop.clone()));
    }

    /// Runs the subscriptions of each target.
    pub(super) fn schedule(&mut self, targets: Vec<(Target, Streams)>, options: &subscriptions::Options) {
        subscriptions::spawn(&mut self.running, self.datasets, targets, options, &self.clusters, &self.stop);
    }

    /// For a process without consumers, which would do this themselves.
    pub(super) fn keep_health_file(&mut self, options: &kafka::Options) {
        kafka::keep_health_file(&mut self.running, options, &self.stop);
    }

    /// Waits for every role to end, and returns the first failure.
    pub(super) async fn finish(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        while let Some(ended) = self.running.join_next().await {
            self.stop.request();
            outcome = outcome.and(ended.unwrap_or_else(|panic| Err(panic.into())));
        }
        outcome
    }
}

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
    /// An address at which to serve /metrics, /health and /ready
    #[arg(long, value_name = "HOST:PORT")]
    bind: Option<String>,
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
        roles.monitor(self.bind.as_deref()).await?;
        roles.enforce_ceiling(&[writer]);
        roles.consume(subscriptions, &self.kafka);
        roles.finish().await
    }
}
