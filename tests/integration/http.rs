//! Requests, responses and errors, as Snuba's clients expect them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use nitrox_testkit::{Api, Relay, Response};
use serde_json::{Value, json};

use crate::fixtures::{API, DATABASE, DAY, metric, page_view, site_1};

fn send(body: Value) -> Response {
    API.post("/web/snql", body.to_string())
}

fn count() -> String {
    site_1("SELECT count() AS views", "")
}

fn keys(object: &Value) -> Vec<&str> {
    let mut keys: Vec<_> = object.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys
}

#[test]
fn health_checks_answer() {
    assert_eq!(API.get("/health").expect(200).json(), json!({ "status": "ok" }));
    assert_eq!(API.get("/health?thorough=true").expect(200).json(), json!({ "status": "ok" }));
    assert_eq!(API.get("/health_envoy").expect(200).json(), json!({}));
}

#[test]
fn a_result_has_the_keys_that_clients_read() {
    let response = send(json!({ "query": count() }));
    assert_eq!(response.header("content-type"), Some("application/json"));
    let body = response.expect(200).json();
    assert_eq!(keys(&body), ["data", "meta", "profile", "quota_allowance", "timing", "trace_output"]);
    assert_eq!(body["data"], json!([{ "views": 4 }]));
    assert_eq!(body["meta"], json!([{ "name": "views", "type": "UInt64" }]));
    assert_eq!(keys(&body["profile"]), ["blocks", "bytes", "elapsed", "progress_bytes", "rows"]);
    assert_eq!(keys(&body["timing"]), ["duration_ms", "marks_ms", "tags", "timestamp"]);
    assert_eq!(body["quota_allowance"]["summary"]["is_rejected"], false);
}

#[test]
fn an_empty_result_has_its_meta() {
    let body = API.query("web", &site_1("SELECT path, referrer", "AND path = '/none'")).expect(200).json();
    assert_eq!(body["data"], json!([]));
    let meta = json!([{ "name": "path", "type": "String" }, { "name": "referrer", "type": "Nullable(String)" }]);
    assert_eq!(body["meta"], meta);
}

#[test]
fn every_field_that_the_sdk_sends_is_accepted() {
    let response = send(json!({
        "query": count(), "dataset": "web", "consistent": false, "turbo": false, "debug": false, "dry_run": false,
        "legacy": true, "tenant_ids": { "organization_id": 1, "referrer": "tests" },
        "app_id": "a", "team": "t", "feature": "f", "parent_api": "p", "referrer": "r",
    }));
    assert_eq!(response.rows(), json!([[4]]));
}

#[test]
fn debug_adds_the_statement_and_its_figures() {
    let body = send(json!({ "query": site_1("SELECT path, duration_ms", ""), "debug": true })).expect(200).json();
    let stats = &body["stats"];
    assert_eq!(stats["clickhouse_table"], "page_views_local");
    assert_eq!([&stats["result_rows"], &stats["result_cols"]], [4, 2]);
    assert_eq!([&stats["consistent"], &stats["final"]], [false, false]);
    assert_eq!(body["experiments"], json!({}));
    assert_eq!(DATABASE.rows(body["sql"].as_str().unwrap()).as_array().unwrap().len(), 4);
}

#[test]
fn the_referrer_is_the_tenants_or_else_the_headers() {
    let referrer = |tenant_ids: Value, headers: &[_]| {
        let body = json!({ "query": count(), "debug": true, "tenant_ids": tenant_ids, "referrer": "ignored" });
        API.post_with("/web/snql", headers, body.to_string()).expect(200).json()["stats"]["referrer"].take()
    };
    assert_eq!(referrer(json!({ "referrer": "tenant" }), &[("Referer", "header")]), "tenant");
    assert_eq!(referrer(json!({}), &[("Referer", "header")]), "header");
    assert_eq!(referrer(json!({}), &[]), "<unknown>");
}

#[test]
fn consistent_reads_on_one_thread() {
    let body = send(json!({ "query": count(), "debug": true, "consistent": true })).expect(200).json();
    assert_eq!(body["data"], json!([{ "views": 4 }]));
    assert_eq!(body["stats"]["consistent"], true);
    assert_eq!(body["stats"]["max_threads"], 1);
}

#[test]
fn turbo_samples_only_a_table_that_can_be_sampled() {
    let turbo = |query: String| send(json!({ "query": query, "debug": true, "turbo": true }));
    let errors = turbo(format!("MATCH (events) SELECT count() WHERE project_id = 1 AND {DAY}"));
    assert_eq!(errors.expect(200).json()["stats"]["sample"], 0.1);
    assert_eq!(turbo(count()).rows(), json!([[4]]));
}

#[test]
fn a_dry_run_is_planned_and_not_run() {
    let failing = site_1("SELECT toUInt8(path)", "");
    send(json!({ "query": failing })).error(500, "clickhouse");

    let body = send(json!({ "query": failing, "dry_run": true })).expect(200).json();
    assert_eq!(keys(&body), ["data", "meta", "quota_allowance", "timing"]);
    assert_eq!([&body["data"], &body["meta"], &body["quota_allowance"]], [&json!([]), &json!([]), &json!({})]);

    let body = send(json!({ "query": failing, "dry_run": true, "debug": true })).expect(200).json();
    assert!(body["sql"].as_str().unwrap().contains("toUInt8"), "{body}");
    send(json!({ "query": site_1("SELECT nothing", ""), "dry_run": true })).error(400, "invalid_query");
}

#[test]
fn totals_cover_the_rows_beyond_the_limit() {
    let query = site_1("SELECT sum(duration_ms) AS ms BY path", "ORDER BY path LIMIT 1 TOTALS True");
    let body = API.query("web", &query).expect(200).json();
    assert_eq!(body["data"], json!([{ "path": "/", "ms": 300 }]));
    assert_eq!(body["totals"], json!({ "path": "", "ms": 1000 }));
}

#[test]
fn one_expression_can_have_two_names() {
    let body = API.query("web", &site_1("SELECT count() AS a, count() AS b, count() AS a", "")).expect(200).json();
    assert_eq!(body["data"], json!([{ "a": 4, "b": 4 }]));
    assert_eq!(body["meta"].as_array().unwrap().len(), 2);
}

#[test]
fn the_query_route_takes_its_dataset_from_the_body() {
    let post = |body: Value| API.post("/query", body.to_string());
    assert_eq!(post(json!({ "query": count(), "dataset": "web" })).rows(), json!([[4]]));
    assert_eq!(post(json!({ "query": count() })).rows(), json!([[4]]));
    post(json!({ "query": count(), "dataset": "wob" })).expect_error(404, "dataset", "dataset 'wob' does not exist");
}

#[test]
fn a_malformed_request_says_what_is_wrong() {
    API.post("/web/snql", "{").error(400, "json");
    API.post("/web/snql", "").error(400, "json");
    send(json!([])).error(400, "schema");
    send(json!({})).expect_error(400, "schema", "`query`");
    send(json!({ "query": count(), "debgu": true })).expect_error(400, "schema", "did you mean `debug`?");
    let error = send(json!({ "query": count(), "debug": "yes" })).error(400, "schema");
    assert_eq!([&error["path"], &error["schema"]], [&json!(["debug"]), &json!({ "type": "boolean" })]);
}

#[test]
fn a_wrong_path_or_method_gets_json_too() {
    API.query("wob", &count()).expect_error(404, "dataset", "dataset 'wob' does not exist");
    API.get("/no/such/route").error(404, "not_found");
    API.post("/health", "").error(405, "method");
}

#[test]
fn an_invalid_query_is_pointed_at() {
    let query = site_1("\nSELECT pth", "");
    let error = API.query("web", &query).error(400, "invalid_query");
    assert_eq!([&error["line"], &error["column"]], [2, 8]);
    let message = error["message"].as_str().unwrap();
    assert!(message.starts_with("Validation failed for entity page_views: "), "{message}");
    assert!(message.contains("did you mean `path`?") && message.ends_with("\n       ^^^"), "{message}");
}

#[test]
fn clickhouses_codes_are_passed_on() {
    let (illegal_type, cannot_parse) = (43, 6);
    for (select, status, code) in [("SELECT sum(path)", 400, illegal_type), ("SELECT toUInt8(path)", 500, cannot_parse)]
    {
        let response = send(json!({ "query": site_1(select, "") }));
        assert_eq!(response.error(status, "clickhouse")["code"], code);
        let body = response.json();
        assert_eq!(keys(&body), ["error", "experiments", "quota_allowance", "sql", "stats", "timing"]);
        assert_eq!(body["stats"]["error_code"], code);
    }
}

#[test]
fn the_api_outlasts_an_outage_of_clickhouse() {
    let relay = Relay::closed(DATABASE.server.port());
    let api = Api::start(relay.between(DATABASE.command("api")).arg("--http-ingest"));
    let query = format!("MATCH (page_views) SELECT count() WHERE site_id = 50 AND {DAY}");
    api.get("/health").expect(200);
    assert_eq!(api.query("web", &query).error(500, "clickhouse")["code"], -1);
    api.post("/ingest/page_views", page_view(50, json!({})).to_string()).error(503, "clickhouse");

    relay.open();
    api.ingest("page_views", [page_view(50, json!({}))]);
    assert_eq!(api.rows("web", &query), json!([[1]]));
}

#[test]
fn large_results_are_compressed_for_clients_that_take_zstd() {
    let ask = |query: &str, accepted| {
        API.post_with("/web/snql", &[("Accept-Encoding", accepted)], json!({ "query": query }).to_string())
    };
    let large = site_1("SELECT repeat('x', 2000) AS text", "LIMIT 1");
    let response = ask(&large, "gzip, zstd;q=0.5");
    assert_eq!(response.header("content-encoding"), Some("zstd"));
    assert_eq!(response.header("vary"), Some("Accept-Encoding"));
    let body: Value = serde_json::from_slice(&zstd::decode_all(&*response.body).unwrap()).unwrap();
    assert_eq!(body["data"][0]["text"], "x".repeat(2000));

    let small = site_1("SELECT 1 AS a", "LIMIT 1");
    for (query, accepted) in [(&large, "gzip"), (&large, "zstd;q=0"), (&small, "zstd")] {
        let response = ask(query, accepted);
        assert_eq!(response.header("content-encoding"), None, "{accepted}: {query}");
        assert_eq!(response.rows().as_array().unwrap().len(), 1);
    }
}

/// The status line of the answer. A client library would fail on a server that stops reading.
fn post_raw(path: &str, header: &str, body: &[u8]) -> String {
    let mut socket = TcpStream::connect(API.url.trim_start_matches("http://")).unwrap();
    write!(socket, "POST {path} HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n").unwrap();
    socket.write_all(body).unwrap();
    BufReader::new(socket).lines().next().unwrap().unwrap()
}

#[test]
fn a_body_over_the_limit_is_refused_before_it_ends() {
    const REFUSED: &str = "HTTP/1.1 413 Payload Too Large";
    for path in ["/web/snql", "/ingest/page_views"] {
        assert_eq!(post_raw(path, "Content-Length: 1000000000", b""), REFUSED);
    }
    let length = (16 << 20) + 1;
    let chunk = format!("{length:x}\r\n{}", " ".repeat(length));
    assert_eq!(post_raw("/web/snql", "Transfer-Encoding: chunked", chunk.as_bytes()), REFUSED);
}

#[test]
fn it_is_ready_and_times_the_stages_of_queries() {
    assert_eq!(API.get("/ready").expect(200).json(), json!({ "status": "ready" }));
    API.rows("web", &site_1("SELECT count()", ""));
    for stage in ["validate_schema", "prepare_query", "admit", "execute", "render"] {
        assert!(metric(&API, "nitrox_query_stage_seconds_count", stage) >= Some(1.0), "{stage}");
    }
}
