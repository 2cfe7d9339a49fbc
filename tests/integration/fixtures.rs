//! The binary, messages for it, and a server that tests share.

use std::fs;
use std::sync::LazyLock;

use nitrox_testkit::{Api, Database, Launch, Nitrox};
use serde_json::{Value, json};

pub(crate) static NITROX: Nitrox = Nitrox::at(env!("CARGO_BIN_EXE_nitrox"));

/// Shared because migrating is slow. A test that writes to it picks a tenant that no other has.
pub(crate) static DATABASE: LazyLock<Database> = LazyLock::new(|| NITROX.database().migrated());

/// Serves [`DATABASE`]. Site 1 has four page views, and site 2 has one.
pub(crate) static API: LazyLock<Api> = LazyLock::new(|| {
    let api = DATABASE.api();
    let view = |site, time: &str, path: &str, duration: u32, tags: Value| {
        let ts = format!("2024-01-02T{time}Z");
        page_view(site, json!({ "ts": ts, "request": { "path": path }, "duration_ms": duration, "tags": tags }))
    };
    let views = [
        view(1, "03:04:05", "/", 100, json!({ "campaign": "spring" })),
        view(1, "03:30:00", "/", 200, json!({ "campaign": "spring", "from": "/" })),
        view(1, "04:00:00", "/docs", 300, json!({ "from": "/" })),
        view(1, "05:59:59", "/it's", 400, json!({})),
        view(2, "03:04:05", "/secret", 500, json!({})),
    ];
    api.ingest("page_views", views);
    api
});

/// Starts a server with `config` as its config file.
pub(crate) fn configured(launch: Launch, config: &str) -> Api {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, config).unwrap();
    Api::start(launch.arg("--config").arg(file.path()))
}

/// The condition for the day that the messages are from.
pub(crate) const DAY: &str =
    "timestamp >= toDateTime('2024-01-02T00:00:00') AND timestamp < toDateTime('2024-01-03T00:00:00')";

/// A valid message for `page_views`, with the keys of `changes` in place of its own.
pub(crate) fn page_view(site: u64, changes: Value) -> Value {
    let mut message = json!({
        "site_id": site,
        "ts": "2024-01-02T03:04:05Z",
        "request": { "path": "/" },
        "visitor": "00000000-0000-4000-8000-00000000000a",
        "duration_ms": 1,
    });
    message.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    message
}

/// A query of site 1 on that day. `head` stands before the conditions, and `tail` after them.
pub(crate) fn site_1(head: &str, tail: &str) -> String {
    format!("MATCH (page_views) {head} WHERE site_id = 1 AND {DAY} {tail}")
}

/// The value of the first series of a metric that has `label` among its labels.
pub(crate) fn metric(api: &Api, name: &str, label: &str) -> Option<f64> {
    let text = api.get("/metrics").expect(200).text().into_owned();
    let series = text.lines().find(|line| line.starts_with(&format!("{name}{{")) && line.contains(label))?;
    series.rsplit(' ').next()?.parse().ok()
}
