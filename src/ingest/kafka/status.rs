//! How the consumers of this process are doing, for those that watch them.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};

use super::offsets::Positions;
use crate::metrics::Gauge;
use crate::runtime::{Stop, lock};

static PAUSED: Gauge = Gauge::new("nitrox_consumer_paused", "1 while a consumer waits for ClickHouse or Kafka.");

static CONSUMERS: Mutex<Vec<Arc<Status>>> = Mutex::new(Vec::new());
/// Why the brokers did not answer when they were last asked.
pub(super) static BROKERS: Mutex<Option<String>> = Mutex::new(None);

#[derive(Default)]
pub(super) struct Status {
    pub(super) storage: &'static str,
    has_polled: AtomicBool,
    problem: Mutex<Option<String>>,
    /// What is committed for the partitions that it owns.
    positions: Mutex<Positions>,
}

impl Status {
    pub(super) fn register(storage: &'static str) -> Arc<Self> {
        let status = Arc::new(Self { storage, ..Self::default() });
        lock(&CONSUMERS).push(status.clone());
        status.set_problem(None);
        status
    }

    pub(super) fn all() -> Vec<Arc<Self>> {
        lock(&CONSUMERS).clone()
    }

    pub(super) fn note_poll(&self) {
        self.has_polled.store(true, Ordering::Relaxed);
    }

    pub(super) fn set_problem(&self, problem: Option<String>) {
        *lock(&self.problem) = problem;
        // A storage can have a consumer for each slice, and one for its replacements.
        let consumers = lock(&CONSUMERS);
        let is_paused = consumers.iter().any(|other| other.storage == self.storage && lock(&other.problem).is_some());
        PAUSED.set(&[("storage", self.storage)], u8::from(is_paused).into());
    }

    pub(super) fn set_positions(&self, positions: &Positions) {
        lock(&self.positions).clone_from(positions);
    }

    pub(super) fn positions(&self) -> Positions {
        lock(&self.positions).clone()
    }
}

/// What is down, each with the reason.
pub(crate) fn problems() -> Vec<(String, String)> {
    let paused = |status: Arc<Status>| Some((format!("consumer:{}", status.storage), lock(&status.problem).clone()?));
    let brokers = lock(&BROKERS).clone().map(|reason| ("kafka".to_owned(), reason));
    brokers.into_iter().chain(Status::all().into_iter().filter_map(paused)).collect()
}

/// Writes the file each time that every consumer has polled again.
pub(super) async fn keep_health_file(file: PathBuf, stop: Stop) -> Result<()> {
    let consumers = Status::all();
    while stop.sleep(Duration::from_secs(1)).await {
        if have_all_polled_again(&consumers) {
            fs::write(&file, "").with_context(|| format!("cannot write {}", file.display()))?;
        }
    }
    Ok(())
}

fn have_all_polled_again(consumers: &[Arc<Status>]) -> bool {
    let have = consumers.iter().all(|status| status.has_polled.load(Ordering::Relaxed));
    if have {
        consumers.iter().for_each(|status| status.has_polled.store(false, Ordering::Relaxed));
    }
    have
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_consumer_that_resumes_hides_no_other_of_its_storage() {
        let consumers = ["sliced"; 2].map(Status::register);
        let is_paused = || crate::metrics::render().contains(r#"nitrox_consumer_paused{storage="sliced"} 1"#);
        consumers.iter().for_each(|status| status.set_problem(Some("waiting".to_owned())));
        consumers[0].set_problem(None);
        assert!(is_paused());
        consumers[1].set_problem(None);
        assert!(!is_paused());
    }

    #[test]
    fn one_consumer_that_stops_polling_stops_the_health_file() {
        let consumers: [Arc<Status>; 2] = Default::default();
        let after_polls = |polling: &[usize]| {
            polling.iter().for_each(|index| consumers[*index].note_poll());
            have_all_polled_again(&consumers)
        };
        assert_eq!([&[0, 1][..], &[], &[0], &[0], &[1]].map(after_polls), [true, false, false, false, true]);
    }
}
