//! The time that ingestion has passed on every partition. It reads no clock and does no I/O.

use std::collections::HashMap;

use super::definition::iso;
use crate::ingest::kafka::Sighting;

/// A partition this far behind, beyond its grace period, is worth explaining.
const SLACK: i64 = 10;
/// The time of a partition of which nothing is known.
const NEVER: i64 = 0;

/// Times are Unix seconds.
#[derive(Debug, PartialEq)]
pub(super) struct Progress {
    pub(super) passed: i64,
    /// Like `passed`, by stored messages alone.
    pub(super) heard: i64,
    /// Why time is not moving, if it is not.
    pub(super) hold: Option<String>,
}

impl Progress {
    /// For rows that are stored before their request is answered.
    pub(super) fn at(now: i64) -> Self {
        Self { passed: now, heard: now, hold: None }
    }

    pub(super) fn held(reason: String) -> Self {
        Self { passed: NEVER, heard: NEVER, hold: Some(reason) }
    }
}

pub(super) struct Watermark {
    group: String,
    grace: i64,
    partitions: HashMap<String, Clock>,
}

#[derive(Clone, Copy, Default)]
struct Clock {
    passed: i64,
    heard: i64,
    /// The earliest time still to come that a message has had. It counts once it has come, so a producer's
    /// fast clock neither stalls time nor carries it on.
    ahead: Option<i64>,
    /// The partition's end, and since when a live consumer has been there.
    quiet: Option<(i64, i64)>,
}

impl Watermark {
    pub(super) fn new(group: String, grace: u32) -> Self {
        Self { group, grace: grace.into(), partitions: HashMap::new() }
    }

    /// `sightings` are of every partition, and were made after `now`.
    pub(super) fn advance(&mut self, now: i64, sightings: &[Sighting]) -> Progress {
        let mut progress = Progress::at(now);
        let mut slowest = None;
        for seen in sightings {
            let clock = self.partitions.entry(seen.partition.clone()).or_default();
            let since = clock.quiet.filter(|(end, _)| *end == seen.end).map_or(now, |(_, since)| since);
            clock.quiet = (seen.has_consumer && seen.unread == 0).then_some((seen.end, since));
            for time in [clock.ahead.take(), seen.time].into_iter().flatten() {
                match time <= now {
                    true => clock.heard = clock.heard.max(time),
                    false => clock.ahead = Some(clock.ahead.map_or(time, |ahead| ahead.min(time))),
                }
            }
            let is_silent = clock.quiet.is_some() && now - since >= self.grace;
            clock.passed = clock.passed.max(if is_silent { now } else { clock.heard });

            progress.heard = progress.heard.min(clock.heard);
            if clock.passed < progress.passed {
                (progress.passed, slowest) = (clock.passed, Some(seen));
            }
        }
        let unread = sightings.iter().find(|seen| !seen.has_consumer);
        let late = slowest.filter(|_| now - progress.passed > self.grace + SLACK);
        Progress { hold: unread.or(late).map(|seen| self.explain(seen)), ..progress }
    }

    fn explain(&self, seen: &Sighting) -> String {
        let (group, partition, unread) = (&self.group, &seen.partition, seen.unread);
        let reached = seen.time.map(|time| format!(", and has stored up to {}", iso(time))).unwrap_or_default();
        match (seen.has_consumer, seen.has_commit, unread) {
            (false, false, _) => {
                format!(
                    "the group `{group}` has never read {partition}: it is the wrong one to follow, or has not started"
                )
            }
            (false, true, _) => format!("no consumer of the group `{group}` is reading {partition}{reached}"),
            (true, _, 0) => format!(
                "the group `{group}` is at the end of {partition}{reached}; time moves on with a newer message, or \
                 after {} s without any",
                self.grace
            ),
            (true, ..) if seen.time.is_none() => format!(
                "the group `{group}` lags by {unread} messages on {partition}, and has stored none or writes no commit log"
            ),
            (true, ..) => format!("the group `{group}` lags by {unread} messages on {partition}{reached}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(number: u8, end: i64, time: Option<i64>) -> Sighting {
        Sighting { partition: format!("t:{number}"), has_consumer: true, has_commit: true, end, unread: 0, time }
    }

    fn watermark() -> Watermark {
        Watermark::new("g".to_owned(), 60)
    }

    #[test]
    fn a_quiet_partition_holds_time_for_its_grace_period_only() {
        let mut watermark = watermark();
        let mut at = |now| watermark.advance(now, &[seen(0, now, Some(now - 1)), seen(1, 5, Some(990))]);
        assert_eq!([1000, 1059].map(|now| at(now).passed), [990, 990]);
        assert_eq!(at(1060), Progress { passed: 1059, heard: 990, hold: None });
    }

    #[test]
    fn a_message_starts_the_grace_period_again_and_never_turns_time_back() {
        let mut watermark = watermark();
        let passed = [(1000, 1), (1060, 1), (1061, 2), (1120, 2), (1121, 2)]
            .map(|(now, end)| watermark.advance(now, &[seen(0, end, Some(500))]).passed);
        assert_eq!(passed, [500, 1060, 1060, 1060, 1121]);
    }

    #[test]
    fn a_lagging_stopped_or_unknown_consumer_holds_time_and_is_named() {
        let stored = seen(0, 9, Some(990));
        for (sighting, reason) in [
            (Sighting { unread: 3, ..stored.clone() }, "lags by 3 messages on t:0"),
            (Sighting { has_consumer: false, ..stored.clone() }, "no consumer of the group `g` is reading t:0"),
            (Sighting { has_consumer: false, has_commit: false, ..stored }, "the wrong one to follow"),
        ] {
            let mut watermark = watermark();
            let [_, progress] = [1000, 2000].map(|now| watermark.advance(now, std::slice::from_ref(&sighting)));
            assert_eq!(progress.passed, 990);
            assert!(progress.hold.unwrap().contains(reason));
        }
    }

    #[test]
    fn a_new_partition_is_waited_for_and_a_time_counts_once_it_has_come() {
        let mut watermark = watermark();
        assert_eq!(watermark.advance(1000, &[seen(0, 1, Some(999))]).passed, 999);
        assert_eq!(watermark.advance(1001, &[seen(0, 2, Some(1000)), seen(1, 1, Some(1030))]).passed, NEVER);
        assert_eq!(watermark.advance(1031, &[seen(0, 3, Some(1031)), seen(1, 2, Some(1060))]).passed, 1030);
    }
}
