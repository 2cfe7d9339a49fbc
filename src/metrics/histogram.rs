//! Durations, counted by size.

use std::sync::{Mutex, Once};
use std::time::Duration;

use super::family::{self, Metric};
use crate::runtime::lock;

/// The upper bounds of the buckets, in seconds.
const BOUNDS: [f64; 12] = [0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 25.0];

/// It has one label, whose values are known beforehand, so that a query need not look its series up.
pub(crate) struct Histogram<const N: usize> {
    name: &'static str,
    help: &'static str,
    label: &'static str,
    values: [&'static str; N],
    listed: Once,
    series: Mutex<[Series; N]>,
}

#[derive(Clone, Copy)]
struct Series {
    seconds: f64,
    buckets: [u64; BOUNDS.len() + 1],
}

impl<const N: usize> Histogram<N> {
    pub(crate) const fn new(
        name: &'static str,
        help: &'static str,
        label: &'static str,
        values: [&'static str; N],
    ) -> Self {
        let series = Mutex::new([Series { seconds: 0.0, buckets: [0; BOUNDS.len() + 1] }; N]);
        Self { name, help, label, values, listed: Once::new(), series }
    }

    /// `value` is a position among the label's values.
    pub(crate) fn observe(&'static self, value: usize, duration: Duration) {
        self.listed.call_once(|| family::list(self.name, self));
        let (series, seconds) = (&mut lock(&self.series)[value], duration.as_secs_f64());
        series.seconds += seconds;
        series.buckets[BOUNDS.partition_point(|bound| *bound < seconds)] += 1;
    }
}

impl<const N: usize> Metric for Histogram<N> {
    fn render(&self) -> String {
        let Self { name, help, label, .. } = *self;
        let mut text = family::heading(name, "histogram", help);
        for (value, series) in self.values.iter().zip(*lock(&self.series)) {
            let (labels, mut count) = (format!("{label}=\"{value}\""), 0);
            for (bound, size) in BOUNDS.iter().map(f64::to_string).chain(["+Inf".to_owned()]).zip(series.buckets) {
                count += size;
                text += &format!("{name}_bucket{{{labels},le=\"{bound}\"}} {count}\n");
            }
            text += &format!("{name}_sum{{{labels}}} {}\n{name}_count{{{labels}}} {count}\n", series.seconds);
        }
        text
    }
}
