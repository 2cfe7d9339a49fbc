//! Tables and views that someone else has made.

use nitrox_testkit::{Kafka, eventually};
use serde_json::json;

use super::*;
use crate::fixtures::{NITROX, page_view};

const THEIRS: [&str; 3] = [
    "CREATE TABLE page_views_local (site_id UInt64, timestamp DateTime CODEC(DoubleDelta), path String, \
     country LowCardinality(String), visitor UUID, duration_ms UInt32, referrer Nullable(String), \
     tags Nested(key String, value String), theirs UInt8) \
     ENGINE = MergeTree ORDER BY site_id TTL timestamp + INTERVAL 50 YEAR",
    "CREATE TABLE page_views_hourly_local (site_id UInt64, timestamp DateTime, path String, views UInt64, total_ms UInt64) \
     ENGINE = SummingMergeTree PARTITION BY toYYYYMM(timestamp) ORDER BY (site_id, timestamp, path)",
    "CREATE MATERIALIZED VIEW their_view TO page_views_hourly_local AS SELECT site_id, toStartOfHour(timestamp) AS timestamp, \
     path, count() AS views, sum(duration_ms) AS total_ms FROM page_views_local GROUP BY site_id, timestamp, path",
];

fn theirs(database: &Database) -> Value {
    database.rows(
        "SELECT uuid, create_table_query FROM system.tables WHERE database = currentDatabase() \
         AND (name LIKE 'page_views%' OR name = 'their_view') ORDER BY name",
    )
}

#[test]
fn bootstrap_adopts_tables_as_they_are_and_can_be_undone() {
    let database = NITROX.database();
    database.server.post("default", &format!("CREATE DATABASE {}", database.name)).expect(200);
    THEIRS.iter().for_each(|statement| database.execute(statement));
    store_views(&database, 3);
    // The rollup has outlived a row of its source.
    database.execute(&format!("ALTER TABLE {SOURCE} DELETE WHERE duration_ms = 3 SETTINGS mutations_sync = 1"));
    let (before, bootstrap) = (theirs(&database), |flags: &[&str]| database.command("bootstrap").args(flags).run());

    has_all(&bootstrap(&["--no-kafka"]).stderr, &["needs --force"]);
    assert_eq!(bootstrap(&["--force", "--no-kafka", "--no-migrate"]).succeeded(), "nothing to do\n");
    has_all(&bootstrap(&["--force", "--no-kafka", "--migrate"]).succeeded(), &["create table nitrox_dead_letters"]);
    let window = ", non_replicated_deduplication_window = 10000";
    assert_eq!(theirs(&database).to_string().matches(window).count(), 2);
    assert_eq!(theirs(&database).to_string().replace(window, ""), before.to_string());
    assert_eq!(database.migrate(), "nothing to do\n");
    let left = ["the view `their_view` feeds", "change the sort key", "safe with --allow ttl:page_views_local]"];
    has_all(&migrate_with(&database, &["--plan"]), &left);

    let api = database.api();
    api.ingest("page_views", [page_view(1, json!({ "duration_ms": 10 }))]);
    assert_eq!(database.rows(&format!("SELECT sum(views), sum(total_ms) FROM {ROLLUP}")), json!([[4, 16]]));

    has_all(&bootstrap(&["--undo"]).succeeded(), &["remove the deduplication window of page_views_hourly_local"]);
    assert_eq!(theirs(&database), before);
    assert_eq!(bootstrap(&["--undo"]).succeeded(), "nothing to do\n");

    // Even without its view it is not refilled, and its definition is taken only on request.
    database.execute("DROP TABLE their_view SYNC");
    refuses(&database, &[], &["needs --allow view:page_views_hourly_local"]);
    migrate_with(&database, &["--allow", "view:page_views_hourly_local,ttl:page_views_local"]);
    assert!(!about(&database, SOURCE, "engine_full").contains("TTL"));
    assert_eq!(database.migrate(), "nothing to do\n");
    api.ingest("page_views", [page_view(1, json!({ "duration_ms": 100 }))]);
    assert_eq!(database.rows(&format!("SELECT sum(views), sum(total_ms) FROM {ROLLUP}")), json!([[5, 116]]));
}

#[test]
fn a_database_whose_tables_have_no_marks_keeps_its_rows() {
    let database = NITROX.database().migrated();
    store_views(&database, 3);
    for table in [SOURCE, ROLLUP] {
        database.execute(&format!("ALTER TABLE {table} MODIFY COMMENT ''"));
    }
    assert_eq!(database.migrate(), format!("note what {ROLLUP} has from its definition\n"));
    assert_eq!(database.count(SOURCE), 3);
    assert_rollup_equals_source(&database);
}

#[test]
fn bootstrap_creates_the_kafka_topics() {
    // The mock broker takes no such request.
    let Some(kafka) = Some(Kafka::start()).filter(Kafka::is_real) else { return };
    let (folder, [topic, sliced]) = (tempfile::tempdir().unwrap(), ["mapped", "sliced"].map(nitrox_testkit::unique));
    let config = folder.path().join("config.yaml");
    let half = |name: &str, from: u8, topics: Value| {
        let slice = json!({ "by": "site_id", "from": from, "to": from + 127, "topics": topics });
        json!({ "name": name, "database": name, "storage_sets": ["page_views"], "shards": [["127.0.0.1:0"]], "slice": slice })
    };
    let clusters = [half("low", 0, json!({})), half("high", 128, json!({ "page-views": sliced }))];
    std::fs::write(&config, json!({ "topics": { "page-views": topic }, "clusters": clusters }).to_string()).unwrap();
    let bootstrap = || {
        let launch =
            NITROX.command("bootstrap").args(["--force", "--no-migrate", "--bootstrap-server", kafka.brokers()]);
        launch.arg("--config").arg(&config).output()
    };
    has_all(&bootstrap(), &[&format!("create topic {topic}\n"), &format!("create topic {sliced}\n")]);
    eventually("the broker lists them", || bootstrap() == "nothing to do\n");
}
