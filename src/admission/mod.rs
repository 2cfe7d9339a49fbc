//! Decides whether a caller's query runs, when, and on how many threads: first by the quotas of its
//! tenant and its referrer, and then by its turn on its ClickHouse server. All of this is kept for the process.
//!
//! The runs of subscriptions do not come here. They have a pool of their own, so no flood can starve them.

mod gate;
mod ledger;
mod parsing;
mod quotas;
mod turn;
mod window;

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use nitrox_planner::catalog::Quotas;

pub(crate) use self::ledger::{Measure, Usage};
pub(crate) use self::parsing::{in_turn, parse};
use self::quotas::Charge;
pub(crate) use self::quotas::Party;
use self::turn::Turn;
use crate::clickhouse::MAX_THREADS;
use crate::clusters::Reader;
use crate::metrics::Counter;

static REFUSED: Counter = Counter::new("nitrox_queries_refused_total", "Queries that got a 429, by reason.");

/// Stands for a name of any length. Its seed is secret, so nobody can choose a name that has another's.
type Key = u64;

/// Who asks.
pub(crate) struct Applicant<'a> {
    pub(crate) tenant: &'a str,
    pub(crate) referrer: &'a str,
    /// Whether its word for the referrer can be taken.
    pub(crate) is_trusted: bool,
    pub(crate) defaults: Quotas,
    /// The memory that the query holds while it waits.
    pub(crate) bytes: usize,
}

/// What the limits said of a query.
#[derive(Default)]
pub(crate) struct Allowance {
    pub(crate) usages: Vec<(Party, Usage)>,
    /// What is left to the query after a quota's throttling.
    pub(crate) quota_threads: Option<usize>,
    /// Its share of a saturated server.
    pub(crate) fair_threads: Option<usize>,
}

pub(crate) struct Refusal {
    pub(crate) cause: Cause,
    pub(crate) allowance: Allowance,
    pub(crate) retry_after: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    Quota,
    QueueFull,
    QueueSlow,
}

/// Leave to run one query. If it is dropped before [`Pass::ended`], the query was abandoned.
pub(crate) struct Pass {
    turn: Option<Turn>,
    charge: Option<Charge>,
}

/// Waits until the query may run on `clickhouse`.
pub(crate) async fn admit(applicant: &Applicant<'_>, clickhouse: Reader<'_>) -> Result<(Pass, Allowance), Refusal> {
    let mut allowance = Allowance::default();
    let mut charge = match Charge::open(applicant, &mut allowance.usages) {
        Ok(charge) => charge,
        Err(wait) => return Err(Refusal::new(Cause::Quota, allowance, wait)),
    };
    // A server that has never answered has no gate, and the query is about to find out why.
    let Ok(threads) = clickhouse.threads().await else { return Ok((Pass { turn: None, charge }, allowance)) };
    let turn = match Turn::take(applicant, clickhouse.address(), threads.max(1) as usize).await {
        Ok(turn) => turn,
        Err(cause) => return Err(Refusal::new(cause, allowance, Duration::from_secs(1))),
    };
    let usual = threads.clamp(1, MAX_THREADS) as usize;
    allowance.quota_threads = allowance.usages.iter().any(|(_, usage)| usage.throttles()).then_some((usual / 2).max(1));
    allowance.fair_threads = turn.threads.filter(|threads| *threads < usual);
    charge.iter_mut().for_each(|charge| charge.started = Some(clock()));
    Ok((Pass { turn: Some(turn), charge }, allowance))
}

impl Applicant<'_> {
    fn tenant_key(&self) -> Key {
        key(self.tenant)
    }

    /// A tenant that could name any referrer has its own account of each, so it can use up nobody else's.
    fn referrer_key(&self) -> Key {
        key((self.referrer, (!self.is_trusted).then_some(self.tenant)))
    }

    fn lane(&self) -> Key {
        key((self.tenant, self.is_trusted.then_some(self.referrer)))
    }
}

impl Allowance {
    /// The most threads for the query, if it is throttled.
    pub(crate) fn threads(&self) -> Option<usize> {
        self.quota_threads.into_iter().chain(self.fair_threads).min()
    }
}

impl Refusal {
    fn new(cause: Cause, allowance: Allowance, retry_after: Duration) -> Self {
        let reason = match cause {
            Cause::Quota => "quota",
            Cause::QueueFull => "queue_full",
            Cause::QueueSlow => "queue_slow",
        };
        REFUSED.add(&[("reason", reason)], 1);
        Self { cause, allowance, retry_after }
    }
}

impl Pass {
    /// ClickHouse has answered, so the next query can start.
    pub(crate) fn ended(&mut self) {
        if let Some(mut turn) = self.turn.take() {
            turn.is_in_clickhouse = false;
        }
    }

    /// Without this, the query is charged by its time.
    pub(crate) fn scanned(mut self, bytes: u64) {
        self.charge.iter_mut().for_each(|charge| charge.bytes = Some(bytes));
    }
}

pub(crate) fn key(name: impl Hash) -> Key {
    static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    SEED.hash_one(name)
}

fn clock() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}
