//! `POST /ingest/<storage>`, and `GET /ingest/<storage>/fields`

use std::sync::Arc;

use super::Response;
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::header::{CONTENT_ENCODING, HeaderMap};
use nitrox_decode::Field;
use nitrox_decode::Invalid;
use tokio::sync::Semaphore;

use super::{Api, ApiError, body};
use crate::access::Caller;
use crate::clusters::Clusters;
use crate::ingest::lines::{self, Body, Encoding, MAX_BYTES, MAX_LINE_BYTES, MAX_LINES, OnInvalid};
use crate::ingest::{Fence, Pool, post};
use crate::{Writer, admission, query};

/// The bytes of bodies that are in hand at once. Further requests wait their turn.
const BUDGET: usize = 4 * MAX_BYTES;
/// A tenant can hold half of that, so its slow posts stop nobody else's. A hash picks its share among these.
static SHARES: [Semaphore; 256] = [const { Semaphore::const_new(BUDGET / 2) }; 256];

/// What a post takes beside its body, about.
const OVERHEAD: usize = 1 << 10;

pub(super) struct Intake {
    budget: Arc<Semaphore>,
    pool: Pool,
}

impl Intake {
    pub(super) fn new(clusters: Arc<Clusters>) -> Self {
        Self { budget: Arc::new(Semaphore::new(BUDGET)), pool: Pool::new(clusters) }
    }
}

fn admit<'a>(
    api: &'a Api,
    caller: &Caller,
    storage: &str,
) -> Result<(&'a Intake, &'static Writer, Option<Fence>), ApiError> {
    let not_found = |kind, message| ApiError::new(StatusCode::NOT_FOUND, kind, message);
    let is_off =
        || not_found("not_found", "ingestion over HTTP is off: start `api` or `serve` with `--http-ingest`".to_owned());
    let intake = api.ingestion.as_ref().ok_or_else(is_off)?;
    let writer = api.datasets.writer(storage).map_err(|message| not_found("storage", message))?;
    let fence = Fence::new(api.datasets.catalog, writer, caller.reach()).map_err(|error| query::invalid("", &error))?;
    Ok((intake, writer, fence))
}

pub(super) fn fields(api: &Api, caller: &Caller, storage: &str) -> Result<Response, ApiError> {
    let (_, writer, _) = admit(api, caller, storage)?;
    let is_hidden = |name: &str| caller.tenants().is_some() && writer.storage.is_private(name);
    let mut fields: Vec<Field> = serde_json::from_str(writer.fields).unwrap_or_default();
    fields.retain_mut(|field| {
        let was_taken = !field.columns.is_empty();
        field.columns.retain(|name| !is_hidden(name));
        !was_taken || !field.columns.is_empty()
    });
    Ok(super::json(StatusCode::OK, serde_json::json!({ "fields": fields }).to_string().into_bytes()))
}

pub(super) async fn post(
    api: &Api,
    caller: &Caller,
    storage: &str,
    parameters: &str,
    headers: &HeaderMap,
    stream: Incoming,
) -> Result<Response, ApiError> {
    let (intake, writer, fence) = admit(api, caller, storage)?;
    let on_invalid = match parameters {
        "" => OnInvalid::Refuse,
        "invalid=dead-letter" => OnInvalid::DeadLetter,
        "invalid=report" => OnInvalid::Report,
        _ => {
            let message = "the one parameter is `invalid=dead-letter` or `invalid=report`";
            return Err(ApiError::new(StatusCode::BAD_REQUEST, "schema", message));
        }
    };
    let encoding = encoding(headers)?;
    let key = headers.get("idempotency-key").map(|key| key.as_bytes()).filter(|key| !key.is_empty());

    // A body that is compressed, or of unknown length, may turn out as large as any.
    let size = body::stated_length(headers).filter(|_| encoding == Encoding::Plain).unwrap_or(MAX_BYTES);
    let size = size.clamp(OVERHEAD, MAX_BYTES) as u32;
    let mut share = match caller.tenants() {
        Some(tenants) => SHARES[admission::key(tenants) as usize % SHARES.len()].acquire_many(size).await.ok(),
        None => None,
    };
    let mut turn = intake.budget.clone().acquire_many_owned(size).await.ok();
    let body = Body::new(writer, body::read(stream, headers, MAX_BYTES).await?, encoding, on_invalid).behind(fence);
    // A key's token must stand for that post's rows alone, since no other post's are sent again with it.
    let receipt = match key.is_none().then(|| body.small()).flatten() {
        Some(small) => {
            let size = small.len().max(OVERHEAD);
            let room = (share.as_mut().and_then(|all| all.split(size)), turn.as_mut().and_then(|all| all.split(size)));
            drop((body, share, turn));
            intake.pool.store(small, room).await.map(|receipt| serde_json::json!(receipt).to_string())
        }
        None => post::store(&api.clusters, body, key).await,
    };
    Ok(super::json(StatusCode::OK, receipt.map_err(|error| refusal(caller, error))?.into_bytes()))
}

fn encoding(headers: &HeaderMap) -> Result<Encoding, ApiError> {
    match &*super::text(headers, &CONTENT_ENCODING).unwrap_or("identity").to_ascii_lowercase() {
        "identity" => Ok(Encoding::Plain),
        "gzip" | "x-gzip" => Ok(Encoding::Gzip),
        "zstd" => Ok(Encoding::Zstd),
        other => {
            let message = format!("Content-Encoding is `{other}`, and can be `gzip` or `zstd`");
            Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "body", message))
        }
    }
}

pub(super) fn refusal(caller: &Caller, error: lines::Error) -> ApiError {
    let invalid = |line: usize, invalid: Invalid, outcome| {
        ApiError::new(StatusCode::BAD_REQUEST, "invalid_message", format!("line {line}: {invalid}; {outcome}"))
            .with_detail("line", line)
            .with_detail("field", invalid.field())
            .with_detail("column", invalid.column())
            .with_detail("reason", invalid.reason())
    };
    match error {
        lines::Error::Invalid(line, reason) => invalid(line, reason, "nothing was stored"),
        lines::Error::Refused(line, reason) => {
            let reason = if caller.tenants().is_some() { Invalid::new("ClickHouse refuses the row") } else { reason };
            invalid(line, reason, "other lines may have been stored")
        }
        lines::Error::Forbidden(line, why) => {
            ApiError::forbidden(format!("line {line}: {why}; nothing was stored")).with_detail("line", line)
        }
        lines::Error::ClickHouse(error) => {
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "clickhouse", error.to_string())
                .with_detail("code", error.code)
        }
        lines::Error::Abandoned => ApiError::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal_server_error",
            "the post may not have been stored",
        ),
        lines::Error::TooLarge => {
            let message = format!("a body can hold {} MiB and {MAX_LINES} lines; nothing was stored", MAX_BYTES >> 20);
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body", message)
        }
        lines::Error::LongLine(line) => {
            let message =
                format!("line {line} is longer than the limit of {} MiB; nothing was stored", MAX_LINE_BYTES >> 20);
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body", message).with_detail("line", line)
        }
        lines::Error::Unreadable(error) => {
            ApiError::new(StatusCode::BAD_REQUEST, "body", format!("the body cannot be decompressed: {error}"))
        }
    }
}
