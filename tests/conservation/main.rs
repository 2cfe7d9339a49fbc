//! Two consumers read four partitions through random faults. Every message must end up stored or
//! dead-lettered, and only once unless ClickHouse was killed under its batch and the log says so.
//!
//! ```text
//! NITROX_TEST_FAULTS=200 NITROX_TEST_SEED=1 scripts/kafka cargo test --test conservation -- --ignored --nocapture
//! ```
//!
//! The seed decides the faults and their order. Where exactly each one lands is up to the scheduler.

mod faults;
mod ledger;
mod world;

use std::collections::BTreeMap;
use std::env;

use fastrand::Rng;

use self::faults::Fault;
use self::ledger::Ledger;
use self::world::World;

#[test]
#[ignore = "restarts its broker, and so needs a `scripts/kafka` to itself"]
fn every_message_is_accounted_for() {
    let number = |name, default| env::var(name).map_or(default, |text: String| text.parse::<u64>().unwrap());
    let (count, seed) = (number("NITROX_TEST_FAULTS", 24) as usize, number("NITROX_TEST_SEED", 1));
    let (mut random, mut world) = (Rng::with_seed(seed), World::start(seed));
    let mut tally = BTreeMap::<_, u32>::new();

    // While ClickHouse lives, the promise has no exception.
    for (faults, clickhouse_dies) in [(count / 2, false), (count - count / 2, true)] {
        world.start_traffic();
        for fault in Fault::draw(faults, clickhouse_dies, &mut random) {
            println!("{fault:?}");
            fault.inflict(&mut world);
            *tally.entry(fault.name()).or_default() += 1;
        }
        world.drain();
        let ledger = Ledger::read(&world);
        println!("seed {seed}, after {tally:?}:\n  {ledger}");
        ledger.check(tally.get("kill ClickHouse").copied().unwrap_or(0));
    }
}
