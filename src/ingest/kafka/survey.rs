//! Measures how far behind the consumers are. It has clients of its own, so it goes on while they are paused.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rdkafka::Offset;
use rdkafka::admin::{AdminClient, AdminOptions, ResourceSpecifier};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;
use tokio::runtime::Handle;

use super::client::{self, Quiet, TIMEOUT};
use super::offsets::{self, Partition};
use super::status::BROKERS;
use super::{Options, Status};
use crate::metrics::Gauge;
use crate::runtime::{self, Stop, lock};

static LAG: Gauge = Gauge::new("nitrox_lag_messages", "Messages beyond a partition's committed offset.");
static AGE: Gauge = Gauge::new("nitrox_lag_seconds", "The age of a partition's oldest unread message.");
static TIME_LEFT: Gauge =
    Gauge::new("nitrox_seconds_until_discarded", "The time until Kafka may discard that message for its age.");

const INTERVAL: Duration = Duration::from_secs(5);

pub(super) async fn run(options: Options, stop: Stop) -> Result<()> {
    let mut reader = client::reader_config(&options, "nitrox-survey");
    offsets::read_singly(&mut reader);
    let (reader, admin) = (reader.create_with_context(Quiet)?, client::config(&options).create_with_context(Quiet)?);
    let survey = Arc::new(Survey { reader, admin, runtime: Handle::current() });
    loop {
        let survey = survey.clone();
        tokio::select! {
            outcome = runtime::blocking(move || survey.take()) => {
                *lock(&BROKERS) = outcome.err().map(|error| format!("{}: {error}", options.brokers()));
            }
            () = stop.requested() => {}
        }
        if !stop.sleep(INTERVAL).await {
            return Ok(());
        }
    }
}

struct Survey {
    reader: BaseConsumer<Quiet>,
    admin: AdminClient<Quiet>,
    runtime: Handle,
}

impl Survey {
    fn take(&self) -> KafkaResult<()> {
        // Nothing else empties its queue of errors.
        while self.reader.poll(Duration::ZERO).is_some() {}
        self.reader.fetch_metadata(None, TIMEOUT)?;
        let (mut lags, mut ages, mut times_left) = (Vec::new(), Vec::new(), Vec::new());
        let mut retentions = BTreeMap::new();
        for status in Status::all() {
            let positions = status.positions();
            let ends = offsets::edges(&self.reader, positions.keys(), Offset::End)?;
            for (partition @ Partition(topic, number), position) in &positions {
                let labels = [
                    ("storage", status.storage.to_owned()),
                    ("topic", topic.clone()),
                    ("partition", number.to_string()),
                ];
                let lag = ends.get(partition).map_or(0, |end| (end - position).max(0));
                let age = if lag == 0 { Some(0.0) } else { self.age(partition, *position)? };
                let retention = *retentions.entry(topic.clone()).or_insert_with(|| self.retention(topic));
                times_left.extend(retention.zip(age).map(|(retention, age)| (labels.clone(), retention - age)));
                ages.extend(age.map(|age| (labels.clone(), age)));
                lags.push((labels, lag as f64));
            }
        }
        LAG.replace(lags);
        AGE.replace(ages);
        TIME_LEFT.replace(times_left);
        Ok(())
    }

    /// Of the first message from `offset` on, in seconds.
    fn age(&self, partition: &Partition, offset: i64) -> KafkaResult<Option<f64>> {
        Ok(offsets::timestamp(&self.reader, partition, offset)?.map(|time| (runtime::now() - time).max(0) as f64))
    }

    /// In seconds, if there is a limit and the broker tells it.
    fn retention(&self, topic: &str) -> Option<f64> {
        let (asked, options) = ([ResourceSpecifier::Topic(topic)], AdminOptions::new().request_timeout(Some(TIMEOUT)));
        let settings = self.runtime.block_on(self.admin.describe_configs(&asked, &options)).ok()?.pop()?.ok()?;
        let millis: u64 = settings.get("retention.ms")?.value.as_ref()?.parse().ok()?;
        Some(millis as f64 / 1000.0)
    }
}
