//! A server whose tables never merge, so that replaced rows stay, and the rows that tests share.

use std::env;
use std::sync::LazyLock;

use fastrand::Rng;
use jiff::Timestamp;
use nitrox_testkit::{Api, Database, Response};
use serde_json::{Value, json};

use crate::fixtures::NITROX;

/// The start of yesterday, in Unix seconds. Rows from long ago would expire.
pub(super) static START: LazyLock<i64> = LazyLock::new(|| (Timestamp::now().as_second() / 86_400 - 1) * 86_400);

pub(super) static DATABASE: LazyLock<Database> = LazyLock::new(|| {
    let database = NITROX.database().migrated();
    for table in ["errors_local", "transactions_local", "group_attributes_local"] {
        database.execute(&format!("SYSTEM STOP MERGES {table}"));
    }
    database
});

/// Splits whatever can be split.
pub(super) static API: LazyLock<Api> = LazyLock::new(|| {
    let api = Api::start(DATABASE.command("api").args(["--http-ingest", "--split-above-rows", "1"]));
    store_issues(&api);
    store_metrics(&api);
    api
});

/// Project 1 has these, and project 2 has groups of the same numbers that must never match.
///
/// | Group | Errors | Status | Assignee | In `groupedmessage` | In `groupassignee` |
/// |---|---|---|---|---|---|
/// | 1 | 3 | 0, which replaced 1 | 7 | yes | user 7 |
/// | 2 | 2 | 1 | | yes | |
/// | 3 | 1 | no attributes | | | user 8 |
/// | 4 | 1 | deleted | | deleted | |
/// | 5 | 0 | 0 | 7 | yes | |
///
/// It also has transactions of 100, 500 and 2000 ms.
fn store_issues(api: &Api) {
    let errors = [1, 1, 1, 2, 2, 3, 4].into_iter().zip(1..).map(|(group, id)| {
        let (kind, browser) = if id % 2 == 1 { ("KeyError", "Firefox") } else { ("IOError", "Safari") };
        let data = json!({
            "tags": [["browser", browser], ["level", "error"]],
            "exception": { "values": [{ "type": kind, "mechanism": { "handled": group != 2 } }] },
        });
        error(1, id, group, id as i64 * 1000, data)
    });
    api.ingest("errors", errors.chain([error(2, 8, 3, 0, json!({}))]));
    let transactions = [(11, 100), (12, 500), (13, 2000)];
    api.ingest("transactions", transactions.map(|(id, ms)| transaction(1, id, 3600, ms, json!({}))));

    api.ingest("group_attributes", [attributes(1, 1, 1, None), attributes(1, 4, 0, None)]);
    let deleted = with(attributes(1, 4, 0, None), json!({ "group_deleted": true }));
    let groups = [(1, 1, 0, Some(7)), (1, 2, 1, None), (1, 5, 0, Some(7)), (2, 1, 2, Some(9)), (2, 3, 2, Some(9))];
    let groups = groups.map(|(project, group, status, user)| attributes(project, group, status, user));
    api.ingest("group_attributes", groups.into_iter().chain([deleted]));
    DATABASE.execute(
        "INSERT INTO groupedmessage_local (project_id, id, status, record_deleted)
         VALUES (1, 1, 0, 0), (1, 2, 1, 0), (1, 4, 0, 1), (1, 5, 0, 0), (2, 3, 2, 0)",
    );
    DATABASE.execute(
        "INSERT INTO groupassignee_local (project_id, group_id, user_id) VALUES (1, 1, 7), (1, 3, 8), (2, 2, 9)",
    );
}

/// The metrics of project 1, by the numbers of [`mql_context`].
fn store_metrics(api: &Api) {
    let (prod, dev) = ((20, "prod"), (21, "dev"));
    let buckets = [
        (1, "c", 0, prod, json!(10)),
        (1, "c", 0, dev, json!(30)),
        (1, "c", 1, prod, json!(40)),
        (2, "c", 0, prod, json!(5)),
        (2, "c", 2, prod, json!(15)),
        (3, "s", 0, prod, json!([1, 2])),
        (3, "s", 1, prod, json!([2, 3, 4])),
        (4, "d", 0, prod, json!([1, 2, 3])),
        (4, "d", 0, dev, json!([4, 10])),
    ];
    let message = |(metric, kind, hour, _, value): &(u8, &str, i64, _, Value), env: Value| {
        json!({
            "use_case_id": "shop", "org_id": 1, "project_id": 1, "metric_id": metric, "type": kind, "value": value,
            "timestamp": *START + hour * 3600, "retention_days": 90, "tags": { "10": env }, "sampling_weight": 2,
        })
    };
    api.ingest("metrics_raw", buckets.iter().map(|bucket| message(bucket, json!(bucket.3.0))));
    api.ingest("generic_metrics_counters_raw", buckets.iter().map(|bucket| message(bucket, json!(bucket.3.1))));
}

/// Yesterday, in project 1. `rollup` has the keys besides `granularity`.
pub(super) fn mql_context(rollup: Value) -> Value {
    json!({
        "start": time(0),
        "end": time(86_400),
        "scope": { "org_ids": [1], "project_ids": [1], "use_case_id": "shop" },
        "rollup": with(json!({ "granularity": 3600 }), rollup),
        "indexer_mappings": {
            "c:shop/visits@none": 1, "c:shop/orders@none": 2, "s:shop/users@none": 3, "d:shop/wait@second": 4,
            "env": 10, "prod": 20, "dev": 21,
        },
    })
}

pub(super) fn error(project: u64, id: u64, group: u64, second: i64, data: Value) -> Value {
    let event = json!({
        "project_id": project, "event_id": hex_id(id), "group_id": group, "primary_hash": hex_id(group),
        "platform": "python", "message": format!("error {}", id % 5), "datetime": time(second),
        "data": with(json!({ "type": "error" }), data),
    });
    json!([2, "insert", event, {}])
}

pub(super) fn transaction(project: u64, id: u64, second: i64, ms: u32, data: Value) -> Value {
    let (end, status) = ((*START + second) as f64, if ms > 1000 { "internal_error" } else { "ok" });
    let trace = json!({ "trace_id": hex_id(id % 7), "span_id": format!("{id:x}"), "op": "http", "status": status });
    let own = json!({
        "type": "transaction", "transaction": format!("/{}", id % 3), "contexts": { "trace": trace },
        // A little more, since the duration is rounded down.
        "start_timestamp": end - (f64::from(ms) + 0.5) / 1000.0, "timestamp": end,
    });
    json!([2, "insert", { "project_id": project, "event_id": hex_id(id), "data": with(own, data) }, {}])
}

pub(super) fn attributes(project: u64, group: u64, status: u8, user: Option<u64>) -> Value {
    json!({ "project_id": project, "group_id": group, "status": status, "assignee_user_id": user, "first_seen": time(0) })
}

pub(super) fn hex_id(number: u64) -> String {
    format!("{number:032x}")
}

/// This many seconds into yesterday, as results show it.
pub(super) fn time(second: i64) -> String {
    Timestamp::from_second(*START + second).unwrap().strftime("%Y-%m-%dT%H:%M:%S+00:00").to_string()
}

/// The condition that `column` lies between two [`time`]s.
pub(super) fn between(column: &str, start: i64, end: i64) -> String {
    format!("{column} >= toDateTime('{}') AND {column} < toDateTime('{}')", time(start), time(end))
}

pub(super) fn yesterday(column: &str) -> String {
    between(column, 0, 86_400)
}

pub(super) fn with(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

/// Sends a request with `debug` on.
pub(super) fn send(path: &str, body: Value) -> Response {
    API.post(path, with(body, json!({ "debug": true })).to_string())
}

/// A generator for each round of a property test. `NITROX_ROUNDS` asks for more than `usual`.
pub(super) fn rounds(usual: u64) -> impl Iterator<Item = Rng> {
    let count = env::var("NITROX_ROUNDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).map(Rng::with_seed)
}

pub(super) fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}
