//! A string that is compared with a time is a time, wherever it stands.

use serde_json::{Value, json};

use super::world::{API, START, attributes, error, time, with, yesterday};

/// Project 41 has an error at the start of each of yesterday's first three hours, received at that time.
fn store() {
    let event = |hour: u8| {
        let second = i64::from(hour) * 3600;
        error(41, hour.into(), 1, second, json!({ "received": *START + second }))
    };
    API.ingest("errors", (0..3).map(event));
    API.ingest("group_attributes", [with(attributes(41, 1, 0, None), json!({ "first_seen": time(3600) }))]);
}

/// `$0` to `$2` stand for those times, `$1+` for the second in another zone, `$1.` for a moment after it, and
/// `$RANGE` for yesterday.
#[track_caller]
fn count(query: &str) -> Value {
    let spelled = |second, end| time(second).replace("+00:00", end);
    let names = [
        ("$1+", spelled(7200, "+01:00")),
        ("$1.", spelled(3600, ".0005")),
        ("$0", spelled(0, "")),
        ("$1", spelled(3600, "")),
        ("$2", spelled(7200, "")),
    ];
    let query = names.iter().fold(query.to_owned(), |query, (name, time)| query.replace(name, &format!("'{time}'")));
    API.rows("events", &query.replace("$RANGE", &yesterday("timestamp")))[0][0].take()
}

#[test]
fn strings_are_times_in_lists_on_either_side_and_in_every_clause() {
    store();
    for (condition, expected) in [
        ("received IN ($1)", 1),
        ("received IN array($0, toDateTime($1+))", 2),
        ("received NOT IN ($0, $1)", 1),
        ("received IN ($0, toDateTime($2), null)", 2),
        ("timestamp = $1+", 1),
        ("$1+ <= timestamp", 2),
        ("time IN ($1, $2)", 2),
        ("toStartOfHour(timestamp_ms) IN ($1)", 1),
        ("timestamp_ms IN ($1, $2)", 2),
        // ClickHouse would cut these to fit the type, or refuse them.
        ("timestamp_ms IN ($1., $2)", 1),
        ("toDate(received) IN ($0)", 3),
        ("toDate(received) IN ($1)", 0),
        ("received IN ('1960-01-01', $2)", 1),
        ("received IN (toDateTime('2200-01-01'), $2)", 1),
    ] {
        let rows = "MATCH (events) SELECT count() WHERE project_id = 41 AND $RANGE";
        assert_eq!(count(&format!("{rows} AND {condition}")), expected, "{condition}");
    }

    let from = "WHERE project_id = 41 AND $RANGE";
    let join = "MATCH (e: events) -[attributes]-> (g: group_attributes) SELECT count()";
    for (query, expected) in [
        (format!("MATCH (events) SELECT countIf(in(received, tuple($0, $1))) {from}"), 2),
        (format!("MATCH (events) SELECT count() {from} AND received IN ($1) TIMEZONE 'Etc/GMT-2'"), 0),
        (
            format!(
                "MATCH (events) SELECT count() {from} AND toStartOfDay(timestamp, 'UTC') = $0 TIMEZONE 'Asia/Tokyo'"
            ),
            3,
        ),
        (format!("MATCH (events) SELECT count() {from} HAVING max(received) IN ($2)"), 3),
        (format!("MATCH (events) SELECT count() {from} AND received IN ($2) TIMEZONE 'Etc/GMT-2'"), 1),
        (format!("MATCH {{ MATCH (events) SELECT timestamp {from} }} SELECT count() WHERE timestamp > $0"), 2),
        (
            format!(
                "MATCH {{ MATCH (events) SELECT min(received) AS first {from} }} SELECT count() WHERE first IN ($0)"
            ),
            1,
        ),
        (
            format!(
                "{join} WHERE e.project_id = 41 AND {} HAVING max(g.group_first_seen) IN ($1)",
                yesterday("e.timestamp")
            ),
            3,
        ),
    ] {
        assert_eq!(count(&query), expected, "{query}");
    }
}
