//! The servers, the two members, and the traffic.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{env, fs};

use fastrand::Rng;
use nitrox_testkit::{ClickHouse, Database, Kafka, Nitrox, Process, Relay, eventually, signal};
use serde_json::json;
use tempfile::TempDir;

static NITROX: Nitrox = Nitrox::at(env!("CARGO_BIN_EXE_nitrox"));

/// The group has the same name.
pub(crate) const TOPIC: &str = "views";
pub(crate) const COMMIT_LOG: &str = "commit-log";
pub(crate) const DEAD_LETTERS: &str = "dead-letters";
pub(crate) const PARTITIONS: i32 = 4;
pub(crate) const SESSION: Duration = Duration::from_millis(1500);

pub(crate) struct World {
    pub(crate) members: Vec<Member>,
    pub(crate) kafka: Kafka,
    pub(crate) database: Database,
    /// Of the processes that have ended.
    old_logs: String,
    traffic: Option<(Arc<AtomicBool>, JoinHandle<()>)>,
    random: Rng,
    /// The first is the database's.
    later_clickhouse: Option<ClickHouse>,
    data: TempDir,
}

pub(crate) struct Member {
    pub(crate) to_clickhouse: Relay,
    pub(crate) to_kafka: Relay,
    pub(crate) process: Option<Process>,
}

fn from_script(name: &str) -> String {
    env::var(name).expect("this test is run through scripts/kafka")
}

impl World {
    pub(crate) fn start(seed: u64) -> Self {
        let (relayed, kafka, data) = (from_script("NITROX_TEST_KAFKA_RELAYS"), Kafka::start(), TempDir::new().unwrap());
        let database = NITROX.database_on(Box::leak(Box::new(NITROX.clickhouse(data.path())))).migrated();
        for (topic, partitions) in [(TOPIC, PARTITIONS), (COMMIT_LOG, 1), (DEAD_LETTERS, 1)] {
            kafka.create_topic(topic, partitions);
        }
        let member = |ports: &str| {
            let (advertised, real) = ports.split_once(':').unwrap();
            let to_kafka = Relay::new(advertised.parse().unwrap(), real.parse().unwrap());
            Member { to_clickhouse: Relay::new(0, database.server.port()), to_kafka, process: None }
        };
        let (members, random) = (relayed.split(' ').map(member).collect(), Rng::with_seed(seed));
        let old_logs = String::new();
        let mut world =
            Self { members, kafka, database, old_logs, traffic: None, random, later_clickhouse: None, data };
        (0..2).for_each(|member| world.restart_member(member));
        world
    }

    /// Starts a new process in the place of one that has ended.
    pub(crate) fn restart_member(&mut self, index: usize) {
        let member = &mut self.members[index];
        self.old_logs.extend(member.process.take().map(|process| process.log()));
        let launch = (member.to_clickhouse.between(self.database.consumer(&self.kafka, "page_views", TOPIC)))
            .env("DEFAULT_BROKERS", format!("127.0.0.1:{}", member.to_kafka.port))
            .args(["--commit-log-topic", COMMIT_LOG, "--dead-letter-topic", DEAD_LETTERS])
            .args(["--max-batch-time-ms", "100", "--max-batch-size", "500", "--log-format", "json"])
            .args(["--session-timeout-ms", &SESSION.as_millis().to_string()]);
        member.process = Some(launch.start());
    }

    pub(crate) fn process(&mut self, member: usize) -> &mut Process {
        self.members[member].process.as_mut().unwrap()
    }

    pub(crate) fn logs(&self) -> String {
        let running = self.members.iter().flat_map(|member| &member.process).map(Process::log);
        running.fold(self.old_logs.clone(), |all, log| all + &log)
    }

    /// The server is a child of the command that started it, and writes down its id.
    pub(crate) fn kill_clickhouse(&self) {
        let status = fs::read_to_string(self.data.path().join("clickhouse/status")).unwrap();
        signal(status.lines().find_map(|line| line.strip_prefix("PID: ")).unwrap().parse().unwrap(), "KILL");
    }

    pub(crate) fn restart_clickhouse(&mut self) {
        self.later_clickhouse.as_ref().unwrap_or(self.database.server).process.has_logged("error:");
        self.later_clickhouse = Some(NITROX.clickhouse_at(self.data.path(), self.database.server.port()));
    }

    pub(crate) fn restart_kafka(&self) {
        let file = from_script("NITROX_TEST_KAFKA_RESTART");
        fs::write(&file, "").unwrap();
        signal(from_script("NITROX_TEST_KAFKA_SCRIPT").parse().unwrap(), "USR1");
        eventually("Kafka is back", || !fs::exists(&file).unwrap());
    }

    /// Each message has a path of its own, and so a row of its own in the rollup. One in 30 is invalid.
    pub(crate) fn start_traffic(&mut self) {
        let (is_over, mut random) = (Arc::new(AtomicBool::new(false)), self.random.fork());
        let over = is_over.clone();
        let produce = move || {
            let kafka = Kafka::start();
            while !over.load(SeqCst) {
                let message = json!({
                    "site_id": 1,
                    // Over several of the table's partitions, and of the rollup's.
                    "ts": 1_706_000_000 + random.i64(0..3) * 7 * 86_400,
                    "request": { "path": format!("{:016x}", random.u64(..)) },
                    "visitor": "00000000-0000-4000-8000-00000000000a",
                    "duration_ms": if random.u32(..30) == 0 { -1 } else { random.i64(1..1000) },
                });
                kafka.enqueue(TOPIC, random.i32(0..PARTITIONS), message);
                thread::sleep(Duration::from_millis(4));
            }
            kafka.flush();
        };
        self.traffic = Some((is_over, thread::spawn(produce)));
    }

    /// Ends the traffic, and waits until all of it is committed.
    pub(crate) fn drain(&mut self) {
        let (is_over, producer) = self.traffic.take().unwrap();
        is_over.store(true, SeqCst);
        producer.join().unwrap();
        for partition in 0..PARTITIONS {
            let end = self.kafka.read(TOPIC, partition).len() as i64;
            eventually("all is committed", || {
                self.kafka.commit_of(TOPIC, TOPIC, partition) == Some((end, String::new()))
            });
        }
    }
}
