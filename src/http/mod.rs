//! The HTTP API: its routes, and the server that runs them.

mod body;
mod cors;
mod delete;
mod endpoint;
mod error;
mod forward;
mod gate;
mod ingest;
mod monitoring;
mod playground;
mod reply;
mod results;
mod routes;
mod server;
mod stall;
mod subscriptions;
mod test_routes;

use std::sync::Arc;

use hyper::header::{HeaderMap, HeaderName};

pub(crate) use self::error::ApiError;
use self::forward::Snuba;
use self::reply::{Response, json};
pub(crate) use self::server::{listen, serve};
use crate::Datasets;
use crate::clusters::Clusters;
use crate::query::Queries;
use crate::replacements::Lease;
use crate::runtime::Stop;

#[derive(clap::Args)]
#[command(next_help_heading = "In Snuba's place")]
#[group(id = "stand-in")]
pub(crate) struct StandIn {
    /// A Snuba that is to answer /rpc/, and requests for the datasets, entities and storages that this build lacks
    #[arg(long, env = "NITROX_FORWARD_TO", value_name = "URL", hide_env_values = true)]
    forward_to: Option<String>,
    /// Serve the routes under /tests/, by which any caller can write to every table, and empty it
    #[arg(long)]
    test_routes: bool,
}

pub(crate) struct Api {
    datasets: &'static Datasets,
    clusters: Arc<Clusters>,
    /// `None` where only the pages for monitoring are served.
    queries: Option<Queries>,
    /// `None` where messages are not taken.
    ingestion: Option<ingest::Intake>,
    /// Ends the responses that would otherwise go on for ever.
    stop: Stop,
    snuba: Option<Snuba>,
    has_test_routes: bool,
}

impl Api {
    pub(crate) fn new(
        datasets: &'static Datasets,
        clusters: Arc<Clusters>,
        queries: Queries,
        ingests: bool,
        stop: Stop,
    ) -> Self {
        let ingestion = ingests.then(|| ingest::Intake::new(clusters.clone()));
        Self { queries: Some(queries), ingestion, ..Self::monitoring(datasets, clusters, stop) }
    }

    pub(crate) fn monitoring(datasets: &'static Datasets, clusters: Arc<Clusters>, stop: Stop) -> Self {
        Self { datasets, clusters, queries: None, ingestion: None, stop, snuba: None, has_test_routes: false }
    }

    pub(crate) fn standing_in(self, StandIn { forward_to, test_routes }: &StandIn) -> anyhow::Result<Self> {
        let url = forward_to.as_deref().filter(|url| !url.is_empty());
        let snuba = url.map(|url| Snuba::new(url, self.datasets.catalog)).transpose()?;
        Ok(Self { snuba, has_test_routes: *test_routes, ..self })
    }

    /// The flags that its queries read, if it answers any.
    pub(crate) fn lease(&self) -> Option<Arc<Lease>> {
        self.queries.as_ref().map(|queries| queries.lease.clone())
    }
}

fn text<'h>(headers: &'h HeaderMap, name: &HeaderName) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}
