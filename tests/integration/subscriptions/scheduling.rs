//! The scheduler's guarantees, in `dev`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use nitrox_testkit::Api;
use serde_json::{Value, json};
use tempfile::tempdir;

use super::{Dev, id, iso, now, status, status_once, subscribe, unsubscribe, views};
use crate::fixtures::{metric, page_view};

/// The payloads of a stream of results, once the server has opened it.
fn listen(api: &Api, id: &str, after: Option<i64>) -> impl Iterator<Item = Value> + use<> {
    let mut socket = TcpStream::connect(api.url.trim_start_matches("http://")).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let resume = after.map(|time| format!("Last-Event-ID: {time}\r\n")).unwrap_or_default();
    write!(socket, "GET /subscriptions/{id}/results HTTP/1.0\r\n{resume}\r\n").unwrap();
    let mut lines = BufReader::new(socket).lines().map(Result::unwrap);
    assert!(lines.by_ref().take_while(|line| !line.is_empty()).any(|line| line.ends_with("text/event-stream")));
    lines.filter_map(|line| Some(serde_json::from_str::<Value>(line.strip_prefix("data:")?).unwrap()["payload"].take()))
}

fn line(number: usize, request: Value, next: i64) -> Value {
    super::line("web", "page_views", number, request, next)
}

#[test]
fn each_window_has_one_result_in_order_through_a_restart() {
    let mut dev = Dev::start(tempdir().unwrap(), &[]);
    let live = subscribe(&dev.api, &views(1, "SELECT count() AS n", 1));
    let mut stream = listen(&dev.api, &live, None);
    let first = stream.next().unwrap();
    assert_eq!((&first["subscription_id"], &first["entity"]), (&json!(live), &json!("page_views")));
    assert_eq!(first["result"], json!({ "data": [{ "n": 0 }], "meta": [{ "name": "n", "type": "UInt64" }] }));
    unsubscribe(&dev.api, "web/page_views", &live);
    stream.for_each(drop);

    // The windows are long enough that none leaves the ring of results, however slow the restart is.
    let start = now() / 4 * 4 - 8;
    let seen = [(1, start - 4), (1, start - 1), (1, start), (2, start)];
    dev.api.ingest("page_views", seen.map(|(site, time)| page_view(site, json!({ "ts": iso(time) }))));
    dev.import([line(1, views(1, "SELECT count() AS n", 4), start)]);
    let mut stream = listen(&dev.api, &id(1), Some(0));
    let mut results = Vec::from_iter(stream.next());
    assert!(dev.api.process.stop().status.success(), "an open stream must not hold up the end");
    results.extend(stream);

    let (stopped, dev) = (now(), Dev::start(dev.data, &[]));
    for result in listen(&dev.api, &id(1), Some(start + 4 * (results.len() as i64 - 1))) {
        results.push(result);
        if start + 4 * (results.len() as i64 - 1) >= stopped {
            break;
        }
    }
    for (index, result) in results.iter().enumerate() {
        assert_eq!(result["timestamp"], iso(start + 4 * index as i64));
        assert_eq!(result["result"]["data"][0]["n"], [2, 1, 0][index.min(2)]);
    }
    let listed = status(&dev.api, &id(1));
    assert_eq!((&listed["problem"], &listed["last_result"]["rests_on_silence"]), (&Value::Null, &json!(false)));
}

#[test]
fn one_that_fails_is_stale_or_no_longer_fits_says_so_and_affects_no_other() {
    let dev = Dev::start(tempdir().unwrap(), &["--stale-threshold-seconds", "7200"]);
    let (api, start) = (&dev.api, now() / 600 * 600 - 1200);
    let view = |site| page_view(site, json!({ "ts": iso(start - 1), "duration_ms": site - 1 }));
    api.ingest("page_views", [1, 2, 3, 4].map(view));
    for (number, request) in [(8, views(1, "SELECT max(gone)", 600)), (9, json!({ "query": "" }))] {
        let values = format!("'{}', 'web', 'page_views', '{request}', {start}, false", id(number));
        dev.sql(&format!("INSERT INTO nitrox_subscriptions VALUES ({values})"));
    }
    // Site 1 divides by zero, which fails the query that the four share.
    let shared =
        (1..=4).map(|site| line(site, views(site as u64, "SELECT sum(intDiv(6, duration_ms)) AS n", 600), start));
    let imported = dev.import(shared.chain([line(5, views(2, "SELECT count()", 600), start - 60_000)]));
    assert_eq!(imported.stdout, "imported 5; 0 existed already\n");

    let first = |number| listen(api, &id(number), Some(0)).next().unwrap()["result"]["data"][0]["n"].take();
    assert_eq!([2, 3, 4].map(first), [6, 3, 2]);
    let says = |text| move |status: &Value| status["problem"].as_str().is_some_and(|problem| problem.contains(text));
    assert_eq!(status_once(api, &id(1), says("Division by zero"))["next_window"], iso(start));
    assert!(api.get("/metrics").text().contains("nitrox_subscription_failed_groups_total 1"));
    status_once(api, &id(8), says("no longer fits the definitions: Validation failed"));
    status_once(api, &id(9), says("no longer fits the definitions: `site_id` is missing"));

    // An alias cannot take the place of the tenant's column, or of the time's.
    let sly = views(2, "SELECT count() AS n, plus(1, 1) AS site_id, max(timestamp) AS timestamp", 600);
    dev.import([line(10, sly, start)]);
    assert_eq!(first(10), 1);

    let skipped =
        status_once(api, &id(5), |status| !status["last_result"].is_null())["skipped_as_stale"].as_i64().unwrap();
    assert!(skipped >= 90, "{skipped}");
    assert_eq!(metric(api, "nitrox_subscription_windows_total", "stale"), Some(skipped as f64));
    assert_eq!(listen(api, &id(5), Some(0)).next().unwrap()["timestamp"], iso(start - 60_000 + 600 * skipped));

    dev.sql("DELETE FROM page_views_local WHERE site_id = 1");
    assert_eq!(listen(api, &id(1), Some(0)).next().unwrap()["timestamp"], iso(start));
    status_once(api, &id(1), |status| status["problem"].is_null());

    let exported = dev.command(&["export"]).stdout;
    let lines: Vec<Value> = exported.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(dev.import(lines.clone()).stderr.contains("line 6: `query`"));
    let refused = dev.import([line(11, views(1, "SELECT sum(path)", 600), start)]).stderr;
    assert!(refused.contains("line 1: its query fails") && refused.contains("Illegal type"), "{refused}");
    unsubscribe(api, "web/page_views", &id(2));
    assert_eq!(dev.import(lines[..5].to_vec()).stdout, "imported 1; 4 existed already\n");
    assert_eq!(status(api, &id(2))["request"], lines[1]["request"]);

    // Nothing is left of a deleted one for another tenant's that takes its id.
    unsubscribe(api, "web/page_views", &id(3));
    dev.import([line(3, views(4, "SELECT sum(intDiv(6, duration_ms)) AS n", 600), start)]);
    assert_eq!(first(3), 2);

    dev.sql("RENAME TABLE nitrox_replacement_flags TO elsewhere");
    dev.import([line(12, views(1, "SELECT count()", 600), start)]);
    status_once(api, &id(12), says("its scheduler fails"));
    dev.sql("RENAME TABLE elsewhere TO nitrox_replacement_flags");
    status_once(api, &id(12), |status| status["problem"].is_null() && !status["last_result"].is_null());
}

#[test]
fn a_subscription_runs_though_its_tenant_can_ask_nothing() {
    let data = tempdir().unwrap();
    let config = data.path().join("nitrox.yaml");
    std::fs::write(&config, "quotas: { tenant: { concurrent_queries: 0 } }").unwrap();
    let (dev, request) =
        (Dev::start(data, &["--config", config.to_str().unwrap()]), views(1, "SELECT count() AS n", 1));
    dev.api.post("/web/page_views/subscriptions", request.to_string()).expect_error(429, "rate-limited", "`site_id=1`");
    dev.import([line(1, request, now() - 10)]);
    assert_eq!(listen(&dev.api, &id(1), None).next().unwrap()["result"]["data"], json!([{ "n": 0 }]));
}
