//! What can go wrong, and at which step of a batch.

use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use nitrox_testkit::{Fault as Tamper, Relay, Trigger, eventually, is_insert};

use crate::world::{SESSION, World};

/// The requests that a member makes for a batch, in order.
#[derive(Clone, Copy, Debug)]
enum Step {
    Intent,
    Insert,
    Produce,
    Commit,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Kill,
    /// With SIGSTOP, until the group has gone on without it.
    Pause,
    /// With SIGTERM, which makes two rebalances.
    Restart,
    Cut(Tamper),
    KillKafka,
    KillClickHouse,
}

#[derive(Debug)]
pub(crate) struct Fault {
    kind: Kind,
    member: usize,
    step: Step,
    /// Whether the fault comes before the server has the step's request, or before the member has the reply.
    hold: Tamper,
    /// How long the member stays dead, or ClickHouse lives once it has the request.
    delay: Duration,
}

impl Fault {
    /// Deals from a deck, so that even a short run has every kind.
    pub(crate) fn draw(count: usize, clickhouse_dies: bool, random: &mut Rng) -> Vec<Self> {
        use Kind::{Cut, Kill, KillClickHouse, KillKafka, Pause, Restart};
        let mut faults = Vec::new();
        while faults.len() < count {
            let cuts =
                [Tamper::CutReply(0), Tamper::CutReply(random.usize(1..40)), Tamper::CutRequest(random.usize(..4000))];
            let mut deck = vec![Kill, Kill, Kill, Pause, Pause, Restart, KillKafka];
            deck.extend(cuts.map(Cut).into_iter().chain([if clickhouse_dies { KillClickHouse } else { Kill }; 2]));
            random.shuffle(&mut deck);
            faults.extend(deck.into_iter().map(|kind| Self {
                kind,
                member: random.usize(..2),
                step: [Step::Intent, Step::Insert, Step::Insert, Step::Produce, Step::Commit][random.usize(..5)],
                hold: if random.bool() { Tamper::HoldRequest } else { Tamper::HoldReply },
                delay: Duration::from_millis(random.u64(..2000)),
            }));
        }
        faults.truncate(count);
        faults
    }

    pub(crate) fn name(&self) -> &'static str {
        match self.kind {
            Kind::Kill => "kill",
            Kind::Pause => "pause",
            Kind::Restart => "restart",
            Kind::Cut(_) => "cut",
            Kind::KillKafka => "kill Kafka",
            Kind::KillClickHouse => "kill ClickHouse",
        }
    }

    /// Returns as soon as the fault is over, so that the next one may hit the recovery from it.
    pub(crate) fn inflict(&self, world: &mut World) {
        let (member, step) = (self.member, if let Kind::KillClickHouse = self.kind { Step::Insert } else { self.step });
        step.relay(world, member).arm(step.trigger(), if let Kind::Cut(cut) = self.kind { cut } else { self.hold });
        eventually("the member comes to the step", || step.relay(world, member).has_sprung());
        let release = |world: &World| step.relay(world, member).release();
        match self.kind {
            Kind::Cut(_) => release(world),
            Kind::Kill => {
                world.process(member).kill();
                sleep(self.delay);
                release(world);
                world.restart_member(member);
            }
            Kind::Pause => {
                world.process(member).signal("STOP");
                sleep(SESSION + self.delay);
                release(world);
                world.process(member).signal("CONT");
            }
            Kind::Restart => {
                world.process(member).signal("TERM");
                release(world);
                world.process(member).wait();
                world.restart_member(member);
            }
            Kind::KillKafka => {
                world.restart_kafka();
                release(world);
            }
            Kind::KillClickHouse => {
                if let Tamper::HoldRequest = self.hold {
                    release(world);
                    sleep(self.delay / 100);
                }
                world.kill_clickhouse();
                release(world);
                world.restart_clickhouse();
            }
        }
    }
}

impl Step {
    fn relay(self, world: &World, member: usize) -> &Relay {
        let member = &world.members[member];
        if let Self::Insert = self { &member.to_clickhouse } else { &member.to_kafka }
    }

    fn trigger(self) -> Trigger {
        const PRODUCE: u8 = 0;
        const OFFSET_COMMIT: u8 = 8;
        /// A request of Kafka's starts with its length and its kind.
        fn is(kind: u8, request: &[u8]) -> bool {
            request.get(4..6) == Some(&[0, kind])
        }
        fn has_intent(request: &[u8]) -> bool {
            request.windows(6).any(|window| window == b"ticket")
        }
        match self {
            Self::Intent => |request| is(OFFSET_COMMIT, request) && has_intent(request),
            Self::Insert => is_insert,
            Self::Produce => |request| is(PRODUCE, request),
            Self::Commit => |request| is(OFFSET_COMMIT, request) && !has_intent(request),
        }
    }
}
