//! Snuba's routes under `/tests/`, with which Sentry's own tests fill and empty tables.

use super::Response;
use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderMap};
use nitrox_planner::catalog::{Catalog, Engine};
use nitrox_planner::sql::Printer;
use serde_json::value::RawValue;

use super::{Api, ApiError, ingest};
use crate::access::Caller;
use crate::ingest::lines::{Body, Encoding, OnInvalid};
use crate::ingest::post;
use crate::replacements::Ledger;
use crate::subscriptions::store::Store;

#[derive(Clone, Copy)]
pub(super) enum TestRoute<'p> {
    Insert { entity: &'p str },
    Eventstream { entity: &'p str },
    Drop { dataset: &'p str },
    Error,
}

/// Answers once a query would show the effect.
pub(super) async fn run(
    api: &Api,
    route: TestRoute<'_>,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Response, ApiError> {
    let text = || str::from_utf8(body).map_err(|error| malformed(format!("the body is not UTF-8: {error}")));
    match route {
        TestRoute::Insert { entity } => store(api, entity, &messages(text()?, headers)?).await?,
        TestRoute::Eventstream { entity } => store(api, entity, &[text()?]).await?,
        TestRoute::Drop { dataset } => empty(api, dataset).await?,
        TestRoute::Error => {
            return Err(ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_server_error", "as requested"));
        }
    }
    Ok(super::reply::plain(StatusCode::OK, "ok"))
}

fn malformed(message: String) -> ApiError {
    ApiError::new(StatusCode::BAD_REQUEST, "json", message)
}

/// The items of a list, or the files of a form.
fn messages<'b>(body: &'b str, headers: &HeaderMap) -> Result<Vec<&'b str>, ApiError> {
    let form = super::text(headers, &CONTENT_TYPE).and_then(|kind| kind.strip_prefix("multipart/"));
    if let Some((_, boundary)) = form.and_then(|parameters| parameters.split_once("boundary=")) {
        let delimiter = format!("--{}", boundary.split(';').next().unwrap_or_default().trim_matches('"'));
        return Ok(body.split(&delimiter).skip(1).filter_map(|part| Some(part.split_once("\r\n\r\n")?.1)).collect());
    }
    let items: Vec<&RawValue> =
        serde_json::from_str(body).map_err(|error| malformed(format!("the body is not a JSON list: {error}")))?;
    Ok(items.into_iter().map(RawValue::get).collect())
}

async fn store(api: &Api, entity: &str, messages: &[&str]) -> Result<(), ApiError> {
    let catalog = api.datasets.catalog;
    let table = catalog.entities.iter().find(|known| known.name == entity).map(|known| source(catalog, known.storage));
    let writer = api.datasets.writers.iter().find(|writer| Some(writer.storage.table.name) == table);
    let none = || ApiError::new(StatusCode::NOT_FOUND, "storage", format!("no entity '{entity}' takes messages"));
    let writer = writer.ok_or_else(none)?;
    // In JSON a line can break only where a space may stand.
    let lines: String = messages.iter().map(|message| message.replace('\n', " ") + "\n").collect();
    let body = Body::new(writer, Bytes::from(lines), Encoding::Plain, OnInvalid::Refuse);
    post::store(&api.clusters, body, None).await.map_err(|error| ingest::refusal(&Caller::Trusted, error))?;
    if let Some(ledger) = Ledger::of(writer, &api.clusters) {
        ledger.apply_all().await?;
    }
    Ok(())
}

/// Removes the dataset's rows, replacements and subscriptions.
async fn empty(api: &Api, dataset: &str) -> Result<(), ApiError> {
    let unknown = |message| ApiError::new(StatusCode::NOT_FOUND, "dataset", message);
    let (catalog, dataset) = (api.datasets.catalog, api.datasets.dataset(dataset).map_err(unknown)?);
    let sources: Vec<_> = dataset.fed_by.iter().map(|storage| source(catalog, *storage)).collect();
    for (index, storage) in catalog.storages.iter().enumerate() {
        let has_rows = storage.owns_table && !matches!(storage.table.engine, Engine::Merge(..));
        if has_rows && sources.contains(&source(catalog, index)) {
            let sql = Printer::new("TRUNCATE TABLE IF EXISTS ").name(storage.table.name).finish();
            for shard in api.clusters.shards(storage.set) {
                shard.writer().execute(&sql).await?;
            }
        }
    }
    let writers = api.datasets.writers.iter().filter(|writer| sources.contains(&writer.storage.table.name));
    for ledger in writers.filter_map(|writer| Ledger::of(writer, &api.clusters)) {
        ledger.clear().await?;
    }
    let store = Store(api.clusters.home());
    let mut records = store.all().await?;
    records.retain(|record| !record.deleted && dataset.entities.contains(&&*record.entity));
    records.iter_mut().for_each(|record| record.delete());
    store.put(&records).await?;
    if let Some(lease) = api.lease() {
        lease.renew().await?;
    }
    Ok(())
}

/// The table that the storage's rows are made from, which may be its own.
fn source(catalog: &Catalog<'static>, storage: usize) -> &'static str {
    let storage = &catalog.storages[storage];
    storage.rollup.map_or(storage.table.name, |rollup| source(catalog, rollup.source))
}
