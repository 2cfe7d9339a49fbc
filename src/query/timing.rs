//! When a request arrived, and how long each step of it took.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::{Serialize, Serializer};

use crate::metrics::Histogram;
use crate::runtime;

static STAGES: Histogram = Histogram::new("nitrox_query_stage_seconds", "The time that queries spend in each stage.");

pub(super) struct Timing {
    /// Unix seconds.
    pub(super) started_at: i64,
    pub(super) is_mql: bool,
    pub(super) start: Instant,
    last_mark: Duration,
    /// Each step with the milliseconds from the start to its end.
    marks: Vec<(&'static str, u128)>,
}

impl Timing {
    pub(super) fn start() -> Self {
        Self {
            started_at: runtime::now(),
            is_mql: false,
            start: Instant::now(),
            last_mark: Duration::ZERO,
            marks: Vec::with_capacity(4),
        }
    }

    pub(super) fn mark(&mut self, step: &'static str) {
        let elapsed = self.start.elapsed();
        STAGES.observe(&[("stage", step)], elapsed - std::mem::replace(&mut self.last_mark, elapsed));
        self.marks.push((step, elapsed.as_millis()));
    }
}

impl Serialize for Timing {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Written<'e> {
            timestamp: i64,
            duration_ms: u64,
            #[serde(serialize_with = "steps")]
            marks_ms: &'e [(&'static str, u128)],
            tags: BTreeMap<&'static str, &'static str>,
        }
        fn steps<S: Serializer>(marks: &&[(&'static str, u128)], out: S) -> Result<S::Ok, S::Error> {
            let starts = [0].into_iter().chain(marks.iter().map(|(_, end)| *end));
            out.collect_map(marks.iter().zip(starts).map(|((step, end), start)| (step, (end - start) as u64)))
        }
        let tags = self.is_mql.then_some(("mql", "true")).into_iter().collect();
        let duration_ms = self.start.elapsed().as_millis() as u64;
        Written { timestamp: self.started_at, duration_ms, marks_ms: &self.marks, tags }.serialize(out)
    }
}
