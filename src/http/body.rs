//! Reads a request's body, within limits of size, time and memory.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use hyper::header::{CONTENT_LENGTH, HeaderMap};
use nitrox_language::MAX_PARTS;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use super::ApiError;
use crate::{config, runtime};

/// The bytes a second that a body must average, once it has had the time of one stall.
const SLOWEST: f64 = (16 << 10) as f64;
/// The bytes of JSON bodies that are in hand at once. The first [`FREE_BYTES`] of each do not count,
/// so that large ones cannot keep ordinary ones out.
static ROOM: Semaphore = Semaphore::const_new(128 << 20);
const FREE_BYTES: usize = 64 << 10;
/// What a parsed value takes, about, and how many of those an object does.
const VALUE_BYTES: usize = 64;
const OBJECT: usize = 10;

pub(super) fn stated_length(headers: &HeaderMap) -> Option<usize> {
    super::text(headers, &CONTENT_LENGTH)?.parse().ok()
}

/// For a caller that has a budget of its own for the bodies in hand.
pub(super) async fn read(body: Incoming, headers: &HeaderMap, limit: usize) -> Result<Bytes, ApiError> {
    gather(body, headers, limit, |_| Ok(())).await.map(Bytes::from)
}

/// For a body that will be parsed whole. It holds its room until it is dropped.
pub(super) async fn read_json(body: Incoming, headers: &HeaderMap, limit: usize) -> Result<Bytes, ApiError> {
    let mut room = Room::default();
    // Room is taken as bytes arrive, so that a stated length costs its sender as much as it holds.
    let bytes = gather(body, headers, limit, |length| room.grow(length)).await?;
    if bytes.len() <= FREE_BYTES {
        return Ok(bytes.into());
    }
    let (values, bytes) = runtime::offload(bytes.len(), move || (values(&bytes), bytes)).await;
    if values > MAX_PARTS {
        let message = format!("the body has more than the limit of {MAX_PARTS} values, with {OBJECT} for each object");
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body", message));
    }
    room.grow(bytes.len() + values * VALUE_BYTES)?;
    Ok(Bytes::from_owner(Held { bytes, _room: room }))
}

/// A body's part of [`ROOM`].
#[derive(Default)]
struct Room(Option<SemaphorePermit<'static>>);

impl Room {
    fn grow(&mut self, to: usize) -> Result<(), ApiError> {
        let more = to.saturating_sub(FREE_BYTES + self.0.as_ref().map_or(0, SemaphorePermit::num_permits));
        if more == 0 {
            return Ok(());
        }
        let more = ROOM.try_acquire_many(more as u32).map_err(|_| {
            let message = "too many large requests are in progress";
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate-limited", message).retry_after(1)
        })?;
        match &mut self.0 {
            Some(held) => held.merge(more),
            None => self.0 = Some(more),
        }
        Ok(())
    }
}

struct Held {
    bytes: Vec<u8>,
    _room: Room,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// `grow` is asked before the body reaches each new length.
async fn gather(
    mut body: Incoming,
    headers: &HeaderMap,
    limit: usize,
    mut grow: impl FnMut(usize) -> Result<(), ApiError>,
) -> Result<Vec<u8>, ApiError> {
    let refuse = |status, message| ApiError::new(status, "body", message);
    let too_large = || {
        let (size, unit) = if limit >> 20 > 0 { (limit >> 20, "MiB") } else { (limit >> 10, "KiB") };
        refuse(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than the limit of {size} {unit}"))
    };
    let stall = config::get().limits.stall_time();
    let stalled = |_| refuse(StatusCode::REQUEST_TIMEOUT, format!("the body fell behind by more than {stall:?}"));
    let stated = stated_length(headers);
    if stated > Some(limit) {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(stated.unwrap_or(0).min(FREE_BYTES));
    let mut deadline = Instant::now() + stall;
    while !body.is_end_stream()
        && let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(stalled)?
    {
        let cut_short = |error| refuse(StatusCode::BAD_REQUEST, format!("the body was cut short: {error}"));
        let chunk = frame.map_err(cut_short)?.into_data().unwrap_or_default();
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        grow(bytes.len() + chunk.len())?;
        // Each byte earns time, so a trickle runs out of it as silence does.
        let earned = Duration::from_secs_f64(chunk.len() as f64 / SLOWEST);
        deadline = (deadline + earned).min(Instant::now() + stall);
        runtime::reserve(&mut bytes, chunk.len(), stated.unwrap_or(limit));
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// About how many values parsing would make.
fn values(json: &[u8]) -> usize {
    let (mut bytes, mut in_string, mut count) = (json.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' if !in_string => count += 1,
            b'{' if !in_string => count += OBJECT,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_in_strings_is_no_value() {
        assert_eq!(values(br#"{"a,[": "\",{\\", "b": [1, 2, {"c": 3}]}"#), 4 + 2 * OBJECT);
    }
}
