//! Spans of time, in UTC, over which a function of time does not change.

use jiff::{Timestamp, tz::Offset};
use nitrox_language::Expr;

const HOUR: u32 = 3600;
const DAY: u32 = 24 * HOUR;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    /// Counted from the epoch.
    Seconds(u32),
    /// From Monday.
    Week,
    Month,
}

impl Grain {
    /// For a call that gives the start of the span that holds a time: that time and the span.
    pub fn cut_by(expr: Expr<'_>) -> Option<(Expr<'_>, Self)> {
        let (name, time, rest) = in_utc(expr)?;
        let grain = match (name, rest) {
            ("toStartOfMinute", []) => Self::Seconds(60),
            ("toStartOfFiveMinutes" | "toStartOfFiveMinute", []) => Self::Seconds(300),
            ("toStartOfTenMinutes", []) => Self::Seconds(600),
            ("toStartOfFifteenMinutes", []) => Self::Seconds(900),
            ("toStartOfHour", []) => Self::Seconds(HOUR),
            ("toStartOfDay" | "toDate", []) => Self::Seconds(DAY),
            ("toMonday", []) => Self::Week,
            ("toStartOfMonth", []) => Self::Month,
            ("toStartOfInterval", [interval]) => {
                let (unit, [count]) = interval.call()? else { return None };
                let count = u32::try_from(count.as_int()?).ok().filter(|count| *count > 0)?;
                Self::Seconds(count.checked_mul(match unit {
                    "toIntervalSecond" => 1,
                    "toIntervalMinute" => 60,
                    // Hours are counted from each midnight, not from the epoch.
                    "toIntervalHour" if 24 % count == 0 => HOUR,
                    "toIntervalDay" => DAY,
                    _ => return None,
                })?)
            }
            _ => return None,
        };
        Some((time, grain))
    }

    /// For a call that gives one value throughout each span: the time it reads and the span.
    pub fn constant_in(expr: Expr<'_>) -> Option<(Expr<'_>, Self)> {
        Self::cut_by(expr).or_else(|| {
            let (name, time, []) = in_utc(expr)? else { return None };
            let grain = match name {
                "toMinute" => Self::Seconds(60),
                "toHour" => Self::Seconds(HOUR),
                "toDayOfWeek" | "toDayOfMonth" | "toDayOfYear" | "toYYYYMMDD" | "toStartOfWeek" => Self::Seconds(DAY),
                "toMonth" | "toQuarter" | "toYear" | "toYYYYMM" | "toStartOfQuarter" | "toStartOfYear" => Self::Month,
                _ => return None,
            };
            Some((time, grain))
        })
    }

    /// Whether every span of `other` is made of whole spans of `self`.
    pub fn divides(self, other: Self) -> bool {
        match (self, other) {
            (Self::Seconds(part), Self::Seconds(whole)) => whole % part == 0,
            (Self::Seconds(part), _) => DAY.is_multiple_of(part),
            _ => self == other,
        }
    }

    /// Whether a span starts at these Unix seconds.
    pub(crate) fn starts_at(self, time: i64) -> bool {
        let date = || Timestamp::from_second(time).map(|time| Offset::UTC.to_datetime(time).date());
        let midnight = time % i64::from(DAY) == 0;
        match self {
            Self::Seconds(width) => time % i64::from(width) == 0,
            Self::Week => midnight && date().is_ok_and(|date| date.weekday().to_monday_zero_offset() == 0),
            Self::Month => midnight && date().is_ok_and(|date| date.day() == 1),
        }
    }
}

/// The name, first argument and other arguments of a call that names no zone but UTC.
fn in_utc(expr: Expr<'_>) -> Option<(&str, Expr<'_>, &[Expr<'_>])> {
    let (name, [time, rest @ ..]) = expr.call()? else { return None };
    let zoned = matches!(rest.last().and_then(|zone| zone.as_str()), Some("UTC" | "Universal"));
    Some((name, *time, &rest[..rest.len() - usize::from(zoned)]))
}
