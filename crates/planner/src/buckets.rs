//! Where the buckets of the column `time` start.
//!
//! In a time zone they are worked out here and given to ClickHouse as a list. So the statement, the choice
//! of a rollup and `FILL` cannot disagree about a day on which the clocks change.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use nitrox_language::{Arena, Error, Expr, Result};

use crate::MAX_LIMIT;
use crate::catalog::{Entity, Meaning};

/// Seconds in a bucket where a query sets no `GRANULARITY`.
pub(crate) const DEFAULT_GRANULARITY: u32 = 3600;
/// An hour that the clocks repeat has buckets of its own, if they are no longer than this.
const HOUR: i64 = 3600;

/// The buckets that a time range touches.
pub(crate) struct Buckets<'z> {
    pub(crate) range: Range<i64>,
    pub(crate) width: u32,
    pub(crate) zone: &'z TimeZone,
}

impl<'z> Buckets<'z> {
    /// Those of `column`, which must cut the time that `range` is about.
    pub(crate) fn of(
        entity: &Entity<'_>,
        column: &str,
        range: Option<Range<i64>>,
        width: u32,
        zone: &'z TimeZone,
    ) -> Result<Self> {
        let range = range.filter(|_| cuts_time_column(entity, column));
        let range = range.ok_or_else(|| Error::new(format!("the time range does not bound `{column}`")).at(column))?;
        Ok(Self { range, width, zone })
    }

    /// Whether they are the same as in UTC.
    pub(crate) fn are_even(&self) -> bool {
        let width = i64::from(self.width);
        self.changes().all(|(at, offset)| offset % width == 0 && at.is_none_or(|at| at % width == 0))
    }

    /// The start of the bucket that holds `time`.
    pub(crate) fn cut<'a>(&self, arena: &'a Arena, time: Expr<'a>, zone: Expr<'a>) -> Result<Expr<'a>> {
        if self.are_even() {
            return Ok(arena.call("toTimeZone", &[arena.start_of_interval(time, self.width), zone]));
        }
        let starts: Vec<_> = self.starts()?.into_iter().map(Expr::int).collect();
        let start = arena.call("roundDown", &[arena.call("toInt64", &[time]), arena.call("array", &starts)]);
        Ok(arena.call("toDateTime", &[start, zone]))
    }

    /// In Unix seconds and in order. The first is that of the bucket in which the range starts.
    pub(crate) fn starts(&self) -> Result<Vec<i64>> {
        let (Range { start, end }, width) = (self.range.clone(), i64::from(self.width));
        if (end - start) / width > MAX_LIMIT as i64 {
            return Err(Error::new(format!("with TIMEZONE or FILL, the time range can have {MAX_LIMIT} buckets"))
                .hint("shorten it, or use a longer GRANULARITY".to_owned()));
        }
        let offsets = || self.changes().map(|(_, offset)| offset);
        let (first, last) = (start + offsets().min().unwrap_or(0), end + offsets().max().unwrap_or(0));
        let readings = (first.div_euclid(width)..=last.div_euclid(width)).map(|count| count * width);
        let mut starts: Vec<_> = match self.are_even() {
            true => (start.div_euclid(width)..=end.div_euclid(width)).map(|count| count * width).collect(),
            false => readings.flat_map(|reading| self.moments(reading)).flatten().collect(),
        };
        starts.sort_unstable();
        starts.dedup();
        starts.drain(..starts.partition_point(|at| *at <= start).saturating_sub(1));
        starts.retain(|at| *at <= start || *at < end);
        if starts.first().is_none_or(|first| *first < 0) || end > u32::MAX.into() {
            return Err(Error::new("with TIMEZONE or FILL, buckets must lie between the years 1970 and 2106"));
        }
        Ok(starts)
    }

    /// The zone's offset a bucket before the range, and then each change with its time.
    fn changes(&self) -> impl Iterator<Item = (Option<i64>, i64)> {
        let from = timestamp(self.range.start - i64::from(self.width));
        let changes = self.zone.following(from).map(|change| (change.timestamp().as_second(), change.offset()));
        let changes = changes.take_while(|(at, _)| *at <= self.range.end).map(|(at, offset)| (Some(at), offset));
        std::iter::once((None, self.zone.to_offset(from)))
            .chain(changes)
            .map(|(at, offset)| (at, offset.seconds().into()))
    }

    /// When a bucket starts for this `reading` of the zone's clock, which counts seconds from its 1970.
    fn moments(&self, reading: i64) -> [Option<i64>; 2] {
        let at = |offset: Offset| reading - i64::from(offset.seconds());
        match self.zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(timestamp(reading))).offset() {
            AmbiguousOffset::Unambiguous { offset } => [Some(at(offset)), None],
            AmbiguousOffset::Gap { after, .. } => {
                [self.zone.following(timestamp(at(after))).next().map(|jump| jump.timestamp().as_second()), None]
            }
            AmbiguousOffset::Fold { before, after } => {
                [Some(at(before)), (i64::from(self.width) <= HOUR).then(|| at(after))]
            }
        }
    }
}

/// The time and the starts, in the part of what [`Buckets::cut`] makes that picks one from a list.
pub(crate) fn listed(node: Expr<'_>) -> Option<(Expr<'_>, &[Expr<'_>])> {
    let ("roundDown", &[seconds, starts]) = node.call()? else { return None };
    let ("toInt64", &[time]) = seconds.call()? else { return None };
    Some((time, starts.list()?))
}

fn cuts_time_column(entity: &Entity<'_>, column: &str) -> bool {
    let Some(Meaning::Bucket(time)) = entity.field(column).map(|field| field.meaning) else { return false };
    let bounded = entity.time_column.and_then(|name| entity.field(name)).map(|field| match field.meaning {
        Meaning::Computed(expr) => expr,
        _ => Expr::Column(field.name),
    });
    // A date is made a time before it is cut.
    bounded.is_some_and(|bounded| time == bounded || time.call() == Some(("toDateTime", &[bounded])))
}

fn timestamp(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or(if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

#[cfg(test)]
mod tests {
    use nitrox_language::time;

    use super::*;

    /// The length of each bucket but the last, in minutes.
    fn lengths(zone: &str, width: u32, start: &str, end: &str) -> Vec<i64> {
        let zone = &time::zone(zone).unwrap();
        let [start, end] = [start, end].map(|text| time::parse_in(text, Some(zone)).unwrap().as_second());
        let starts = Buckets { range: start..end, width, zone }.starts().unwrap();
        assert_eq!(starts[0], start);
        starts.windows(2).map(|pair| (pair[1] - pair[0]) / 60).collect()
    }

    #[test]
    fn buckets_stretch_and_shrink_with_the_clocks() {
        assert_eq!(lengths("Europe/Berlin", 86_400, "2024-03-30", "2024-04-02"), [1440, 1380]);
        assert_eq!(lengths("Europe/Berlin", 21_600, "2024-10-27", "2024-10-28"), [420, 360, 360]);
        assert_eq!(lengths("Europe/Berlin", 7200, "2024-03-31", "2024-03-31T06:00"), [120, 60]);
        assert_eq!(lengths("Europe/Berlin", 3600, "2024-10-27T01:00", "2024-10-27T04:00"), [60, 60, 60]);
        // Midnight is skipped, midnight comes twice, a day is skipped, and the clocks go back half an hour.
        assert_eq!(lengths("America/Havana", 86_400, "2024-03-09", "2024-03-12"), [1440, 1380]);
        assert_eq!(lengths("America/Havana", 86_400, "2024-11-02", "2024-11-05"), [1440, 1500]);
        assert_eq!(lengths("Pacific/Apia", 86_400, "2011-12-29", "2012-01-02"), [1440, 1440]);
        assert_eq!(lengths("Australia/Lord_Howe", 3600, "2024-04-07", "2024-04-07T03:00"), [60, 90]);
    }
}
