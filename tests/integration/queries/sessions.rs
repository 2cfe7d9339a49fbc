//! Sessions, from single rows and from the hourly rollup.

use std::sync::LazyLock;

use nitrox_testkit::Response;
use serde_json::json;

use super::world::{API, START, between, hex_id, time};

/// Session, user, sequence number, status, errors, seconds taken, quantity, and when it started.
type Update = (u64, u64, u8, &'static str, u8, Option<u8>, u8, i64);

const UPDATES: [Update; 9] = [
    (1, 1, 0, "ok", 0, None, 1, 10),
    (1, 1, 1, "exited", 0, Some(2), 1, 10),
    (2, 1, 0, "ok", 1, None, 1, 70),
    (2, 1, 1, "exited", 2, Some(4), 1, 70),
    (3, 2, 0, "crashed", 0, Some(9), 1, 80),
    (4, 0, 0, "abnormal", 0, None, 1, 3600),
    // Counts of sessions that ended alike.
    (0, 3, 0, "exited", 0, None, 5, 3700),
    (0, 4, 0, "errored", 1, None, 3, 3700),
    (0, 0, 0, "crashed", 0, None, 2, 3700),
];

fn ask(entity: &str, select: &str, hours: i64, rest: &str) -> Response {
    static STORED: LazyLock<()> = LazyLock::new(|| {
        let messages = UPDATES.map(|(session, user, seq, status, errors, duration, quantity, second)| {
            json!({
                "org_id": 1, "project_id": 1, "session_id": hex_id(session), "distinct_id": hex_id(user), "seq": seq,
                "status": status, "errors": errors, "duration": duration, "quantity": quantity, "release": "1.0",
                "started": *START + second, "received": *START + second, "retention_days": 90,
            })
        });
        API.ingest("sessions_raw", messages);
    });
    LazyLock::force(&STORED);
    API.query(
        "sessions",
        &format!("MATCH ({entity}) SELECT {select} WHERE {} {rest}", between("started", 0, hours * 3600)),
    )
}

const TENANT: &str = "AND org_id = 1 AND project_id = 1";

#[test]
fn both_tables_give_the_same_measures() {
    let select =
        "sessions, sessions_crashed, sessions_abnormal, sessions_errored, users, users_crashed, users_abnormal,
                  users_errored, duration_avg, duration_quantiles BY bucketed_started";
    let expected =
        json!([[time(0), 14, 3, 1, 8, 4, 1, 0, 3, 3000.0, [3000.0, 3500.0, 3800.0, 3900.0, 3980.0, 4000.0]]]);
    // Both widths put the first two hours into one bucket.
    for (seconds, table) in [(10_800, "sessions_hourly_local"), (5400, "sessions_raw_local")] {
        let response = ask("sessions", select, 2, &format!("{TENANT} GRANULARITY {seconds}"));
        assert_eq!((&*response.table(), &response.rows()), (table, &expected));
    }
}

#[test]
fn buckets_under_an_hour_read_single_rows_for_seven_hours_at_most() {
    let series =
        |hours| ask("sessions", "sessions BY bucketed_started", hours, &format!("{TENANT} ORDER BY 1 GRANULARITY 60"));
    assert_eq!(series(7).rows(), json!([[time(0), 1], [time(60), 2], [time(3600), 1], [time(3660), 10]]));
    series(8).expect_error(400, "invalid_query", "7 hours");
    let response =
        ask("sessions", "sessions BY release", 24, &format!("{TENANT} HAVING users > 1 ORDER BY sessions DESC"));
    assert_eq!((&*response.table(), response.rows()), ("sessions_hourly_local", json!([["1.0", 14]])));
}

#[test]
fn only_org_sessions_reads_across_tenants() {
    ask("sessions", "sessions", 2, "AND project_id = 1").expect_error(400, "invalid_query", "org_id");
    assert_eq!(ask("org_sessions", "org_id BY org_id, project_id", 2, "").rows(), json!([[1, 1]]));
    ask("org_sessions", "release", 2, "").expect_error(400, "invalid_query", "no column `release`");
}
