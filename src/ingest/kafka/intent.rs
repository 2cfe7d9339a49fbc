//! The record of a batch that is about to be inserted. It is the metadata of a commit at the
//! batch's start, in each of its partitions, until a commit at the batch's end replaces it.

use serde::{Deserialize, Serialize};

use super::offsets::{Commit, Partition, Positions};
use crate::ingest::ticket::Ticket;

/// Brokers take 4096 bytes of metadata. This leaves room for the ticket and for one more span.
pub(super) const MAX_SPAN_BYTES: usize = 3400;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Intent {
    pub(super) ticket: Ticket,
    /// Shows whether reading the spans again gave the same batch.
    pub(super) digest: u64,
    pub(super) spans: Vec<Span>,
}

/// A batch's part of a partition: from the offset that was committed, up to the one that will be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Span(pub(super) Partition, pub(super) i64, pub(super) i64);

impl Span {
    /// The most that it can add to the metadata.
    pub(super) fn most_bytes(&self) -> usize {
        self.0.0.len() + 60
    }
}

pub(super) fn starts(spans: &[Span]) -> Positions {
    spans.iter().map(|Span(partition, start, _)| (partition.clone(), *start)).collect()
}

pub(super) fn ends(spans: &[Span]) -> Positions {
    spans.iter().map(|Span(partition, _, end)| (partition.clone(), *end)).collect()
}

pub(super) fn describe(spans: &[Span]) -> String {
    let spans = spans.iter().map(|Span(partition, start, end)| format!("{partition}:{start}..{end}"));
    spans.collect::<Vec<_>>().join(",")
}

impl Intent {
    pub(super) fn metadata(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// The intents in `commits`, each with those of its spans that still carry it.
    pub(super) fn pending(commits: &[Commit]) -> Vec<(Self, Vec<Span>)> {
        let mut pending: Vec<(Self, Vec<Span>)> = Vec::new();
        for commit in commits {
            let Ok(intent) = serde_json::from_str::<Self>(&commit.metadata) else { continue };
            // A tool that moves the offset and keeps the metadata has overruled it.
            let is_here = |span: &&Span| span.0 == commit.partition && span.1 == commit.offset && span.1 < span.2;
            let Some(span) = intent.spans.iter().find(is_here).cloned() else { continue };
            match pending.iter_mut().find(|(known, _)| *known == intent) {
                Some((_, spans)) => spans.push(span),
                None => pending.push((intent, vec![span])),
            }
        }
        pending
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn intent(spans: Vec<Span>) -> Intent {
        let ticket = serde_json::json!({
            "token": "f".repeat(32), "clock": i64::MIN, "decoder": "f".repeat(16),
            "clickhouse": { "started": i64::MIN, "disk_errors": u64::MAX, "is_guess": true },
        });
        Intent { ticket: serde_json::from_value(ticket).unwrap(), digest: u64::MAX, spans }
    }

    #[test]
    fn the_largest_fits_a_commit() {
        for length in [1, 100, 249] {
            let span = Span(Partition("t".repeat(length), i32::MAX), i64::MAX, i64::MAX);
            let count = MAX_SPAN_BYTES / span.most_bytes() + 1;
            assert!(intent(vec![span; count]).metadata().len() <= 4096);
        }
    }

    #[test]
    fn only_a_commit_at_the_start_of_its_span_is_pending() {
        let partition = |number| Partition("t".to_owned(), number);
        let intent = intent((0..4).map(|number| Span(partition(number), 5, 9)).collect());
        let commit = |number, offset, metadata| Commit { partition: partition(number), offset, metadata };
        let commits = [
            commit(0, 5, intent.metadata()),
            commit(1, 2, intent.metadata()),
            commit(2, 5, "another program's".to_owned()),
            commit(3, 5, intent.metadata()),
        ];
        let carried = vec![intent.spans[0].clone(), intent.spans[3].clone()];
        assert_eq!(Intent::pending(&commits), [(intent, carried)]);
    }
}
