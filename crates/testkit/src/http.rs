//! HTTP that hides nothing: any status is an answer, and bodies stay as they were sent.

use std::borrow::Cow;

use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use crate::PATIENCE;

pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
    headers: HeaderMap,
}

/// Each request has a connection of its own, so that no idle one holds up a server's shutdown.
pub fn request(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
    let config = Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(PATIENCE));
    let request = Request::builder().method(method).uri(url);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let response = config.build().new_agent().run(request.body(body).unwrap());
    let (head, mut body) = response.unwrap_or_else(|error| panic!("{method} {url}: {error}")).into_parts();
    Response { status: head.status.as_u16(), body: body.with_config().read_to_vec().unwrap(), headers: head.headers }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error}: {}", self.text()))
    }

    #[track_caller]
    pub fn expect(&self, status: u16) -> &Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    /// Checks that this is an error of that status and type, and returns the body's `error`.
    #[track_caller]
    pub fn error(&self, status: u16, kind: &str) -> Value {
        let error = self.expect(status).json()["error"].take();
        assert_eq!(error["type"], kind, "{error}");
        error
    }

    /// Checks that this is an error of that status and type, whose message has `text`.
    #[track_caller]
    pub fn expect_error(&self, status: u16, kind: &str, text: &str) {
        let error = self.error(status, kind);
        assert!(error["message"].as_str().unwrap().contains(text), "no {text:?} in {error}");
    }

    /// The `data` of a query that must have succeeded, each row an array in the order of `meta`.
    #[track_caller]
    pub fn rows(&self) -> Value {
        let body = self.expect(200).json();
        let names = || body["meta"].as_array().unwrap().iter().map(|column| column["name"].as_str().unwrap());
        let cells = |row: &Value| names().map(|name| row[name].clone()).collect::<Value>();
        body["data"].as_array().unwrap().iter().map(cells).collect()
    }

    /// The tables that served a query sent with `debug`.
    #[track_caller]
    pub fn table(&self) -> String {
        self.expect(200).json()["stats"]["clickhouse_table"].as_str().unwrap().to_owned()
    }
}
