//! Changes to a table that has rows.

use serde_json::json;

use super::*;
use crate::fixtures::{NITROX, page_view};

#[test]
fn a_plan_changes_nothing_and_a_rerun_has_nothing_to_do() {
    let database = NITROX.database();
    let plan = migrate_with(&database, &["--plan"]);
    has_all(&plan, &["-- [safe] create table page_views_local\nCREATE TABLE", "CREATE MATERIALIZED VIEW"]);
    assert_eq!(
        database.server.post("default", &format!("EXISTS DATABASE {}", database.name)).json()["data"],
        json!([[0]])
    );

    let planned: Vec<_> = plan.lines().filter_map(|line| line.strip_prefix("-- [safe] ")).collect();
    assert_eq!(database.migrate().lines().collect::<Vec<_>>(), planned[1..]);
    let before = schema(&database);
    assert_eq!(migrate_with(&database, &["--plan"]), "nothing to do\n");
    assert_eq!(database.migrate(), "nothing to do\n");
    assert_eq!(schema(&database), before);
}

#[test]
fn safe_steps_keep_the_rows_and_what_is_not_nitroxs() {
    let database = NITROX.database().migrated();
    let api = database.api();
    api.ingest("page_views", [page_view(1, json!({ "duration_ms": 200 }))]);
    for change in [
        "CREATE TABLE mine (a UInt8) ENGINE = Memory",
        "ALTER TABLE page_views_local DROP COLUMN referrer, ADD COLUMN mine UInt8, MODIFY COLUMN duration_ms UInt8",
        "ALTER TABLE page_views_local MODIFY COLUMN country DEFAULT 'x' CODEC(ZSTD), MODIFY TTL timestamp + INTERVAL 50 YEAR",
        "ALTER TABLE page_views_local ADD INDEX mine mine TYPE minmax, ADD INDEX old path TYPE minmax",
        "ALTER TABLE page_views_hourly_local RESET SETTING non_replicated_deduplication_window",
        "INSERT INTO outcomes_raw_local (org_id, timestamp, outcome) VALUES (1, now(), 3)",
        "ALTER TABLE outcomes_raw_local DROP INDEX minmax_outcome, MODIFY TTL timestamp + INTERVAL 2 WEEK",
        "ALTER TABLE errors_local DROP INDEX bf_release, DROP COLUMN release, RESET SETTING ttl_only_drop_parts",
        "INSERT INTO errors_local (timestamp, retention_days, event_id, tags.key, tags.value) \
         VALUES (now(), 90, generateUUIDv4(), ['sentry:release'], ['v1']), (now(), 90, generateUUIDv4(), [], [])",
        "DROP TABLE discover_local SYNC",
    ] {
        database.execute(change);
    }
    edit_mark(&database, SOURCE, r#""indexes":["#, r#""indexes":["old""#);
    // Until then, a value that does not fit is refused, and neither dropped nor wrapped.
    let message = page_view(2, json!({ "referrer": "r", "duration_ms": 300 }));
    api.post("/ingest/page_views", message.to_string()).expect_error(503, "clickhouse", "referrer");

    let done = database.migrate();
    let mut done: Vec<_> = done.lines().collect();
    done.sort_unstable();
    expect_test::expect![[r#"
        add column errors_local.release
        add column page_views_local.referrer
        add index errors_local.bf_release
        add index outcomes_raw_local.minmax_outcome
        change how page_views_local.country is worked out
        change page_views_local.duration_ms from UInt8 to UInt32
        change the TTL of outcomes_raw_local from timestamp + toIntervalWeek(2) to plus(`timestamp`, toIntervalDay(30))
        change the TTL of page_views_local from timestamp + toIntervalYear(50) to none
        change the codec of page_views_local.country
        create table discover_local
        drop index page_views_local.old
        give page_views_hourly_local a deduplication window
        note what page_views_local has from its definition
        set ttl_only_drop_parts of errors_local to 1"#]]
    .assert_eq(&done.join("\n"));
    assert_eq!(migrate_with(&database, &["--plan"]), "nothing to do\n");

    api.ingest("page_views", [message]);
    let rows = database.rows("SELECT site_id, referrer, duration_ms, mine FROM page_views_local ORDER BY site_id");
    assert_eq!(rows, json!([[1, null, 200, 0], [2, "r", 300, 0]]));
    has_all(&about(&database, SOURCE, "create_table_query"), &["INDEX mine"]);
    assert_eq!((database.count("mine"), database.count("outcomes_raw_local WHERE outcome = 3")), (0, 1));
    // A promoted column answers for its key in the older rows too.
    assert_eq!(database.rows("SELECT release FROM errors_local ORDER BY release"), json!([["v1"], [null]]));
}

#[test]
fn a_step_that_loses_data_needs_its_name() {
    let database = NITROX.database().migrated();
    for change in [
        "ALTER TABLE page_views_local ADD COLUMN old String, MODIFY COLUMN visitor Nullable(String)",
        "INSERT INTO page_views_local (site_id, old, visitor) VALUES (1, 'kept', 'no id'), (2, '', NULL)",
        "ALTER TABLE outcomes_raw_local MODIFY TTL timestamp + INTERVAL 1 YEAR",
        "INSERT INTO outcomes_raw_local (timestamp) VALUES (now()), (now() - INTERVAL 40 DAY)",
    ] {
        database.execute(change);
    }
    edit_mark(&database, SOURCE, r#""path""#, r#""old","path""#);
    let names = ["drop:page_views_local.old", "narrow:page_views_local.visitor", "ttl:outcomes_raw_local"];
    refuses(&database, &[], &names);
    refuses(&database, &["--allow", names[0], "--allow", names[1]], &["needs --allow ttl:outcomes_raw_local"]);
    let all = ["--allow", &names.join(",")];
    refuses(&database, &all, &["stored values do not let it change page_views_local.visitor"]);

    database.execute("DELETE FROM page_views_local WHERE site_id = 1");
    database.execute("OPTIMIZE TABLE page_views_local FINAL");
    migrate_with(&database, &all);
    assert_eq!(database.rows("SELECT site_id, empty(visitor) FROM page_views_local"), json!([[2, 1]]));
    assert_eq!(database.count("outcomes_raw_local"), 1);
    assert!(!about(&database, SOURCE, "create_table_query").contains("old"));
    assert_eq!(migrate_with(&database, &["--plan"]), "nothing to do\n");
}

#[test]
fn dev_needs_the_name_too() {
    let folder = tempfile::tempdir().unwrap();
    let server = Box::leak(Box::new(NITROX.clickhouse(folder.path())));
    let dev = || NITROX.command("dev").arg("--data-dir").arg(folder.path());
    let table = "CREATE TABLE page_views_local (site_id UInt64, timestamp DateTime, old String) ENGINE = MergeTree \
        PARTITION BY toMonday(timestamp) ORDER BY (site_id, timestamp) COMMENT 'nitrox:{\"columns\":[\"old\"]}'";
    server.post("default", table).expect(200);
    server.process.stop();
    has_all(&dev().args(["--bind", "127.0.0.1:0"]).run().stderr, &["needs --allow drop:page_views_local.old"]);
    nitrox_testkit::Api::start(dev().args(["--allow", "drop:page_views_local.old"])).get("/health").expect(200);
}

#[test]
fn what_cannot_change_in_place_is_explained() {
    let database = NITROX.database().migrated();
    let statement = about(&database, SOURCE, "create_table_query")
        .replace("`site_id` UInt64", "`site_id` UInt32")
        .replace("= MergeTree", "= ReplacingMergeTree")
        .replace("toMonday(timestamp)", "toYYYYMM(timestamp)")
        .replace("(site_id, timestamp)", "(timestamp, site_id)");
    database.execute(&format!("DROP TABLE {SOURCE} SYNC"));
    database.execute(&statement);
    store_views(&database, 1);
    let reasons = [
        "change the engine of page_views_local from ReplacingMergeTree() to MergeTree()",
        "change the partition key of page_views_local from (toYYYYMM(timestamp))",
        "change the sort key of page_views_local",
        "change page_views_local.site_id from UInt32 to UInt64: it is in a key",
        "another `table.name`",
    ];
    refuses(&database, &[], &reasons);
}

#[test]
fn an_old_server_is_refused_before_anything_changes() {
    use std::io::{Read, Write};

    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port().to_string();
    let mut process =
        NITROX.command("migrate").env("CLICKHOUSE_HOST", "127.0.0.1").env("CLICKHOUSE_HTTP_PORT", port).start();
    // It answers nothing else, so a statement would never return.
    for question in ["version", "Distributed"] {
        let mut client = server.accept().unwrap().0;
        let mut request = Vec::new();
        while !String::from_utf8_lossy(&request).contains(question) {
            let mut bytes = [0; 4096];
            let length = client.read(&mut bytes).unwrap();
            assert_ne!(length, 0);
            request.extend(&bytes[..length]);
        }
        let settings = ",1".repeat(String::from_utf8_lossy(&request).matches("getSetting").count());
        let rows = if question == "version" { format!(r#"["24.8.1.1","UTC"{settings}]"#) } else { String::new() };
        let body = format!(r#"{{"data":[{rows}]}}"#);
        write!(client, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    }
    has_all(&process.wait().stderr, &["ClickHouse 24.8 is too old"]);
}
