//! A refused or failed request: `{"error": {"type", "message", ...}}`.

use super::Response;
use hyper::header::{ALLOW, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use hyper::{Method, StatusCode};
use serde::Serialize;
use serde_json::{Value, json};
use tracing::info;

use crate::clickhouse;

pub(crate) struct ApiError {
    status: StatusCode,
    body: Value,
    /// Seconds.
    retry_after: Option<u64>,
    /// The method that the path takes, if the request had another.
    allow: Option<Method>,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, kind: &str, message: impl Into<String>) -> Self {
        Self {
            status,
            body: json!({ "error": { "type": kind, "message": message.into() } }),
            retry_after: None,
            allow: None,
        }
    }

    pub(super) fn wrong_method(path: &str, allowed: Method) -> Self {
        let error = Self::new(StatusCode::METHOD_NOT_ALLOWED, "method", format!("{path} takes {allowed}"));
        Self { allow: Some(allowed), ..error }
    }

    pub(crate) fn forbidden(why: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", why)
    }

    /// Adds a key inside `error`.
    pub(crate) fn with_detail(mut self, key: &str, value: impl Serialize) -> Self {
        self.body["error"][key] = json!(value);
        self
    }

    /// Adds a key beside `error`.
    pub(crate) fn beside(mut self, (key, value): (&str, Value)) -> Self {
        self.body[key] = value;
        self
    }

    /// Without ClickHouse's words, which can quote any row, and without the statement. The log gets the words.
    pub(super) fn for_tenant(mut self) -> Self {
        let (code, kind) = (self.body["error"]["code"].as_i64(), &self.body["error"]["type"]);
        if code.is_some() || kind == "unknown" {
            info!("a tenant's request failed: {}", self.message());
            self.body["error"]["message"] = json!(clickhouse::meaning(code));
        }
        self.body
            .as_object_mut()
            .into_iter()
            .for_each(|body| body.retain(|key, _| !["sql", "stats", "experiments"].contains(&&**key)));
        self
    }

    pub(crate) fn retry_after(self, seconds: u64) -> Self {
        Self { retry_after: Some(seconds), ..self }
    }

    pub(crate) fn message(&self) -> &str {
        self.body["error"]["message"].as_str().unwrap_or_default()
    }

    pub(super) fn into_response(self) -> Response {
        let mut response = super::json(self.status, self.body.to_string().into_bytes());
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response.headers_mut().extend(self.retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
        response.headers_mut().extend(self.allow.and_then(|method| Some((ALLOW, method.as_str().try_into().ok()?))));
        response
    }
}

/// For a statement of Nitrox's own, which no request is to blame for.
impl From<clickhouse::Error> for ApiError {
    fn from(error: clickhouse::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "clickhouse", error.to_string()).with_detail("code", error.code)
    }
}
