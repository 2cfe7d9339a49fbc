//! `POST /ingest/<storage>`. Tests here use the sites from 100 up.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use nitrox_testkit::{Api, Fault, Relay, Response, is_insert, lines};
use serde_json::{Value, json};

use crate::fixtures::{API, DATABASE, metric, page_view};

fn post(body: impl AsRef<[u8]>) -> Response {
    API.post("/ingest/page_views", body)
}

fn post_encoded(encoding: &str, body: &[u8]) -> Response {
    API.post_with("/ingest/page_views", &[("Content-Encoding", encoding)], body)
}

fn view(site: u64, duration: impl Into<Value>) -> Value {
    page_view(site, json!({ "duration_ms": duration.into() }))
}

fn durations(site: u64) -> Value {
    let sql = format!("SELECT arraySort(groupArray(duration_ms)) FROM page_views_local WHERE site_id = {site}");
    DATABASE.rows(&sql)[0][0].take()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

#[test]
fn rows_are_stored_when_the_answer_comes() {
    let full = json!({
        "ts": "2024-01-02T04:04:05+01:00", "request": { "path": "/preços" }, "geo": { "country": "PT" },
        "referrer": "r", "tags": [["beta", true]], "unknown": [1],
    });
    let counts = API.ingest("page_views", [page_view(100, full), page_view(100, json!({ "ts": 1_704_164_646 }))]);
    assert_eq!(counts, json!({ "rows": 2, "skipped": 0, "replacements": 0 }));
    let columns = "timestamp, path, country, referrer, tags.key, tags.value";
    assert_eq!(
        DATABASE.rows(&format!("SELECT {columns} FROM page_views_local WHERE site_id = 100 ORDER BY timestamp")),
        json!([
            ["2024-01-02 03:04:05", "/preços", "PT", "r", ["beta"], ["true"]],
            ["2024-01-02 03:04:06", "/", "unknown", null, [], []],
        ])
    );
}

#[test]
fn the_same_body_twice_is_stored_twice() {
    for _ in 0..2 {
        API.ingest("page_views", [view(101, 5)]);
    }
    assert_eq!(durations(101), json!([5, 5]));
    assert_eq!(DATABASE.rows("SELECT sum(views) FROM page_views_hourly_local WHERE site_id = 101"), json!([[2]]));
}

#[test]
fn compressed_bodies_are_read_to_their_last_part() {
    let line = |duration| lines([view(102, duration)]);
    post_encoded("gzip", &[gzip(&line(1)), gzip(&line(2))].concat()).expect(200);
    post_encoded("ZSTD", &[zstd(&line(3)), zstd(&line(4))].concat()).expect(200);
    assert_eq!(durations(102), json!([1, 2, 3, 4]));
}

#[test]
fn a_body_that_cannot_be_decompressed_stores_nothing() {
    let text = lines((0..100).map(|duration| view(103, duration)));
    for (encoding, whole) in [("gzip", gzip(&text)), ("zstd", zstd(&text))] {
        post_encoded(encoding, &whole[..whole.len() - 1]).expect_error(400, "body", "cannot be decompressed");
        post_encoded(encoding, text.as_bytes()).expect_error(400, "body", "cannot be decompressed");
    }
    post_encoded("br", text.as_bytes()).expect_error(415, "body", "`gzip` or `zstd`");
    assert_eq!(durations(103), json!([]));
}

#[test]
fn the_limit_is_on_the_decompressed_size() {
    let body = [zstd(&lines([view(104, 1)])), zstd(&(" ".repeat(1 << 20) + "\n")).repeat(128)].concat();
    post_encoded("zstd", &body).expect_error(413, "body", "128 MiB");
    let ending = |end: String| post_encoded("zstd", &zstd(&(lines([view(104, 1)]) + &end)));
    ending("\n".repeat(1_000_000)).expect_error(413, "body", "1000000 lines");
    ending(" ".repeat(9 << 20)).expect_error(413, "body", "line 2 is longer than the limit of 8 MiB");
    assert_eq!(durations(104), json!([]));
}

#[test]
fn marks_line_ends_and_blank_lines_do_not_matter() {
    let [a, b, c] = [1, 2, 3].map(|duration| view(105, duration));
    assert_eq!(post(format!("\u{feff}{a}\r\n\r\n \t\n\u{feff}{b}\n\n  {c}")).expect(200).json()["rows"], 3);
    assert_eq!(durations(105), json!([1, 2, 3]));
    assert_eq!(post("").expect(200).json()["rows"], 0);
}

#[test]
fn an_invalid_line_is_named_and_nothing_is_stored() {
    let body = format!("{}\n\n{}\n{}\n", view(106, 1), page_view(106, json!({ "request": {} })), view(106, 2));
    let error = post(body).error(400, "invalid_message");
    assert_eq!(error["line"], 3);
    assert_eq!([&error["field"], &error["column"]], ["request.path", "path"]);
    assert!(error["reason"].as_str().unwrap().contains("missing"), "{error}");

    for (line, reason) in [(&b"{"[..], "not JSON"), (b"7", "expected an object"), (b"{\"\xe9\":1}", "not UTF-8")] {
        let body = [lines([view(106, 1)]).as_bytes(), line].concat();
        post(body).expect_error(400, "invalid_message", &format!("line 2: {reason}"));
    }
    assert_eq!(durations(106), json!([]));
}

#[test]
fn a_body_in_another_form_is_told_what_to_change() {
    let (one, two) = (view(112, 1), view(112, 2));
    let bodies = [
        (json!([one, two]).to_string().into_bytes(), "one whole message on each line"),
        (format!("{one:#}").into_bytes(), "one whole message on each line"),
        (format!("{one}\r{two}\r").into_bytes(), "LF or CRLF"),
        (gzip(&one.to_string()), "Content-Encoding: gzip"),
        (zstd(&one.to_string()), "Content-Encoding: zstd"),
    ];
    for (body, advice) in bodies {
        post(body).expect_error(400, "invalid_message", advice);
    }
}

#[test]
fn invalid_lines_can_be_set_aside_instead() {
    // It fails at a late column, after the earlier ones have taken its values.
    let invalid = page_view(107, json!({ "request": { "path": "/invalid" }, "duration_ms": "slow" }));
    let body = lines([&view(107, 1), &invalid, &view(107, 3)]);
    let counts = API.post("/ingest/page_views?invalid=dead-letter", body).expect(200).json();
    assert_eq!(counts, json!({ "rows": 2, "skipped": 0, "replacements": 0, "dead_letters": 1 }));
    let stored =
        DATABASE.rows("SELECT path, duration_ms FROM page_views_local WHERE site_id = 107 ORDER BY duration_ms");
    assert_eq!(stored, json!([["/", 1], ["/", 3]]));

    let sql = "SELECT storage, offset, payload, reason FROM nitrox_dead_letters WHERE payload LIKE '%/invalid%'";
    let reason = r#"`duration_ms`: expected an integer from 0 to 4294967295, found "slow""#;
    assert_eq!(DATABASE.rows(sql), json!([["page_views", 2, invalid.to_string(), reason]]));
}

#[test]
fn numbers_never_wrap() {
    let with = |field: &str, number: &str| page_view(108, json!({ field: "?" })).to_string().replace("\"?\"", number);
    let misfits: [(_, &[_]); 3] = [
        ("duration_ms", &["4294967296", "-1", "1.5", "1e10", "\"4294967296\""]),
        ("site_id", &["18446744073709551616", "18446744073709551724", "-1"]),
        ("ts", &["4294967296", "-1", "1704164645000", "\"2200-01-01T00:00:00Z\""]),
    ];
    for (field, numbers) in misfits {
        for number in numbers {
            assert_eq!(post(with(field, number)).error(400, "invalid_message")["field"], field, "{number}");
        }
    }
    post(lines(["4294967295", "0", "2.0", "\"3\""].map(|number| with("duration_ms", number)))).expect(200);
    assert_eq!(durations(108), json!([0, 2, 3, u32::MAX]));
}

#[test]
fn a_column_with_a_fallback_takes_it() {
    let quantity = (1_u64 << 32) + 5;
    API.ingest("outcomes_raw", [json!({ "org_id": 109, "timestamp": now(), "outcome": 0, "quantity": quantity })]);
    let stored = DATABASE.rows("SELECT quantity, quantity64 FROM outcomes_raw_local WHERE org_id = 109");
    assert_eq!(stored, json!([[0, quantity]]));
}

#[test]
fn replacements_are_kept_whole() {
    let event = |kind: &str| {
        let id = "0123456789abcdef0123456789abcdef";
        let event = json!({
            "project_id": 110, "event_id": id, "group_id": 1, "primary_hash": id, "datetime": now(),
            "message": "m", "data": { "type": kind },
        });
        json!([2, "insert", event, {}])
    };
    let merge = json!([2, "end_merge", { "project_id": 110, "previous_group_ids": [1], "new_group_id": 2 }]);
    let counts = API.ingest("errors", [&event("error"), &event("transaction"), &merge]);
    assert_eq!(counts, json!({ "rows": 1, "skipped": 1, "replacements": 1 }));
    assert_eq!(DATABASE.count("errors_local WHERE project_id = 110"), 1);
    let kept =
        DATABASE.rows("SELECT storage, payload FROM nitrox_replacements WHERE payload LIKE '%\"project_id\":110%'");
    assert_eq!(kept, json!([["errors", merge.to_string()]]));
}

#[test]
fn a_request_that_cannot_be_served_says_why() {
    let body = lines([view(111, 1)]);
    API.post("/ingest/page_view", &body).expect_error(404, "storage", "did you mean `page_views`?");
    API.post("/ingest/page_views_hourly", &body).error(404, "storage");
    API.post("/ingest/page_views?invalid=drop", &body).expect_error(400, "schema", "invalid=dead-letter");
    let read_only = Api::start(DATABASE.command("api"));
    read_only.post("/ingest/page_views", &body).expect_error(404, "not_found", "--http-ingest");
    assert_eq!(durations(111), json!([]));
}

/// Sentry's tables drop rows that are older than their retention.
fn now() -> String {
    Timestamp::now().to_string()
}

#[test]
fn equal_posts_are_both_stored_unless_they_have_the_same_key() {
    let relay = Relay::new(0, DATABASE.server.port());
    let api = Api::start(relay.between(DATABASE.command("api").arg("--http-ingest")));
    let post = |key, duration: u32| {
        let body = page_view(150, json!({ "duration_ms": duration })).to_string();
        api.post_with("/ingest/page_views", &[("Idempotency-Key", key)], body)
    };
    // The client hears of a failure, though the row is stored.
    relay
        .arm(|request| is_insert(request) && request.windows(10).any(|text| text == b"page_views"), Fault::CutReply(0));
    post("a", 1).error(503, "clickhouse");
    for (key, duration) in [("a", 1), ("a", 1), ("b", 10), ("c", 10), ("b", 100), ("", 1000), ("", 1000)] {
        assert_eq!(post(key, duration).expect(200).json()["rows"], 1);
    }
    for (column, table) in [("duration_ms", "page_views_local"), ("total_ms", "page_views_hourly_local")] {
        assert_eq!(DATABASE.rows(&format!("SELECT sum({column}) FROM {table} WHERE site_id = 150")), json!([[2121]]));
    }
    assert_eq!(metric(&api, "nitrox_rows_total", "page_views"), Some(6.0));
}
