//! A query's way from a request's body to a response's: plan it, run it, and render its result.
//! Only this module and `http` know Snuba's JSON.

mod request;
mod response;
mod rows;

use bytes::Bytes;
use nitrox_planner::{Context, Plan};
use warp::http::StatusCode;

use self::request::Request;
use self::response::Execution;
use crate::clickhouse::ClickHouse;
use crate::http::ApiError;
use crate::{Datasets, runtime};

/// `dataset` and `referer` are from the request's path and header, if it has them.
pub(crate) async fn answer(
    datasets: &'static Datasets,
    clickhouse: &ClickHouse,
    dataset: Option<String>,
    referer: Option<String>,
    body: Bytes,
) -> Result<Vec<u8>, ApiError> {
    let prepare = move |body: Bytes| {
        let mut execution = Execution::start();
        let request = Request::parse(&body, referer)?;
        let dataset = request.dataset(datasets, dataset.as_deref())?;
        execution.mark("validate_schema");
        let plan = plan(datasets, &request, execution.started_at)?;
        execution.mark("prepare_query");
        Ok::<_, ApiError>(execution.of(datasets.catalog, dataset, request, plan))
    };
    let mut query = runtime::offload(body.len(), move || prepare(body)).await?;
    if query.request.dry_run {
        return Ok(query.dry_run());
    }
    let result = clickhouse.query(&query.plan.sql, &query.settings).await;
    query.execution.mark("execute");
    let result = result.map_err(|error| query.failure(&error))?;
    runtime::offload(result.len(), move || query.success(&result).map_err(|error| query.failure(&error))).await
}

fn plan(datasets: &Datasets, request: &Request, now: i64) -> Result<Plan, ApiError> {
    let context = Context { now, referrer: &request.referrer, consistent: request.consistent, turbo: request.turbo };
    nitrox_planner::plan(datasets.catalog, &request.query, context).map_err(|error| {
        let invalid = |message| ApiError::new(StatusCode::BAD_REQUEST, "invalid_query", message);
        match error.position(&request.query) {
            None => invalid(error.to_string()),
            Some(place) => {
                let (line, column) = (place.line, place.column);
                invalid(format!("{error} (line {line}, column {column})\n{}\n{}", place.excerpt, place.marker))
                    .with_detail("line", line)
                    .with_detail("column", column)
            }
        }
    })
}
