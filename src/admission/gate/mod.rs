//! Shares one ClickHouse server among tenants: who starts, on how many threads, and who waits.
//!
//! ClickHouse gives every thread the same time, so a small query is quick only while a core is free.
//! A tenant with many slow queries is therefore held to fewer cores than there are, as long as any
//! other tenant is about. `docs/limits.md` has the rules in words.

use std::time::Duration;

use tokio::sync::oneshot;

use super::Key;

/// The server counts as shared for this long after a second tenant asked.
const COMPANY: Duration = Duration::from_secs(30);
/// A query that takes less than this holds nobody up.
const QUICK: Duration = Duration::from_millis(50);
/// One page can send this many queries together, and be done with most in this time. They keep their
/// threads, since one of them may need all to finish in time.
const BURST: (usize, Duration) = (10, Duration::from_secs(1));
const MOST_QUEUED_BYTES: usize = 64 << 20;
const REMEMBERED_LANES: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) cores: usize,
    /// The most queries that run at once.
    pub(super) slots: usize,
    /// The most that wait.
    pub(super) queue: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub(super) id: u64,
    pub(super) tenant: Key,
    /// Shared by those of the tenant's queries that can be expected to take about as long.
    pub(super) lane: Key,
}

/// The most threads for a query, if it is throttled.
pub(super) type Threads = Option<usize>;

pub(super) enum Entry {
    Now(Threads),
    /// It is closed if the query loses its place in a full queue.
    Later(oneshot::Receiver<Threads>),
}

struct Running {
    ticket: Ticket,
    since: Duration,
    /// When its tenant last had no query in hand.
    busy_since: Duration,
}

struct Waiting {
    ticket: Ticket,
    busy_since: Duration,
    /// Each tenant has one query in a round.
    round: u64,
    bytes: usize,
    start: oneshot::Sender<Threads>,
}

/// Times are counted from any fixed moment.
pub(super) struct Gate {
    size: Size,
    running: Vec<Running>,
    /// In the order of arrival.
    waiting: Vec<Waiting>,
    round: u64,
    /// The tenant that asked last, and when.
    latest: Option<(Key, Duration)>,
    shared_until: Duration,
    /// How long a lane's queries have lately taken. Lanes that collide push each other out.
    times: Vec<Option<(Key, Duration)>>,
}

impl Gate {
    pub(super) fn new(size: Size) -> Self {
        let (running, waiting, round, latest, shared_until) = Default::default();
        Self { size, running, waiting, round, latest, shared_until, times: vec![None; REMEMBERED_LANES] }
    }

    /// `bytes` is the memory that the query holds while it waits.
    pub(super) fn enter(&mut self, ticket: Ticket, bytes: usize, now: Duration) -> Entry {
        if let Some((_, then)) = self.latest.replace((ticket.tenant, now)).filter(|(last, _)| *last != ticket.tenant) {
            self.shared_until = then + COMPANY;
        }
        let last = self.waiting.iter().rfind(|other| other.ticket.tenant == ticket.tenant);
        let running = self.running_for(ticket.tenant).next().map(|running| running.busy_since);
        let busy_since = running.or(last.map(|last| last.busy_since)).unwrap_or(now);
        if self.may_start(ticket, now) {
            return Entry::Now(self.start(ticket, busy_since, now));
        }
        let round = last.map_or(self.round, |last| self.round.max(last.round + 1));
        let (start, started) = oneshot::channel();
        self.waiting.push(Waiting { ticket, busy_since, round, bytes, start });
        // Whoever has the most in the queue gives way, so that a flood cannot fill it for others.
        if self.waiting.len() > self.size.queue {
            self.evict(|waiting| waiting.round);
        }
        while self.waiting.iter().map(|waiting| waiting.bytes).sum::<usize>() > MOST_QUEUED_BYTES {
            self.evict(|waiting| waiting.bytes as u64);
        }
        Entry::Later(started)
    }

    /// For a query that has ended or no longer waits.
    pub(super) fn leave(&mut self, ticket: Ticket, now: Duration) {
        let Some(place) = self.running.iter().position(|running| running.ticket.id == ticket.id) else {
            return self.waiting.retain(|waiting| waiting.ticket.id != ticket.id);
        };
        let time = now.saturating_sub(self.running.swap_remove(place).since);
        // One quick query does not make up for a slow one.
        let time = time.max(self.expected(ticket.lane).unwrap_or_default() / 2);
        self.times[ticket.lane as usize % REMEMBERED_LANES] = Some((ticket.lane, time));
        while let Some(next) = self.next(now) {
            self.call(next, now);
        }
    }

    /// For a waiting query, since the mere passing of time can let it start.
    pub(super) fn retry(&mut self, ticket: Ticket, now: Duration) {
        if self.may_start(ticket, now)
            && let Some(place) = self.waiting.iter().position(|waiting| waiting.ticket.id == ticket.id)
        {
            self.call(place, now);
        }
    }

    fn may_start(&self, ticket: Ticket, now: Duration) -> bool {
        let (Size { cores, slots, .. }, own) = (self.size, self.running_for(ticket.tenant).count());
        let room = self.room(now);
        let quick_room = if self.is_shared(now) { cores } else { 2 * cores };
        if self.running.len() >= slots || own >= (room + quick_room).min(three_quarters(slots)) {
            return false;
        }
        if own == 0 || self.running.len() < room {
            return true;
        }
        // The cores are taken. Still, a tenant's quick queries should not wait for its slow ones.
        let in_lane = self.running.iter().filter(|running| running.ticket.lane == ticket.lane).count();
        let expected = self.expected(ticket.lane).unwrap_or(QUICK);
        let is_far_slower = |running: &Running| now.saturating_sub(running.since) > 4 * expected;
        expected < QUICK && in_lane < quick_room || in_lane == 0 && self.running_for(ticket.tenant).any(is_far_slower)
    }

    fn start(&mut self, ticket: Ticket, busy_since: Duration, now: Duration) -> Threads {
        let is_slow = |running: &&Running| {
            now.saturating_sub(running.since).max(self.expected(running.ticket.lane).unwrap_or_default()) >= QUICK
        };
        let rivals = self.running_for(ticket.tenant).filter(is_slow).count()
            + self.waiting.iter().filter(|waiting| waiting.ticket.tenant == ticket.tenant).count();
        self.running.push(Running { ticket, since: now, busy_since });
        let is_flood = rivals >= BURST.0 || now.saturating_sub(busy_since) >= BURST.1;
        (is_flood && self.is_shared(now)).then(|| self.room(now).div_ceil(rivals + 1))
    }

    /// The place in the queue of the query that should start now.
    fn next(&self, now: Duration) -> Option<usize> {
        let ready = self.waiting.iter().enumerate().filter(|(_, waiting)| self.may_start(waiting.ticket, now));
        let next = ready.min_by_key(|(_, waiting)| (self.running_for(waiting.ticket.tenant).count(), waiting.round));
        next.map(|(place, _)| place)
    }

    fn call(&mut self, place: usize, now: Duration) {
        let Waiting { ticket, busy_since, round, start, .. } = self.waiting.remove(place);
        // The rounds go on no further than the earliest that still waits, or a newcomer would be far behind.
        self.round = self.round.max(self.waiting.iter().map(|waiting| waiting.round).fold(round, u64::min));
        // A query that no longer listens is about to leave.
        let _ = start.send(self.start(ticket, busy_since, now));
    }

    /// Of equals, the latest to arrive goes.
    fn evict(&mut self, weight: fn(&Waiting) -> u64) {
        if let Some(place) = (0..self.waiting.len()).max_by_key(|place| weight(&self.waiting[*place])) {
            self.waiting.remove(place);
        }
    }

    /// How many queries can run before the server counts as saturated.
    fn room(&self, now: Duration) -> usize {
        if self.is_shared(now) { three_quarters(self.size.cores) } else { self.size.cores }
    }

    fn is_shared(&self, now: Duration) -> bool {
        now < self.shared_until
    }

    fn running_for(&self, tenant: Key) -> impl Iterator<Item = &Running> {
        self.running.iter().filter(move |running| running.ticket.tenant == tenant)
    }

    fn expected(&self, lane: Key) -> Option<Duration> {
        self.times[lane as usize % REMEMBERED_LANES].filter(|(known, _)| *known == lane).map(|(_, time)| time)
    }
}

fn three_quarters(count: usize) -> usize {
    (count * 3 / 4).max(1)
}

#[cfg(test)]
mod tests;
