//! The series of one metric, and how they are written.

use std::collections::BTreeMap;
use std::sync::{Mutex, Once};

use crate::runtime::lock;

/// Names and their values.
pub(crate) type Labels<'a> = &'a [(&'a str, &'a str)];

static USED: Mutex<BTreeMap<&str, &dyn Metric>> = Mutex::new(BTreeMap::new());

pub(super) trait Metric: Sync {
    fn render(&self) -> String;
}

pub(super) struct Family {
    name: &'static str,
    kind: &'static str,
    help: &'static str,
    listed: Once,
    /// By their labels, as they are written between the braces.
    series: Mutex<BTreeMap<String, f64>>,
}

impl Family {
    pub(super) const fn new(name: &'static str, kind: &'static str, help: &'static str) -> Self {
        Self { name, kind, help, listed: Once::new(), series: Mutex::new(BTreeMap::new()) }
    }

    pub(super) fn update(&'static self, labels: Labels<'_>, change: impl FnOnce(&mut f64)) {
        self.listed.call_once(|| list(self.name, self));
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
}

impl Metric for Family {
    fn render(&self) -> String {
        let (name, mut text) = (self.name, heading(self.name, self.kind, self.help));
        for (labels, value) in lock(&self.series).iter() {
            let braced = if labels.is_empty() { String::new() } else { format!("{{{labels}}}") };
            text += &format!("{name}{braced} {value}\n");
        }
        text
    }
}

pub(super) fn heading(name: &str, kind: &str, help: &str) -> String {
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n")
}

pub(super) fn list(name: &'static str, metric: &'static dyn Metric) {
    lock(&USED).insert(name, metric);
}

/// Every metric that has been used.
pub(crate) fn render() -> String {
    lock(&USED).values().map(|metric| metric.render()).collect()
}
