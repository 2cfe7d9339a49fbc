//! Waits at a server's gate.

use std::num::NonZeroU16;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use super::gate::{Entry, Gate, Size, Threads, Ticket};
use super::{Applicant, Cause, clock};
use crate::config;
use crate::metrics::Counter;
use crate::runtime::lock;

static QUEUED: Counter = Counter::new("nitrox_queries_queued_total", "Queries that found ClickHouse saturated.");

/// By the server's address.
static GATES: Mutex<Vec<(String, Gate)>> = Mutex::new(Vec::new());
static TICKETS: AtomicU64 = AtomicU64::new(0);

const RETRY: Duration = Duration::from_millis(250);
/// How often ClickHouse looks whether a query's client has left.
const CANCELLING: Duration = Duration::from_millis(100);

/// A query's place at a gate, which it gives up when it is dropped.
pub(super) struct Turn {
    gate: usize,
    ticket: Ticket,
    pub(super) threads: Threads,
    pub(super) is_in_clickhouse: bool,
}

impl Turn {
    /// `threads` is what the server at `address` gives a query by default.
    pub(super) async fn take(applicant: &Applicant<'_>, address: &str, threads: usize) -> Result<Self, Cause> {
        let id = TICKETS.fetch_add(1, Ordering::Relaxed);
        let ticket = Ticket { id, tenant: applicant.tenant_key(), lane: applicant.lane() };
        let (arrived, gate) = (clock(), gate_of(address, threads));
        let entry = lock(&GATES)[gate].1.enter(ticket, applicant.bytes, arrived);
        let mut turn = Self { gate, ticket, threads: None, is_in_clickhouse: false };
        turn.threads = match entry {
            Entry::Now(threads) => threads,
            Entry::Later(mut started) => {
                QUEUED.add(&[("server", address)], 1);
                loop {
                    match timeout(RETRY, &mut started).await {
                        Ok(threads) => break threads.map_err(|_| Cause::QueueFull)?,
                        Err(_) if clock() - arrived >= config::get().limits.queue_time() => {
                            return Err(Cause::QueueSlow);
                        }
                        Err(_) => lock(&GATES)[gate].1.retry(ticket, clock()),
                    }
                }
            }
        };
        turn.is_in_clickhouse = true;
        Ok(turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let (gate, ticket) = (self.gate, self.ticket);
        let leave = move || lock(&GATES)[gate].1.leave(ticket, clock());
        // Otherwise a client could have any number of queries running, by leaving each at once.
        match self.is_in_clickhouse.then(Handle::try_current) {
            Some(Ok(runtime)) => drop(runtime.spawn(async move {
                sleep(CANCELLING).await;
                leave();
            })),
            _ => leave(),
        }
    }
}

fn gate_of(address: &str, threads: usize) -> usize {
    let mut gates = lock(&GATES);
    gates.iter().position(|(known, _)| known == address).unwrap_or_else(|| {
        let limits = &config::get().limits;
        let or = |given: Option<NonZeroU16>, default| given.map_or(default, |given| given.get().into());
        let cores = or(limits.clickhouse_cores, threads);
        // ClickHouse's usual limit is 100 queries, and subscriptions and inserts need some of those.
        let slots = or(limits.running_queries, (4 * cores).clamp(16, 80));
        gates.push((address.to_owned(), Gate::new(Size { cores, slots, queue: limits.queued_queries() })));
        gates.len() - 1
    })
}
