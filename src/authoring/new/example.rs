//! The queries that a new dataset comes with, which read its sample.

use nitrox_decode::{Origin, Value};
use nitrox_language::{Arena, time};

use super::columns::{self, Column, Kind};
use super::dataset::Dataset;
use super::sample;
use super::times::{DAY, Times};
use crate::runtime;

const HOUR: i64 = 3600;
/// The most buckets in the suggested query.
const POINTS: i64 = 500;

impl Dataset<'_> {
    /// The conditions on the tenant of `message`, each followed by `AND`. `None` if it lacks that or its time.
    pub(super) fn scope(&self, message: &str) -> Option<String> {
        let arena = Arena::default();
        let cx = nitrox_decode::Context::new(&arena, Origin::default(), 0);
        let (message, mut scope) = (sample::parse(&cx, message.as_bytes()).ok()?, String::new());
        for column in self.columns.iter().filter(|c| c.name == self.time.0 || self.tenants.contains(&c.name)) {
            let text = column.keys.iter().copied().try_fold(message, Value::get).ok()?.to_text(&cx)?;
            match column.kind {
                Kind::Text { .. } => scope += &format!("{} = {} AND ", column.name, columns::literal(text)),
                _ if column.profile.singles.blanks.contains(text) => return None,
                Kind::Time(_) => {}
                Kind::Plain("UUID") => scope += &format!("{} = '{text}' AND ", column.name),
                _ => scope += &format!("{} = {} AND ", column.name, text.trim_end_matches(".0")),
            }
        }
        Some(scope)
    }

    /// The whole days that the sample lies in, in Unix seconds.
    pub(super) fn days(&self) -> (i64, i64) {
        let today = runtime::now() / DAY * DAY;
        self.time.1.map_or((today, today + DAY), Times::days)
    }

    /// Selects all that the sample has of its first tenant.
    pub(super) fn filter(&self) -> String {
        let ((start, end), (column, _)) = (self.days(), &self.time);
        let [start, end] = [start, end].map(|day| time::display(day)[..10].to_owned());
        format!("WHERE {}{column} >= toDateTime('{start}') AND {column} < toDateTime('{end}')", self.examples[0].1)
    }

    /// The lines of a query for a chart of the sample.
    pub(super) fn series(&self) -> [String; 3] {
        let (start, end) = self.days();
        let least = if self.time.1.is_some_and(|times| times.ty() == "Date") { DAY } else { 0 };
        let suits = |seconds: &i64| *seconds >= least && (end - start) / seconds <= POINTS;
        let (key, order) = match [5 * 60, HOUR, DAY, 7 * DAY].into_iter().find(suits) {
            Some(seconds) => ("time".to_owned(), format!("time GRANULARITY {seconds}")),
            // Buckets of 30 or 365 days would drift from the calendar, and show 1900's rows under 1899.
            None => {
                let (unit, alias) = (if suits(&(30 * DAY)) { "Month" } else { "Year" }, self.free_name("period"));
                (format!("toStartOf{unit}({}) AS {alias}", self.time.0), alias)
            }
        };
        let of_type = |wanted| {
            let is_it = |column: &&Column<'_>| matches!(column.kind, Kind::Plain(ty) if ty == wanted);
            self.columns.iter().filter(is_it).find(|column| !self.tenants.contains(&column.name))
        };
        let mean = of_type("Float64")
            .or(of_type("Int64"))
            .map(|column| format!(", avg({}) AS {}", column.name, self.free_name(&format!("avg_{}", column.name))));
        [
            format!(
                "MATCH ({}) SELECT count() AS {}{} BY {key}",
                self.name,
                self.free_name("events"),
                mean.unwrap_or_default()
            ),
            self.filter(),
            format!("ORDER BY {order}"),
        ]
    }
}
