//! A refused or failed request: `{"error": {"type", "message", ...}}`.

use serde::Serialize;
use serde_json::{Value, json};
use warp::http::StatusCode;
use warp::reply::Response;

pub(crate) struct ApiError {
    status: StatusCode,
    body: Value,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, kind: &str, message: impl Into<String>) -> Self {
        Self { status, body: json!({ "error": { "type": kind, "message": message.into() } }) }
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

    pub(crate) fn message(&self) -> &str {
        self.body["error"]["message"].as_str().unwrap_or_default()
    }

    pub(super) fn into_response(self) -> Response {
        super::json(self.status, self.body.to_string().into_bytes())
    }
}
