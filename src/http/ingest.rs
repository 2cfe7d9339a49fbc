//! `POST /ingest/<storage>`

use std::io::Read;

use bytes::{Buf, Bytes};
use futures_util::Stream;
use serde_json::json;
use warp::http::StatusCode;
use warp::http::header::{CONTENT_ENCODING, HeaderMap};
use warp::reply::Response;

use super::{Api, ApiError, body};
use crate::ingest::lines::{self, MAX_BYTES, MAX_LINES, OnInvalid};
use crate::runtime;

/// The bytes of bodies that are in hand at once. Further requests wait their turn.
pub(super) const BUDGET: usize = 4 * MAX_BYTES;

pub(super) async fn post(
    api: &Api,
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
    let on_invalid = match parameters {
        "" => OnInvalid::Refuse,
        "invalid=dead-letter" => OnInvalid::DeadLetter,
        _ => {
            return Err(ApiError::new(StatusCode::BAD_REQUEST, "schema", "the one parameter is `invalid=dead-letter`"));
        }
    };
    let encoding = super::text(headers, &CONTENT_ENCODING).unwrap_or("identity").to_ascii_lowercase();

    // A body that is compressed, or of unknown length, may turn out as large as any.
    let size = body::stated_length(headers).filter(|_| encoding == "identity").unwrap_or(MAX_BYTES).min(MAX_BYTES);
    let _turn = budget.acquire_many(size as u32).await;
    let body = body::read(stream, headers, MAX_BYTES).await?;
    let decode =
        move || lines::decode(writer, runtime::now(), decompress(&encoding, body)?, on_invalid).map_err(refusal);
    let stored = runtime::offload(size, decode).await?.store(&api.clickhouse).await.map_err(|error| {
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "clickhouse", error.to_string()).with_detail("code", error.code)
    })?;
    Ok(super::json(StatusCode::OK, json!(stored.counts()).to_string().into_bytes()))
}

fn decompress(encoding: &str, body: Bytes) -> Result<Box<dyn Read>, ApiError> {
    Ok(match encoding {
        "identity" => Box::new(body.reader()),
        "gzip" | "x-gzip" => Box::new(flate2::bufread::MultiGzDecoder::new(body.reader())),
        "zstd" => Box::new(
            zstd::Decoder::with_buffer(body.reader()).map_err(|error| refusal(lines::Error::Unreadable(error)))?,
        ),
        _ => {
            let message = format!("Content-Encoding is `{encoding}`, and can be `gzip` or `zstd`");
            return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "body", message));
        }
    })
}

fn refusal(error: lines::Error) -> ApiError {
    match error {
        lines::Error::Invalid(line, invalid) => ApiError::new(
            StatusCode::BAD_REQUEST,
            "invalid_message",
            format!("line {line}: {invalid}; nothing was stored"),
        )
        .with_detail("line", line)
        .with_detail("field", invalid.field())
        .with_detail("column", invalid.column())
        .with_detail("reason", invalid.reason()),
        lines::Error::TooLarge => {
            let message =
                format!("a body can hold {} MiB and {MAX_LINES} messages; nothing was stored", MAX_BYTES >> 20);
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body", message)
        }
        lines::Error::Unreadable(error) => {
            ApiError::new(StatusCode::BAD_REQUEST, "body", format!("the body cannot be decompressed: {error}"))
        }
    }
}
