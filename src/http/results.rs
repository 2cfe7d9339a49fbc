//! `GET /subscriptions/<id>/results`, as server-sent events. They are read from ClickHouse, so the
//! scheduler may be in any process.

use std::sync::Arc;
use std::time::Duration;

use super::Response;
use futures_util::stream;
use hyper::StatusCode;
use hyper::header::{HeaderMap, HeaderName};
use tokio::sync::{Semaphore, mpsc};

use super::{Api, ApiError};
use crate::access::Caller;
use crate::clickhouse::{ClickHouse, Error};
use crate::runtime;
use crate::subscriptions::store::Store;
use crate::subscriptions::{Definition, POLL};

/// Each asks ClickHouse every second.
const MOST_LISTENERS: usize = 100;
/// After this long without a result a comment is sent, so that no proxy takes the stream for dead.
const QUIET: Duration = Duration::from_secs(15);
static LISTENERS: Semaphore = Semaphore::const_new(MOST_LISTENERS);

/// Starts with the last result, or with those after `Last-Event-ID`. It ends when the subscription is
/// deleted, ClickHouse fails, the token expires or the server stops, and a client that connects again then misses nothing.
pub(super) async fn stream(api: &Api, caller: &Caller, id: String, headers: &HeaderMap) -> Result<Response, ApiError> {
    let too_many = format!("{MOST_LISTENERS} streams of results are open already");
    let permit =
        LISTENERS.try_acquire().map_err(|_| ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate-limited", too_many))?;
    let unknown = || ApiError::new(StatusCode::NOT_FOUND, "subscription", format!("there is no subscription {id}"));
    let record = Store(api.clusters.home()).find(&id).await?;
    let record = record.filter(|record| record.is_visible(api.datasets, caller.reach())).ok_or_else(unknown)?;
    let definition = record.definition(api.datasets)?;
    let after = super::text(headers, &HeaderName::from_static("last-event-id")).and_then(|id| id.parse().ok());

    let ((sender, events), clickhouse, stop) = (mpsc::channel(1), api.clusters.home().clone(), api.stop.clone());
    let valid_for =
        caller.expires().map_or(Duration::MAX, |time| Duration::from_secs((time - runtime::now()).max(0) as u64));
    tokio::spawn(async move {
        let _permit = permit;
        tokio::select! {
            _ = send(clickhouse, &id, &definition, after, &sender) => {}
            () = sender.closed() => {}
            () = stop.requested() => {}
            () = tokio::time::sleep(valid_for) => {}
        }
    });
    Ok(super::reply::events(stream::unfold(events, async |mut events| {
        let event = tokio::time::timeout(QUIET, events.recv()).await.unwrap_or_else(|_| Some(":\n\n".to_owned()));
        Some((event?, events))
    })))
}

async fn send(
    clickhouse: Arc<ClickHouse>,
    id: &str,
    definition: &Definition,
    mut after: Option<i64>,
    sender: &mpsc::Sender<String>,
) -> Result<(), Error> {
    let store = Store(&clickhouse);
    loop {
        let answers = store.answers_after(id, after.unwrap_or(0)).await?;
        let older = if after.is_none() { answers.len().saturating_sub(1) } else { 0 };
        after = answers.last().map(|last| last.time).or(after).or(Some(0));
        for answer in &answers[older..] {
            // JSON has line breaks only between its tokens.
            let message = definition.message(id, answer.time, &answer.result).replace(['\r', '\n'], " ");
            // Only a listener that has gone makes this fail, and then the task is ended.
            let _ = sender.send(format!("data:{message}\nid:{}\n\n", answer.time)).await;
        }
        if answers.is_empty() && store.find(id).await?.is_none() {
            return Ok(());
        }
        // A scheduler that is catching up could otherwise go once round the ring of results between two reads.
        tokio::time::sleep(if answers.len() - older > 2 { POLL / 10 } else { POLL }).await;
    }
}
