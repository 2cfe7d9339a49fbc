//! Runs one entity's subscriptions, in steps of about a second at most.
//!
//! The lead can pass to another process only between steps, when all that was produced has been saved.
//! An entity without subscriptions costs nothing: it has no Kafka client and writes no heartbeat.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::watch;
use tracing::{info, warn};

use super::evaluator::{Evaluator, Task};
use super::pool::{Outcome, Pool};
use super::source::{Source, Streams};
use super::state::State;
use super::store::{Answer, Heartbeat, Store, Versions};
use super::watermark::Progress;
use super::{Definition, Options, POLL, Target};
use crate::Datasets;
use crate::clickhouse::Error;
use crate::clusters::Clusters;
use crate::ingest::kafka::Standing;
use crate::metrics::{Counter, Gauge};
use crate::replacements::Lease;
use crate::runtime::{self, Stop};

static WINDOWS: Counter = Counter::new(
    "nitrox_subscription_windows_total",
    "Windows that were answered, failed on a try, or skipped as stale.",
);
static HELD: Gauge = Gauge::new("nitrox_subscriptions_held", "1 while ingestion holds an entity's subscriptions back.");

/// Seconds between heartbeats, and between those that bring news.
const BEAT: i64 = 15;
const BEAT_WITH_NEWS: i64 = 2;
const LONGEST_RETRY: Duration = Duration::from_secs(60);

struct Entry {
    definition: Arc<Definition>,
    state: State,
    /// After a failure: how long it waits, and until when.
    retry: Option<(Duration, Instant)>,
}

/// What has happened and is not in ClickHouse yet.
#[derive(Default)]
struct Unsaved {
    answers: Vec<Answer>,
    states: HashMap<String, State>,
}

pub(super) struct Scheduler {
    datasets: &'static Datasets,
    target: Target,
    streams: Streams,
    options: Options,
    clusters: Arc<Clusters>,
    stop: Stop,
    lease: Lease,
    source: Option<Source>,
    entries: BTreeMap<Arc<str>, Entry>,
    /// The version of `entries`, unless another process may have run them since.
    loaded: Option<u64>,
    pool: Pool,
    unsaved: Unsaved,
    heartbeat: Option<Heartbeat>,
    /// Whether the last step failed.
    is_failing: bool,
}

impl Scheduler {
    pub(super) fn new(
        datasets: &'static Datasets,
        target: Target,
        streams: Streams,
        options: Options,
        clusters: Arc<Clusters>,
        stop: Stop,
    ) -> Self {
        Self {
            datasets,
            target,
            streams,
            pool: Pool::new(&options),
            options,
            lease: Lease::new(datasets, &clusters),
            clusters,
            stop,
            source: None,
            entries: BTreeMap::new(),
            loaded: None,
            unsaved: Unsaved::default(),
            heartbeat: None,
            is_failing: false,
        }
    }

    pub(super) async fn run(mut self, versions: watch::Receiver<Versions>) -> Result<()> {
        let entity = self.target.entity.name;
        while !self.stop.is_requested() {
            let version = versions.borrow().get(entity).copied();
            let outcome = self.step(version).await;
            match &outcome {
                Err(error) if !self.is_failing => {
                    warn!(entity, "scheduling failed, and will be tried until it works: {error}")
                }
                Ok(_) if self.is_failing => info!(entity, "scheduling works again"),
                _ => {}
            }
            self.is_failing = outcome.is_err();
            if let Err(error) = &outcome {
                let leads = self.heartbeat.as_ref().is_some_and(|last| last.leads);
                // If this fails too, the status comes to say that no scheduler runs.
                let _ = self.beat(leads, &Progress::held(format!("its scheduler fails: {error}"))).await;
            }
            if !outcome.unwrap_or(false) {
                self.stop.sleep(POLL).await;
            }
        }
        self.leave().await.unwrap_or_else(|error| warn!(entity, "some results may be repeated: {error}"));
        Ok(())
    }

    /// Returns whether there was anything to run.
    async fn step(&mut self, version: Option<u64>) -> Result<bool> {
        let Some(version) = version else { return Ok(false) };
        self.save().await?;
        self.load(version).await?;
        if self.entries.is_empty() {
            self.leave().await?;
            return Ok(false);
        }
        let mut source = self.source.take().map_or_else(|| Source::connect(self.target, &self.streams), Ok)?;
        let ((standing, progress), source) = runtime::blocking(move || (source.look(), source)).await;
        self.source = Some(source);
        if standing != Standing::StillLeading {
            self.pool = Pool::new(&self.options);
        }
        if standing == Standing::Elected {
            self.loaded = None;
            self.load(version).await?;
        }
        if !self.is_failing {
            self.beat(standing != Standing::Standby, &progress).await?;
        }
        if standing == Standing::Standby {
            return Ok(false);
        }
        self.start_due(&progress).await?;
        if self.pool.is_empty() {
            return Ok(false);
        }

        let mut outcomes = self.pool.collect().await;
        // It may have been deleted while its query ran.
        outcomes.retain(|(task, _)| self.entries.get(&task.id).is_some_and(|entry| entry.state.next == task.end));
        if let Some(source) = &self.source {
            source.publish(&mut outcomes).await;
        }
        outcomes.into_iter().for_each(|outcome| self.record(outcome));
        self.save().await?;
        Ok(true)
    }

    /// One whose request no longer fits is left out. Its status says so.
    async fn load(&mut self, version: u64) -> Result<(), Error> {
        if self.loaded == Some(version) {
            return Ok(());
        }
        let listed = Store(self.clusters.home()).list(Some(self.target.entity.name)).await?;
        let (datasets, mut old) = (self.datasets, std::mem::take(&mut self.entries));
        let entries = listed.into_iter().filter_map(move |(record, state)| {
            let definition = Arc::new(record.definition(datasets).ok()?);
            let state = State { next: definition.first_end_from(state.next), ..state };
            let retry = old.remove(&*record.id).and_then(|entry| entry.retry);
            Some((record.id.into(), Entry { definition, state, retry }))
        });
        (self.entries, self.loaded) = (runtime::blocking(|| entries.collect()).await, Some(version));
        Ok(())
    }

    /// Puts into the pool the first window of each subscription, if ingestion has passed it.
    async fn start_due(&mut self, progress: &Progress) -> Result<(), Error> {
        let (latest, now) = (progress.passed - i64::from(self.target.rules.delay), Instant::now());
        let fresh = self.options.stale_threshold_seconds.map(|age| (runtime::now() - i64::from(age)).min(latest + 1));
        let (mut tasks, mut retries) = (Vec::new(), Vec::new());
        for (id, Entry { definition, state, retry }) in self.entries.iter_mut().filter(|(id, _)| !self.pool.has(id)) {
            if let Some(skipped @ 1..) = fresh.map(|fresh| state.skip_to(fresh, definition.resolution)) {
                WINDOWS.add(&[("entity", self.target.entity.name), ("outcome", "stale")], skipped as usize);
                self.unsaved.states.insert(id.to_string(), state.clone());
            }
            if state.next <= latest && retry.is_none_or(|(_, at)| at <= now) {
                let silent = definition.due_at(state.next) > progress.heard;
                let task = Task { id: id.clone(), definition: definition.clone(), end: state.next, silent };
                if retry.is_some() { &mut retries } else { &mut tasks }.push(task);
            }
        }
        if !tasks.is_empty() || !retries.is_empty() {
            self.lease.renew().await?;
            let (catalog, clusters) = (self.datasets.catalog, self.clusters.clone());
            let evaluator = Evaluator { catalog, clusters, replaced: self.lease.snapshot(), now: runtime::now() };
            self.pool.add(evaluator, tasks, retries).await;
        }
        Ok(())
    }

    fn record(&mut self, (Task { id, definition, end, silent }, result): Outcome) {
        let Some(Entry { state, retry, .. }) = self.entries.get_mut(&id) else { return };
        let outcome = if result.is_ok() { "answered" } else { "failed" };
        WINDOWS.add(&[("entity", self.target.entity.name), ("outcome", outcome)], 1);
        match result {
            Ok(result) => {
                (state.next, state.error, *retry) = (end + definition.resolution, String::new(), None);
                self.unsaved.answers.push(Answer::new(id.to_string(), &definition, end, silent, result));
            }
            Err(error) => {
                if state.error.is_empty() {
                    warn!(subscription = &*id, "{error}");
                }
                let wait = retry.map_or(POLL, |(wait, _)| LONGEST_RETRY.min(wait * 2));
                (state.error, *retry) = (error, Some((wait, Instant::now() + wait)));
            }
        }
        self.unsaved.states.insert(id.to_string(), state.clone());
    }

    async fn save(&mut self) -> Result<(), Error> {
        Store(self.clusters.home()).save(&self.unsaved.answers, &self.unsaved.states).await?;
        self.unsaved = Unsaved::default();
        Ok(())
    }

    async fn beat(&mut self, leads: bool, progress: &Progress) -> Result<(), Error> {
        let (entity, hold) = (self.target.entity.name, progress.hold.clone().unwrap_or_default());
        HELD.set(&[("entity", entity)], u8::from(!hold.is_empty()).into());
        let beat = Heartbeat { entity: entity.to_owned(), leads, seen: runtime::now(), passed: progress.passed, hold };
        let is_due = self.heartbeat.as_ref().is_none_or(|last| {
            last.leads != leads || beat.seen - last.seen >= if last.hold == beat.hold { BEAT } else { BEAT_WITH_NEWS }
        });
        if is_due {
            Store(self.clusters.home()).beat(&beat).await?;
            self.heartbeat = Some(beat);
        }
        Ok(())
    }

    /// Saves, and only then gives up the lead.
    async fn leave(&mut self) -> Result<(), Error> {
        self.pool = Pool::new(&self.options);
        let mut saved = self.save().await;
        if let (Ok(()), Some(last)) = (&saved, self.heartbeat.take()) {
            saved = Store(self.clusters.home()).beat(&Heartbeat { seen: 0, ..last }).await;
        }
        if let Some(source) = self.source.take() {
            HELD.set(&[("entity", self.target.entity.name)], 0.0);
            runtime::blocking(move || drop(source)).await;
        }
        saved
    }
}
