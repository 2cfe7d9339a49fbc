//! Reads a request's body, up to a limit.

use std::pin::pin;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use futures_util::{Stream, StreamExt};
use warp::http::StatusCode;
use warp::http::header::{CONTENT_LENGTH, HeaderMap};

use super::ApiError;

/// How long a client may send nothing in the middle of a body.
const STALL: Duration = Duration::from_secs(30);

pub(super) fn stated_length(headers: &HeaderMap) -> Option<usize> {
    super::text(headers, &CONTENT_LENGTH)?.parse().ok()
}

pub(super) async fn read(
    body: impl Stream<Item = Result<impl Buf, warp::Error>>,
    headers: &HeaderMap,
    limit: usize,
) -> Result<Bytes, ApiError> {
    let refuse = |status, message| ApiError::new(status, "body", message);
    let too_large =
        || refuse(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than the limit of {} MiB", limit >> 20));
    let stalled = |_| refuse(StatusCode::REQUEST_TIMEOUT, format!("the body stopped arriving for {STALL:?}"));
    let stated = stated_length(headers).unwrap_or(0);
    if stated > limit {
        return Err(too_large());
    }
    let (mut body, mut bytes) = (pin!(body), Vec::with_capacity(stated));
    while let Some(chunk) = tokio::time::timeout(STALL, body.next()).await.map_err(stalled)? {
        let chunk =
            chunk.map_err(|error| refuse(StatusCode::BAD_REQUEST, format!("the body was cut short: {error}")))?;
        if bytes.len() + chunk.remaining() > limit {
            return Err(too_large());
        }
        bytes.put(chunk);
    }
    Ok(bytes.into())
}
