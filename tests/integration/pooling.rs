//! Small posts that arrive together share an insert, and each has an outcome of its own.

use std::io::{Read, Write};
use std::net::TcpStream;

use nitrox_testkit::{Api, lines};
use serde_json::{Value, json};

use crate::access::{Bearer, guarded};
use crate::fixtures::{NITROX, page_view};

struct Post {
    parameters: &'static str,
    token: String,
    body: String,
    /// Whether its client hangs up without waiting.
    leaves: bool,
}

fn post(site: u64, durations: Value) -> Post {
    let views =
        durations.as_array().unwrap().iter().map(|duration| page_view(site, json!({ "duration_ms": duration })));
    Post { parameters: "", token: Bearer::admin().0, body: lines(views), leaves: false }
}

/// Sends them all while the server is frozen. Returns the status and the answer of each whose client stays.
fn together(api: &mut Api, posts: Vec<Post>) -> Vec<(u16, Value)> {
    api.process.signal("STOP");
    let send = |Post { parameters, token, body, leaves }| {
        let mut socket = TcpStream::connect(api.url.trim_start_matches("http://")).unwrap();
        let head = format!("POST /ingest/page_views{parameters} HTTP/1.1\r\nConnection: close\r\nHost: localhost");
        let length = body.len();
        let request = format!("{head}\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n{body}");
        socket.write_all(request.as_bytes()).unwrap();
        (!leaves).then_some(socket)
    };
    let sockets: Vec<_> = posts.into_iter().filter_map(send).collect();
    api.process.signal("CONT");
    let receive = |mut socket: TcpStream| {
        let mut text = String::new();
        socket.read_to_string(&mut text).unwrap();
        (text[9..12].parse().unwrap(), serde_json::from_str(text.split_once("\r\n\r\n").unwrap().1).unwrap())
    };
    sockets.into_iter().map(receive).collect()
}

#[test]
fn posts_share_inserts_and_none_suffers_for_another() {
    let database = NITROX.database().migrated();
    let mut api = guarded(&database, &[]);
    let stored = |rows: usize| (200, json!({ "rows": rows, "skipped": 0, "replacements": 0 }));

    let answers = together(&mut api, (0..60).map(|_| post(1, json!([1]))).collect());
    assert_eq!(answers, vec![stored(1); 60]);
    let inserts = "SELECT max(max_block_number) FROM system.parts WHERE database = currentDatabase() AND table = 'page_views_local'";
    assert!(database.rows(inserts)[0][0].as_u64().unwrap() < 30);

    database.execute("ALTER TABLE page_views_local ADD CONSTRAINT unlucky CHECK duration_ms != 13");
    let fenced = |own: u64, post| Post { token: Bearer::of("web", json!({ "site_id": [own] })).0, ..post };
    let mut posts: Vec<_> = (0..10).map(|_| post(2, json!([1, 2]))).collect();
    posts.extend([
        post(3, json!([1, "slow"])),
        fenced(4, Post { body: post(4, json!([1])).body + &post(5, json!([1])).body, ..post(4, json!([])) }),
        Post { parameters: "?invalid=dead-letter", ..post(6, json!([1, "slow"])) },
        post(7, json!([1, 13])),
        fenced(8, Post { parameters: "?invalid=report", ..post(8, json!([13, 1])) }),
        Post { leaves: true, ..post(99, json!([1])) },
        post(9, json!([1, 2, 3])),
    ]);
    let answers = together(&mut api, posts);
    assert_eq!(answers[..10], vec![stored(2); 10]);
    let failure = |index: usize| (answers[index].0, answers[index].1["error"]["line"].as_u64().unwrap());
    assert_eq!([10, 11, 13].map(failure), [(400, 2), (403, 2), (400, 2)]);
    assert_eq!(answers[12].1, json!({ "rows": 1, "skipped": 0, "replacements": 0, "dead_letters": 1 }));
    assert_eq!(answers[14].1["rejects"], json!([{ "reason": "ClickHouse refuses the row", "count": 1, "lines": [1] }]));
    assert_eq!(answers[15], stored(3));
    for (count, table) in [("count()", "page_views_local"), ("sum(views)", "page_views_hourly_local")] {
        let sql = format!("SELECT site_id, {count} FROM {table} WHERE site_id < 99 GROUP BY site_id ORDER BY site_id");
        assert_eq!(database.rows(&sql), json!([[1, 60], [2, 20], [6, 1], [8, 1], [9, 3]]));
    }
    assert_eq!(database.count("nitrox_dead_letters"), 1);
}
