//! A query's way from a request's body to a response's: plan it, run it, and render its result.
//! Only this module, `http` and `subscriptions` know Snuba's JSON.

mod admit;
mod allowance;
mod compact;
mod execute;
mod explain;
mod fill;
mod log;
mod request;
mod response;
mod rows;
mod timing;

use std::sync::Arc;

use bytes::Bytes;
use hyper::StatusCode;
use nitrox_planner::catalog::Catalog;
use nitrox_planner::{Context, Flags, Piece, Plan};

pub(crate) use self::admit::admit_trial;
pub(crate) use self::explain::explain;
pub(crate) use self::log::Log;
use self::request::Request;
pub(crate) use self::request::{Language, Route, keys};
pub(crate) use self::rows::by_key;
use self::timing::{Stage, Timing};
use crate::admission::{self, Allowance};
use crate::clickhouse::{self, COUNT_BY_INDEX, RUNTIME_FILTERS};
use crate::clusters::Clusters;
use crate::http::ApiError;
use crate::replacements::{Lease, Snapshot};
use crate::{Datasets, runtime};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Queries")]
#[group(id = "queries")]
pub(crate) struct Options {
    /// Run a query for a few rows in steps, where its entity allows, if it would read more rows than this
    #[arg(long, env = "NITROX_SPLIT_ABOVE_ROWS", default_value_t = 500_000, value_parser = clap::value_parser!(u64).range(1..))]
    split_above_rows: u64,
    /// Store a record of each request in the storage that has `records_queries`
    #[arg(long, env = "RECORD_QUERIES", value_parser = clap::builder::FalseyValueParser::new())]
    pub(crate) record_queries: bool,
}

impl Options {
    pub(crate) const UNSPLIT: Self = Self { split_above_rows: u64::MAX, record_queries: false };
}

/// Answers queries.
pub(crate) struct Queries {
    datasets: &'static Datasets,
    clusters: Arc<Clusters>,
    options: Options,
    log: Option<Arc<Log>>,
    pub(crate) lease: Arc<Lease>,
    /// The time that queries are planned for, if not the present.
    clock: Option<i64>,
}

/// A request, and how it is to be answered.
struct Planned {
    catalog: &'static Catalog<'static>,
    request: Request,
    /// Unix seconds.
    now: i64,
    replaced: Snapshot,
    plan: Plan,
    /// What this query sends to ClickHouse beyond what every query does.
    settings: Vec<(&'static str, &'static str)>,
    allowance: Allowance,
}

impl Queries {
    pub(crate) fn new(
        datasets: &'static Datasets,
        clusters: Arc<Clusters>,
        options: Options,
        log: Option<Arc<Log>>,
    ) -> Self {
        Self { datasets, lease: Arc::new(Lease::new(datasets, &clusters)), clusters, options, log, clock: None }
    }

    pub(crate) fn at(self, clock: i64) -> Self {
        Self { clock: Some(clock), ..self }
    }

    pub(crate) async fn answer(&self, route: Route, body: Bytes) -> Result<Vec<u8>, ApiError> {
        let (datasets, mut timing) = (self.datasets, Timing::start());
        let (started_at, start) = (timing.started_at, timing.start);
        let logged = self.log.as_ref().map(|log| (log, route.clone(), body.clone()));
        let record = |run| {
            let Some((log, route, body)) = logged else { return };
            log.add(log::Entry { route, body, started_at, duration_ms: start.elapsed().as_millis() as u64, run });
        };

        let (replaced, now) = (self.lease.snapshot(), self.clock.unwrap_or(started_at));
        // A large body keeps its room in memory for as long as what was parsed from it lives.
        let _held = body.clone();
        let prepared = admission::parse(body.len(), move || {
            let request = Request::parse(datasets, &route, &body)?;
            timing.end(Stage::Read);
            timing.is_mql = request.language == Language::Mql;
            let query = Planned::new(datasets.catalog, request, now, replaced)?;
            timing.end(Stage::Plan);
            Ok((query, timing))
        });
        let (mut query, mut timing) = match prepared.await {
            Ok(prepared) => prepared,
            Err(refusal) => {
                record(None);
                return Err(refusal);
            }
        };
        if query.request.flag("dry_run") {
            return Ok(response::dry_run(&query, &timing));
        }

        let reader = self.clusters.reader(&query.plan, query.request.flag("consistent"));
        let mut pass = match query.admit(reader, &mut timing).await {
            Ok(pass) => pass,
            Err(refusal) => {
                record(Some((Arc::new(query), Err(log::RATE_LIMITED))));
                return Err(refusal);
            }
        };
        let query = Arc::new(query);
        let results = execute::run(reader, &query, self.options.split_above_rows).await;
        pass.ended();
        timing.end(Stage::Execute);
        let planned = query.clone();
        let growth = query.plan.fill.as_ref().map_or(1, |fill| fill.starts.len());
        let (answer, outcome) =
            runtime::offload(results.as_ref().map_or(0, execute::Results::bytes) * growth, move || {
                let rendered = match results.and_then(|results| response::success(&query, &timing, &results)) {
                    Ok((answer, statistics)) => (answer, Ok(statistics)),
                    Err(error) => (Err(response::failure(&query, &timing, &error)), Err(error.code)),
                };
                timing.end(Stage::Render);
                rendered
            })
            .await;
        if let Ok(statistics) = &outcome {
            pass.scanned(statistics.bytes_read);
        }
        record(Some((planned, outcome)));
        answer
    }
}

impl Planned {
    fn new(
        catalog: &'static Catalog<'static>,
        request: Request,
        now: i64,
        replaced: Snapshot,
    ) -> Result<Self, ApiError> {
        let mut plan = nitrox_planner::plan(catalog, request.input(), request.context(now, replaced.flags()))
            .map_err(|error| invalid(request.text(), &error))?;
        admit::attribute(&mut plan, &request.caller);
        let mut settings = settings(catalog, &plan, request.flag("consistent"));
        if plan.reads.len() > 1 && request.language == Language::Mql {
            settings.push((RUNTIME_FILTERS, "0"));
        }
        Ok(Self { catalog, request, now, replaced, plan, settings, allowance: Allowance::default() })
    }

    fn context(&self) -> Context<'_> {
        self.request.context(self.now, self.replaced.flags())
    }

    /// The statement for one step of the plan's split.
    fn sql_of(&self, piece: Piece) -> nitrox_language::Result<String> {
        let context = Context { piece: Some(piece), ..self.context() };
        nitrox_planner::plan(self.catalog, self.request.input(), context).map(|plan| plan.sql)
    }
}

pub(crate) fn settings(catalog: &Catalog<'static>, plan: &Plan, consistent: bool) -> Vec<(&'static str, &'static str)> {
    let own = plan.reads.iter().flat_map(|read| catalog.storages[read.storage].query_settings).copied();
    let counting = plan.reads.iter().any(|read| read.only_counts).then_some((COUNT_BY_INDEX, "1"));
    let in_order = [("load_balancing", "in_order"), ("max_threads", "1")].into_iter().filter(|_| consistent);
    counting.into_iter().chain(own).chain(in_order).collect()
}

/// Fails if `plan` reads a rollup that may lack rows, which it does only where nothing else can answer.
pub(crate) fn check_complete(catalog: &Catalog<'_>, plan: &Plan, flags: Flags<'_>) -> Result<(), clickhouse::Error> {
    let table = plan.reads.iter().find_map(|read| flags.incomplete_in(&catalog.storages[read.storage]));
    table.map_or(Ok(()), |table| Err(clickhouse::Error::incomplete(table)))
}

/// `text` is the query that `error` is about.
pub(crate) fn invalid(text: &str, error: &nitrox_language::Error) -> ApiError {
    if error.is_forbidden() {
        return ApiError::forbidden(error.to_string());
    }
    let invalid = |message| ApiError::new(StatusCode::BAD_REQUEST, "invalid_query", message);
    let Some(place) = error.position(text) else { return invalid(error.to_string()) };
    let (line, column) = (place.line, place.column);
    invalid(format!("{error} (line {line}, column {column})\n{}\n{}", place.excerpt, place.marker))
        .with_detail("line", line)
        .with_detail("column", column)
}
