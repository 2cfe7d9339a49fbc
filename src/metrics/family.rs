//! The series of one metric, and how they are written.

use std::collections::BTreeMap;
use std::sync::{Mutex, Once};

use crate::runtime::lock;

/// Names and their values.
pub(crate) type Labels<'a> = &'a [(&'a str, &'a str)];

/// The upper bounds of a histogram's buckets, in seconds.
const BOUNDS: [f64; 12] = [0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 25.0];

static USED: Mutex<BTreeMap<&str, &Family>> = Mutex::new(BTreeMap::new());

pub(super) struct Family {
    name: &'static str,
    kind: &'static str,
    help: &'static str,
    listed: Once,
    /// By their labels, as they are written between the braces.
    series: Mutex<BTreeMap<String, Series>>,
}

#[derive(Default)]
pub(super) struct Series {
    /// For a histogram, the sum.
    pub(super) value: f64,
    buckets: [u64; BOUNDS.len() + 1],
}

impl Series {
    pub(super) fn observe(&mut self, seconds: f64) {
        self.value += seconds;
        self.buckets[BOUNDS.partition_point(|bound| *bound < seconds)] += 1;
    }
}

impl Family {
    pub(super) const fn new(name: &'static str, kind: &'static str, help: &'static str) -> Self {
        Self { name, kind, help, listed: Once::new(), series: Mutex::new(BTreeMap::new()) }
    }

    pub(super) fn update(&'static self, labels: Labels<'_>, change: impl FnOnce(&mut Series)) {
        self.listed.call_once(|| _ = lock(&USED).insert(self.name, self));
        let mut key = String::with_capacity(64);
        for (name, value) in labels {
            key.extend([if key.is_empty() { "" } else { "," }, name, "=\""]);
            for c in value.chars() {
                match c {
                    '\n' => key += "\\n",
                    '\\' | '"' => key.extend(['\\', c]),
                    _ => key.push(c),
                }
            }
            key.push('"');
        }
        change(lock(&self.series).entry(key).or_default());
    }

    pub(super) fn clear(&self) {
        lock(&self.series).clear();
    }

    fn render(&self) -> String {
        let Self { name, kind, help, .. } = *self;
        let mut text = format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
        for (labels, series) in lock(&self.series).iter() {
            let (braced, comma) = if labels.is_empty() { (String::new(), "") } else { (format!("{{{labels}}}"), ",") };
            if kind != "histogram" {
                text += &format!("{name}{braced} {}\n", series.value);
                continue;
            }
            let mut count = 0;
            for (bound, size) in BOUNDS.iter().map(f64::to_string).chain(["+Inf".to_owned()]).zip(series.buckets) {
                count += size;
                text += &format!("{name}_bucket{{{labels}{comma}le=\"{bound}\"}} {count}\n");
            }
            text += &format!("{name}_sum{braced} {}\n{name}_count{braced} {count}\n", series.value);
        }
        text
    }
}

/// Every metric that has been used.
pub(crate) fn render() -> String {
    lock(&USED).values().map(|family| family.render()).collect()
}
