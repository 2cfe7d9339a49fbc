//! The server's side of a load, as the loader sees it.

use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use bytes::Bytes;
use hyper::header::{HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, Response, StatusCode};
use nitrox_decode::Field;
use serde::Deserialize;
use serde_json::Value;

use super::chunks::Chunk;
use crate::client::{Remote, ServerOptions};
use crate::ingest::Receipt;
use crate::runtime::Stop;

/// Before each further try at a post whose outcome is not known.
const PAUSES: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2)];

pub(super) struct Server {
    remote: Remote,
    path: String,
    headers: HeaderMap,
}

pub(super) struct Failure {
    pub(super) cause: Error,
    pub(super) may_be_stored: bool,
}

impl Server {
    pub(super) fn new(options: &ServerOptions, storage: &str) -> Result<Self> {
        let (remote, headers) = options.open()?;
        let is_name = !storage.is_empty() && storage.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        ensure!(is_name, "`{storage}` is no storage's name: write `nitrox ingest STORAGE FILE...`");
        Ok(Self { remote, path: format!("/ingest/{storage}"), headers })
    }

    /// This also shows that the server is there, has the storage, and takes the token.
    pub(super) async fn fields(&self) -> Result<Vec<Field>> {
        #[derive(Deserialize)]
        struct Description {
            fields: Vec<Field>,
        }
        let path = format!("{}/fields", self.path);
        let response = self.remote.send(Method::GET, &path, self.headers.clone(), Bytes::new()).await;
        let response =
            response.map_err(|error| anyhow!("{error}; start `nitrox dev`, or name a server with `--url`"))?;
        ensure!(response.status().is_success(), self.refusal(&response).0);
        let description = serde_json::from_slice::<Description>(response.body());
        Ok(description.with_context(|| format!("{} does not answer as Nitrox does", self.remote))?.fields)
    }

    /// Under its `key` a chunk is stored once, however often it is sent. `name` is that of its file.
    pub(super) async fn post(&self, chunk: &Chunk, name: &str, key: &str, stop: &Stop) -> Result<Receipt, Failure> {
        if chunk.body.is_empty() {
            return Ok(Receipt::default());
        }
        let (path, mut headers) = (format!("{}?invalid=report", self.path), self.headers.clone());
        headers.extend(HeaderValue::try_from(key).map(|key| (HeaderName::from_static("idempotency-key"), key)));
        let (mut pauses, mut may_be_stored) = (PAUSES.into_iter(), false);
        loop {
            let cause = match self.remote.send(Method::POST, &path, headers.clone(), chunk.body.clone()).await {
                Ok(response) if response.status().is_success() => match serde_json::from_slice(response.body()) {
                    Ok(receipt) => return Ok(receipt),
                    Err(error) => anyhow!("the answer of {} cannot be read: {error}", self.remote),
                },
                Ok(response) => {
                    let (mut message, line) = self.refusal(&response);
                    // The server counts the lines of the body.
                    if let Some((line, place)) = line.and_then(|n| Some((n, chunk.places.get(n.checked_sub(1)?)?))) {
                        message = message.replacen(&format!("line {line}"), &format!("{name}:{place}"), 1);
                    }
                    let status = response.status();
                    if status.is_client_error() && ![408, 429].contains(&status.as_u16()) {
                        let cause = anyhow!(message.trim_end_matches("; nothing was stored").to_owned());
                        return Err(Failure { cause, may_be_stored });
                    }
                    anyhow!(message)
                }
                Err(error) => error,
            };
            may_be_stored = true;
            match pauses.next() {
                Some(pause) if stop.sleep(pause).await => {}
                _ => return Err(Failure { cause, may_be_stored }),
            }
        }
    }

    /// What the server says, and of which line.
    fn refusal(&self, response: &Response<Bytes>) -> (String, Option<usize>) {
        let (status, body) = (response.status(), serde_json::from_slice::<Value>(response.body()).unwrap_or_default());
        let message = match body["error"]["message"].as_str() {
            _ if status == StatusCode::UNAUTHORIZED && self.headers.is_empty() => {
                format!("{} needs a token: set NITROX_TOKEN, or pass `--token`", self.remote)
            }
            Some(message) => message.to_owned(),
            None => format!("{} answers {status}", self.remote),
        };
        (message, body["error"]["line"].as_u64().map(|line| line as usize))
    }
}
