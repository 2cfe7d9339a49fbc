//! Passes on to a Snuba what this build cannot answer: the RPC API, and whatever names a dataset, an entity or a
//! storage that it lacks.

use super::Response;
use anyhow::{Context, Result};
use bytes::Bytes;
use hyper::header::{HeaderMap, HeaderName};
use hyper::{Method, StatusCode};
use nitrox_language::{Arena, Query, Source, snql};
use nitrox_planner::catalog::{Catalog, Entity};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::ApiError;
use super::endpoint::{self, Endpoint};
use super::test_routes::TestRoute;
use crate::admission;
use crate::client::Remote;
use crate::metrics::Counter;

static FORWARDED: Counter = Counter::new("nitrox_forwarded_requests_total", "Requests that were passed on to Snuba.");

/// The most requests that wait for Snuba, so that its trouble cannot use up this process's sockets.
const MOST_IN_FLIGHT: usize = 256;

/// A caller's credentials are not among them.
const SENT: [&str; 5] = ["accept-encoding", "baggage", "content-type", "referer", "sentry-trace"];
const RETURNED: [&str; 3] = ["content-encoding", "content-type", "vary"];

pub(super) struct Snuba {
    remote: Remote,
    catalog: &'static Catalog<'static>,
    in_flight: Semaphore,
}

impl Snuba {
    pub(super) fn new(url: &str, catalog: &'static Catalog<'static>) -> Result<Self> {
        let remote = Remote::new(url).context("--forward-to")?;
        Ok(Self { remote, catalog, in_flight: Semaphore::new(MOST_IN_FLIGHT) })
    }

    /// Whether the path alone shows that the request is Snuba's.
    pub(super) fn owns(&self, endpoint: Endpoint<'_>) -> bool {
        match endpoint {
            Endpoint::Rpc => true,
            Endpoint::Query { dataset: Some(dataset), .. }
            | Endpoint::Subscribe { dataset, .. }
            | Endpoint::Unsubscribe { dataset, .. }
            | Endpoint::Test(TestRoute::Drop { dataset }) => self.catalog.dataset(dataset).is_none(),
            Endpoint::Test(TestRoute::Insert { entity } | TestRoute::Eventstream { entity }) => {
                lacks(self.catalog.entities, entity)
            }
            Endpoint::Delete { storage } => self.catalog.storages.iter().all(|known| known.name != storage),
            _ => false,
        }
    }

    /// Whether the body of a query does. This is asked only once the query has been refused.
    pub(super) async fn owns_query(&self, body: Bytes) -> bool {
        let catalog = self.catalog;
        admission::parse(body.len(), move || {
            let (body, arena) = (serde_json::from_slice::<Value>(&body).unwrap_or_default(), Arena::default());
            let query = body["query"].as_str().and_then(|text| snql::parse_query(&arena, text).ok());
            body["dataset"].as_str().is_some_and(|name| catalog.dataset(name).is_none())
                || query.is_some_and(|query| reads_unknown(catalog, &query))
        })
        .await
    }

    pub(super) async fn forward(
        &self,
        method: &Method,
        path: &str,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response, ApiError> {
        // With dots or escapes, Snuba might take it for another route than this server has.
        if !path.chars().all(|c| c.is_ascii_alphanumeric() || "/_-".contains(c)) {
            return Err(endpoint::not_found(path));
        }
        let busy = |_| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "forward", "too many requests wait for Snuba");
        let _turn = self.in_flight.try_acquire().map_err(busy)?;
        let answer = self.remote.send(method.clone(), path, only(&SENT, headers), body).await;
        FORWARDED.add(&[("outcome", if answer.is_ok() { "answered" } else { "failed" })], 1);
        let failed = |error: anyhow::Error| ApiError::new(StatusCode::BAD_GATEWAY, "forward", error.to_string());
        let (head, body) = answer.map_err(failed)?.into_parts();
        let mut response = super::reply::bare(head.status, body);
        *response.headers_mut() = only(&RETURNED, &head.headers);
        Ok(response)
    }
}

fn only(names: &[&'static str], headers: &HeaderMap) -> HeaderMap {
    names.iter().filter_map(|name| Some((HeaderName::from_static(name), headers.get(*name)?.clone()))).collect()
}

fn lacks(entities: &[Entity<'_>], name: &str) -> bool {
    entities.iter().all(|entity| entity.name != name)
}

fn reads_unknown(catalog: &Catalog<'_>, query: &Query<'_>) -> bool {
    match &query.source {
        Source::Entity(table) => lacks(catalog.entities, table.name),
        Source::Storage(table) => catalog.storages.iter().all(|storage| storage.name != table.name),
        Source::Subquery(inner) => reads_unknown(catalog, inner),
        Source::Join(edges) => {
            edges.iter().flat_map(|edge| [edge.left, edge.right]).any(|side| lacks(catalog.entities, side.table.name))
        }
        Source::Combination(_) => false,
    }
}
