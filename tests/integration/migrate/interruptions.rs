//! A runner that is killed, and one that meets another.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use nitrox_testkit::{Fault, Relay, Trigger, eventually};
use serde_json::json;

use super::*;
use crate::fixtures::{NITROX, page_view};

/// An older schema with rows: a column is missing, one is narrower and one has left, and a rollup is new.
fn stage(database: &Database) {
    database.execute(&format!("DROP TABLE {VIEW}, {ROLLUP} SYNC"));
    database.execute(&format!(
        "ALTER TABLE {SOURCE} DROP COLUMN referrer, ADD COLUMN old UInt8, MODIFY COLUMN duration_ms UInt8"
    ));
    edit_mark(database, SOURCE, r#""referrer""#, r#""old""#);
}

const ALLOW: [&str; 2] = ["--allow", "drop:page_views_local.old"];

fn statements(database: &Database) -> Value {
    database
        .rows("SELECT name, comment, engine_full FROM system.tables WHERE database = currentDatabase() ORDER BY name")
}

fn changes_something(request: &[u8]) -> bool {
    ["ALTER ", "CREATE ", "DROP ", "INSERT "].iter().any(|word| String::from_utf8_lossy(request).contains(word))
}

#[test]
fn killed_after_any_statement_a_rerun_finishes_the_job() {
    static TO_PASS: AtomicUsize = AtomicUsize::new(0);
    let database = NITROX.database().migrated();
    let (wanted, relay) = (statements(&database), Relay::new(0, database.server.port()));
    store_views(&database, 2);
    for passed in 0.. {
        stage(&database);
        TO_PASS.store(passed, SeqCst);
        relay.arm(|request| changes_something(request) && TO_PASS.fetch_sub(1, SeqCst) == 0, Fault::HoldReply);
        let mut first = relay.between(database.command("migrate").args(ALLOW)).start();
        eventually("it has run the statement, or ended", || relay.has_sprung() || first.has_ended());
        if !relay.has_sprung() {
            first.wait().succeeded();
            return assert!(passed >= 15, "only {passed} statements were seen");
        }
        first.kill();
        relay.release();
        migrate_with(&database, &ALLOW);
        assert_eq!(statements(&database), wanted, "after statement {passed}");
        assert_eq!(database.rows(&format!("SELECT count(), count(referrer) FROM {SOURCE}")), json!([[2, 0]]));
        assert_rollup_equals_source(&database);
    }
}

#[test]
fn a_second_runner_waits_for_the_first_and_a_stop_resumes_the_writers() {
    let database = NITROX.database().migrated();
    store_views(&database, 30);
    let relay = Relay::new(0, database.server.port());
    let held_in_the_fill = || {
        stage(&database);
        relay.arm(|request| String::from_utf8_lossy(request).contains("REPLACE PARTITION"), Fault::HoldReply);
        let runner = relay.between(database.command("migrate").args(ALLOW)).start();
        eventually("it is filling the rollup", || relay.has_sprung());
        runner
    };

    let mut first = held_in_the_fill();
    let before = schema(&database);
    let mut second = database.command("migrate").start();
    second.logged("waiting for another migration");
    assert_eq!(schema(&database), before);
    relay.release();
    first.wait().succeeded();
    assert_eq!(second.wait().succeeded(), "nothing to do\n");
    assert_rollup_equals_source(&database);

    has_all(&held_in_the_fill().stop().stderr, &["run it again"]);
    relay.release();
    store_views(&database, 7);
    database.migrate();
    assert_eq!(database.count(SOURCE), 37);
    assert_rollup_equals_source(&database);
}

#[test]
fn a_writer_lifts_the_pause_of_a_runner_that_was_killed() {
    let database = NITROX.database().migrated();
    let relay = Relay::new(0, database.server.port());
    let fills: Trigger = |request| String::from_utf8_lossy(request).contains("REPLACE PARTITION");
    let creates: Trigger = |request| String::from_utf8_lossy(request).contains(&format!("NOT EXISTS `{ROLLUP}`"));
    store_views(&database, 1);

    // The source is paused for a fill. The second time, it is new and waits for its view.
    for (missing, trigger, views) in [(ROLLUP.to_owned(), fills, 2), (format!("{ROLLUP}, {SOURCE}"), creates, 1)] {
        database.execute(&format!("DROP TABLE {VIEW}, {missing} SYNC"));
        relay.arm(trigger, Fault::HoldReply);
        let mut runner = relay.between(database.command("migrate")).start();
        eventually("the writers are paused", || relay.has_sprung());
        let api = database.api();
        let post = || api.post("/ingest/page_views", page_view(1, json!({})).to_string()).status;
        assert_eq!([post(), post()], [503, 503]);

        runner.kill();
        relay.release();
        eventually("a post is stored", || post() == 200);
        api.process.has_logged("resumed writers");
        assert_eq!(database.count(SOURCE), views);
        assert!(!about(&database, ROLLUP, "comment").contains("holds"));
        database.migrate();
        assert_rollup_equals_source(&database);
    }
}

#[test]
fn runners_that_start_together_take_each_step_once() {
    let database = NITROX.database();
    let runners = [(); 3].map(|()| database.command("migrate").start());
    let done = runners.map(|mut runner| runner.wait().succeeded()).concat();
    assert_eq!(done.matches("create table page_views_local\n").count(), 1, "{done}");
    assert_eq!(done.matches("nothing to do").count(), 2, "{done}");
}
