//! `GET /ready`, `/metrics` and `/dead-letters`

use std::collections::BTreeMap;
use std::time::Duration;

use super::Response;
use hyper::StatusCode;
use hyper::header::HeaderValue;
use serde_json::json;

use super::ApiError;
use crate::clusters::Clusters;
use crate::ingest::dead_letters::{self, Filter};
use crate::ingest::kafka;
use crate::metrics;

/// Below the time that most probes allow.
const PATIENCE: Duration = Duration::from_millis(900);
const LATEST_LETTERS: u32 = 50;

pub(super) async fn dead_letters(clusters: &Clusters) -> Result<Response, ApiError> {
    let (home, all) = (clusters.home(), Filter::default());
    let (total, latest) =
        tokio::try_join!(dead_letters::count(home, &all), dead_letters::list(home, &all, LATEST_LETTERS))?;
    Ok(super::json(StatusCode::OK, json!({ "total": total, "latest": latest }).to_string().into_bytes()))
}

pub(super) fn metrics() -> Response {
    super::reply::typed(StatusCode::OK, HeaderValue::from_static("text/plain; version=0.0.4"), metrics::render())
}

/// The reasons name hosts and quote errors, so they are given only if it `tells_why`.
pub(super) async fn ready(clusters: &Clusters, tells_why: bool) -> Response {
    let mut down = BTreeMap::from_iter(kafka::problems());
    down.extend(clusters.problems(PATIENCE).await);
    let (status, body) = match down.is_empty() {
        true => (StatusCode::OK, json!({ "status": "ready" })),
        false if !tells_why => (StatusCode::SERVICE_UNAVAILABLE, json!({ "status": "unready" })),
        false => (StatusCode::SERVICE_UNAVAILABLE, json!({ "status": "unready", "down": down })),
    };
    super::json(status, body.to_string().into_bytes())
}
