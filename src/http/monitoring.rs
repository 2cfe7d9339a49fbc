//! `GET /ready` and `/metrics`

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use warp::http::StatusCode;
use warp::http::header::{CONTENT_TYPE, HeaderValue};
use warp::reply::Response;

use crate::clickhouse::ClickHouse;
use crate::ingest::kafka;
use crate::metrics;

/// Below the time that most probes allow.
const PATIENCE: Duration = Duration::from_millis(900);

pub(super) fn metrics() -> Response {
    let mut response = Response::new(metrics::render().into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4"));
    response
}

pub(super) async fn ready(clickhouse: &ClickHouse) -> Response {
    let problem = match tokio::time::timeout(PATIENCE, clickhouse.rows::<(u8,)>("SELECT 1")).await {
        Ok(answer) => answer.err().map(|error| error.to_string()),
        Err(_) => Some(format!("no answer within {PATIENCE:?}")),
    };
    let mut down = BTreeMap::from_iter(kafka::problems());
    down.extend(problem.map(|reason| ("clickhouse".to_owned(), reason)));
    let (status, body) = match down.is_empty() {
        true => (StatusCode::OK, json!({ "status": "ready" })),
        false => (StatusCode::SERVICE_UNAVAILABLE, json!({ "status": "unready", "down": down })),
    };
    super::json(status, body.to_string().into_bytes())
}
