//! A process that serves the HTTP API.

use std::fmt::Display;

use serde_json::{Value, json};

use crate::{Launch, Process, Response, request};

pub struct Api {
    pub url: String,
    pub process: Process,
}

impl Api {
    /// Starts `dev`, `api` or `serve` on a free port, and waits until it listens.
    pub fn start(launch: Launch) -> Self {
        let mut process = launch.args(["--bind", "127.0.0.1:0"]).start();
        Self { url: process.url_after("listening on "), process }
    }

    pub fn get(&self, path: &str) -> Response {
        request("GET", &format!("{}{path}", self.url), &[], &[])
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Response {
        self.post_with(path, &[], body)
    }

    pub fn post_with(&self, path: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Response {
        request("POST", &format!("{}{path}", self.url), headers, body.as_ref())
    }

    /// Stores messages, which must be valid, and returns the counts.
    #[track_caller]
    pub fn ingest(&self, storage: &str, messages: impl IntoIterator<Item: Display>) -> Value {
        self.post(&format!("/ingest/{storage}"), lines(messages)).expect(200).json()
    }

    /// Sends SnQL with `debug` on, whether or not it succeeds.
    pub fn query(&self, dataset: &str, snql: &str) -> Response {
        self.post(&format!("/{dataset}/snql"), json!({ "query": snql, "debug": true }).to_string())
    }

    /// The result of a query that must succeed, as [`Response::rows`] gives it.
    #[track_caller]
    pub fn rows(&self, dataset: &str, snql: &str) -> Value {
        self.query(dataset, snql).rows()
    }
}

/// A body for `/ingest`.
pub fn lines(messages: impl IntoIterator<Item: Display>) -> String {
    messages.into_iter().map(|message| format!("{message}\n")).collect()
}
