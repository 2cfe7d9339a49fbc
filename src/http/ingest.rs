//! `POST /ingest/<storage>`

use bytes::Buf;
use futures_util::Stream;
use nitrox_decode::Invalid;
use tokio::sync::Semaphore;
use warp::http::StatusCode;
use warp::http::header::{CONTENT_ENCODING, HeaderMap};
use warp::reply::Response;

use super::{Api, ApiError, body};
use crate::access::Caller;
use crate::ingest::lines::{self, Body, Encoding, MAX_BYTES, MAX_LINE_BYTES, MAX_LINES, OnInvalid};
use crate::ingest::{Fence, post};
use crate::{admission, query};

/// The bytes of bodies that are in hand at once. Further requests wait their turn.
pub(super) const BUDGET: usize = 4 * MAX_BYTES;
/// A tenant can hold half of that, so its slow posts stop nobody else's. A hash picks its share among these.
static SHARES: [Semaphore; 256] = [const { Semaphore::const_new(BUDGET / 2) }; 256];

pub(super) async fn post(
    api: &Api,
    caller: &Caller,
    storage: &str,
    parameters: &str,
    headers: &HeaderMap,
    stream: impl Stream<Item = Result<impl Buf, warp::Error>>,
) -> Result<Response, ApiError> {
    let not_found = |kind, message| ApiError::new(StatusCode::NOT_FOUND, kind, message);
    let is_off =
        || not_found("not_found", "ingestion over HTTP is off: start `api` or `serve` with `--http-ingest`".to_owned());
    let budget = api.ingestion.as_ref().ok_or_else(is_off)?;
    let writer = api.datasets.writer(storage).map_err(|message| not_found("storage", message))?;
    let fence = Fence::new(api.datasets.catalog, writer, caller.reach()).map_err(|error| query::invalid("", &error))?;
    let on_invalid = match parameters {
        "" => OnInvalid::Refuse,
        "invalid=dead-letter" => OnInvalid::DeadLetter,
        _ => {
            return Err(ApiError::new(StatusCode::BAD_REQUEST, "schema", "the one parameter is `invalid=dead-letter`"));
        }
    };
    let encoding = encoding(headers)?;
    let key = headers.get("idempotency-key").map(|key| key.as_bytes()).filter(|key| !key.is_empty());

    // A body that is compressed, or of unknown length, may turn out as large as any.
    let size = body::stated_length(headers).filter(|_| encoding == Encoding::Plain).unwrap_or(MAX_BYTES).min(MAX_BYTES);
    let _share = match caller.tenants() {
        Some(tenants) => Some(SHARES[admission::key(tenants) as usize % SHARES.len()].acquire_many(size as u32).await),
        None => None,
    };
    let _turn = budget.acquire_many(size as u32).await;
    let body = Body::new(writer, body::read(stream, headers, MAX_BYTES).await?, encoding, on_invalid);
    let counts = post::store(&api.clusters, body.behind(fence), key).await.map_err(|error| refusal(caller, error))?;
    Ok(super::json(StatusCode::OK, counts.into_bytes()))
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
