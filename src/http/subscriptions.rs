//! Creating, deleting and listing subscriptions.

use super::Response;
use hyper::StatusCode;
use serde_json::{Value, json};

use super::{Api, ApiError};
use crate::access::Caller;
use crate::query::{self, Queries};
use crate::runtime;
use crate::subscriptions::store::{Record, Store};
use crate::subscriptions::{CONFINED_BY, Definition, Failure, Invalid, Target, evaluate_alone, status};

pub(super) const MAX_BYTES: usize = 256 << 10;

/// ClickHouse's codes that say nothing about a query: no answer, no table or database, a timeout, too
/// many queries, the network, memory, and the login.
const NOT_THE_QUERYS: [i32; 10] = [-1, 60, 81, 159, 202, 209, 210, 241, 497, 516];

/// Runs the query once, so that what ClickHouse would refuse is refused here.
pub(super) async fn create(
    api: &Api,
    caller: &Caller,
    queries: &Queries,
    dataset: &str,
    entity: &str,
    body: &[u8],
) -> Result<Response, ApiError> {
    let target = Target::find(api.datasets, dataset, entity)?;
    let mut request: Value = serde_json::from_slice(body).map_err(|error| {
        ApiError::new(StatusCode::BAD_REQUEST, "invalid_query", format!("the body is not JSON: {error}"))
    })?;
    let misfit = |definition: &Definition, error: nitrox_language::Error| {
        let error = if error.is_forbidden() { error } else { error.prefixed("`query`: ") };
        query::invalid(&definition.query, &error).with_detail("field", "query")
    };
    let definition = Definition::parse(target, &request)?;
    let plan =
        definition.check_within(api.datasets.catalog, caller.reach()).map_err(|error| misfit(&definition, error))?;
    if let Some(tenants) = caller.tenants() {
        request[CONFINED_BY] = tenants.columns().keys().map(String::as_str).collect();
    }
    let mut pass = query::admit_trial(api.datasets.catalog, &api.clusters, caller, target.dataset, plan).await?;
    let (definition, replaced) = (Definition::parse(target, &request)?, queries.lease.snapshot());
    let trial =
        evaluate_alone(api.datasets.catalog, &api.clusters, &definition, runtime::now(), replaced.flags()).await;
    pass.ended();
    trial.map_err(|failure| match failure {
        Failure::Planning(error) => misfit(&definition, error),
        Failure::ClickHouse(error) if NOT_THE_QUERYS.contains(&error.code) => error.into(),
        Failure::ClickHouse(error) => {
            let refusal = ApiError::new(StatusCode::BAD_REQUEST, "invalid_query", format!("`query`: {error}"));
            refusal.with_detail("field", "query").with_detail("code", error.code)
        }
    })?;
    let record = Record::new(target, &request);
    let answer = json!({ "subscription_id": record.id }).to_string();
    Store(api.clusters.home()).put(&[record]).await?;
    Ok(super::json(StatusCode::ACCEPTED, answer.into_bytes()))
}

/// An unknown id is no error, as in Snuba. A known one can be deleted even if its entity is gone.
pub(super) async fn delete(
    api: &Api,
    caller: &Caller,
    dataset: &str,
    entity: &str,
    id: &str,
) -> Result<Response, ApiError> {
    let store = Store(api.clusters.home());
    let is_meant = |record: &Record| record.entity == entity && record.is_visible(api.datasets, caller.reach());
    match store.find(id).await?.filter(is_meant) {
        Some(mut record) => {
            record.delete();
            store.put(&[record]).await?;
        }
        None => Target::find(api.datasets, dataset, entity).map(|_| ())?,
    }
    Ok(super::reply::plain(StatusCode::ACCEPTED, "ok"))
}

pub(super) async fn list(api: &Api, caller: &Caller) -> Result<Vec<u8>, ApiError> {
    let statuses = status::list(api.datasets, Store(api.clusters.home()), caller.clone()).await?;
    Ok(runtime::blocking(move || json!({ "subscriptions": statuses }).to_string().into_bytes()).await)
}

impl From<Invalid> for ApiError {
    fn from(Invalid { field, message }: Invalid) -> Self {
        match field {
            "dataset" => Self::new(StatusCode::NOT_FOUND, "dataset", message),
            _ => Self::new(StatusCode::BAD_REQUEST, "subscription", message).with_detail("field", field),
        }
    }
}
