//! A server and a host that are not in UTC.

use nitrox_testkit::{Api, Database};
use serde_json::json;

use super::PAIR;
use crate::fixtures::{NITROX, page_view};

/// As a restart does, this gives each column without a zone that of the server.
fn reload(database: &Database, table: &str) {
    database.execute(&format!("DETACH TABLE {table} SYNC"));
    database.execute(&format!("ATTACH TABLE {table}"));
}

#[test]
fn days_start_at_midnight_in_utc() {
    let database = NITROX.database_on(&PAIR.servers[1]).migrated();
    ["page_views_local", "page_views_hourly_local"].iter().for_each(|table| reload(&database, table));
    let api = Api::start(database.command("api").arg("--http-ingest").env("TZ", "Asia/Kathmandu"));
    // In Berlin this is Monday, and the next partition.
    api.ingest("page_views", [page_view(1, json!({ "ts": "2024-01-07T23:30:00Z" }))]);
    let range = "timestamp >= toDateTime('2024-01-07T23:20:00') AND timestamp < toDateTime('2024-01-07T23:40:00')";
    let select = "toStartOfDay(timestamp), toHour(timestamp), toString(timestamp), toDateTime(toDate(timestamp))";
    let answer = api.query("web", &format!("MATCH (page_views) SELECT {select} WHERE site_id = 1 AND {range}"));
    let midnight = "2024-01-07T00:00:00+00:00";
    assert_eq!(answer.rows(), json!([[midnight, 23, "2024-01-07 23:30:00", midnight]]));
    assert_eq!(answer.json()["meta"][0]["type"], "DateTime");
    assert_eq!(database.rows("SELECT _partition_id FROM page_views_local"), json!([["20240101"]]));
    assert_eq!(database.migrate(), "nothing to do\n");
}

#[test]
fn a_table_that_depends_on_the_servers_zone_is_refused() {
    let database = NITROX.database_on(&PAIR.servers[1]);
    database.server.post("default", &format!("CREATE DATABASE {}", database.name)).expect(200);
    database
        .execute("CREATE TABLE page_views_local (timestamp DateTime) ENGINE = MergeTree ORDER BY toDate(timestamp)");
    let reason = "is in Europe/Berlin and `page_views_local`.`timestamp` names no time zone";
    assert!(database.command("migrate").run().stderr.contains(reason));
    database.api().post("/web/snql", super::views("count()", "1", false)).expect_error(500, "clickhouse", reason);
}
