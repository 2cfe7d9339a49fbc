//! Trouble that a consumer gets over by itself.

use nitrox_testkit::{Api, Fault, PASSWORD, Relay, eventually, is_insert};
use serde_json::json;

use super::stream::{AT_ONCE, Stream};
use crate::fixtures::{DATABASE, NITROX, metric};

#[test]
fn it_waits_for_a_table_that_takes_no_rows_and_says_why_once() {
    let database = NITROX.database().migrated();
    let stream = Stream::into(&database);
    let consumer = Api::start(stream.consumer().args(AT_ONCE));
    let retries = || metric(&consumer, "nitrox_retries_total", "clickhouse").unwrap_or(0.0);
    let troubles = [
        ("DETACH TABLE page_views_local", "ATTACH TABLE page_views_local", "UNKNOWN_TABLE"),
        (
            "ALTER TABLE page_views_local RENAME COLUMN referrer TO r",
            "ALTER TABLE page_views_local RENAME COLUMN r TO referrer",
            "NO_SUCH_COLUMN",
        ),
        (
            "ALTER TABLE page_views_hourly_local MODIFY SETTING max_parts_in_total = 0",
            "ALTER TABLE page_views_hourly_local RESET SETTING max_parts_in_total",
            "TOO_MANY_PARTS",
        ),
        (
            "ALTER TABLE page_views_local MODIFY SETTING table_readonly = 1",
            "ALTER TABLE page_views_local MODIFY SETTING table_readonly = 0",
            "READ_ONLY",
        ),
    ];
    for (number, (cause, cure, reason)) in (0..).zip(troubles) {
        let before = retries();
        database.execute(cause);
        stream.produce(number..number + 1);
        eventually("it has tried a few times", || retries() >= before + 3.0);
        let down = consumer.get("/ready").expect(503).json()["down"].take();
        assert!(down["consumer:page_views"].as_str().unwrap().contains(reason), "{down}");
        assert_eq!(consumer.process.log().matches(reason).count(), 1);

        database.execute(cure);
        stream.wait_for_commit(i64::from(number) + 1);
        eventually("it is ready", || consumer.get("/ready").status == 200);
    }
    assert_eq!((stream.stored(), stream.rolled_up()), (json!([0, 1, 2, 3]), json!(4)));
    assert_eq!(database.count("nitrox_dead_letters"), 0);
}

#[test]
fn a_wrong_password_pauses_it_and_its_lag_is_measured() {
    let (stream, folder) = (Stream::new(), tempfile::tempdir().unwrap());
    let file = folder.path().join("health");
    stream.produce(0..3);
    let relay = Relay::new(0, DATABASE.server.port());
    relay.swap(Some([PASSWORD, "not-even-close"]));
    let launch = relay.between(stream.consumer()).args(AT_ONCE);
    let mut consumer = Api::start(launch.arg("--health-check-file").arg(&file));
    assert!(consumer.process.logged("paused, waiting for clickhouse").contains("password"));
    eventually("the lag is known", || metric(&consumer, "nitrox_lag_messages", "") == Some(3.0));
    assert_eq!(metric(&consumer, "nitrox_consumer_paused", ""), Some(1.0));
    if stream.kafka.is_real() {
        let (left, age) =
            (metric(&consumer, "nitrox_seconds_until_discarded", ""), metric(&consumer, "nitrox_lag_seconds", ""));
        assert!(left.is_some_and(|left| left <= 7.0 * 86_400.0) && age.is_some(), "{left:?} {age:?}");
    }
    assert!(consumer.get("/ready").expect(503).json()["down"]["clickhouse"].is_string());
    consumer.get("/health").expect(200);
    consumer.post("/query", "{}").error(404, "not_found");
    for _ in 0..2 {
        eventually("the health file is there again", || std::fs::remove_file(&file).is_ok());
    }

    relay.swap(None);
    consumer.process.logged("resumed");
    assert_eq!((stream.committed(), stream.stored()), (Some(3), json!([0, 1, 2])));

    // Idle, it neither inserts nor logs, and goes on polling.
    let log = consumer.process.log();
    relay.arm(is_insert, Fault::HoldRequest);
    for _ in 0..4 {
        eventually("the health file is there again", || std::fs::remove_file(&file).is_ok());
    }
    assert_eq!((relay.has_sprung(), consumer.process.log()), (false, log));
}

#[test]
fn it_stays_in_its_group_through_an_insert_that_outlasts_its_poll_interval() {
    let Some(stream) = Stream::on_real_broker() else { return };
    let relay = Relay::new(0, DATABASE.server.port());
    stream.produce(0..2);
    relay.arm(is_insert, Fault::HoldReply);
    let mut consumer = relay.between(stream.consumer()).args(AT_ONCE).args(["--max-poll-interval-ms", "10000"]).start();
    consumer.logged("slow to answer");
    relay.release();
    stream.wait_for_commit(2);
    assert_eq!(stream.stored(), json!([0, 1]));
    assert!(!consumer.log().contains("replaying"), "it had lost its partition");
}

#[test]
fn ready_names_brokers_that_are_down() {
    let gone = Relay::closed(DATABASE.server.port());
    let launch = DATABASE.command("serve").args(["--datasets", "web"]);
    let server = Api::start(launch.env("DEFAULT_BROKERS", format!("127.0.0.1:{}", gone.port)));
    eventually("Kafka is named", || server.get("/ready").json()["down"]["kafka"].is_string());
}

#[test]
fn only_the_rows_that_clickhouse_refuses_are_set_aside() {
    let database = NITROX.database().migrated();
    database.execute("ALTER TABLE page_views_local ADD CONSTRAINT lucky CHECK duration_ms != 13");
    database.execute(
        "CREATE MATERIALIZED VIEW mine ENGINE = Null AS SELECT intDiv(1, duration_ms - 27) AS x FROM page_views_local",
    );
    let stream = Stream::into(&database);
    stream.produce(0..40);
    stream.kafka.produce(&stream.topic, ["not JSON"]);
    let consumer = Api::start(stream.consumer().args(["--max-batch-size", "41"]));
    eventually("all are counted", || metric(&consumer, "nitrox_messages_total", "dead_letter") == Some(3.0));
    assert_eq!(metric(&consumer, "nitrox_messages_total", "stored"), Some(38.0));

    assert_eq!(stream.stored(), json!((0..40).filter(|duration| ![13, 27].contains(duration)).collect::<Vec<_>>()));
    assert_eq!(stream.rolled_up(), json!(38));
    let letters = "SELECT offset, extract(reason, '[A-Z]+_[A-Z]+') FROM nitrox_dead_letters ORDER BY offset";
    assert_eq!(database.rows(letters), json!([[13, "VIOLATED_CONSTRAINT"], [27, "ILLEGAL_DIVISION"], [40, ""]]));
    assert_eq!(database.count("system.tables WHERE database = currentDatabase() AND name LIKE '%probe%'"), 0);
}

#[test]
fn a_task_that_dies_ends_the_process() {
    let ended = Stream::new().consumer().args(["--health-check-file", "no/such/folder"]).run();
    assert!(!ended.status.success() && ended.stderr.contains("cannot write no/such/folder"), "{ended:?}");
}
