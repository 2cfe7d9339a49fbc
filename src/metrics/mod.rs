//! The process's measurements, in Prometheus's text format.
//!
//! A metric is a `static` beside the code that it measures, and is listed from its first use:
//!
//! ```text
//! static SENT: Counter = Counter::new("nitrox_sent_total", "What was sent.");
//! SENT.add(&[("storage", name)], 1);
//! ```
//!
//! A series is never forgotten, so the values of a label must not come from a request.

mod family;
mod histogram;

use self::family::Family;
pub(crate) use self::family::{Labels, render};
pub(crate) use self::histogram::Histogram;

/// A number that only grows.
pub(crate) struct Counter(Family);

impl Counter {
    pub(crate) const fn new(name: &'static str, help: &'static str) -> Self {
        Self(Family::new(name, "counter", help))
    }

    pub(crate) fn add(&'static self, labels: Labels<'_>, count: usize) {
        self.0.update(labels, |total| *total += count as f64);
    }
}

/// A number that is replaced by each new reading.
pub(crate) struct Gauge(Family);

impl Gauge {
    pub(crate) const fn new(name: &'static str, help: &'static str) -> Self {
        Self(Family::new(name, "gauge", help))
    }

    pub(crate) fn set(&'static self, labels: Labels<'_>, value: f64) {
        self.0.update(labels, |reading| *reading = value);
    }

    /// Replaces every series, so that those which no longer apply disappear.
    pub(crate) fn replace<L: AsRef<[(&'static str, String)]>>(&'static self, all: impl IntoIterator<Item = (L, f64)>) {
        self.0.clear();
        for (labels, value) in all {
            let labels: Vec<_> = labels.as_ref().iter().map(|(name, value)| (*name, value.as_str())).collect();
            self.set(&labels, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn lines(name: &str) -> Vec<String> {
        render().lines().filter(|line| line.contains(name)).map(str::to_owned).collect()
    }

    #[test]
    fn a_counter_has_a_series_for_each_set_of_labels() {
        static SEEN: Counter = Counter::new("seen_total", "Things seen.");
        SEEN.add(&[], 1);
        SEEN.add(&[("a", "x"), ("b", "\"\\\n")], 2);
        SEEN.add(&[("a", "x"), ("b", "\"\\\n")], 3);
        let series = r#"seen_total{a="x",b="\"\\\n"} 5"#;
        assert_eq!(
            lines("seen"),
            ["# HELP seen_total Things seen.", "# TYPE seen_total counter", "seen_total 1", series]
        );
    }

    #[test]
    fn a_gauge_forgets_the_series_that_are_replaced() {
        static LEVEL: Gauge = Gauge::new("level", "A level.");
        LEVEL.set(&[("of", "old")], 1.0);
        LEVEL.replace([([("of", "new".to_owned())], 2.5)]);
        assert_eq!(lines("level{"), [r#"level{of="new"} 2.5"#]);
    }

    #[test]
    fn buckets_are_cumulative() {
        static WAIT: Histogram<1> = Histogram::new("wait_seconds", "Waits.", "a", ["x"]);
        [250, 500, 60_000].into_iter().for_each(|millis| WAIT.observe(0, Duration::from_millis(millis)));
        let lines = lines("wait_seconds_");
        for (le, count) in [("0.1", 0), ("0.25", 1), ("1", 2), ("+Inf", 3)] {
            assert!(lines.contains(&format!(r#"wait_seconds_bucket{{a="x",le="{le}"}} {count}"#)), "{lines:?}");
        }
        assert!(
            lines.ends_with(&[r#"wait_seconds_sum{a="x"} 60.75"#, r#"wait_seconds_count{a="x"} 3"#].map(String::from))
        );
    }
}
