//! Dates and times as text: the one reading that queries and messages share.

use jiff::fmt::rfc2822;
use jiff::fmt::temporal::{DateTimePrinter, Pieces};
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use jiff::{Timestamp, civil::Time};

/// Reads ISO 8601, with a space or a `T`, with or without a time or an offset, or RFC 2822.
/// A time without an offset is UTC.
pub fn parse(text: &str) -> Option<Timestamp> {
    parse_in(text, None)
}

/// Like [`parse`], but a time without an offset is in `zone`, if there is one.
pub fn parse_in(text: &str, zone: Option<&TimeZone>) -> Option<Timestamp> {
    iso(text, zone).or_else(|| {
        let text = text.trim();
        let bare = text.strip_suffix("UTC").unwrap_or(text).trim_end();
        // With the year first, slashes leave no doubt about the order.
        iso(&bare.replacen('/', "-", 2).replacen(" +", "+", 1).replacen(" -", "-", 1), zone.filter(|_| bare == text))
            .or_else(|| rfc2822::DateTimeParser::new().parse_timestamp(text).ok())
    })
}

fn iso(text: &str, zone: Option<&TimeZone>) -> Option<Timestamp> {
    let pieces = Pieces::parse(text).ok()?;
    let time = pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN));
    let offset = match pieces.to_numeric_offset() {
        Some(offset) => offset,
        None if pieces.time_zone_annotation().is_some() => return None,
        None if let Some(zone) = zone => return zone.to_timestamp(time).ok(),
        None => Offset::UTC,
    };
    offset.to_timestamp(time).ok()
}

/// Reads a time as [`parse`] does, and drops the fraction of a second.
pub fn parse_seconds(text: &str) -> Option<i64> {
    parse(text).map(seconds)
}

/// Unix seconds, without the fraction.
pub fn seconds(time: Timestamp) -> i64 {
    time.as_second() - i64::from(time.subsec_nanosecond() < 0)
}

/// The zone with a name like `Europe/Berlin`, from the database that is compiled in.
pub fn zone(name: &str) -> Option<TimeZone> {
    TimeZoneDatabase::bundled().get(name).ok().filter(|zone| zone.iana_name().is_some())
}

/// The names that [`zone`] knows.
pub(crate) fn zone_names() -> Vec<String> {
    TimeZoneDatabase::bundled().available().map(|name| name.to_string()).collect()
}

/// `2024-01-02 03:04:05`, in UTC.
pub fn display(seconds: i64) -> String {
    let limit = if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let time = Offset::UTC.to_datetime(Timestamp::from_second(seconds).unwrap_or(limit));
    DateTimePrinter::new().separator(b' ').datetime_to_string(&time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_moment_agree() {
        for text in [
            "2036-03-01T10:05:00Z",
            "2036-03-01T10:05:00.999999999Z",
            "2036-03-01 10:05",
            "2036-03-01T11:05:00+01:00",
            "2036-03-01 05:05:00 -0500",
            "2036/03/01 10:05:00",
            " 2036-03-01 10:05:00 UTC",
            "Sat, 01 Mar 2036 10:05:00 GMT",
        ] {
            assert_eq!(parse_seconds(text), Some(2_087_978_700), "{text}");
        }
        assert_eq!(display(2_087_978_700), "2036-03-01 10:05:00");
    }

    #[test]
    fn ambiguous_and_impossible_dates_are_refused() {
        for text in ["01/03/2036", "2036-02-30", "2036-03-01T10:05[Asia/Tokyo]", "yesterday", ""] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
