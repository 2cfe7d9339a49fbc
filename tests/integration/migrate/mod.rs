//! `nitrox migrate` and `nitrox bootstrap`. An older schema is staged by changing the database behind their back.

mod adoption;
mod interruptions;
mod rollups;
mod tables;

use nitrox_testkit::Database;
use serde_json::Value;

const SOURCE: &str = "page_views_local";
const VIEW: &str = "page_views_hourly_mv_local";
const ROLLUP: &str = "page_views_hourly_local";

fn schema(database: &Database) -> Value {
    database.rows("SELECT uuid, create_table_query FROM system.tables WHERE database = currentDatabase() ORDER BY name")
}

#[track_caller]
fn text(database: &Database, sql: &str) -> String {
    database.rows(sql)[0][0].as_str().unwrap().to_owned()
}

#[track_caller]
fn about(database: &Database, table: &str, column: &str) -> String {
    text(
        database,
        &format!("SELECT {column} FROM system.tables WHERE database = currentDatabase() AND name = '{table}'"),
    )
}

/// Makes the table's comment say what an older definition would have.
#[track_caller]
fn edit_mark(database: &Database, table: &str, from: &str, to: &str) {
    let comment = about(database, table, "comment");
    assert!(comment.contains(from), "{comment}");
    database.execute(&format!("ALTER TABLE {table} MODIFY COMMENT '{}'", comment.replacen(from, to, 1)));
}

#[track_caller]
fn migrate_with(database: &Database, arguments: &[&str]) -> String {
    database.command("migrate").args(arguments).output()
}

#[track_caller]
fn has_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
fn refuses(database: &Database, arguments: &[&str], reasons: &[&str]) {
    let before = schema(database);
    let ended = database.command("migrate").args(arguments).run();
    assert!(!ended.status.success(), "{ended:?}");
    has_all(&ended.stderr, reasons);
    assert_eq!(schema(database), before);
}

/// Page views of site 1 in December 2023 and the next two months, of 1 to `count` ms.
fn store_views(database: &Database, count: u32) {
    database.execute(&format!(
        "INSERT INTO {SOURCE} (site_id, timestamp, path, duration_ms) \
         SELECT 1, toDateTime('2023-12-02 03:04:05', 'UTC') + number % 3 * 31 * 86400, '/', number + 1 FROM numbers({count})"
    ));
}

#[track_caller]
fn assert_rollup_equals_source(database: &Database) {
    let by_hour = |sums: &str, table: &str| {
        database.rows(&format!(
            "SELECT site_id, toStartOfHour(timestamp), path, {sums} FROM {table} GROUP BY ALL ORDER BY ALL"
        ))
    };
    assert_eq!(by_hour("sum(views), sum(total_ms)", ROLLUP), by_hour("count(), sum(duration_ms)", SOURCE));
}
