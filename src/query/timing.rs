//! When a request arrived, and how long each stage of it took.

use std::time::{Duration, Instant};

use serde::{Serialize, Serializer};

use crate::metrics::Histogram;
use crate::runtime;

/// In order. The first two have Snuba's names.
const NAMES: [&str; 5] = ["validate_schema", "prepare_query", "admit", "execute", "render"];

static SECONDS: Histogram<5> =
    Histogram::new("nitrox_query_stage_seconds", "The time that queries spend in each stage.", "stage", NAMES);

#[derive(Clone, Copy)]
pub(super) enum Stage {
    Read,
    Plan,
    Admit,
    Execute,
    Render,
}

pub(super) struct Timing {
    /// Unix seconds.
    pub(super) started_at: i64,
    pub(super) is_mql: bool,
    pub(super) start: Instant,
    /// For each stage that has ended, the time from the start to its end.
    ends: [Duration; NAMES.len()],
    ended: usize,
}

impl Timing {
    pub(super) fn start() -> Self {
        Self { started_at: runtime::now(), is_mql: false, start: Instant::now(), ends: Default::default(), ended: 0 }
    }

    pub(super) fn end(&mut self, stage: Stage) {
        let (stage, elapsed) = (stage as usize, self.start.elapsed());
        SECONDS.observe(stage, elapsed - self.ends[..stage].last().copied().unwrap_or_default());
        (self.ends[stage], self.ended) = (elapsed, stage + 1);
    }
}

impl Serialize for Timing {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Written<'t> {
            timestamp: i64,
            duration_ms: u64,
            #[serde(serialize_with = "stages")]
            marks_ms: &'t [Duration],
            tags: Tags,
        }
        #[derive(Serialize)]
        struct Tags {
            #[serde(skip_serializing_if = "Option::is_none")]
            mql: Option<&'static str>,
        }
        fn stages<S: Serializer>(ends: &&[Duration], out: S) -> Result<S::Ok, S::Error> {
            let mut start = 0;
            let lengths = ends.iter().map(|end| millis(*end) - std::mem::replace(&mut start, millis(*end)));
            out.collect_map(NAMES.into_iter().zip(lengths))
        }
        let (duration_ms, tags) = (millis(self.start.elapsed()), Tags { mql: self.is_mql.then_some("true") });
        Written { timestamp: self.started_at, duration_ms, marks_ms: &self.ends[..self.ended], tags }.serialize(out)
    }
}

fn millis(time: Duration) -> u64 {
    time.as_millis() as u64
}
