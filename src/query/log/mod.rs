//! The query log: a message about each request, stored as any other message is.
//!
//! A request only adds to a queue. Everything else happens later and on another thread, and what the
//! queue or ClickHouse cannot take is dropped and counted, so the log never holds up a query.

mod message;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::sync::Notify;
use tracing::warn;

pub(super) use self::message::{Entry, RATE_LIMITED};
use crate::clusters::Clusters;
use crate::ingest::lines::{self, Body};
use crate::ingest::post;
use crate::metrics::Counter;
use crate::runtime::{self, Stop, lock};
use crate::{Datasets, Writer};

static DROPPED: Counter =
    Counter::new("nitrox_query_log_dropped_total", "Requests that the query log lacks, by reason.");

const MAX_QUEUED_BYTES: usize = 16 << 20;
/// How long entries gather before they are stored together.
const GATHER: Duration = Duration::from_secs(1);

pub(crate) struct Log {
    writer: &'static Writer,
    /// With their size in bytes.
    queue: Mutex<(Vec<Entry>, usize)>,
    filled: Notify,
}

impl Log {
    pub(crate) fn new(datasets: &Datasets) -> Result<Self> {
        let writer = datasets.writers.iter().find(|writer| writer.storage.records_queries);
        let writer = writer.context("--record-queries needs a storage with `records_queries: true`")?;
        Ok(Self { writer, queue: Mutex::default(), filled: Notify::new() })
    }

    pub(super) fn add(&self, entry: Entry) {
        let (entries, bytes) = &mut *lock(&self.queue);
        if *bytes + entry.bytes() > MAX_QUEUED_BYTES {
            return DROPPED.add(&[("reason", "queue_full")], 1);
        }
        *bytes += entry.bytes();
        entries.push(entry);
        if entries.len() == 1 {
            self.filled.notify_one();
        }
    }

    /// Stores entries until `stop` is requested, and then those that are left.
    pub(crate) async fn run(self: Arc<Self>, clusters: Arc<Clusters>, stop: Stop) -> Result<()> {
        let mut is_failing = false;
        while !stop.is_requested() {
            let gathered = async {
                self.filled.notified().await;
                tokio::time::sleep(GATHER).await;
            };
            tokio::select! {
                () = gathered => {}
                () = stop.requested() => {}
            }
            let (entries, _) = std::mem::take(&mut *lock(&self.queue));
            let count = entries.len();
            let failure = self.store(&clusters, entries).await.err();
            if let Some(error) = &failure {
                DROPPED.add(&[("reason", "not_stored")], count);
                if !is_failing {
                    warn!("the query log is dropping entries: {error}");
                }
            }
            is_failing = failure.is_some();
        }
        Ok(())
    }

    async fn store(&self, clusters: &Clusters, entries: Vec<Entry>) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let write = move || entries.iter().map(|entry| entry.message().to_string() + "\n").collect::<String>();
        let body = Body::own(self.writer, runtime::blocking(write).await.into());
        match post::store(clusters, body, None).await {
            Ok(_) => Ok(()),
            Err(lines::Error::ClickHouse(error)) => Err(error.into()),
            Err(_) => bail!("they are too large"),
        }
    }
}
