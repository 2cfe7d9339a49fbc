//! Makes responses.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{Either, Full, StreamBody};
use hyper::StatusCode;
use hyper::body::Frame;
use hyper::header::{self, HeaderMap, HeaderValue};

use crate::runtime;

pub(super) type Response = hyper::Response<Either<Full<Bytes>, UnsyncBoxBody<Bytes, Infallible>>>;

/// Smaller responses are not worth compressing.
const COMPRESS_FROM: usize = 1024;

/// Without headers.
pub(super) fn bare(status: StatusCode, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Either::Left(Full::new(body.into())));
    *response.status_mut() = status;
    response
}

pub(super) fn typed(status: StatusCode, content_type: HeaderValue, body: impl Into<Bytes>) -> Response {
    let mut response = bare(status, body);
    response.headers_mut().insert(header::CONTENT_TYPE, content_type);
    response
}

pub(super) fn json(status: StatusCode, body: Vec<u8>) -> Response {
    typed(status, const { HeaderValue::from_static("application/json") }, body)
}

pub(super) fn plain(status: StatusCode, text: &'static str) -> Response {
    typed(status, HeaderValue::from_static("text/plain; charset=utf-8"), text)
}

/// Server-sent events, each of which ends with its empty line.
pub(super) fn events(events: impl Stream<Item = String> + Send + 'static) -> Response {
    let frames = StreamBody::new(events.map(|event| Ok(Frame::data(event.into()))));
    let mut response = Response::new(Either::Right(UnsyncBoxBody::new(frames)));
    let headers = [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Successful JSON, in zstd if the client takes that.
pub(super) async fn compressed(body: Vec<u8>, request: &HeaderMap) -> Response {
    let (body, is_zstd) = if body.len() >= COMPRESS_FROM && takes_zstd(request) {
        runtime::offload(body.len(), || zstd::bulk::compress(&body, 1).map_or((body, false), |small| (small, true)))
            .await
    } else {
        (body, false)
    };
    let mut response = json(StatusCode::OK, body);
    response.headers_mut().insert(header::VARY, const { HeaderValue::from_static("Accept-Encoding") });
    if is_zstd {
        response.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static("zstd"));
    }
    response
}

fn takes_zstd(request: &HeaderMap) -> bool {
    super::text(request, &header::ACCEPT_ENCODING).unwrap_or_default().split(',').any(|choice| {
        let (name, weight) = choice.split_once(';').unwrap_or((choice, ""));
        name.trim().eq_ignore_ascii_case("zstd")
            && weight.trim().strip_prefix("q=").is_none_or(|q| q.parse() != Ok(0.0))
    })
}
