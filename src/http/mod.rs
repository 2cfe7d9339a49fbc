//! The HTTP API: its routes, and the server that runs them.

mod body;
mod delete;
mod error;
mod ingest;
mod monitoring;
mod results;
mod server;
mod subscriptions;

use std::convert::Infallible;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::Stream;
use serde_json::json;
use tokio::sync::Semaphore;
use warp::Filter;
use warp::http::header::{self, HeaderMap, HeaderName};
use warp::http::{Method, StatusCode};
use warp::path::FullPath;
use warp::reply::Response;

pub(crate) use self::error::ApiError;
pub(crate) use self::server::{listen, serve};
use crate::clickhouse::ClickHouse;
use crate::query::{self, Language, Queries, Route};
use crate::replacements::Lease;
use crate::runtime::Stop;
use crate::{Datasets, runtime};

/// The largest body of a query. A list of 100,000 UUIDs takes 4 MB.
const MAX_QUERY_BYTES: usize = 16 << 20;
/// Smaller responses are not worth compressing.
const COMPRESS_FROM: usize = 1024;

pub(crate) struct Api {
    datasets: &'static Datasets,
    clickhouse: Arc<ClickHouse>,
    /// `None` where only the pages for monitoring are served.
    queries: Option<Queries>,
    /// The bodies of messages that may be in hand at once, if they are taken at all.
    ingestion: Option<Semaphore>,
    /// Ends the responses that would otherwise go on for ever.
    stop: Stop,
}

impl Api {
    pub(crate) fn new(
        datasets: &'static Datasets,
        clickhouse: Arc<ClickHouse>,
        queries: Queries,
        ingests: bool,
        stop: Stop,
    ) -> Self {
        Self {
            datasets,
            clickhouse,
            queries: Some(queries),
            ingestion: ingests.then(|| Semaphore::new(ingest::BUDGET)),
            stop,
        }
    }

    pub(crate) fn monitoring(datasets: &'static Datasets, clickhouse: Arc<ClickHouse>, stop: Stop) -> Self {
        Self { datasets, clickhouse, queries: None, ingestion: None, stop }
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
                async move {
                    let response = api.route(&method, path.as_str(), &parameters, &headers, body).await;
                    Ok::<_, Infallible>(response.unwrap_or_else(ApiError::into_response))
                }
            })
    }

    async fn route(
        &self,
        method: &Method,
        path: &str,
        parameters: &str,
        headers: &HeaderMap,
        body: impl Stream<Item = Result<impl Buf, warp::Error>>,
    ) -> Result<Response, ApiError> {
        // Browsers send this with every POST. There is no login, so without the check any web page
        // that the user visits could read and write through a server on the user's machine.
        if headers.contains_key(header::ORIGIN) {
            return Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", "requests from web pages are refused"));
        }
        let only = |allowed: Method| {
            let is_allowed = *method == allowed || *method == Method::HEAD && allowed == Method::GET;
            let refusal = || ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method", format!("{path} takes {allowed}"));
            is_allowed.then_some(()).ok_or_else(refusal)
        };
        let segments: Vec<_> = path.trim_matches('/').splitn(6, '/').collect();
        if let [name] = segments[..]
            && let Some(page) = monitoring::page(name, &self.clickhouse).await
        {
            return only(Method::GET).map(|()| page);
        }
        let not_found = || ApiError::new(StatusCode::NOT_FOUND, "not_found", format!("there is nothing at {path}"));
        let queries = self.queries.as_ref().ok_or_else(not_found)?;
        let (dataset, language) = match segments[..] {
            ["ingest", storage] => {
                only(Method::POST)?;
                return ingest::post(self, storage, parameters, headers, body).await;
            }
            ["subscriptions"] => {
                only(Method::GET)?;
                return Ok(compressed(subscriptions::list(self).await?, headers).await);
            }
            ["subscriptions", partition, key, "results"] => {
                only(Method::GET)?;
                return results::stream(self, format!("{partition}/{key}"), headers).await;
            }
            [dataset, entity, "subscriptions"] => {
                only(Method::POST)?;
                let body = body::read(body, headers, subscriptions::MAX_BYTES).await?;
                return subscriptions::create(self, queries, dataset, entity, &body).await;
            }
            [dataset, entity, "subscriptions", partition, key] => {
                only(Method::DELETE)?;
                return subscriptions::delete(self, dataset, entity, &format!("{partition}/{key}")).await;
            }
            ["query"] => (None, None),
            [dataset, "query" | "explain"] => (Some(dataset), None),
            [dataset, "snql"] => (Some(dataset), Some(Language::Snql)),
            [dataset, "mql"] => (Some(dataset), Some(Language::Mql)),
            [storage] if method == Method::DELETE => {
                return delete::delete(self, storage, body::read(body, headers, MAX_QUERY_BYTES).await?).await;
            }
            _ => return Err(not_found()),
        };
        only(Method::POST)?;
        let body = body::read(body, headers, MAX_QUERY_BYTES).await?;
        let referer = text(headers, &header::REFERER).map(str::to_owned);
        let (route, datasets) = (Route { dataset: dataset.map(str::to_owned), language, referer }, self.datasets);
        let answer = if segments.last() == Some(&"explain") {
            let explain = move |body: Bytes| {
                query::explain(datasets, route, &body).map(|explanation| json!(explanation).to_string())
            };
            runtime::offload(body.len(), move || explain(body)).await?.into_bytes()
        } else {
            queries.answer(route, body).await?
        };
        Ok(compressed(answer, headers).await)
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
