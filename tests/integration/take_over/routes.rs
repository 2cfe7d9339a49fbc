//! Forwarding to Snuba, and the routes under `/tests/`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use jiff::Timestamp;
use nitrox_testkit::{Api, Relay, request};
use serde_json::json;

use super::{by_group, error_event, merge};
use crate::fixtures::{API, DATABASE, NITROX, page_view, site_1};

/// Stands for Snuba. It answers 418, with the request as it arrived.
fn echo() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming() {
            let (mut socket, mut head) = (BufReader::new(socket.unwrap()), String::new());
            while socket.read_line(&mut head).unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut seen = head.into_bytes();
            socket.by_ref().take(length.unwrap_or(0)).read_to_end(&mut seen).unwrap();
            let head = "HTTP/1.1 418 Teapot\r\nContent-Type: application/x-echo\r\nConnection: close\r\n\r\n";
            socket.get_mut().write_all(&[head.as_bytes(), &seen].concat()).unwrap();
        }
    });
    url
}

#[test]
fn only_what_nitrox_lacks_is_forwarded() {
    let api = Api::start(DATABASE.command("api").args(["--forward-to", &echo()]));
    let query = |text: &str| json!({ "query": text }).to_string().into_bytes();
    let id = "0/0123456789abcdef0123456789abcdef";
    let forwarded = [
        ("POST", "/rpc/EndpointTimeSeries/v1", b"\x00\xff\n".to_vec()),
        ("POST", "/events_analytics_platform/snql", query("anything")),
        ("POST", "/query", br#"{"dataset": "events_analytics_platform", "query": "anything"}"#.to_vec()),
        ("POST", "/events/snql", query("MATCH (eap_items) SELECT count()")),
        ("POST", "/events/snql", query("MATCH { MATCH STORAGE(eap_items) SELECT count() AS n } SELECT max(n)")),
        ("POST", "/events_analytics_platform/eap_items/subscriptions", b"{}".to_vec()),
        ("DELETE", &format!("/events_analytics_platform/eap_items/subscriptions/{id}"), Vec::new()),
        ("DELETE", "/eap_items", b"{}".to_vec()),
    ];
    for (method, path, body) in &forwarded {
        let response = request(method, &format!("{}{path}", api.url), &[("Referer", "a.b"), ("Cookie", "c=d")], body);
        let seen = response.expect(418).text();
        assert!(seen.starts_with(&format!("{method} {path} ")) && response.body.ends_with(body), "{seen}");
        assert!(seen.contains("referer: a.b") && !seen.contains("c=d"), "{seen}");
        assert_eq!(response.header("content-type"), Some("application/x-echo"));
    }

    let count = site_1("SELECT count()", "");
    assert_eq!(API.rows("web", &count), api.rows("web", &count));
    api.query("web", "MATCH (page_views) SELECT count()").expect_error(400, "invalid_query", "Validation failed");
    for path in ["/rpc/%2e%2e/v1", "/tests/events_analytics_platform/drop", "/admin"] {
        api.post(path, "").expect(404);
    }
    API.post("/rpc/EndpointTimeSeries/v1", "").expect_error(404, "not_found", "--forward-to");

    let down = Relay::closed(DATABASE.server.port());
    let api = Api::start(DATABASE.command("api").args(["--forward-to", &format!("http://127.0.0.1:{}", down.port)]));
    api.post("/rpc/EndpointTimeSeries/v1", "").expect_error(502, "forward", "127.0.0.1");
}

#[test]
fn the_test_routes_fill_change_and_empty_tables_before_they_answer() {
    let database = NITROX.database().migrated();
    database.execute("SYSTEM STOP MERGES errors_local");
    let api = Api::start(database.command("api").arg("--test-routes"));
    let post =
        |path: &str, body: String| assert_eq!(api.post(&format!("/tests/{path}"), body).expect(200).text(), "ok");

    post("entities/events/insert", format!("{:#}", json!([error_event(1, 1, 1), error_event(1, 2, 2)])));
    post("events/eventstream", error_event(1, 3, 2).to_string());
    assert_eq!(by_group(&api, 1), json!([[1, 1], [2, 2]]));
    post("events/eventstream", merge(1, 2, 1).to_string());
    assert_eq!(by_group(&api, 1), json!([[1, 3]]));

    let outcome = json!({ "org_id": 1, "outcome": 0, "timestamp": Timestamp::now().to_string() });
    post("entities/outcomes/insert", json!([outcome]).to_string());
    let file = format!("--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n{}\r\n", page_view(1, json!({})));
    let form = [("Content-Type", "multipart/form-data; boundary=b")];
    api.post_with("/tests/entities/page_views/insert_bytes", &form, file.repeat(2) + "--b--\r\n").expect(200);
    api.post("/tests/entities/events/insert", "[{}]").expect(400);
    api.post("/tests/entities/nothing/insert", "[]").expect(404);
    api.get("/tests/error").expect(500);

    let query = "MATCH (events) SELECT count()";
    let subscription = json!({ "project_id": 1, "query": query, "time_window": 60, "resolution": 60 });
    api.post("/events/events/subscriptions", subscription.to_string()).expect(202);
    let counts = || ["errors_local", "outcomes_hourly_local", "page_views_local"].map(|table| database.count(table));
    assert_eq!(counts(), [5, 1, 2]);
    post("events/drop", String::new());
    post("outcomes/drop", String::new());
    assert_eq!(counts(), [0, 0, 2]);
    assert_eq!(api.get("/subscriptions").json()["subscriptions"], json!([]));
    post("events/eventstream", error_event(1, 3, 2).to_string());
    assert_eq!(by_group(&api, 1), json!([[2, 1]]));
}
