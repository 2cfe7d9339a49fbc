//! What is in Kafka, set against what is in ClickHouse and what the members have logged.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::Range;

use rdkafka::Message;
use rdkafka::message::OwnedMessage;
use serde_json::Value;

use crate::world::{COMMIT_LOG, DEAD_LETTERS, PARTITIONS, TOPIC, World};

/// By a message's path: how many copies there are, and the sum of their durations.
type Copies = HashMap<String, (i64, i64)>;

pub(crate) struct Ledger {
    /// By the message's path. A producer's retry can put one in Kafka twice.
    sent: HashMap<String, Sent>,
    rows: Copies,
    rollup: Copies,
    dead_letters: Copies,
    forwarded: HashSet<String>,
    /// For each partition, its end and the highest offset in the commit log.
    ends: Vec<(i64, Option<i64>)>,
    replays: usize,
    repeats: Vec<Repeat>,
}

struct Sent {
    duration: i64,
    /// Partitions and offsets.
    places: Vec<(i32, i64)>,
}

struct Repeat {
    reason: String,
    spans: Vec<(i32, Range<i64>)>,
}

fn body(message: &OwnedMessage) -> Value {
    serde_json::from_slice(message.payload().unwrap()).unwrap()
}

fn path(message: &OwnedMessage) -> String {
    body(message)["request"]["path"].as_str().unwrap().to_owned()
}

impl Ledger {
    pub(crate) fn read(world: &World) -> Self {
        let (mut sent, mut ends, commit_log) = (HashMap::new(), Vec::new(), world.kafka.read(COMMIT_LOG, 0));
        for partition in 0..PARTITIONS {
            let messages = world.kafka.read(TOPIC, partition);
            for message in &messages {
                let duration = body(message)["duration_ms"].as_i64().unwrap();
                let entry = sent.entry(path(message)).or_insert(Sent { duration, places: Vec::new() });
                entry.places.push((partition, message.offset()));
            }
            let key = format!("{TOPIC}:{partition}:{TOPIC}");
            let entries = commit_log.iter().filter(|entry| entry.key() == Some(key.as_bytes()));
            ends.push((messages.len() as i64, entries.filter_map(|entry| body(entry)["offset"].as_i64()).max()));
        }
        let copies = |select: &str| -> Copies {
            let rows: Vec<(String, i64, i64)> =
                serde_json::from_value(world.database.rows(&format!("SELECT {select} GROUP BY 1"))).unwrap();
            rows.into_iter().map(|(path, count, sum)| (path, (count, sum))).collect()
        };
        let log: Vec<Value> = world.logs().lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let logged = |start| log.iter().filter(move |line| line["message"].as_str().unwrap().starts_with(start));
        Self {
            sent,
            rows: copies("path, count(), sum(duration_ms) FROM page_views_local"),
            rollup: copies("path, sum(views), sum(total_ms) FROM page_views_hourly_local"),
            dead_letters: copies(
                "JSONExtractString(payload, 'request', 'path'), count(), -count() FROM nitrox_dead_letters",
            ),
            forwarded: world.kafka.read(DEAD_LETTERS, 0).iter().map(path).collect(),
            ends,
            replays: logged("replaying").count(),
            repeats: logged("repeating").map(Repeat::read).collect(),
        }
    }

    pub(crate) fn check(&self, clickhouse_deaths: u32) {
        assert!(self.replays > 0, "no batch was replayed, so nothing has been shown");
        self.repeats.iter().for_each(|repeat| assert_eq!(repeat.reason, "clickhouse_restarted"));
        // Each member has one batch in flight, which may by then have two owners.
        assert!(self.repeats.len() <= 4 * clickhouse_deaths as usize, "{} repeats", self.repeats.len());

        for (path, Sent { duration, places }) in &self.sent {
            let repeats = places.iter().flat_map(|place| self.repeats.iter().filter(|repeat| repeat.has(*place)));
            let allowed = places.len() as i64..=(places.len() + repeats.count()) as i64;
            let tables = [("rows", &self.rows), ("rollup", &self.rollup), ("dead letters", &self.dead_letters)];
            for (table, copies) in tables {
                let (count, sum) = copies.get(path).copied().unwrap_or_default();
                let belongs = (*duration < 0) == (table == "dead letters");
                let is_right = if belongs { allowed.contains(&count) } else { count == 0 };
                assert!(is_right && sum == count * duration, "{table}: {count} of {path}, which is at {places:?}");
            }
            assert_eq!(self.forwarded.contains(path), *duration < 0, "{path} in the dead-letter topic");
        }
        assert_eq!(self.rows.len() + self.dead_letters.len(), self.sent.len());
        assert_eq!(self.rollup.len(), self.rows.len());
        self.ends.iter().for_each(|(end, logged)| assert_eq!(*logged, Some(*end), "the commit log"));
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = |copies: &Copies| copies.values().map(|(count, _)| count).sum::<i64>();
        write!(f, "{} messages: ", self.ends.iter().map(|(end, _)| end).sum::<i64>())?;
        write!(f, "{} rows, {} in the rollup, ", total(&self.rows), total(&self.rollup))?;
        write!(
            f,
            "{} dead letters; {} replays, {} repeats",
            total(&self.dead_letters),
            self.replays,
            self.repeats.len()
        )
    }
}

impl Repeat {
    /// Its offsets are written like `views:0:10..20,views:1:5..9`.
    fn read(line: &Value) -> Self {
        let span = |text: &str| {
            let numbers: Vec<i64> = text.split([':', '.']).filter_map(|number| number.parse().ok()).collect();
            (numbers[0] as i32, numbers[1]..numbers[2])
        };
        let spans = line["offsets"].as_str().unwrap().split(',').map(span).collect();
        Self { reason: line["reason"].as_str().unwrap().to_owned(), spans }
    }

    fn has(&self, (partition, offset): (i32, i64)) -> bool {
        self.spans.iter().any(|span| span.0 == partition && span.1.contains(&offset))
    }
}
