//! Filling a rollup.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use nitrox_testkit::{Api, Fault, Kafka, Relay, eventually, unique};
use serde_json::json;

use super::*;
use crate::fixtures::{NITROX, page_view, site_1};

fn count_and_table(api: &Api) -> (Value, bool) {
    let response = api.query("web", &site_1("SELECT count()", ""));
    (response.rows(), response.json()["sql"].as_str().unwrap().contains(ROLLUP))
}

#[test]
fn a_new_rollup_serves_nothing_and_its_writers_wait_until_it_is_full() {
    let database = NITROX.database().migrated();
    database.execute(&format!("DROP TABLE {VIEW}, {ROLLUP} SYNC"));
    store_views(&database, 30);
    let api = database.api();
    let relay = Relay::new(0, database.server.port());
    relay.arm(|request| String::from_utf8_lossy(request).contains("REPLACE PARTITION ID '202312'"), Fault::HoldReply);
    let mut migration = relay.between(database.command("migrate")).start();
    eventually("one partition of three is in place", || relay.has_sprung());

    assert_eq!(database.rows(&format!("SELECT sum(views) FROM {ROLLUP}")), json!([[10]]));
    for api in [&api, &database.api()] {
        assert_eq!(count_and_table(api), (json!([[10]]), false));
    }
    let message = page_view(1, json!({}));
    api.post("/ingest/page_views", message.to_string()).expect_error(
        503,
        "clickhouse",
        "has paused the table's writers",
    );
    let (kafka, topic) = (Kafka::start(), unique("paused"));
    kafka.produce(&topic, [&message]);
    let mut consumer = database.consumer(&kafka, "page_views", &topic).args(["--max-batch-time-ms", "50"]).start();
    consumer.logged("has paused the table's writers");

    relay.release();
    migration.wait().succeeded();
    api.ingest("page_views", [message]);
    eventually("the rollup serves", || count_and_table(&api) == (json!([[12]]), true));
    assert_eq!(database.count("nitrox_dead_letters"), 0);
    assert_rollup_equals_source(&database);

    // Where no other storage can answer, there is no answer.
    edit_mark(&database, "outcomes_daily_local_v2", r#""holds""#, r#""held""#);
    let outcomes = format!("MATCH (outcomes) SELECT sum(quantity) WHERE org_id = 1 AND {}", crate::fixtures::DAY);
    eventually("the query fails", || api.query("outcomes", &outcomes).text().contains("is not known to be complete"));
}

#[test]
fn rows_that_arrive_meanwhile_are_counted_once() {
    let database = NITROX.database().migrated();
    database.execute(&format!("DROP TABLE {VIEW}, {ROLLUP} SYNC"));
    store_views(&database, 30);
    let is_done = AtomicBool::new(false);
    // Each has begun well before it stores anything, so the pause finds one under way.
    let slow =
        format!("INSERT INTO {SOURCE} (site_id, duration_ms) SELECT 2, rand() % 1000 + sleep(0.3) FROM numbers(5)");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(SeqCst) {
                if database.server.post(&database.name, &slow).status != 200 {
                    std::thread::sleep(std::time::Duration::from_millis(20));
                }
            }
        });
        let ended = database.command("migrate").run();
        is_done.store(true, SeqCst);
        ended.succeeded();
    });
    database.execute(&slow);
    assert!(database.count(SOURCE) >= 40);
    assert_rollup_equals_source(&database);
}

#[test]
fn a_changed_rollup_is_rebuilt_but_not_where_its_source_has_lost_rows() {
    let database = NITROX.database().migrated();
    let outcomes = |ages: &str| {
        format!(
            "INSERT INTO outcomes_raw_local (timestamp, quantity64) SELECT now() - toIntervalDay(arrayJoin({ages})), 7"
        )
    };
    store_views(&database, 6);
    database.execute(&outcomes("[1, 2, 20, 200]"));
    for change in [
        // The source loses December's two rows, and one of January's.
        format!("DELETE FROM {SOURCE} WHERE duration_ms IN (1, 4, 2)"),
        format!("DROP TABLE {VIEW} SYNC"),
        format!("ALTER TABLE {ROLLUP} DROP COLUMN total_ms"),
        format!("CREATE MATERIALIZED VIEW {VIEW} TO {ROLLUP} AS (SELECT site_id FROM {SOURCE}) COMMENT 'nitrox:0'"),
    ] {
        database.execute(&change);
    }
    // This one has missed rows, and has outlived others.
    database.execute("DROP TABLE outcomes_mv_daily_local_v3 SYNC");
    database.execute("DELETE FROM outcomes_raw_local WHERE timestamp < now() - INTERVAL 30 DAY");
    database.execute(&outcomes("[2, 3]"));

    has_all(&database.migrate(), &["add column page_views_hourly_local.total_ms", "fill outcomes_daily_local_v2"]);
    let months = format!(
        "SELECT toMonth(timestamp), sum(views), sum(total_ms) FROM {ROLLUP} GROUP BY timestamp ORDER BY timestamp"
    );
    assert_eq!(database.rows(&months), json!([[12, 2, 0], [1, 2, 0], [2, 2, 9]]));
    let days = "SELECT sum(quantity) FROM outcomes_daily_local_v2 GROUP BY timestamp ORDER BY timestamp DESC";
    assert_eq!(database.rows(days), json!([[7], [14], [7], [7], [7]]));
    assert_eq!(migrate_with(&database, &["--plan"]), "nothing to do\n");
}

/// Some have states, granularities, nullable keys or computed columns.
#[test]
fn every_rollup_is_filled_as_its_view_would_have() {
    let folder = tempfile::tempdir().unwrap();
    let login = |launch: nitrox_testkit::Launch| {
        launch.env("CLICKHOUSE_USER", nitrox_testkit::USER).env("CLICKHOUSE_PASSWORD", nitrox_testkit::PASSWORD)
    };
    Api::start(login(NITROX.command("dev").arg("--demo").arg("--data-dir").arg(folder.path()))).process.stop();
    let mut database = NITROX.database_on(Box::leak(Box::new(NITROX.clickhouse(folder.path()))));
    database.name = "default".to_owned();
    let pairs = database.rows(
        "SELECT name, extract(create_table_query, ' TO default.(\\\\w+)') FROM system.tables \
         WHERE database = 'default' AND engine = 'MaterializedView'",
    );
    let pairs: Vec<(String, String)> = serde_json::from_value(pairs).unwrap();
    let keys = |table: &str| {
        let key = about(&database, table, "sorting_key");
        database.rows(&format!(
            "SELECT count(), sum(cityHash64(key)) FROM (SELECT DISTINCT toString(tuple({key})) AS key FROM {table})"
        ))
    };
    let before: Vec<_> = pairs.iter().map(|(_, table)| keys(table)).collect();
    assert!(before.iter().filter(|found| found[0][0] != 0).count() >= 6, "{before:?}");
    for (index, (view, table)) in pairs.iter().enumerate() {
        database.execute(&format!("DROP TABLE {view} SYNC"));
        // Half are new, and the others are rebuilt over the rows that they have.
        if index % 2 == 0 {
            database.execute(&format!("DROP TABLE {table} SYNC"));
        } else {
            edit_mark(&database, table, r#""holds""#, r#""held""#);
        }
    }
    database.migrate();
    assert_eq!(pairs.iter().map(|(_, table)| keys(table)).collect::<Vec<_>>(), before);
    assert_rollup_equals_source(&database);
    assert_eq!(migrate_with(&database, &["--plan"]), "nothing to do\n");
    nitrox_testkit::signal(database.server.process.id(), "TERM");
}

#[test]
fn a_refill_that_cannot_tell_what_has_expired_needs_its_name() {
    let database = NITROX.database().migrated();
    database.execute(
        "INSERT INTO functions_raw_local (timestamp, retention_days, durations, materialization_version) VALUES (now(), 90, [1], 0)",
    );
    assert_eq!(database.count("functions_mv_local"), 1);
    database.execute("ALTER TABLE functions_raw_local MODIFY TTL timestamp + toIntervalDay(retention_days)");
    database.execute("DROP TABLE functions_local SYNC");
    refuses(&database, &[], &["needs --allow refill:functions_mv_local"]);
}

/// Databases hold these, so a release that prints a rollup's SQL in another way would take it for changed.
#[test]
fn fingerprints_stay_as_they_are() {
    let sql = "SELECT name || ' ' || comment FROM system.tables WHERE database = currentDatabase() \
        AND name IN ('page_views_hourly_mv_local', 'replays_aggregation_mv', 'generic_metric_counters_aggregation_mv_v3') ORDER BY name";
    expect_test::expect![[r#"
        generic_metric_counters_aggregation_mv_v3 nitrox:6e1309d0c6c9dfce
        page_views_hourly_mv_local nitrox:59b85fbdd41f015f
        replays_aggregation_mv nitrox:76acb43b432c3411"#]]
    .assert_eq(&text(
        &crate::fixtures::DATABASE,
        &format!("SELECT arrayStringConcat(groupArray(*), char(10)) FROM ({sql})"),
    ));
}
