//! How Sentry's storages read their messages. Tests here use the projects from 300 up.

use std::sync::LazyLock;

use jiff::Timestamp;
use nitrox_testkit::{Api, Kafka, eventually, unique};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use serde_json::{Value, json};

use crate::fixtures::{API, DATABASE, NITROX};

const ID: &str = "0123456789abcdef0123456789abcdef";
const DASHED_ID: &str = "01234567-89ab-cdef-0123-456789abcdef";

/// Rows from long ago would expire.
static NOW: LazyLock<i64> = LazyLock::new(|| Timestamp::now().as_second());

fn with(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

fn stored(columns: &str, table: &str, project: u64) -> Value {
    DATABASE.rows(&format!("SELECT {columns} FROM {table} WHERE project_id = {project} ORDER BY ALL"))
}

fn counts(rows: usize, skipped: usize) -> Value {
    json!({ "rows": rows, "skipped": skipped, "replacements": 0 })
}

#[track_caller]
fn refuse(storage: &str, message: &Value, reason: &str) {
    API.post(&format!("/ingest/{storage}"), message.to_string()).expect_error(400, "invalid_message", reason);
}

/// What errors, transactions and occurrences all need.
fn event(project: u64, data: Value) -> Value {
    let event = json!({
        "organization_id": 1, "project_id": project, "event_id": ID, "group_id": 1, "primary_hash": ID,
        "message": "", "datetime": *NOW, "data": data,
    });
    json!([2, "insert", event, {}])
}

fn transaction(project: u64, changes: Value) -> Value {
    let trace = json!({ "trace_id": ID, "span_id": "ff", "op": "http", "status": "not_found" });
    let data = json!({
        "type": "transaction", "start_timestamp": *NOW as f64 - 1.25, "timestamp": *NOW, "contexts": { "trace": trace },
    });
    event(project, with(data, changes))
}

fn metric(project: u64, changes: Value) -> Value {
    let counter = json!({
        "use_case_id": "sessions", "org_id": 1, "project_id": project, "metric_id": 2, "timestamp": *NOW,
        "type": "c", "value": 1.5, "tags": {},
    });
    with(counter, changes)
}

fn chunk(project: u64, retention: Value) -> Value {
    json!({
        "project_id": project, "profiler_id": ID, "chunk_id": ID, "retention_days": retention,
        "start_timestamp": *NOW, "end_timestamp": *NOW as f64 + 0.25,
    })
}

fn profiled(project: u64, functions: Value) -> Value {
    json!({
        "project_id": project, "transaction_name": "/", "timestamp": *NOW, "platform": "rust", "profile_id": ID,
        "retention_days": 90, "functions": functions,
    })
}

fn function(name: &str) -> Value {
    json!({ "fingerprint": 1, "function": name, "package": "shop", "in_app": true, "self_times_ns": [5, 6] })
}

#[test]
fn a_transaction_is_taken_apart() {
    let span = |op, hash, time| json!({ "op": op, "hash": hash, "exclusive_time": time });
    let data = json!({
        "tags": [["b", "first"], ["blank", ""], ["environment", "qa"], ["b", "last"]],
        "user": { "ip_address": "2001:DB8::1", "geo": { "city": "Porto" } },
        "measurements": { "lcp": { "value": 2.5 }, "cls": { "value": null }, "fcp": { "value": 1 } },
        "spans": [span("db", "100", 1), { "op": "untimed" }, span("db", "f", 2), span("cache", "a", 3)],
    });
    API.ingest("transactions", [transaction(300, data)]);
    let read = |columns| stored(columns, "transactions_local", 300)[0].take();
    assert_eq!(read("duration, start_ms, transaction_status, span_id"), json!([1250, 750, 5, 255]));
    assert_eq!(read("tags.key, tags.value, environment"), json!([["b", "environment"], ["last", "qa"], "qa"]));
    assert_eq!(read("contexts.key, ip_address_v6"), json!([["trace.op", "trace.status", "geo.city"], "2001:db8::1"]));
    assert_eq!(read("measurements.key, measurements.value"), json!([["fcp", "lcp"], [1, 2.5]]));
    assert_eq!(read("spans.op, spans.group"), json!([["cache", "db", "db"], [10, 15, 256]]));
}

#[test]
fn a_transaction_past_its_retention_is_skipped() {
    let aged = |days: i64| json!({ "start_timestamp": *NOW - days * 86_400, "timestamp": *NOW - days * 86_400 });
    assert_eq!(API.ingest("transactions", [89, 91].map(|days| transaction(301, aged(days)))), counts(1, 1));
}

#[test]
fn each_storage_spells_values_in_its_style() {
    let tags = json!({ "tags": [["a", true], ["b", 1e-7], ["c", [1, "é"]]] });
    API.ingest("errors", [event(302, tags.clone())]);
    API.ingest("transactions", [transaction(302, tags)]);
    assert_eq!(stored("tags.value", "errors_local", 302), json!([[["true", "1e-7", r#"[1,"é"]"#]]]));
    assert_eq!(stored("tags.value", "transactions_local", 302), json!([[["True", "1e-07", r#"[1, "\u00e9"]"#]]]));
}

#[test]
fn errors_and_transactions_share_a_topic() {
    let (kafka, topic) = (Kafka::start(), unique("events"));
    // Each has a part that the other's storage would refuse.
    let error = event(303, json!({ "type": "error", "spans": 1 }));
    let merge = json!([2, "start_merge", { "project_id": 303 }]);
    kafka.produce(&topic, [error, merge, transaction(303, json!({ "threads": 1 }))]);
    for storage in ["errors", "transactions"] {
        let group = unique(storage);
        let consumer = DATABASE.command("consumer").env("DEFAULT_BROKERS", kafka.brokers());
        let stream = ["--storage", storage, "--raw-events-topic", &topic, "--consumer-group", &group];
        let _consumer = consumer.args(stream).args(["--max-batch-time-ms", "20"]).start();
        eventually("the topic is read", || kafka.committed(&group, &topic) == Some(3));
    }
    assert_eq!(stored("offset", "errors_local", 303), json!([[0]]));
    assert_eq!(stored("offset", "transactions_local", 303), json!([[2]]));
    assert_eq!(DATABASE.count(&format!("nitrox_dead_letters WHERE topic = '{topic}'")), 0);
}

#[test]
fn an_occurrence_falls_back_on_its_payload_for_promoted_tags() {
    let mut message = event(304, json!({ "received": *NOW, "release": "1.0", "tags": { "environment": "qa" } }));
    message[2]["occurrence_data"] =
        json!({ "id": ID, "type": 1006, "issue_title": "Slow", "detection_time": *NOW, "fingerprint": ["a"] });
    API.ingest("search_issues", [message]);
    let columns = "search_title, occurrence_type_id, release, environment, transaction_duration, retention_days";
    assert_eq!(stored(columns, "search_issues_local_v2", 304), json!([["Slow", 1006, "1.0", "qa", 0, 90]]));
}

#[test]
fn a_snapshot_can_delete_its_group() {
    let snapshot = json!({ "project_id": 305, "group_id": 1, "status": 2, "first_seen": *NOW, "group_deleted": true });
    API.ingest("group_attributes", [snapshot]);
    assert_eq!(stored("group_status, assignee_user_id, deleted", "group_attributes_local", 305), json!([[2, null, 1]]));
}

#[test]
fn a_session_has_its_status_translated() {
    let session = |changes| {
        let session = json!({
            "org_id": 1, "project_id": 306, "session_id": ID, "seq": 0, "status": "ok", "errors": 0, "duration": null,
            "started": *NOW, "received": *NOW, "release": "1.0",
        });
        with(session, changes)
    };
    let messages = [
        json!({ "status": "exited", "duration": 1.5, "quantity": 3 }),
        json!({ "status": "crashed", "duration": -1, "started": -1 }),
        json!({ "release": null }),
    ];
    assert_eq!(API.ingest("sessions_raw", messages.map(session)), counts(2, 1));
    let columns = format!("status, duration, errors, quantity, empty(distinct_id), started >= {}", *NOW);
    let expected = json!([[1, 1500, 0, 3, 1, 1], [2, u32::MAX, 1, 1, 1, 1]]);
    assert_eq!(stored(&columns, "sessions_raw_local", 306), expected);
    refuse("sessions_raw", &session(json!({ "status": "asleep" })), r#"one of ["ok", "exited""#);
}

#[test]
fn a_metric_fills_the_column_of_its_type() {
    let tags = json!({ "9": 1, "10": 2 });
    let typed = |(kind, value)| metric(307, json!({ "type": kind, "value": value, "tags": tags }));
    API.ingest("metrics_raw", [("c", json!(2.5)), ("s", json!([7])), ("d", json!([0.5]))].map(typed));
    assert_eq!(
        stored("metric_type, count_value, set_values, distribution_values", "metrics_raw_v2_local", 307),
        json!([["counter", 2.5, [], []], ["distribution", 0, [], [0.5]], ["set", 0, [7], []]])
    );
    // zlib.adler32(struct.pack("<3Q", 1, 307, 2) + b"10" + struct.pack("<Q", 2) + b"9" + struct.pack("<Q", 1))
    assert_eq!(
        stored("DISTINCT tags.key, timeseries_id", "metrics_raw_v2_local", 307),
        json!([[[10, 9], 282_394_837]])
    );
}

#[test]
fn a_header_skips_a_message_unread_and_otherwise_the_body_decides() {
    let (kafka, topic) = (Kafka::start(), unique("metrics"));
    let counter = metric(308, json!({ "tags": { "5": "five" } })).to_string();
    for (kind, payload) in [("c", counter.as_str()), ("d", counter.as_str()), ("s", "not JSON")] {
        let headers = OwnedHeaders::new().insert(Header { key: "metric_type", value: Some(kind) });
        kafka.produce_record(BaseRecord::to(&topic).payload(payload.as_bytes()).headers(headers));
    }
    kafka.produce(&topic, [counter, metric(308, json!({ "type": "s", "value": [1] })).to_string()]);
    let consumer = DATABASE.consumer(&kafka, "generic_metrics_counters_raw", &topic);
    let _consumer = consumer.args(["--max-batch-time-ms", "20"]).start();
    eventually("the topic is read", || kafka.committed(&topic, &topic) == Some(5));
    assert_eq!(
        stored("offset, tags.key, tags.raw_value", "generic_metric_counters_raw_local", 308),
        json!([[0, [5], ["five"]], [3, [5], ["five"]]])
    );
    assert_eq!(DATABASE.count(&format!("nitrox_dead_letters WHERE topic = '{topic}'")), 0);
}

#[test]
fn a_message_makes_all_of_its_rows_or_none() {
    let messages =
        [json!([function("a"), function("b")]), json!([]), json!([function("c"), {}]), json!([function("d")])];
    let body = nitrox_testkit::lines(messages.map(|functions| profiled(309, functions)));
    let answer = API.post("/ingest/functions_raw?invalid=dead-letter", body).expect(200).json();
    assert_eq!(answer, with(counts(3, 1), json!({ "dead_letters": 1 })));
    let expected = ["a", "b", "d"].map(|name| json!([name, "rust", [5, 6]]));
    assert_eq!(stored("name, platform, durations", "functions_raw_local", 309), json!(expected));
}

#[test]
fn rows_cannot_multiply_a_message_without_bound() {
    let message = profiled(310, vec![function("a"); 1000].into());
    refuse("functions_raw", &with(message, json!({ "transaction_name": "n".repeat(100_000) })), "MiB of rows");
}

#[test]
fn a_replay_has_a_row_for_each_segment_click_and_viewing() {
    let click = |hash: u8| json!({ "timestamp": *NOW, "event_hash": format!("{hash:032x}"), "id": "buy" });
    let segment = json!({
        "type": "replay_event", "timestamp": *NOW, "segment_id": 0, "id": "not a click's", "user": { "email": "a@b.c" },
        "tags": [["transaction", "/cart"], ["plan", null]],
    });
    let payloads = [
        json!(segment.to_string().into_bytes()),
        json!({ "type": "replay_actions", "clicks": [click(1), click(2)] }),
        json!({ "type": "replay_viewed", "timestamp": *NOW, "viewed_by_id": 7 }),
    ];
    let replay = |payload| json!({ "project_id": 311, "replay_id": ID, "retention_days": 30, "payload": payload });
    assert_eq!(API.ingest("replays", payloads.map(replay)), counts(4, 0));
    assert_eq!(
        stored("click_id, viewed_by_id, segment_id, user, title, tags.key", "replays_local", 311),
        json!([
            ["", 0, 0, "a@b.c", "/cart", ["plan"]],
            ["", 7, null, "", null, []],
            ["buy", 0, null, "", null, []],
            ["buy", 0, null, "", null, []],
        ])
    );
    refuse("replays", &replay(json!({ "type": "replay_scroll" })), "must meet the condition");
}

#[test]
fn profiles_and_their_chunks_are_stored() {
    let mut profile = json!({
        "organization_id": 1, "project_id": 312, "transaction_id": ID, "profile_id": ID, "trace_id": ID,
        "received": *NOW, "duration_ns": 5, "platform": "cocoa", "transaction_name": "/", "retention_days": 7,
    });
    for key in ["locale", "manufacturer", "model", "os_name", "os_version"] {
        profile[format!("device_{key}")] = json!("?");
    }
    API.ingest("profiles", [with(profile, json!({ "version_name": "1.0", "version_code": "1" }))]);
    assert_eq!(stored("architecture, retention_days", "profiles_local", 312), json!([["unknown", 30]]));

    API.ingest("profile_chunks", [chunk(312, json!(61))]);
    let columns = "dateDiff('ms', start_timestamp, end_timestamp), retention_days";
    assert_eq!(stored(columns, "profile_chunks_local", 312), json!([[250, 90]]));
}

#[test]
fn the_configured_retention_is_the_default_and_the_ceiling() {
    // The ceiling would delete the old rows of other tests.
    let database = NITROX.database().migrated();
    let stored = |columns: &str, table: &str, project: u64| {
        database.rows(&format!("SELECT {columns} FROM {table} WHERE project_id = {project}"))
    };
    let short = Api::start(database.command("api").arg("--http-ingest").env("SENTRY_EVENT_RETENTION_DAYS", "45"));
    for (project, asked, kept) in [(313, json!(null), 45), (314, json!(7), 30), (315, json!(60), 45)] {
        short.ingest("profile_chunks", [chunk(project, asked)]);
        assert_eq!(stored("retention_days", "profile_chunks_local", project), json!([[kept]]));
    }
    let mut message = transaction(313, json!({}));
    message[2]["retention_days"] = json!(90);
    short.ingest("transactions", [message]);
    assert_eq!(stored("retention_days", "transactions_local", 313), json!([[45]]));

    let mut message = profiled(313, json!([function("main")]));
    short.ingest("functions_raw", [&message]);
    message["payload"] = json!({ "type": "replay_viewed", "timestamp": *NOW, "viewed_by_id": 7 });
    short.ingest("replays", [with(message, json!({ "replay_id": ID }))]);
    for table in ["functions_raw_local", "replays_local"] {
        assert_eq!(stored("retention_days", table, 313), json!([[45]]));
    }
    let metrics = short.get("/metrics").text().into_owned();
    for (storage, changed) in [("profile_chunks", 2), ("transactions", 1), ("functions_raw", 1), ("replays", 1)] {
        let line = format!("nitrox_retention_changed_total{{storage=\"{storage}\"}} {changed}\n");
        assert!(metrics.contains(&line), "{metrics}");
    }
}

#[test]
fn a_logged_request_keeps_its_body_as_written() {
    let body = r#"{ "z": 1.50, "a": "\u00e9" }"#;
    let statement = json!({ "sql": "SELECT 1", "status": "success", "stats": { "final": true, "cache_hit": null } });
    let message = json!({
        "request": { "id": ID, "body": "?", "referrer": "messages" }, "dataset": "events", "status": "success",
        "timing": { "timestamp": *NOW, "duration_ms": 3 }, "query_list": [statement],
    });
    API.ingest("querylog", [message.to_string().replace(r#""?""#, body)]);
    let columns = "request_id, request_body, clickhouse_queries.final, clickhouse_queries.stats";
    assert_eq!(
        DATABASE.rows(&format!("SELECT {columns} FROM querylog_local WHERE referrer = 'messages'")),
        json!([[DASHED_ID, body, [1], [r#"{"clickhouse_table":"","final":true,"query_id":"","sample":null}"#]]])
    );
}

#[test]
fn a_cost_needs_only_its_time() {
    API.ingest("llm_proxy_cost_raw", [json!({ "timestamp": *NOW, "project_id": 316, "total_cost_usd": 0.25 })]);
    assert_eq!(stored("org_id, model, total_cost_usd", "llm_proxy_cost_raw_local", 316), json!([[0, "", 0.25]]));
}
