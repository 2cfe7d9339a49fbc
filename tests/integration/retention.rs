//! The retention ceiling, `cleanup`, `optimize` and `tables`.

use jiff::Timestamp;
use nitrox_testkit::{Database, Kafka, eventually};
use serde_json::{Value, json};

use crate::fixtures::{NITROX, page_view};

fn days_ago(days: i64) -> i64 {
    Timestamp::now().as_second() - days * 86_400
}

fn view(days: i64) -> Value {
    page_view(1, json!({ "ts": days_ago(days), "duration_ms": days }))
}

fn parts(database: &Database, table: &str) -> u64 {
    database.count(&format!("system.parts WHERE active AND database = currentDatabase() AND table = '{table}'"))
}

#[test]
fn the_ceiling_deletes_old_events_and_dead_letters_and_spares_the_rest() {
    let database = NITROX.database().migrated();
    let api = database.api();
    api.ingest("page_views", [6, 9, 40].map(view));
    api.ingest("llm_proxy_cost_raw", [json!({ "timestamp": days_ago(40) })]);
    database.execute(&format!("INSERT INTO nitrox_dead_letters (time) VALUES ({}), ({})", days_ago(9), days_ago(6)));
    let results = format!("('old', {}), ('new', {})", days_ago(9), days_ago(6));
    database.execute(&format!("INSERT INTO nitrox_subscription_results (id, stored) VALUES {results}"));

    let kafka = Kafka::start();
    let serve = database.command("serve").args(["--bind", "127.0.0.1:0", "--datasets", "web", "outcomes"]);
    let mut serve = serve.env("DEFAULT_BROKERS", kafka.brokers()).env("SENTRY_EVENT_RETENTION_DAYS", "7").start();
    assert!(serve.logged("past the retention ceiling").contains("rows=2"));
    eventually("the old dead letter is gone", || database.count("nitrox_dead_letters") == 1);
    eventually("the old result is gone", || database.count("nitrox_subscription_results") == 1);
    assert_eq!(database.rows("SELECT duration_ms FROM page_views_local"), json!([[6]]));
    assert_eq!([database.count("page_views_hourly_local"), database.count("llm_proxy_cost_raw_local")], [3, 1]);

    let report = database.command("tables").args(["--retention-days", "7"]).output();
    let line = |table: &str| {
        let line = report.lines().find(|line| line.starts_with(&format!("{table} "))).unwrap();
        line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).skip(1).collect::<Vec<_>>()
    };
    let oldest = database.rows("SELECT min(timestamp) FROM page_views_local");
    let [rows, bytes, first, retention] = line("page_views_local")[..] else { panic!("{report}") };
    assert_eq!((rows, json!([[first]]), retention), ("1", oldest, "at most 7 days"));
    assert_ne!(bytes.parse::<u64>().unwrap(), 0);
    assert_eq!(line("errors_local"), ["0", "0", "-", "`retention_days` days, at most 7 days"]);
    assert_eq!(line("group_attributes_local"), ["0", "0", "-", "forever"]);
    assert_eq!(line("outcomes_hourly_local")[3], "90 days");
}

#[test]
fn the_value_that_sentry_sets_by_itself_deletes_no_row_before_its_ttl() {
    let database = NITROX.database().migrated();
    let row = format!("(generateUUIDv4(), {}, 365)", days_ago(100));
    database.execute(&format!("INSERT INTO errors_local (event_id, timestamp, retention_days) VALUES {row}"));
    let command = |name| database.command(name).env("SENTRY_EVENT_RETENTION_DAYS", "90");
    let api = || command("api").args(["--http-ingest", "--bind", "127.0.0.1:0"]);
    assert!(api().start().logged("stay until their TTL").contains("rows=1"));
    assert_eq!(command("cleanup").args(["--storage", "errors", "--dry-run", "false"]).output(), "nothing to do\n");
    assert_eq!(database.count("errors_local"), 1);

    api().args(["--retention-days", "90"]).start().logged("past the retention ceiling");
    assert_eq!(database.count("errors_local"), 0);
}

#[test]
fn cleanup_deletes_expired_rows_and_optimize_merges_past_partitions() {
    let database = NITROX.database().migrated();
    // As in a table whose TTL merges have yet to come round.
    database.execute("ALTER TABLE errors_local REMOVE TTL");
    let insert = |rows: &[(i64, u16)]| {
        let row = |(age, days): &(i64, u16)| format!("(generateUUIDv4(), {}, {days})", days_ago(*age));
        let rows = rows.iter().map(row).collect::<Vec<_>>().join(", ");
        database.execute(&format!("INSERT INTO errors_local (event_id, timestamp, retention_days) VALUES {rows}"));
    };
    insert(&[(50, 30), (50, 60), (0, 30), (100, 90)]);
    // One part has a row on each side of the limit.
    let (monday, age) = ("toDateTime(toMonday(now()) - 14)", "dateDiff('day', toMonday(now()) - 14, today()) - 3");
    let straddling = format!("SELECT generateUUIDv4(), {monday} + arrayJoin([0, 6]) * 86400, {age}");
    database.execute(&format!("INSERT INTO errors_local (event_id, timestamp, retention_days) {straddling}"));

    let cleanup = || database.command("cleanup").args(["--storage", "errors"]);
    assert_eq!(cleanup().output(), "errors_local: 3 expired rows would be deleted with `--dry-run false`\n");
    assert_eq!(database.count("errors_local"), 6);
    assert_eq!(cleanup().args(["--dry-run", "False"]).output(), "errors_local: 3 expired rows deleted\n");
    assert_eq!((database.count("errors_local"), parts(&database, "errors_local")), (3, 3));
    assert_eq!(database.command("cleanup").args(["--retention-days", "365"]).output(), "nothing to do\n");

    // Merges go on, but ClickHouse starts none by itself.
    database.execute("ALTER TABLE page_views_local MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0");
    let api = database.api();
    [0, 0, 20, 20].into_iter().for_each(|days| drop(api.ingest("page_views", [view(days)])));
    let optimize = || database.command("optimize").args(["--storage", "page_views"]);
    assert_eq!(optimize().output(), "page_views_local: 1 partitions merged\n");
    assert_eq!(parts(&database, "page_views_local"), 3);
    optimize().arg("--all").output();
    assert_eq!((database.count("page_views_local"), parts(&database, "page_views_local")), (4, 2));
    // The row that was deleted from a part leaves the disk.
    assert!(database.command("optimize").output().contains("errors_local: 1 partitions merged"));
    assert_eq!(database.count("errors_local SETTINGS apply_deleted_mask = 0"), 3);
}

#[test]
fn a_ceiling_that_is_no_number_of_days_stops_the_command() {
    for variable in ["SENTRY_EVENT_RETENTION_DAYS", "NITROX_RETENTION_DAYS"] {
        for days in ["a month", "0"] {
            let ended = NITROX.command("check").env(variable, days).run();
            assert!(!ended.status.success() && ended.stderr.contains("a number of days from 1"), "{ended:?}");
        }
    }
}
