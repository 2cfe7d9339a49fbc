//! Parameters, relative times, time zones and filled buckets. Tests here use the sites from 9200 up.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;
use jiff::Timestamp;
use nitrox_testkit::Response;
use serde_json::{Value, json};

use crate::access::{Bearer, GUARDED};
use crate::fixtures::{API, DATABASE, DAY, page_view, site_1};

/// The site of [`VIEWS`].
const SITE: u64 = 9200;
const ZONES: [&str; 6] =
    ["UTC", "Europe/Berlin", "America/Havana", "America/St_Johns", "Asia/Kathmandu", "Australia/Lord_Howe"];
/// Two days before the clocks change in one or another of [`ZONES`].
const SEASONS: [&str; 6] = ["2024-03-08", "2024-03-29", "2024-04-05", "2024-10-04", "2024-10-25", "2024-11-01"];

/// A view every quarter of an hour, for the five days from each of [`SEASONS`].
static VIEWS: LazyLock<()> = LazyLock::new(|| {
    let starts = SEASONS.map(|day| seconds(&format!("{day}T00:00Z")));
    let times = starts.into_iter().flat_map(|start| (start..start + 5 * 86_400).step_by(900));
    API.ingest("page_views", times.map(|time| page_view(SITE, json!({ "ts": time }))));
});

fn seconds(time: &str) -> i64 {
    time.parse::<Timestamp>().unwrap().as_second()
}

fn send(query: &str, parameters: Value) -> Response {
    API.post("/web/snql", json!({ "query": query, "parameters": parameters, "debug": true }).to_string())
}

#[track_caller]
fn refused(query: &str, parameters: Value, text: &str) {
    send(query, parameters).expect_error(400, "invalid_query", text);
}

#[test]
fn parameters_stand_where_values_do() {
    let query = "MATCH (page_views) SELECT count() * $factor, quantileExact($level)(duration_ms) BY path, tags[$tag]
        WHERE site_id IN $sites AND path NOT IN $hidden AND path LIKE $pattern AND duration_ms NOT IN $none
          AND timestamp >= toDateTime($from) AND timestamp < toDateTime($from) + INTERVAL $days DAY
        ORDER BY path LIMIT $rows OFFSET $skipped";
    let mut parameters = json!({
        "factor": 10, "level": 0.99, "tag": "campaign", "sites": [1], "hidden": ["/docs"], "pattern": "/%", "none": [],
        "from": "2024-01-02", "days": 1, "rows": 2, "skipped": 0, "unused": {},
    });
    assert_eq!(send(query, parameters.clone()).rows(), json!([["/", "spring", 20, 200], ["/it's", "", 10, 400]]));
    parameters["from"] = json!(seconds("2024-01-02T04:00Z"));
    assert_eq!(send(query, parameters).rows(), json!([["/it's", "", 10, 400]]));
}

#[test]
fn a_parameter_that_does_not_fit_is_shown_in_place() {
    let error = send("MATCH (page_views) SELECT $sight", json!({ "site": 1 })).error(400, "invalid_query");
    assert_eq!(error["column"], 27, "{error}");
    for (tail, value, text) in [
        ("AND path = $y", json!(1), "the parameter `y` has no value"),
        ("AND path = $x", json!({}), "`$x`: expected text"),
        ("AND path IN $x", json!([[1]]), "`$x`: expected text"),
        ("AND tags[$x] = ''", json!("a]"), "a key in brackets"),
        ("ORDER BY ($x)", json!(1), "cannot name a column"),
        ("LIMIT $x", json!("1"), "LIMIT takes a whole number"),
        ("GRANULARITY $x", json!(0), "GRANULARITY takes a whole number"),
        ("TIMEZONE $x", json!("Europe/Berln"), "did you mean `Europe/Berlin`?"),
        (&"AND path = $x ".repeat(200), json!("x".repeat(10_000)), "repeated parameters"),
        (&"AND path IN $x ".repeat(30), json!(vec![1; 10_000]), "list items"),
    ] {
        refused(&site_1("SELECT path", tail), json!({ "x": value }), text);
    }
    let body = json!({ "selected_columns": ["path"], "parameters": {} });
    API.post("/web/query", body.to_string()).expect_error(400, "schema", "goes with an SnQL query");
}

#[test]
fn a_range_can_be_relative_to_now() {
    let now = Timestamp::now().as_second();
    API.ingest("page_views", [600, 5400, 3 * 86_400].map(|age| page_view(9201, json!({ "ts": now - age }))));
    let count = |start: &str, end: &str| {
        let filter = format!("site_id = 9201 AND timestamp >= {start} AND timestamp < {end}");
        let response = send(&format!("MATCH (page_views) SELECT count() WHERE {filter}"), json!({}));
        (response.rows()[0][0].as_u64().unwrap(), response.table())
    };
    assert_eq!(count("now() - INTERVAL 1 HOUR", "now()"), (1, "page_views_local".to_owned()));
    assert_eq!(count("NOW() - 7200", "now() - interval 20 minutes").0, 1);
    assert_eq!(count("yesterday()", "today() + 1"), (2, "page_views_hourly_local".to_owned()));
    assert_eq!(count("toStartOfHour(now()) - INTERVAL 1 WEEK", "addHours(toStartOfHour(now()), 1)").0, 3);
}

#[test]
fn a_bound_is_worked_out_as_clickhouse_would() {
    const STEPS: [&str; 17] = [
        "(X - 90)",
        "(X + INTERVAL 30 HOUR)",
        "(X - INTERVAL 3 DAY)",
        "(X + INTERVAL 1 WEEK)",
        "(X - INTERVAL 1 MONTH)",
        "(X + INTERVAL 1 QUARTER)",
        "subtractYears(X, 1)",
        "addDays(X, 2)",
        "toStartOfDay(X)",
        "toDate(X)",
        "toMonday(X)",
        "toStartOfWeek(X)",
        "toStartOfMonth(X)",
        "toStartOfQuarter(X)",
        "toStartOfYear(X)",
        "toStartOfHour(X)",
        "toStartOfFifteenMinutes(X)",
    ];
    let mut rng = Rng::with_seed(1);
    for (step, zone) in STEPS.iter().flat_map(|step| ZONES[..5].iter().map(move |zone| (step, zone))) {
        let day = rng.choice(["2024-03-10", "2024-03-31", "2024-10-26", "2024-11-04"]).unwrap();
        let time = format!("{day} 12:{:02}:07", rng.u8(..60));
        let bound = step.replace('X', &format!("toDateTime('{time}')"));
        let query = site_1("SELECT path", &format!("AND timestamp != {bound} TIMEZONE '{zone}'"));
        let planned = API.post("/web/snql", json!({ "query": query, "dry_run": true, "debug": true }).to_string());
        let own = step.replace('X', &format!("toDateTime('{time}', '{zone}')"));
        let expected = DATABASE.rows(&format!("SELECT toString(toDateTime({own}, '{zone}'), 'UTC')"));
        let (sql, expected) = (planned.expect(200).json()["sql"].to_string(), expected[0][0].as_str().unwrap());
        assert!(sql.contains(&format!("!= toDateTime('{expected}'")), "{bound} in {zone} is {expected}: {sql}");
    }
}

#[test]
fn buckets_follow_the_zones_clock_and_a_rollup_changes_no_answer() {
    LazyLock::force(&VIEWS);
    let mut served = BTreeMap::new();
    for (zone, day) in ZONES.iter().flat_map(|zone| SEASONS.map(|day| (zone, day))) {
        // The range has whole hours of UTC, so that only the buckets decide whether the rollup can serve.
        let (start, end) = (seconds(&format!("{day}T05:00Z")), seconds(&format!("{day}T05:00Z")) + 4 * 86_400);
        let filter = format!("site_id = {SITE} AND timestamp >= toDateTime({start}) AND timestamp < toDateTime({end})");
        for (width, key) in [(86_400, "toDate(L)"), (21_600, "(toDate(L), intDiv(toHour(L), 6))")] {
            let query = format!(
                "MATCH (page_views) SELECT count() BY time WHERE {filter} GRANULARITY {width} TIMEZONE $zone FILL"
            );
            let response = send(&query, json!({ "zone": zone }));
            *served.entry((*zone, response.table())).or_insert(0) += 1;
            let key = key.replace('L', &format!("toTimeZone(timestamp, '{zone}')"));
            let expected = DATABASE.rows(&format!(
                "SELECT formatDateTime(min(timestamp), '%FT%T%z', '{zone}'), toUInt32(count()) FROM page_views_local
                 WHERE {filter} GROUP BY {key} ORDER BY min(timestamp)"
            ));
            let mut rows = response.rows();
            for row in rows.as_array_mut().unwrap() {
                let (time, minutes) = row[0].as_str().unwrap().rsplit_once(':').unwrap();
                row[0] = json!(format!("{time}{minutes}"));
            }
            // The first bucket can start before the range does.
            rows[0][0] = expected[0][0].clone();
            assert_eq!(rows, expected, "{query} in {zone}");
        }
    }
    let by_rollup = |zone| served.get(&(zone, "page_views_hourly_local".to_owned())).copied().unwrap_or(0);
    assert_eq!(ZONES.map(by_rollup), [12, 12, 12, 0, 0, 8]);
}

#[test]
fn the_whole_query_is_in_the_zone() {
    LazyLock::force(&VIEWS);
    let rows = |head: &str, tail: &str| {
        let range = "timestamp >= toDateTime('2024-10-27') AND timestamp < toDateTime('2024-10-28')";
        let query = format!("MATCH (page_views) SELECT {head} WHERE site_id = {SITE} AND {range} {tail}");
        send(&format!("{query} TIMEZONE 'Europe/Berlin'"), json!({})).rows()
    };
    let midnight = "2024-10-27T00:00:00+02:00";
    assert_eq!(rows("count(), min(timestamp) BY toDate(timestamp)", ""), json!([[midnight, 100, midnight]]));
    let late = "toDate(toDateTime('2024-10-27')) + INTERVAL 1 HOUR, toStartOfDay(toMonday(toDateTime('2024-10-28')))";
    assert_eq!(rows(late, "LIMIT 1"), json!([["2024-10-27T01:00:00+02:00", "2024-10-28T00:00:00+01:00"]]));
    assert_eq!(rows("countIf(less(timestamp, toDate(toDateTime('2024-10-27')) + 1))", ""), json!([[100]]));
    assert_eq!(
        rows("count()", "AND timestamp < '2024-10-27 01:00' AND toDate(timestamp) = '2024-10-27'"),
        json!([[4]])
    );
    assert_eq!(
        rows("count() BY time", "AND toHour(timestamp) = 2 ORDER BY time"),
        json!([["2024-10-27T02:00:00+02:00", 4], ["2024-10-27T02:00:00+01:00", 4]])
    );
}

#[test]
fn a_zone_cannot_cut_through_rows_that_are_sums() {
    let query = |zone| {
        let select = "MATCH (outcomes) SELECT sum(quantity) BY time";
        API.query("outcomes", &format!("{select} WHERE org_id = 9200 AND {DAY} GRANULARITY 86400 TIMEZONE '{zone}'"))
    };
    assert_eq!(query("Asia/Tokyo").rows(), json!([]));
    query("Asia/Kolkata").expect_error(400, "invalid_query", "would cut through");
}

/// Site 1, from two o'clock to six.
fn morning(head: &str, tail: &str) -> String {
    let range = "timestamp >= toDateTime('2024-01-02T02:00') AND timestamp < toDateTime('2024-01-02T06:00')";
    format!("MATCH (page_views) SELECT {head} WHERE site_id = 1 AND {range} {tail} FILL")
}

fn hour(hour: u8) -> String {
    format!("2024-01-02T{hour:02}:00:00+00:00")
}

#[test]
fn an_empty_bucket_has_zero_for_counts_and_sums_and_otherwise_null() {
    let head = "COUNT() / 2, sum(duration_ms), avg(duration_ms), count() + 1 BY time";
    let expected = json!([[hour(2), 0.0, 0, null, null], [hour(3), 1.0, 300, 150.0, 3]]);
    for (tail, table) in [("LIMIT 2", "page_views_hourly_local"), ("AND duration_ms > 0 LIMIT 2", "page_views_local")] {
        let response = send(&morning(head, tail), json!({}));
        assert_eq!((response.rows(), response.table()), (expected.clone(), table.to_owned()));
    }
    let none = |head, tail| send(&morning(head, &format!("AND path = 'none' {tail}")), json!({})).rows();
    assert_eq!(none("count() BY time", "GRANULARITY 86400"), json!([[hour(0), 0]]));
    assert_eq!(none("count() BY time, path", ""), json!([]));
    assert_eq!(send(&morning("count() BY time", "GRANULARITY 86400"), json!({})).rows(), json!([[hour(0), 4]]));
}

#[test]
fn each_series_is_filled_before_it_is_sorted_and_cut() {
    let ask = |tail| send(&morning("count() BY path, time", &format!("AND path != '/docs' {tail}")), json!({}));
    assert_eq!(ask("").rows().as_array().unwrap().len(), 8);
    assert_eq!(ask("LIMIT 3").rows(), json!([["/", hour(2), 0], ["/it's", hour(2), 0], ["/", hour(3), 2]]));
    assert_eq!(ask("ORDER BY time DESC, path DESC LIMIT 2").rows(), json!([["/it's", hour(5), 1], ["/", hour(5), 0]]));
    let cut = ask("ORDER BY path, time LIMIT 2 OFFSET 3 TOTALS True");
    assert_eq!(cut.rows(), json!([["/", hour(5), 0], ["/it's", hour(2), 0]]));
    assert_eq!(cut.json()["totals"]["count()"], 3);
}

#[test]
fn what_cannot_be_filled_is_refused() {
    let inner = site_1("SELECT count() AS n BY time", "");
    for (query, text) in [
        (morning("count() BY path", ""), "needs a column of buckets"),
        (morning("count() AS n BY time", "HAVING n > 1"), "HAVING"),
        (morning("count() BY time, path", "LIMIT 1 BY path"), "LIMIT BY"),
        (morning("count() AS n BY time", "ORDER BY n"), "ORDER BY takes columns of BY"),
        (morning("count() BY time, path, country", "ORDER BY path, time"), "ORDER BY takes columns of BY"),
        (morning("toHour(time) BY time", ""), "is an aggregate"),
        (morning("count() BY time", "GRANULARITY 1"), "10000 buckets"),
        (morning("count() BY time, path", "GRANULARITY 4"), "10000 rows"),
        (morning("count() BY time, repeat(path, 100000)", "AND path = '/' GRANULARITY 2"), "bytes"),
        (format!("MATCH {{ {inner} }} SELECT sum(n) BY time FILL"), "subquery"),
    ] {
        refused(&query, json!({}), text);
    }
}

#[test]
fn a_subscription_refuses_what_it_would_ignore() {
    for (tail, text) in [("WHERE path = $x", "has no value"), ("TIMEZONE 'Asia/Tokyo'", "neither"), ("FILL", "neither")]
    {
        let query = format!("MATCH (page_views) SELECT count() {tail}");
        let body = json!({ "site_id": 1, "time_window": 60, "resolution": 60, "query": query });
        let response = API.post("/web/page_views/subscriptions", body.to_string());
        assert!(response.expect(400).text().contains(text), "{}", response.text());
    }
}

#[test]
fn a_token_keeps_all_of_it_to_its_tenant() {
    let query = format!(
        "MATCH (page_views) SELECT count() BY path, time WHERE site_id IN $sites AND {DAY}
         GRANULARITY 43200 TIMEZONE 'Asia/Kolkata' FILL"
    );
    let rows = |sites: Value| {
        let body = json!({ "query": query, "parameters": { "sites": sites } });
        Bearer::of("web", json!({ "site_id": 2 })).send(&GUARDED, "POST /web/snql", body).rows()
    };
    let own = json!([["/secret", "2024-01-02T00:00:00+05:30", 1], ["/secret", "2024-01-02T12:00:00+05:30", 0]]);
    assert_eq!(rows(json!([1, 2])), own);
    assert_eq!(rows(json!([1])), json!([]));
}
