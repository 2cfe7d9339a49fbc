//! Subscriptions without Kafka. `scripts/check_subscriptions.py` has them with it.

mod grouping;
mod requests;
mod scheduling;

use std::fs;

use jiff::Timestamp;
use nitrox_testkit::{Api, Ended, PASSWORD, USER, eventually, request};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixtures::NITROX;

/// `nitrox dev`, with a ClickHouse that the test can reach too.
struct Dev {
    api: Api,
    clickhouse: String,
    data: TempDir,
}

impl Dev {
    fn start(data: TempDir, arguments: &[&str]) -> Self {
        let launch = NITROX.command("dev").arg("--data-dir").arg(data.path()).args(arguments);
        let mut api = Api::start(launch.env("CLICKHOUSE_USER", USER).env("CLICKHOUSE_PASSWORD", PASSWORD));
        Self { clickhouse: api.process.url_after("ClickHouse is at "), api, data }
    }

    /// `nitrox subscriptions`
    fn command(&self, arguments: &[&str]) -> Ended {
        let launch = NITROX.command("subscriptions").args(arguments);
        let launch = launch.env("CLICKHOUSE_HTTP_PORT", self.clickhouse.rsplit(':').next().unwrap());
        launch.env("CLICKHOUSE_USER", USER).env("CLICKHOUSE_PASSWORD", PASSWORD).run()
    }

    fn import(&self, lines: impl IntoIterator<Item = Value>) -> Ended {
        let file = self.data.path().join("import.jsonl");
        // As PowerShell's `>` saves an export.
        let text = format!("\u{feff}{}", nitrox_testkit::lines(lines)).replace('\n', "\r\n");
        fs::write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
        self.command(&["import", file.to_str().unwrap()])
    }

    fn sql(&self, sql: &str) -> String {
        let login = [("X-ClickHouse-User", USER), ("X-ClickHouse-Key", PASSWORD)];
        request("POST", &self.clickhouse, &login, sql.as_bytes()).expect(200).text().into_owned()
    }
}

fn id(number: usize) -> String {
    format!("0/{number:032x}")
}

/// A line to import.
fn line(dataset: &str, entity: &str, number: usize, request: Value, next: i64) -> Value {
    json!({ "id": id(number), "dataset": dataset, "entity": entity, "request": request, "next_window": iso(next) })
}

fn iso(seconds: i64) -> String {
    Timestamp::from_second(seconds).unwrap().strftime("%Y-%m-%dT%H:%M:%S").to_string()
}

fn now() -> i64 {
    Timestamp::now().as_second()
}

/// A request for `page_views`.
fn views(site: u64, select: &str, seconds: i64) -> Value {
    let query = format!("MATCH (page_views) {select}");
    json!({ "site_id": site, "query": query, "time_window": seconds, "resolution": seconds })
}

#[track_caller]
fn subscribe(api: &Api, request: &Value) -> String {
    let response = api.post("/web/page_views/subscriptions", request.to_string());
    response.expect(202).json()["subscription_id"].as_str().unwrap().to_owned()
}

fn unsubscribe(api: &Api, entity: &str, id: &str) {
    let response = request("DELETE", &format!("{}/{entity}/subscriptions/{id}", api.url), &[], &[]);
    assert_eq!(response.expect(202).text(), "ok");
}

/// Null if it is not listed.
fn status(api: &Api, id: &str) -> Value {
    let listed = api.get("/subscriptions").expect(200).json();
    listed["subscriptions"].as_array().unwrap().iter().find(|status| status["id"] == id).cloned().unwrap_or_default()
}

#[track_caller]
fn status_once(api: &Api, id: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let mut last = Value::Null;
    eventually("the status is as expected", || {
        last = status(api, id);
        holds(&last)
    });
    last
}
