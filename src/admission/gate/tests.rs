use tokio::sync::oneshot::error::TryRecvError;

use super::*;

/// A gate, and the queries that have come to it, by their ids.
struct Scene {
    gate: Gate,
    now: Duration,
    queries: Vec<(Ticket, Entry)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Runs(Threads),
    Waits,
    Refused,
}
use State::{Refused, Runs, Waits};

impl Scene {
    fn new(cores: usize, slots: usize, queue: usize) -> Self {
        Self { gate: Gate::new(Size { cores, slots, queue }), now: Duration::ZERO, queries: Vec::new() }
    }

    fn ask(&mut self, tenant: Key, lane: Key) -> usize {
        self.ask_with(tenant, lane, 1)
    }

    fn ask_with(&mut self, tenant: Key, lane: Key, bytes: usize) -> usize {
        let ticket = Ticket { id: self.queries.len() as u64, tenant, lane: tenant * 100 + lane };
        self.queries.push((ticket, self.gate.enter(ticket, bytes, self.now)));
        self.queries.len() - 1
    }

    fn flood(&mut self, tenant: Key, count: usize) -> Vec<usize> {
        (0..count).map(|_| self.ask(tenant, 0)).collect()
    }

    fn end(&mut self, id: usize) {
        self.gate.leave(self.queries[id].0, self.now);
    }

    /// A query that comes and goes.
    fn visit(&mut self, tenant: Key, lane: Key, millis: u64) {
        let id = self.ask(tenant, lane);
        assert_eq!(self.state(id), Runs(None));
        self.pass(millis);
        self.end(id);
    }

    fn pass(&mut self, millis: u64) {
        self.now += Duration::from_millis(millis);
        self.queries.iter().for_each(|(ticket, _)| self.gate.retry(*ticket, self.now));
    }

    fn state(&mut self, id: usize) -> State {
        let entry = &mut self.queries[id].1;
        let threads = match entry {
            Entry::Now(threads) => *threads,
            Entry::Later(started) => match started.try_recv() {
                Ok(threads) => threads,
                Err(TryRecvError::Empty) => return Waits,
                Err(TryRecvError::Closed) => return Refused,
            },
        };
        *entry = Entry::Now(threads);
        Runs(threads)
    }

    fn states(&mut self, ids: &[usize]) -> Vec<State> {
        ids.iter().map(|id| self.state(*id)).collect()
    }
}

#[test]
fn a_tenant_has_every_core_until_another_asks_and_again_once_that_has_gone() {
    let mut scene = Scene::new(2, 16, 100);
    let flood = scene.flood(1, 5);
    assert_eq!(scene.states(&flood), [Runs(None), Runs(None), Waits, Waits, Waits]);
    scene.visit(2, 0, 1000);
    scene.end(flood[0]);
    assert_eq!(scene.state(flood[2]), Waits);
    scene.end(flood[1]);
    assert_eq!(scene.states(&flood[2..]), [Runs(Some(1)), Waits, Waits]);
    scene.pass(30_000);
    assert_eq!(scene.states(&flood[3..]), [Runs(None), Waits]);
}

#[test]
fn a_tenants_quick_queries_pass_its_slow_ones() {
    let mut scene = Scene::new(2, 16, 100);
    scene.visit(2, 0, 1);
    scene.visit(1, 1, 5);
    scene.visit(1, 2, 300);
    scene.flood(1, 3);
    let [quick, middling, unknown] = [1, 2, 3].map(|lane| scene.ask(1, lane));
    assert_eq!(scene.states(&[quick, middling, unknown]), [Runs(None), Waits, Waits]);
    scene.end(quick);
    scene.pass(250);
    assert_eq!(scene.states(&[middling, unknown]), [Waits, Runs(None)]);
    scene.pass(1000);
    assert_eq!(scene.state(middling), Runs(Some(1)));
}

#[test]
fn a_burst_keeps_its_threads_and_a_flood_shares_them() {
    for (queries, millis, threads) in [(5, 100, None), (5, 1000, Some(1)), (20, 100, Some(1))] {
        let mut scene = Scene::new(4, 16, 100);
        scene.visit(2, 0, 1);
        let ids = scene.flood(1, queries);
        scene.pass(millis);
        scene.end(ids[0]);
        assert_eq!(scene.states(&ids[2..5]), [Runs(None), Runs(threads), Waits]);
    }
}

#[test]
fn tenants_take_turns_however_many_queries_each_has() {
    let mut scene = Scene::new(1, 1, 100);
    let (first, second, third) = (scene.flood(1, 20), scene.flood(2, 2), scene.flood(3, 1));
    for id in [first[0], first[1], second[0], third[0], first[2], second[1], first[3]] {
        assert!(matches!(scene.state(id), Runs(_)), "{id}");
        scene.end(id);
    }
}

#[test]
fn a_full_queue_drops_from_the_longest_line_or_the_largest_query() {
    let mut scene = Scene::new(1, 1, 3);
    let flood = scene.flood(1, 5);
    assert_eq!(scene.states(&flood), [Runs(None), Waits, Waits, Waits, Refused]);
    let other = scene.ask(2, 0);
    assert_eq!(scene.states(&[flood[2], flood[3], other]), [Waits, Refused, Waits]);

    let mut scene = Scene::new(1, 1, 100);
    let ids = [(1, 1), (1, MOST_QUEUED_BYTES), (2, 1)].map(|(tenant, bytes)| scene.ask_with(tenant, 0, bytes));
    assert_eq!(scene.states(&ids), [Runs(None), Refused, Waits]);
}

#[test]
fn whatever_happens_the_bounds_hold_and_no_slot_idles_while_a_tenant_has_none() {
    for seed in 0..50 {
        let mut random = fastrand::Rng::with_seed(seed);
        let size = Size { cores: random.usize(1..6), slots: random.usize(1..12), queue: random.usize(..10) };
        let (mut scene, mut open) = (Scene::new(size.cores, size.slots, size.queue), Vec::new());
        for _ in 0..300 {
            match random.u8(..10) {
                0 => scene.pass(random.u64(..400)),
                1..5 if !open.is_empty() => scene.end(open.swap_remove(random.usize(..open.len()))),
                _ => open.push(scene.ask(random.u64(..4).min(random.u64(..4)), random.u64(..3))),
            }
            let states = scene.states(&open);
            let (gate, waits) = (&scene.gate, states.iter().filter(|state| **state == Waits).count());
            let runs = states.iter().filter(|state| matches!(state, Runs(_))).count();
            assert_eq!((runs, waits), (gate.running.len(), gate.waiting.len()), "seed {seed}");
            assert!(runs <= size.slots && waits <= size.queue, "seed {seed}");
            let is_served = |waiting: &Waiting| gate.running_for(waiting.ticket.tenant).next().is_some();
            assert!(runs == size.slots || gate.waiting.iter().all(is_served), "seed {seed}");
        }
    }
}
