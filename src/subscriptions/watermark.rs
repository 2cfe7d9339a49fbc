//! The time that ingestion has passed on every partition. It reads no clock and does no I/O.

use std::collections::HashMap;

use super::definition::iso;
use crate::ingest::kafka::Sighting;

/// A partition this far behind, beyond its grace period, is worth explaining.
const SLACK: i64 = 10;
/// Silence that went unwatched for longer than this starts again. After an outage of Kafka or of the consumer,
/// producers may have a backlog to send. A shorter gap is what a rebalance takes.
const LONGEST_GAP: i64 = 10;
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
    /// The last time that a message had.
    told: Option<i64>,
    /// A time still to come is that of a fast clock, and is never believed. In its place, this has the
    /// partition's end and the present, which counts once the consumer has reached that end.
    awaited: Option<(i64, i64)>,
    quiet: Option<Quiet>,
}

/// A live consumer was at the partition's `end` from `since` to `until`.
#[derive(Clone, Copy)]
struct Quiet {
    end: i64,
    since: i64,
    until: i64,
}

impl Clock {
    fn hear(&mut self, now: i64, seen: &Sighting) {
        let before = std::mem::replace(&mut self.told, seen.time);
        match seen.time.filter(|time| Some(*time) != before) {
            Some(time) if time <= now => self.heard = self.heard.max(time),
            Some(_) => self.awaited = self.awaited.or(Some((seen.end, now))),
            None => {}
        }
        if let Some((_, time)) = self.awaited.take_if(|(end, _)| seen.end - seen.unread >= *end) {
            self.heard = self.heard.max(time);
        }
    }

    /// For how long a live consumer has been at the end, if one is there now.
    fn silence(&mut self, now: i64, seen: &Sighting) -> Option<i64> {
        if !seen.has_consumer || seen.unread > 0 {
            return None;
        }
        let unbroken = self.quiet.filter(|quiet| quiet.end == seen.end && now - quiet.until <= LONGEST_GAP);
        let since = unbroken.map_or(now, |quiet| quiet.since);
        self.quiet = Some(Quiet { end: seen.end, since, until: now });
        Some(now - since)
    }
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
            clock.hear(now, seen);
            let is_silent = clock.silence(now, seen).is_some_and(|seconds| seconds >= self.grace);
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
    use std::ops::RangeInclusive;

    use super::*;

    fn seen(number: u8, end: i64, time: Option<i64>) -> Sighting {
        Sighting { partition: format!("t:{number}"), has_consumer: true, has_commit: true, end, unread: 0, time }
    }

    fn watermark() -> Watermark {
        Watermark::new("g".to_owned(), 60)
    }

    /// Looks in each of these seconds, and returns the time that has passed by the last.
    fn watch(watermark: &mut Watermark, seconds: RangeInclusive<i64>, sighting: &Sighting) -> i64 {
        seconds.fold(NEVER, |_, now| watermark.advance(now, std::slice::from_ref(sighting)).passed)
    }

    #[test]
    fn a_quiet_partition_holds_time_for_its_grace_period_only() {
        let mut watermark = watermark();
        let mut at = |now| watermark.advance(now, &[seen(0, now, Some(now - 1)), seen(1, 5, Some(990))]);
        assert!((1000..1060).all(|now| at(now).passed == 990));
        assert_eq!(at(1060), Progress { passed: 1059, heard: 990, hold: None });
    }

    #[test]
    fn a_message_starts_the_grace_period_again_and_never_turns_time_back() {
        let mut watermark = watermark();
        let passed = [(1000..=1059, 1), (1060..=1060, 1), (1061..=1120, 2), (1121..=1121, 2)]
            .map(|(seconds, end)| watch(&mut watermark, seconds, &seen(0, end, Some(500))));
        assert_eq!(passed, [500, 1060, 1060, 1121]);
    }

    #[test]
    fn silence_lasts_through_a_rebalance_and_not_through_an_outage() {
        let (mut watermark, quiet) = (watermark(), seen(0, 1, Some(500)));
        watch(&mut watermark, 1000..=1055, &quiet);
        assert_eq!(watch(&mut watermark, 1056..=1061, &Sighting { has_consumer: false, ..quiet.clone() }), 500);
        assert_eq!(watch(&mut watermark, 1062..=1062, &quiet), 1062);
        // Kafka did not answer in between.
        assert_eq!(watch(&mut watermark, 1600..=1659, &quiet), 1062);
        assert_eq!(watch(&mut watermark, 1660..=1660, &quiet), 1660);
    }

    #[test]
    fn a_fast_clock_does_not_carry_time_past_a_lagging_or_stopped_consumer() {
        let (mut watermark, fast) = (watermark(), seen(0, 9, Some(1600)));
        assert_eq!(watch(&mut watermark, 1000..=1700, &Sighting { unread: 3, ..fast.clone() }), NEVER);
        assert_eq!(watch(&mut watermark, 1701..=1800, &Sighting { has_consumer: false, ..fast }), 1000);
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
            watch(&mut watermark, 1000..=1999, &sighting);
            let progress = watermark.advance(2000, &[sighting]);
            assert_eq!(progress.passed, 990);
            assert!(progress.hold.unwrap().contains(reason));
        }
    }

    #[test]
    fn a_new_partition_is_waited_for() {
        let mut watermark = watermark();
        assert_eq!(watermark.advance(1000, &[seen(0, 1, Some(999))]).passed, 999);
        assert_eq!(watermark.advance(1001, &[seen(0, 2, Some(1000)), seen(1, 0, None)]).passed, NEVER);
        assert_eq!(watermark.advance(1002, &[seen(0, 3, Some(1002)), seen(1, 1, Some(1001))]).passed, 1001);
    }
}
