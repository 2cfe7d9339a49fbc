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
mod results;
mod server;
mod stall;
mod subscriptions;
mod test_routes;

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Buf;
use futures_util::Stream;
use serde_json::json;
use warp::Filter;
use warp::http::header::{self, HeaderMap, HeaderName};
use warp::http::{Method, StatusCode};
use warp::path::FullPath;
use warp::reply::Response;

use self::endpoint::{Endpoint, Page, Target};
pub(crate) use self::error::ApiError;
use self::forward::Snuba;
pub(crate) use self::server::{listen, serve};
use crate::access::{Caller, Scope};
use crate::clusters::Clusters;
use crate::query::{self, Queries, Route};
use crate::replacements::Lease;
use crate::runtime::Stop;
use crate::{Datasets, access, admission, describe, runtime};

/// The largest body of a query. A list of 100,000 UUIDs takes 4 MB.
const MAX_QUERY_BYTES: usize = 16 << 20;
/// Smaller responses are not worth compressing.
const COMPRESS_FROM: usize = 1024;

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

    fn filter(self) -> impl Filter<Extract = (Response,), Error = warp::Rejection> + Clone {
        let api = Arc::new(self);
        let parameters = warp::query::raw().or(warp::any().map(String::new)).unify();
        (warp::method().and(warp::path::full()).and(parameters).and(warp::header::headers_cloned()))
            .and(warp::body::stream())
            .and_then(move |method, path: FullPath, parameters: String, headers, body| {
                let api = api.clone();
                async move { Ok::<_, Infallible>(api.respond(&method, path.as_str(), &parameters, &headers, body).await) }
            })
    }

    async fn respond(
        &self,
        method: &Method,
        path: &str,
        parameters: &str,
        headers: &HeaderMap,
        body: impl Stream<Item = Result<impl Buf, warp::Error>>,
    ) -> Response {
        let origin = headers.get(header::ORIGIN);
        let host = || headers.get(header::HOST).map(header::HeaderValue::as_bytes);
        if let Some(Err(why)) = origin.map(|origin| access::policy().check_origin(origin.as_bytes(), host())) {
            return ApiError::forbidden(why).into_response();
        }
        let response = match origin {
            Some(_) if method == Method::OPTIONS => cors::preflight(headers),
            _ => self.route(method, path, parameters, headers, body).await.unwrap_or_else(ApiError::into_response),
        };
        origin.into_iter().fold(response, cors::share)
    }

    async fn route(
        &self,
        method: &Method,
        path: &str,
        parameters: &str,
        headers: &HeaderMap,
        body: impl Stream<Item = Result<impl Buf, warp::Error>>,
    ) -> Result<Response, ApiError> {
        let endpoint = match Target::find(method, path)? {
            Target::Open(Page::Health) => return Ok(json(StatusCode::OK, br#"{"status": "ok"}"#.into())),
            Target::Open(Page::HealthEnvoy) => return Ok(json(StatusCode::OK, b"{}".into())),
            Target::Open(Page::Ready) => {
                let tells_why = gate::admit(method, headers, Scope::Admin).is_ok();
                return Ok(monitoring::ready(&self.clusters, tells_why).await);
            }
            Target::Open(Page::Playground(_)) if self.queries.is_none() => return Err(endpoint::not_found(path)),
            Target::Open(Page::Playground(asset)) => return Ok(asset.response(headers)),
            Target::Guarded(endpoint) => endpoint,
        };
        let caller = gate::admit(method, headers, endpoint.scope())?;
        let answer = self.handle(endpoint, &caller, (method, path), parameters, headers, body).await;
        answer.map_err(|error| if caller.tenants().is_some() { error.for_tenant() } else { error })
    }

    async fn handle(
        &self,
        endpoint: Endpoint<'_>,
        caller: &Caller,
        (method, path): (&Method, &str),
        parameters: &str,
        headers: &HeaderMap,
        body: impl Stream<Item = Result<impl Buf, warp::Error>>,
    ) -> Result<Response, ApiError> {
        if matches!(endpoint, Endpoint::Test(_)) && !self.has_test_routes {
            return Err(endpoint::needs_flag(path, "--test-routes"));
        }
        // Snuba confines no one.
        let snuba = self.snuba.as_ref().filter(|_| caller.reach().is_all());
        if let Some(snuba) = snuba.filter(|snuba| snuba.owns(endpoint)) {
            return snuba.forward(method, path, headers, body::read_json(body, headers, MAX_QUERY_BYTES).await?).await;
        }
        let route = |dataset: Option<&str>, language| Route {
            caller: caller.clone(),
            dataset: dataset.map(str::to_owned),
            language,
            referer: text(headers, &header::REFERER).map(str::to_owned),
        };
        match (endpoint, &self.queries) {
            (Endpoint::Metrics, _) => Ok(monitoring::metrics()),
            (_, None) => Err(endpoint::not_found(path)),
            (Endpoint::DeadLetters, _) => monitoring::dead_letters(&self.clusters).await,
            (Endpoint::Datasets | Endpoint::OpenApi, _) => {
                let (datasets, caller, ingests) = (self.datasets, caller.clone(), self.ingestion.is_some());
                let is_openapi = matches!(endpoint, Endpoint::OpenApi);
                let write = move || match is_openapi {
                    true => describe::openapi(datasets, &caller, ingests).to_string(),
                    false => describe::catalog(datasets.catalog, caller.reach()).to_string(),
                };
                Ok(compressed(admission::in_turn(write).await.into_bytes(), headers).await)
            }
            (Endpoint::Query { dataset, language }, Some(queries)) => {
                let body = body::read_json(body, headers, MAX_QUERY_BYTES).await?;
                let kept = snuba.map(|snuba| (snuba, body.clone()));
                match (queries.answer(route(dataset, language), body).await, kept) {
                    (Err(_), Some((snuba, body))) if snuba.owns_query(body.clone()).await => {
                        snuba.forward(method, path, headers, body).await
                    }
                    (answer, _) => Ok(compressed(answer?, headers).await),
                }
            }
            (Endpoint::Explain { dataset }, _) => {
                let body = body::read_json(body, headers, MAX_QUERY_BYTES).await?;
                let (bytes, datasets, route) = (body.len(), self.datasets, route(Some(dataset), None));
                let explain = move || query::explain(datasets, route, &body).map(|steps| json!(steps).to_string());
                Ok(compressed(admission::parse(bytes, explain).await?.into_bytes(), headers).await)
            }
            (Endpoint::Ingest { storage }, _) => ingest::post(self, caller, storage, parameters, headers, body).await,
            (Endpoint::Fields { storage }, _) => ingest::fields(self, caller, storage),
            (Endpoint::Delete { storage }, _) => {
                delete::delete(self, caller, storage, body::read_json(body, headers, MAX_QUERY_BYTES).await?).await
            }
            (Endpoint::Subscriptions, _) => Ok(compressed(subscriptions::list(self, caller).await?, headers).await),
            (Endpoint::Subscribe { dataset, entity }, Some(queries)) => {
                let body = body::read_json(body, headers, subscriptions::MAX_BYTES).await?;
                subscriptions::create(self, caller, queries, dataset, entity, &body).await
            }
            (Endpoint::Unsubscribe { dataset, entity, id }, _) => {
                subscriptions::delete(self, caller, dataset, entity, &id.join("/")).await
            }
            (Endpoint::Results { id }, _) => results::stream(self, caller, id.join("/"), headers).await,
            (Endpoint::Rpc, _) => Err(endpoint::needs_flag(path, "--forward-to")),
            (Endpoint::Test(route), _) => {
                test_routes::run(self, route, headers, &body::read(body, headers, MAX_QUERY_BYTES).await?).await
            }
        }
    }
}

fn text<'h>(headers: &'h HeaderMap, name: &HeaderName) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

fn json(status: StatusCode, body: Vec<u8>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
    response
}

/// A successful response, in zstd if the client takes that.
async fn compressed(body: Vec<u8>, request: &HeaderMap) -> Response {
    let takes_zstd = text(request, &header::ACCEPT_ENCODING).unwrap_or_default().split(',').any(|choice| {
        let (name, weight) = choice.split_once(';').unwrap_or((choice, ""));
        name.trim().eq_ignore_ascii_case("zstd")
            && weight.trim().strip_prefix("q=").is_none_or(|q| q.parse() != Ok(0.0))
    });
    let (body, is_zstd) = if takes_zstd && body.len() >= COMPRESS_FROM {
        runtime::offload(body.len(), || zstd::bulk::compress(&body, 1).map_or((body, false), |small| (small, true)))
            .await
    } else {
        (body, false)
    };
    let mut response = json(StatusCode::OK, body);
    response.headers_mut().insert(header::VARY, header::HeaderValue::from_static("Accept-Encoding"));
    if is_zstd {
        response.headers_mut().insert(header::CONTENT_ENCODING, header::HeaderValue::from_static("zstd"));
    }
    response
}
