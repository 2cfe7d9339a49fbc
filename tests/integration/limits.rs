//! What one query and one connection may take. Tests here use the sites from 800 up.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;
use std::time::Duration;

use nitrox_language::MAX_PARTS;
use nitrox_testkit::{Api, Database, eventually};
use serde_json::{Value, json};

use crate::access::{Bearer, guarded};
use crate::fixtures::{API, DATABASE, NITROX, configured, page_view, site_1};

fn connect(api: &Api, text: &str) -> TcpStream {
    let mut socket = TcpStream::connect(api.url.trim_start_matches("http://")).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    // A server that refuses a request stops reading it.
    let _ = socket.write_all(text.as_bytes());
    socket
}

/// Sends a request, of which `body` may be only the start.
fn open(api: &Api, length: usize, body: &str) -> TcpStream {
    connect(api, &format!("POST /web/snql HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n{body}"))
}

fn ask(api: &Api, query: &str) -> TcpStream {
    let body = json!({ "query": query }).to_string();
    open(api, body.len(), &body)
}

/// What arrives until the server hangs up, which it must.
fn rest(mut socket: TcpStream) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = socket.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A database whose page views go on for ever, slowly.
fn endless() -> Database {
    let database = NITROX.database();
    DATABASE.execute(&format!("CREATE DATABASE {}", database.name));
    database.execute(
        "CREATE VIEW page_views_local AS SELECT 1 AS site_id, toDateTime('2024-01-02') AS timestamp,
         number + sleep(0.05) AS duration_ms FROM system.numbers",
    );
    database
}

#[test]
fn a_query_has_limits_of_memory_and_of_its_result() {
    LazyLock::force(&API);
    let api = configured(DATABASE.command("api"), "limits: { query_memory_mib: 64, result_mib: 1 }");
    let hungry = site_1("SELECT max(arrayMax(range(plus(duration_ms, 10000000))))", "");
    assert_eq!(api.query("web", &hungry).error(400, "clickhouse")["code"], 241);
    API.query("web", &hungry).expect(200);
    // ClickHouse measures the first. The second is six times as large in JSON.
    let large = "repeat(toString(plus(duration_ms, copy)), 20000)";
    for (text, by) in [(large, "Limit for result"), ("repeat('\\001', 10000)", "1 MiB")] {
        let query = |rows| site_1(&format!("SELECT {text}, arrayJoin(range({rows})) AS copy"), "");
        api.query("web", &query(8)).expect_error(500, "clickhouse", by);
        api.query("web", &query(1)).expect(200);
    }
}

#[test]
fn a_query_has_a_limit_of_time() {
    let api = configured(endless().command("api"), "limits: { query_seconds: 1 }");
    assert_eq!(api.query("web", &site_1("SELECT max(duration_ms)", "")).error(500, "clickhouse")["code"], 159);
}

#[test]
fn a_query_is_cancelled_when_its_client_leaves_and_gives_up_its_turn() {
    let database = endless();
    let api = configured(database.command("api"), "limits: { query_seconds: 3600, running_queries: 1 }");
    let own = format!("system.processes WHERE current_database = '{}' AND query LIKE '%duration_ms%'", database.name);
    for _ in 0..2 {
        let socket = ask(&api, &site_1("SELECT max(duration_ms)", ""));
        eventually("the query runs", || DATABASE.count(&own) == 1);
        drop(socket);
        eventually("the query is gone", || DATABASE.count(&own) == 0);
    }
}

#[test]
fn slow_and_idle_connections_are_closed() {
    let api = configured(DATABASE.command("api"), "limits: { idle_seconds: 1, stall_seconds: 1 }");
    let connect = |text: &str| connect(&api, text);
    let (silent, half_a_head) = (connect(""), connect("GET /health HTTP/1.1\r\nHo"));
    let (idle, stalled) = (connect("GET /health HTTP/1.1\r\n\r\n"), open(&api, 100, "{"));
    let mut trickling = open(&api, 1_000_000, "{");
    eventually("the trickle is cut off", || trickling.write_all(b" ").is_err());
    assert_eq!([rest(silent), rest(half_a_head)], ["", ""]);
    assert!(rest(idle).starts_with("HTTP/1.1 200") && rest(stalled).starts_with("HTTP/1.1 408"));

    let padded = format!("GET /health HTTP/1.1\r\nPadding: {}", "x".repeat(64 << 10));
    assert!(rest(connect(&padded[..64 << 10])).starts_with("HTTP/1.1 431"));
}

#[test]
fn a_client_that_stops_reading_is_dropped() {
    // More than the sockets' buffers hold.
    let api = configured(DATABASE.command("api"), "limits: { idle_seconds: 3600, stall_seconds: 1 }");
    LazyLock::force(&API);
    let mut socket = ask(&api, &site_1("SELECT repeat('x', 1000000), arrayJoin(range(5))", ""));
    let mut status = [0; 12];
    socket.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    // Only once the server has closed its end does a write bring a reset.
    eventually("the server hangs up", || socket.write_all(b"\r\n").is_err());
    assert!(rest(socket).len() < 20_000_000);
}

#[test]
fn a_query_has_a_limit_of_parts_in_every_language() {
    let refused = |path, body: Value| API.post(path, body.to_string());
    let many = |part: &str| part.repeat(MAX_PARTS + 1);
    for select in [format!("array(1{})", many(",1")), format!("1{}", many("+1"))] {
        let query = site_1(&format!("SELECT {select}"), "");
        API.query("web", &query).expect_error(400, "invalid_query", "more than the limit of 250000");
    }
    let mql = json!({ "query": format!("sum(c:a/b@none){{a:[1{}]}}", many(",1")), "mql_context": {} });
    refused("/metrics/mql", mql).expect_error(400, "invalid_query", "more than the limit of 250000");
    let half = json!([format!("array(1{})", ",1".repeat(MAX_PARTS / 2)), "", "a"]);
    let pieces = json!({ "project": 1, "aggregations": [half, half] });
    refused("/query", pieces).expect_error(400, "invalid_query", "more than the limit of 250000");
    let values = json!({ "project": vec![1; MAX_PARTS] });
    refused("/query", values).expect_error(413, "body", "more than the limit of 250000 values");

    // A mistake is looked for in a second reading, which does not count.
    let query = site_1(&format!("SELECT array(1{}) ?", ",1".repeat(MAX_PARTS * 3 / 4)), "");
    API.query("web", &query).expect_error(400, "invalid_query", "found `?`");
}

#[test]
fn large_bodies_in_hand_are_bounded_and_keep_no_small_one_out() {
    let (api, most) = (DATABASE.api(), " ".repeat((16 << 20) - 1));
    let mut unfinished: Vec<_> = (0..7).map(|_| open(&api, 16 << 20, &most)).collect();
    let query = site_1("SELECT count()", "");
    let large = || {
        let mut status = [0; 12];
        let body = json!({ "query": query }).to_string() + &" ".repeat(600 << 10);
        open(&api, body.len(), &body).read_exact(&mut status).map(|()| status)
    };
    // A large query that comes while a body is still arriving may take its room, and then another body is needed.
    eventually("there is no room", || {
        unfinished.push(open(&api, 16 << 20, &most));
        large().is_ok_and(|status| &status == b"HTTP/1.1 429")
    });
    api.query("web", &query).expect(200);
    drop(unfinished);
    eventually("there is room", || large().is_ok_and(|status| &status == b"HTTP/1.1 200"));
}

#[test]
fn one_tenants_unfinished_posts_hold_up_no_other_tenants() {
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "limits: { stall_seconds: 3600 }").unwrap();
    let api = guarded(&DATABASE, &["--config", config.path().to_str().unwrap()]);
    let site = |id: u64| Bearer::of("web", json!({ "site_id": id }));
    let head = format!("POST /ingest/page_views HTTP/1.1\r\nAuthorization: Bearer {}\r\n", site(800).0);
    let unfinished = [(); 6].map(|()| connect(&api, &format!("{head}Transfer-Encoding: chunked\r\n\r\n")));
    api.get("/health").expect(200);
    // A few tenants share their part with the first, so one of several will do.
    let (sender, answers) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        for id in 801..805 {
            let (api, sender) = (&api, sender.clone());
            scope.spawn(move || sender.send(site(id).send(api, "POST /ingest/page_views", page_view(id, json!({})))));
        }
        let first = answers.recv_timeout(Duration::from_secs(50));
        drop(unfinished);
        first.unwrap().expect(200);
    });
}
