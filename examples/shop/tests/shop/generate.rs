//! Random orders, and random queries that know which storage ought to answer them.
//!
//! Each part of a query is listed with the coarsest storage that holds what it needs, going by the
//! YAML and not by the planner. A query belongs to the finest storage among its parts.

use std::ops::Range;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use self::Storage::{Daily, Hourly, Raw};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Storage {
    Raw,
    Hourly,
    Daily,
}

const QUARTER: i64 = 900;
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// 2024-01-30, a Tuesday. The days from there span two months, and so two partitions.
const START: i64 = 1_706_572_800;
const DAYS: i64 = 7;

const AGGREGATES: &[(&str, Storage)] = &[
    ("count()", Daily),
    ("count(total)", Daily),
    ("sum(total)", Daily),
    ("avg(items)", Daily),
    ("countIf(gift)", Daily),
    ("countIf(gift) / count()", Daily),
    ("countIf(equals(attributes[channel], 'web'))", Daily),
    ("sumIf(total, equals(status, 'refunded'))", Daily),
    ("avgIf(items, notEquals(status, 'paid'))", Daily),
    ("uniqExact(status)", Daily),
    ("max(toDate(placed_at))", Daily),
    ("uniq(customer)", Daily),
    ("uniqIf(customer, equals(status, 'paid'))", Daily),
    ("max(total)", Daily),
    ("avg(total)", Daily),
    ("quantileExact(0.5)(items)", Daily),
    ("quantilesExact(0.1, 0.9)(items)", Daily),
    ("min(total)", Hourly),
    ("maxIf(total, equals(attributes[channel], 'web'))", Hourly),
    ("sum(points)", Hourly),
    ("avg(points)", Hourly),
    ("sumIf(total, gift)", Hourly),
    ("countIf(equals(attributes[channel], 'app'))", Hourly),
    ("countIf(equals(ifNull(country, ''), 'DE'))", Hourly),
    ("uniq(ifNull(country, ''))", Hourly),
    ("min(deliver_on)", Hourly),
    ("uniq(country)", Raw),
    ("sumIf(items, isNull(country))", Raw),
    ("max(items)", Raw),
    ("uniqIf(customer, gift)", Raw),
    ("min(placed_at)", Raw),
    ("sumIf(items, gift)", Raw),
    ("sum(items * points)", Raw),
    ("countIf(greater(total, 100))", Raw),
    ("uniqExact(items)", Raw),
    ("quantileExactLow(0.5)(items)", Raw),
];

const KEYS: &[(&str, Storage)] = &[
    ("shop", Daily),
    ("status", Daily),
    ("equals(status, 'paid')", Daily),
    ("toDate(placed_at)", Daily),
    ("toStartOfDay(placed_at)", Daily),
    ("toMonday(placed_at)", Daily),
    ("toYYYYMM(placed_at)", Daily),
    ("toHour(placed_at)", Hourly),
    ("attributes[channel]", Hourly),
    ("lower(ifNull(country, ''))", Hourly),
    ("deliver_on", Hourly),
    ("country", Raw),
    ("gift", Raw),
    ("attributes[coupon]", Raw),
    ("toStartOfMinute(placed_at)", Raw),
    ("toDate(placed_at, 'Asia/Kolkata')", Raw),
];

/// Of the key `time`.
const GRANULARITIES: &[(i64, Storage)] =
    &[(2 * DAY, Daily), (DAY, Daily), (7 * HOUR, Hourly), (HOUR, Hourly), (HOUR * 3 / 2, Raw), (60, Raw)];

const CONDITIONS: &[(&str, Storage)] = &[
    ("status = 'paid'", Daily),
    ("status IN ('refunded', 'failed')", Daily),
    ("toDayOfWeek(placed_at) < 5", Daily),
    ("(status = 'failed' OR ifNull(country, '') = 'BR')", Hourly),
    ("attributes[channel] = ''", Hourly),
    ("attributes[channel] LIKE 'w%'", Hourly),
    ("deliver_on >= toDateTime('2024-02-03')", Hourly),
    ("country IS NULL", Raw),
    ("country != 'US'", Raw),
    ("gift = true", Raw),
    ("items > 2", Raw),
    ("(status = 'paid' OR points < 0)", Raw),
];

const TENANTS: [&str; 4] = ["shop = 'acme'", "shop = 'zenith'", "shop IN ('acme', 'o\\'neil')", "shop = 'nobody'"];

pub(crate) fn order(random: &mut Rng) -> Value {
    // Most are at the very edge of an hour or a day, where a wrong bound would show.
    let span = pick(random, &[1, QUARTER, HOUR, DAY]);
    let millisecond = (START + random.i64(0..=DAYS * DAY / span) * span) * 1000 + pick(random, &[-1, 0, 0, 1, 999]);
    let attributes = [json!({ "channel": "web" }), json!({ "channel": "app", "coupon": "X" }), json!({})];
    json!({
        "shop": pick(random, &["acme", "acme", "zenith", "o'neil"]),
        "placed_at": Timestamp::from_millisecond(millisecond).unwrap().to_string(),
        "customer": random.bool().then(|| random.u8(..40)),
        "status": pick(random, &["paid", "paid", "refunded", "failed"]),
        "total": format!("{}.{:02}", random.i32(-50..200), random.u8(..100)),
        "items": pick(random, &[0, 1, 2, 3, u16::MAX]),
        "points": pick(random, &[-5, 0, 5, i32::MAX, i32::MIN]),
        "gift": random.bool(),
        "delivery": {
            "country": pick(random, &[Some("US"), Some("DE"), Some("BR"), Some(""), None]),
            "date": format!("2024-02-0{}", random.u8(1..5)),
        },
        "attributes": pick(random, &attributes),
    })
}

pub(crate) struct Query {
    pub(crate) of_entity: String,
    /// The same question, put to the raw storage.
    pub(crate) of_storage: String,
    pub(crate) aggregates: Vec<&'static str>,
    pub(crate) storage: Storage,
}

pub(crate) fn query(random: &mut Rng) -> Query {
    let mut parts = Parts { finest: pick(random, &[Raw, Hourly, Daily]), needed: Daily, random };
    let aggregates = parts.several(AGGREGATES, 1..4);
    let mut keys = parts.several(KEYS, 0..3);
    let granularity = (parts.random.u8(..3) == 0).then(|| parts.one(GRANULARITIES));
    keys.extend(granularity.map(|_| "time"));
    let mut times = [parts.time(), parts.time()];
    times.sort_unstable();
    let conditions = parts.several(CONDITIONS, 0..3);
    let Parts { needed, random, .. } = parts;

    let mut clauses = format!("SELECT {}", aggregates.join(", "));
    if !keys.is_empty() {
        clauses += &format!(" BY {}", keys.join(", "));
    }
    let ([start, end], tenant) = (times, pick(random, &TENANTS));
    clauses += &format!(" WHERE {tenant} AND placed_at >= toDateTime('{start}') AND placed_at < toDateTime('{end}')");
    clauses.extend(conditions.iter().map(|condition| format!(" AND {condition}")));
    if !keys.is_empty() {
        clauses += pick(random, &["", "", " HAVING count() > 1"]);
        // With every key in the order, a limit cuts both results at the same row.
        clauses += &format!(" ORDER BY {}{}", pick(random, &["", "sum(total) DESC, "]), keys.join(", "));
        clauses += pick(random, &["", "", " LIMIT 5 OFFSET 2"]);
        clauses.extend(granularity.map(|seconds| format!(" GRANULARITY {seconds}")));
        clauses += pick(random, &["", "", " TOTALS True"]);
    }
    // Only an entity has `time`. It is the last key, so `WHERE` follows it.
    let time = format!("{} AS time WHERE", granularity.map(bucket).unwrap_or_default());
    let of_storage = format!("MATCH STORAGE(orders) {}", clauses.replace("time WHERE", &time));
    Query { of_entity: format!("MATCH (orders) {clauses}"), of_storage, aggregates, storage: needed }
}

/// A query of `sales`, and the seconds of the longest granularity that answers it, if any does.
pub(crate) fn sales_query(random: &mut Rng) -> (String, Option<i64>) {
    const AGGREGATES: &str = "count(), uniq(customer), min(points), max(total), avg(items), quantileExact(0.5)(total)";
    let width = pick(random, &[60, QUARTER, 2 * QUARTER, HOUR, 5 * HOUR, DAY, 2 * DAY]);
    let mut bound = |days| START + random.i64(days) * DAY + pick(random, &[0, 0, 0, HOUR, QUARTER, 60]);
    let bounds = [bound(0..3), bound(3..DAYS)];
    let [start, end] = bounds.map(|seconds| Timestamp::from_second(seconds).unwrap());
    let (status, tenant) = (pick(random, &["paid", "paid", "paid", "failed"]), pick(random, &TENANTS));
    let query = format!(
        "MATCH (sales) SELECT {AGGREGATES} BY time WHERE {tenant} AND status = '{status}' \
        AND placed_at >= toDateTime('{start}') AND placed_at < toDateTime('{end}') ORDER BY time GRANULARITY {width}"
    );
    let fits = |level: &i64| status == "paid" && bounds.iter().chain([&width]).all(|seconds| seconds % level == 0);
    (query, [DAY, HOUR, QUARTER].into_iter().find(fits))
}

fn bucket(seconds: i64) -> String {
    match seconds {
        DAY => "toDate(placed_at)".to_owned(),
        _ => format!("toStartOfInterval(placed_at, toIntervalSecond({seconds}), 'Universal')"),
    }
}

/// Picks the parts of one query.
struct Parts<'r> {
    random: &'r mut Rng,
    /// No part needs a finer storage than this. Otherwise nearly every query would need raw rows.
    finest: Storage,
    needed: Storage,
}

impl Parts<'_> {
    fn one<T: Copy>(&mut self, choices: &[(T, Storage)]) -> T {
        // Often a single part is all that rules a rollup out.
        let finest = if self.random.bool() { self.finest } else { Daily };
        let allowed: Vec<_> = choices.iter().filter(|(_, storage)| *storage >= finest).collect();
        let &(part, storage) = pick(self.random, &allowed);
        self.needed = self.needed.min(storage);
        part
    }

    fn several(&mut self, choices: &[(&'static str, Storage)], count: Range<u8>) -> Vec<&'static str> {
        let mut parts: Vec<_> = (0..self.random.u8(count)).map(|_| self.one(choices)).collect();
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    fn time(&mut self) -> Timestamp {
        let time_of_day = self.one(&[(0, Daily), (HOUR, Hourly), (-5 * HOUR, Hourly), (1, Raw), (HOUR / 2, Raw)]);
        Timestamp::from_second(START + self.random.i64(0..=DAYS) * DAY + time_of_day).unwrap()
    }
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}
