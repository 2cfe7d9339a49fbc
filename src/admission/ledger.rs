//! What each tenant, or each referrer, has used of its quota.

use std::collections::HashMap;
use std::time::Duration;

use nitrox_planner::catalog::Quota;

use super::Key;
use super::window::Window;
use crate::metrics::Counter;

static FORGOTTEN: Counter =
    Counter::new("nitrox_quota_accounts_forgotten_total", "Accounts that were dropped for room while still in use.");

/// They take 8 MB.
const MOST_ACCOUNTS: usize = 25_000;
const LEAST_ROOM: usize = 500;
const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Measure {
    ConcurrentQueries,
    QueriesPerSecond,
    BytesScanned,
}

/// How much of one limit was used before a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Usage {
    pub(crate) measure: Measure,
    pub(crate) used: u64,
    pub(crate) limit: u64,
}

impl Usage {
    pub(crate) fn throttle_threshold(&self) -> u64 {
        self.limit - self.limit / 3
    }

    pub(crate) fn throttles(&self) -> bool {
        (self.throttle_threshold()..self.limit).contains(&self.used)
    }

    pub(crate) fn refuses(&self) -> bool {
        self.used >= self.limit
    }
}

/// Times are counted from any fixed moment.
pub(super) struct Ledger {
    window: Duration,
    accounts: HashMap<Key, Account>,
    /// At this many accounts, those that hold nothing are dropped. So memory follows the callers of late, and not all
    /// that there have ever been.
    room: usize,
}

struct Account {
    /// Queries that run or wait.
    in_hand: u64,
    queries: Window,
    bytes: Window,
    last_asked: Duration,
}

impl Ledger {
    pub(super) fn new(window: Duration) -> Self {
        Self { window, accounts: HashMap::new(), room: LEAST_ROOM }
    }

    /// One for each limit of `quota`.
    pub(super) fn usage(&mut self, key: Key, quota: Quota, now: Duration) -> impl Iterator<Item = Usage> + use<> {
        let account = self.account(key, now);
        let all = [
            (Measure::ConcurrentQueries, account.in_hand, quota.concurrent_queries),
            (Measure::QueriesPerSecond, account.queries.sum(now), quota.queries_per_second),
            (Measure::BytesScanned, account.bytes.sum(now), quota.bytes_scanned),
        ];
        all.into_iter().filter_map(|(measure, used, limit)| Some(Usage { measure, used, limit: limit? }))
    }

    /// How long until a query is within the limit that refused one, as far as that can be known.
    pub(super) fn wait(&mut self, key: Key, usage: Usage, now: Duration) -> Duration {
        match usage.measure {
            Measure::BytesScanned => self.account(key, now).bytes.wait(now, usage.limit),
            Measure::ConcurrentQueries | Measure::QueriesPerSecond => SECOND,
        }
    }

    pub(super) fn open(&mut self, key: Key, now: Duration) {
        let account = self.account(key, now);
        account.in_hand += 1;
        account.queries.add(now, 1);
    }

    pub(super) fn close(&mut self, key: Key, bytes: u64, now: Duration) {
        let account = self.account(key, now);
        account.in_hand -= 1;
        account.bytes.add(now, bytes);
    }

    /// The part of `limit` that `time` is of the window.
    pub(super) fn share(&self, limit: u64, time: Duration) -> u64 {
        (limit as f64 * time.div_duration_f64(self.window)) as u64
    }

    fn account(&mut self, key: Key, now: Duration) -> &mut Account {
        if self.accounts.len() >= self.room && !self.accounts.contains_key(&key) {
            self.make_room(now);
        }
        let (queries, bytes) = (Window::new(SECOND), Window::new(self.window));
        let account = self.accounts.entry(key).or_insert(Account { in_hand: 0, queries, bytes, last_asked: now });
        account.last_asked = now;
        account
    }

    fn make_room(&mut self, now: Duration) {
        self.accounts.retain(|_, account| account.in_hand > 0 || account.counts(now));
        if self.accounts.len() > MOST_ACCOUNTS * 3 / 4 {
            self.forget_quietest();
        }
        self.room = (2 * self.accounts.len()).clamp(LEAST_ROOM, MOST_ACCOUNTS);
    }

    /// Drops the half that has been quiet for longest. The gates bound how many have a query in hand.
    fn forget_quietest(&mut self) {
        let mut times: Vec<_> = self.accounts.values().map(|account| account.last_asked).collect();
        let median = *times.select_nth_unstable(self.accounts.len() / 2).1;
        let dropped = self.accounts.extract_if(|_, account| account.in_hand == 0 && account.last_asked <= median);
        FORGOTTEN.add(&[], dropped.count());
    }
}

impl Account {
    /// Whether any of its past queries still counts against a limit.
    fn counts(&mut self, now: Duration) -> bool {
        self.bytes.sum(now) > 0 || self.queries.sum(now) > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: Quota = Quota { concurrent_queries: Some(3), queries_per_second: Some(3), bytes_scanned: Some(900) };

    fn used(ledger: &mut Ledger, key: Key, millis: u64) -> Vec<u64> {
        ledger.usage(key, ALL, Duration::from_millis(millis)).map(|usage| usage.used).collect()
    }

    #[test]
    fn each_measure_lapses_in_its_own_time() {
        let mut ledger = Ledger::new(Duration::from_secs(60));
        (0..2).for_each(|_| ledger.open(1, Duration::ZERO));
        ledger.close(1, 900, Duration::ZERO);
        assert_eq!([used(&mut ledger, 1, 999), used(&mut ledger, 2, 999)], [[1, 2, 900], [0, 0, 0]]);
        assert_eq!(used(&mut ledger, 1, 1000), [1, 0, 900]);
        let spent = ledger.usage(1, ALL, SECOND).find(Usage::refuses).unwrap();
        assert_eq!(ledger.wait(1, spent, SECOND), Duration::from_secs(59));
        assert_eq!(used(&mut ledger, 1, 60_000), [1, 0, 0]);
    }

    #[test]
    fn callers_whose_use_has_lapsed_take_no_room() {
        let mut ledger = Ledger::new(Duration::from_secs(60));
        for key in 0..10_000 {
            ledger.open(key, Duration::from_secs(key));
            ledger.close(key, 7, Duration::from_secs(key));
            assert!(ledger.accounts.len() <= LEAST_ROOM);
            assert!(key < 30 || used(&mut ledger, key - 30, key * 1000) == [0, 0, 7]);
        }
    }

    #[test]
    fn countless_callers_take_bounded_room_and_free_no_busy_one_from_its_quota() {
        let (mut ledger, running, refused) = (Ledger::new(Duration::from_secs(600)), 0, 1);
        [running, refused].into_iter().for_each(|key| ledger.open(key, Duration::ZERO));
        ledger.close(refused, 900, Duration::ZERO);
        for key in 2..3 * MOST_ACCOUNTS as u64 {
            ledger.open(key, Duration::from_millis(key));
            ledger.close(key, 1, Duration::from_millis(key));
            assert!(ledger.accounts.len() <= MOST_ACCOUNTS);
            assert!(key % 5000 != 0 || used(&mut ledger, refused, key) == [0, 0, 900]);
        }
        assert_eq!(used(&mut ledger, running, 100_000)[0], 1);
    }
}
