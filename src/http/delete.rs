//! `DELETE /<storage>`

use super::Response;
use bytes::Bytes;
use hyper::StatusCode;
use nitrox_decode::{Context, Origin, Value, json};
use nitrox_language::Arena;
use serde_json::{Map, json};
use tokio::sync::Semaphore;

use super::{Api, ApiError};
use crate::access::Caller;
use crate::admission;
use crate::deletes::{self, Delete};

/// The keys of a query's body that mean nothing to a delete.
const IGNORED: [&str; 10] =
    ["tenant_ids", "app_id", "team", "feature", "parent_api", "referrer", "debug", "consistent", "turbo", "legacy"];

/// A delete goes on when its client has left, so this bounds what they hold. Further ones wait with their clients.
static RUNNING: Semaphore = Semaphore::const_new(16);

/// Each name, with what the body gives for it.
type Columns<'a> = &'a [(&'a str, Value<'a>)];

pub(super) async fn delete(api: &Api, caller: &Caller, storage: &str, body: Bytes) -> Result<Response, ApiError> {
    let writer =
        api.datasets.writer(storage).map_err(|message| ApiError::new(StatusCode::NOT_FOUND, "storage", message))?;
    let turn = RUNNING.acquire().await;
    let (catalog, caller) = (api.datasets.catalog, caller.clone());
    let prepare = admission::parse(body.len(), move || {
        let arena = Arena::default();
        let own = caller.reach().for_deleting(&arena, catalog, writer.storage.name);
        let own = own.map_err(|error| ApiError::forbidden(error.to_string()))?;
        let allowed = writer.deletes.as_ref();
        let allowed =
            allowed.ok_or_else(|| refuse(format!("deletes are not enabled for `{}`", writer.storage.name)))?;
        let (columns, dry_run) = parse(&arena, &body).map_err(refuse)?;
        Ok::<_, ApiError>((Delete::new(&arena, writer.storage, allowed, columns, &own)?, dry_run))
    });
    let (delete, dry_run) = prepare.await?;
    // A task of its own, so that a client that leaves does not stop it between two tables.
    let clusters = api.clusters.clone();
    let running = tokio::spawn(async move {
        let _turn = turn;
        delete.run(&clusters.shards(writer.storage.set), dry_run).await
    });
    let counts = running.await.map_err(|error| fail(error.to_string()))??;
    let result = |rows| if rows == 0 { json!({}) } else { json!({ "data": [{ "rows_to_delete": rows }] }) };
    let data: Map<_, _> = counts.into_iter().map(|(table, rows)| (table.to_owned(), result(rows))).collect();
    Ok(super::json(StatusCode::OK, json!({ "data": data }).to_string().into_bytes()))
}

fn refuse(message: String) -> ApiError {
    ApiError::new(StatusCode::BAD_REQUEST, "invalid_query", message)
}

fn fail(message: String) -> ApiError {
    ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "unknown", message)
}

impl From<deletes::Error> for ApiError {
    fn from(error: deletes::Error) -> Self {
        match error {
            deletes::Error::Refused(message) => refuse(message),
            deletes::Error::Forbidden(message) => Self::forbidden(message),
            deletes::Error::ClickHouse(error) => fail(error.to_string()),
        }
    }
}

/// The columns, and whether it is a dry run. Whatever is not understood is refused, since it may have
/// been meant to spare rows.
fn parse<'a>(arena: &'a Arena, body: &'a [u8]) -> Result<(Columns<'a>, bool), String> {
    let body = json::parse(&Context::new(arena, Origin::default(), 0), body, &json::Shape::Whole);
    let (mut columns, mut dry_run) = (None, false);
    for &(key, value) in body.and_then(Value::entries).map_err(|invalid| format!("the body: {invalid}"))? {
        match (key, value) {
            ("query", Value::Object(&[("columns", Value::Object(named))])) => columns = Some(named),
            ("dry_run", Value::Bool(asked)) => dry_run = asked,
            ("dry_run", _) => return Err("`dry_run` must be true or false".to_owned()),
            ("query", _) => columns = None,
            _ if IGNORED.contains(&key) => {}
            _ => return Err(format!("the body cannot have `{key}`")),
        }
    }
    let columns = columns.ok_or(r#"the body needs a `query` of the form {"columns": {"<column>": [<values>]}}"#)?;
    Ok((columns, dry_run))
}
