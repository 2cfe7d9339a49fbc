//! `nitrox dead-letters`, on letters that a constraint has made and that dropping it makes valid.

use nitrox_testkit::{Database, Fault, Relay, eventually, is_insert, lines};
use serde_json::json;

use crate::fixtures::{NITROX, page_view};

#[track_caller]
fn letters(database: &Database, arguments: &[&str]) -> String {
    database.command("dead-letters").args(arguments).output()
}

fn inserts_views(request: &[u8]) -> bool {
    is_insert(request) && request.windows(16).any(|text| text == b"page_views_local")
}

#[test]
fn they_are_listed_shown_replayed_once_and_purged() {
    let database = NITROX.database().migrated();
    database.execute("ALTER TABLE page_views_local ADD CONSTRAINT quick CHECK duration_ms < 10");
    let (api, view) = (database.api(), |duration: u32| page_view(1, json!({ "duration_ms": duration })).to_string());
    let body = lines([view(1), view(20), "\u{1b}[2J".to_owned(), view(300), view(300)]);
    api.post("/ingest/page_views", lines([view(1), view(20)])).expect_error(
        400,
        "invalid_message",
        "line 2: ClickHouse refuses",
    );
    assert_eq!(api.post("/ingest/page_views?invalid=dead-letter", body).expect(200).json()["dead_letters"], 4);
    let stored = || {
        database
            .rows("SELECT (SELECT sum(duration_ms) FROM page_views_local), sum(total_ms) FROM page_views_hourly_local")
    };

    assert!(letters(&database, &["list", "--limit", "3"]).ends_with("\n3 of 4\n"));
    let listed = letters(&database, &["list", "--reason", "not JSON"]);
    assert!(listed.contains("  page_views  posted:3  ") && listed.ends_with("\n1 of 1\n"), "{listed}");
    let id = &listed[..16];
    assert!(letters(&database, &["show", id]).ends_with("\npayload  \\u{1b}[2J\n"));
    assert_eq!(letters(&database, &["show", id, "--payload"]), "\u{1b}[2J");
    let replay = ["replay", "--storage", "page_views"];
    assert_eq!(letters(&database, &replay), "stored 0, skipped 0, still invalid 4\n");

    // The first run dies once its rows are stored, and the second asks for other letters.
    database.execute("ALTER TABLE page_views_local DROP CONSTRAINT quick");
    let relay = Relay::new(0, database.server.port());
    relay.arm(inserts_views, Fault::HoldReply);
    let mut first = relay.between(database.command("dead-letters")).args(replay).start();
    eventually("ClickHouse has answered", || relay.has_sprung());
    first.kill();
    relay.release();
    assert_eq!((stored(), database.count("nitrox_dead_letters")), (json!([[621, 621]]), 4));
    assert_eq!(letters(&database, &["replay", "--id", id]), "stored 3, skipped 0, still invalid 1\n");
    assert_eq!(stored(), json!([[621, 621]]));

    assert!(database.command("dead-letters").arg("purge").run().stderr.contains("--all"));
    assert_eq!(letters(&database, &["purge", "--storage", "errors"]), "purged 0\n");
    assert_eq!(letters(&database, &["purge", "--all"]), "purged 1\n");
    assert_eq!(letters(&database, &["list"]), "0 of 0\n");
}

#[test]
fn a_row_that_a_rollup_refuses_is_set_aside_and_no_replay_doubles_or_drops_one() {
    let database = NITROX.database().migrated();
    let api = database.api();
    let post = |durations: [u32; 2]| {
        let views =
            durations.map(|ms| page_view(1, json!({ "duration_ms": ms, "request": { "path": ms.to_string() } })));
        api.post("/ingest/page_views?invalid=dead-letter", lines(views)).expect(200).json()["dead_letters"].take()
    };
    let stored = || database.rows("SELECT arraySort(groupArray(duration_ms)) FROM page_views_local")[0][0].take();
    database.execute("ALTER TABLE page_views_hourly_local ADD CONSTRAINT lucky CHECK total_ms % 100 != 13");
    assert_eq!((post([1, 13]), stored()), (json!(1), json!([1, 13])));
    assert!(letters(&database, &["list"]).contains("the table has the row, but a view refuses it"));

    // These never reach the table. Once it would take them, the rollup still refuses one.
    database.execute("ALTER TABLE page_views_local ADD CONSTRAINT quick CHECK duration_ms < 100");
    assert_eq!(post([101, 113]), 2);
    database.execute("ALTER TABLE page_views_local DROP CONSTRAINT quick");
    let (relay, replay) = (Relay::new(0, database.server.port()), ["replay", "--storage", "page_views"]);
    relay.arm(inserts_views, Fault::CutReply(0));
    assert!(!relay.between(database.command("dead-letters")).args(replay).run().status.success());
    assert_eq!(stored(), json!([1, 13, 101]));

    database.execute("ALTER TABLE page_views_hourly_local DROP CONSTRAINT lucky");
    assert_eq!(letters(&database, &replay), "stored 2, skipped 0, still invalid 1\n");
    assert_eq!(stored(), json!([1, 13, 101, 113]));
    assert_eq!(database.rows("SELECT sum(total_ms) FROM page_views_hourly_local"), json!([[215]]));
}
