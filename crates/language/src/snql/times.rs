//! The grammar's actions for times: literals, `now()`, intervals and zones.

use jiff::tz::TimeZone;

use super::builder::{Builder, Term};
use crate::{Error, Expr, did_you_mean, time};

/// Each unit of `INTERVAL`, and its function.
const UNITS: [(&str, &str); 8] = [
    ("SECOND", "toIntervalSecond"),
    ("MINUTE", "toIntervalMinute"),
    ("HOUR", "toIntervalHour"),
    ("DAY", "toIntervalDay"),
    ("WEEK", "toIntervalWeek"),
    ("MONTH", "toIntervalMonth"),
    ("QUARTER", "toIntervalQuarter"),
    ("YEAR", "toIntervalYear"),
];

impl<'a> Builder<'a> {
    /// `toDateTime(value)`, which was written as `name`.
    pub(super) fn datetime(&self, name: &'a str, value: Term<'a>) -> Term<'a> {
        let Some(text) = value.expr.as_str() else { return self.zoned(name, value) };
        let seconds = time::parse_in(text, self.zone.as_ref()).map(time::seconds).unwrap_or_else(|| {
            self.report(|| {
                Error::new(format!("'{text}' is not a date and time"))
                    .at(text)
                    .at(name)
                    .hint("write it like '2024-01-02T03:04:05'".to_owned())
            });
            0
        });
        self.instant(seconds)
    }

    /// `name()`, if that reads the clock and the request has a reading, which is then the same throughout the query.
    pub(super) fn clock(&self, name: &'a str) -> Option<Term<'a>> {
        let now = self.bindings.now?;
        let today = || self.operator("toDate", name, &[self.instant(now)]);
        match name {
            _ if name.eq_ignore_ascii_case("now") => Some(self.instant(now)),
            _ if name.eq_ignore_ascii_case("today") => Some(today()),
            "yesterday" => Some(self.operator("minus", name, &[today(), Expr::int(1).into()])),
            _ => None,
        }
    }

    /// `INTERVAL count unit`
    pub(super) fn interval(&self, count: &'a str, unit: &'a str) -> Term<'a> {
        let singular = unit.strip_suffix(['s', 'S']).unwrap_or(unit);
        let Some((_, function)) = UNITS.iter().find(|(known, _)| known.eq_ignore_ascii_case(singular)) else {
            let units = UNITS.map(|(known, _)| known).join(", ");
            self.report(|| Error::new(format!("the unit of an INTERVAL is one of {units}")).at(unit));
            return Expr::NULL.into();
        };
        self.operator(function, unit, &[Expr::int(self.count("INTERVAL", count, 0..=i32::MAX as u64)).into()])
    }

    /// The zone that `name` holds. `place` is its text.
    pub(super) fn named_zone(&self, name: Term<'a>, place: &'a str) -> TimeZone {
        name.expr.as_str().and_then(time::zone).unwrap_or_else(|| {
            self.report(|| {
                let (known, name) = (time::zone_names(), name.expr.as_str().unwrap_or_default());
                Error::new("TIMEZONE takes the name of a zone, such as 'Europe/Berlin'")
                    .at(place)
                    .hint(did_you_mean(name, known.iter().map(String::as_str)))
            });
            TimeZone::UTC
        })
    }

    fn instant(&self, seconds: i64) -> Term<'a> {
        let literal = Expr::datetime(seconds).into();
        if self.zone.is_some() { self.zoned("toTimeZone", literal) } else { literal }
    }

    /// `function(value)`, with the query's zone as a second argument if it has one.
    fn zoned(&self, function: &'a str, value: Term<'a>) -> Term<'a> {
        match self.zone.as_ref().and_then(TimeZone::iana_name) {
            Some(zone) => self.operator(function, function, &[value, Expr::string(self.arena.text(zone)).into()]),
            None => self.operator(function, function, &[value]),
        }
    }
}
