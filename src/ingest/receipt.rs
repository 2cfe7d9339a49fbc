//! What a post is answered with.

use serde::{Deserialize, Serialize};

use super::Counts;

/// Rejects for any further reason are told of together.
const MOST_REASONS: usize = 50;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Receipt {
    #[serde(flatten)]
    pub(crate) counts: Counts,
    #[serde(default, skip_serializing_if = "Rejects::is_empty")]
    pub(crate) rejects: Rejects<usize>,
}

/// Invalid lines, grouped by what is wrong with them. `L` names a line.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Rejects<L>(Vec<Group<L>>);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Group<L> {
    /// That of the first. The others' differ in the value or the place that they quote.
    pub(crate) reason: String,
    pub(crate) count: usize,
    pub(crate) lines: Vec<L>,
}

impl<L> Default for Rejects<L> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<L> Rejects<L> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn groups(&self) -> &[Group<L>] {
        &self.0
    }

    /// A group counts all of its lines, and names the first `most`.
    pub(crate) fn add(&mut self, line: L, reason: &str, most: usize) {
        let known = self.0.iter().position(|group| gist(&group.reason) == gist(reason));
        let index = known.unwrap_or(self.0.len().min(MOST_REASONS));
        if index == self.0.len() {
            let reason = if index < MOST_REASONS { reason } else { "invalid for yet other reasons" };
            self.0.push(Group { reason: reason.to_owned(), count: 0, lines: Vec::new() });
        }
        let group = &mut self.0[index];
        group.count += 1;
        group.lines.extend((group.lines.len() < most).then_some(line));
    }
}

fn gist(reason: &str) -> &str {
    let gist = reason.split_once(", found ").map_or(reason, |(gist, _)| gist);
    gist.trim_end_matches(|c: char| c.is_ascii_digit())
}
