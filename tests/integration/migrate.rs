//! `nitrox migrate`. An older schema is staged by changing the database behind its back.

use nitrox_testkit::Database;
use serde_json::{Value, json};

use crate::fixtures::{NITROX, page_view};

const VIEW: &str = "page_views_hourly_mv_local";
const ROLLUP: &str = "page_views_hourly_local";

fn schema(database: &Database) -> Value {
    database.rows("SELECT uuid, create_table_query FROM system.tables WHERE database = currentDatabase() ORDER BY name")
}

#[track_caller]
fn refuses(database: &Database, reason: &str) {
    let before = schema(database);
    let ended = database.command("migrate").run();
    assert!(!ended.status.success() && ended.stderr.contains(reason), "{ended:?}");
    assert_eq!(schema(database), before);
}

#[test]
fn it_creates_the_database_and_a_rerun_does_nothing() {
    let database = NITROX.database();
    let done = database.migrate();
    assert!(
        done.contains("created table page_views_local") && done.contains(&format!("created view {VIEW}")),
        "{done}"
    );
    let before = schema(&database);
    assert_eq!(database.migrate(), "nothing to do\n");
    assert_eq!(schema(&database), before);
}

#[test]
fn it_adds_missing_columns_and_indexes_and_keeps_the_rest() {
    let database = NITROX.database().migrated();
    let api = database.api();
    api.ingest("page_views", [page_view(1, json!({}))]);
    database.execute("ALTER TABLE page_views_local DROP COLUMN referrer, ADD COLUMN mine UInt8");
    database.execute("ALTER TABLE outcomes_raw_local DROP INDEX minmax_outcome");
    database.execute(&format!("ALTER TABLE {ROLLUP} RESET SETTING non_replicated_deduplication_window"));
    // Until then, the column's values are refused and not dropped.
    let message = page_view(2, json!({ "referrer": "r" }));
    api.post("/ingest/page_views", message.to_string()).expect_error(503, "clickhouse", "referrer");

    let done = database.migrate();
    let mut done: Vec<_> = done.lines().collect();
    done.sort_unstable();
    assert_eq!(
        done,
        [
            "created column page_views_local.referrer",
            "created deduplication window of page_views_hourly_local",
            "created index outcomes_raw_local.minmax_outcome"
        ]
    );
    api.ingest("page_views", [message]);
    let rows = database.rows("SELECT site_id, referrer, mine FROM page_views_local ORDER BY site_id");
    assert_eq!(rows, json!([[1, null, 0], [2, "r", 0]]));
}

#[test]
fn it_refuses_a_changed_type_and_so_does_an_insert() {
    let database = NITROX.database().migrated();
    database.execute("ALTER TABLE page_views_local MODIFY COLUMN duration_ms UInt8, DROP COLUMN country");
    refuses(&database, "`page_views_local`.`duration_ms` is UInt8, and is defined as UInt32");

    database.execute("ALTER TABLE page_views_local ADD COLUMN country LowCardinality(String)");
    let message = page_view(1, json!({ "duration_ms": 300 })).to_string();
    database.api().post("/ingest/page_views", message).expect_error(503, "clickhouse", "TYPE_MISMATCH");
    assert_eq!(database.count("page_views_local"), 0);
}

#[test]
fn it_fills_a_new_rollup_from_the_stored_rows() {
    let database = NITROX.database().migrated();
    database.execute(&format!("DROP TABLE {VIEW}, {ROLLUP} SYNC"));
    let api = database.api();
    let view = |duration: u32| page_view(1, json!({ "duration_ms": duration }));
    api.ingest("page_views", [view(1), view(20)]);

    assert_eq!(database.migrate(), format!("created table {ROLLUP}\ncreated view {VIEW}\n"));
    api.ingest("page_views", [view(300)]);
    assert_eq!(database.rows(&format!("SELECT sum(views), sum(total_ms) FROM {ROLLUP}")), json!([[3, 321]]));
}

#[test]
fn it_refuses_a_rollup_that_may_differ_from_its_source() {
    let database = NITROX.database().migrated();
    database.api().ingest("page_views", [page_view(1, json!({}))]);
    database.execute(&format!("ALTER TABLE {VIEW} MODIFY COMMENT 'nitrox:0000000000000000'"));
    refuses(&database, "was made from another definition");
    database.execute(&format!("DROP TABLE {VIEW} SYNC"));
    refuses(&database, "has rows but no view");
}
