//! What became of messages. Each has exactly one fate.

use std::ops::AddAssign;

use nitrox_decode::Fate;

use super::Stored;
use crate::Writer;
use crate::metrics::Counter;

static MESSAGES: Counter = Counter::new("nitrox_messages_total", "Messages that are done with, by their fate.");
static ROWS: Counter = Counter::new("nitrox_rows_total", "Rows that the stored messages made.");
static RETENTION_CHANGED: Counter =
    Counter::new("nitrox_retention_changed_total", "Messages that got another retention than they asked for.");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Counts {
    /// The messages that made `rows`.
    #[serde(skip)]
    pub(crate) stored: usize,
    pub(crate) rows: usize,
    pub(crate) skipped: usize,
    pub(crate) replacements: usize,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) dead_letters: usize,
    /// Those of `stored` that got another retention than they asked for.
    #[serde(skip)]
    pub(crate) retention_changed: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Counts {
    pub(crate) fn add(&mut self, fate: Fate) {
        match fate {
            Fate::Rows(rows) => (self.stored, self.rows) = (self.stored + 1, self.rows + rows),
            Fate::Skipped => self.skipped += 1,
            Fate::Replacement => self.replacements += 1,
        }
    }

    /// Adds them to the metrics.
    pub(crate) fn publish(&self, writer: &Writer, _: &Stored) {
        let storage = ("storage", writer.storage.name);
        ROWS.add(&[storage], self.rows);
        RETENTION_CHANGED.add(&[storage], self.retention_changed);
        for (fate, count) in [
            ("stored", self.stored),
            ("skipped", self.skipped),
            ("replacement", self.replacements),
            ("dead_letter", self.dead_letters),
        ] {
            MESSAGES.add(&[storage, ("fate", fate)], count);
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.stored += more.stored;
        self.rows += more.rows;
        self.skipped += more.skipped;
        self.replacements += more.replacements;
        self.dead_letters += more.dead_letters;
        self.retention_changed += more.retention_changed;
    }
}
