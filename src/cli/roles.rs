//! Starts a process's roles, and ends them together.

use std::sync::Arc;

use anyhow::Result;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tracing::info;

use crate::clickhouse::Connection;
use crate::clusters::Clusters;
use crate::http::{self, Api};
use crate::ingest::kafka::{self, Subscription};
use crate::query::{Log, Queries};
use crate::retention::Kept;
use crate::runtime::Stop;
use crate::subscriptions::{self, Streams, Target};
use crate::{Datasets, Writer, query, replacements, retention};

/// The flag of a role that has no API.
#[derive(clap::Args)]
pub(super) struct Monitoring {
    /// An address at which to serve /metrics, /health and /ready
    #[arg(long, value_name = "HOST:PORT")]
    bind: Option<String>,
}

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
    pub(super) async fn monitor(&mut self, monitoring: &Monitoring) -> Result<()> {
        let Some(address) = &monitoring.bind else { return Ok(()) };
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
