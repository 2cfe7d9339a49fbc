//! A topic and a group of one test's own. Its page views have the topic's name as their path.

use std::ops::Range;

use nitrox_testkit::{Database, Kafka, Launch, eventually, unique};
use serde_json::{Value, json};

use crate::fixtures::{DATABASE, page_view};

pub(crate) const AT_ONCE: [&str; 2] = ["--max-batch-time-ms", "20"];

pub(crate) struct Stream<'d> {
    pub(crate) kafka: Kafka,
    pub(crate) topic: String,
    database: &'d Database,
}

impl<'d> Stream<'d> {
    pub(crate) fn new() -> Self {
        Self::into(&DATABASE)
    }

    /// For a test that is slow, or that does as an operator would, which the mock does not allow.
    pub(crate) fn on_real_broker() -> Option<Self> {
        Some(Self::new()).filter(|stream| stream.kafka.is_real())
    }

    pub(crate) fn into(database: &'d Database) -> Self {
        let (kafka, topic) = (Kafka::start(), unique("views"));
        kafka.create_topic(&topic, 1);
        Self { kafka, topic, database }
    }

    pub(crate) fn views(&self, durations: Range<u32>) -> impl Iterator<Item = Value> {
        durations.map(|duration| page_view(200, json!({ "request": { "path": self.topic }, "duration_ms": duration })))
    }

    pub(crate) fn produce(&self, durations: Range<u32>) {
        self.kafka.produce(&self.topic, self.views(durations));
    }

    pub(crate) fn consumer(&self) -> Launch {
        // The mock waits out a member's session even when it leaves in good order.
        self.database.consumer(&self.kafka, "page_views", &self.topic).args(["--session-timeout-ms", "3000"])
    }

    pub(crate) fn committed(&self) -> Option<i64> {
        self.kafka.committed(&self.topic, &self.topic)
    }

    #[track_caller]
    pub(crate) fn wait_for_commit(&self, offset: i64) {
        eventually(&format!("offset {offset} is committed"), || self.committed() == Some(offset));
    }

    /// The durations of its views.
    pub(crate) fn stored(&self) -> Value {
        let from = format!("page_views_local WHERE path = '{}'", self.topic);
        self.database.rows(&format!("SELECT arraySort(groupArray(duration_ms)) FROM {from}"))[0][0].take()
    }

    /// How many of its views the rollup has counted.
    pub(crate) fn rolled_up(&self) -> Value {
        let from = format!("page_views_hourly_local WHERE path = '{}'", self.topic);
        self.database.rows(&format!("SELECT sum(views) FROM {from}"))[0][0].take()
    }
}
