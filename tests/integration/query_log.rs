//! Requests are recorded, and can be queried in their turn.

use nitrox_testkit::{Api, Database, eventually};
use serde_json::json;

use crate::fixtures::NITROX;

const RANGE: &str = "timestamp >= toDateTime('2020-01-01') AND timestamp < toDateTime('2100-01-01')";

fn recording(database: &Database) -> Api {
    Api::start(database.command("api").env("RECORD_QUERIES", "1"))
}

#[test]
fn every_outcome_is_recorded_but_a_dry_run() {
    let database = NITROX.database().migrated();
    let mut api = recording(&database);
    let good =
        format!("MATCH (events) SELECT count() BY level WHERE project_id IN (3, 4) AND tags[a] LIKE 'b%' AND {RANGE}");
    let send = |referrer: &str, query: &str, dry_run: bool| {
        let body =
            json!({ "query": query, "dry_run": dry_run, "tenant_ids": { "referrer": referrer, "organization_id": 7 } });
        api.post("/events/snql", body.to_string()).status
    };
    assert_eq!(send("dry", &good, true), 200);
    assert_eq!(send("good", &good, false), 200);
    assert_eq!(send("failing", &good.replace("count()", "sum(level)"), false), 400);
    assert_eq!(send("refused", "MATCH (nothing)", false), 400);
    assert_eq!(api.post("/web/snql", b"\xff").status, 400);
    // What is still queued is stored on the way out.
    api.process.stop();

    let api = database.api();
    let logged = |columns: &str| {
        api.rows("querylog", &format!("MATCH (querylog) SELECT {columns} WHERE {RANGE} ORDER BY referrer"))
    };
    let expected = json!([
        ["<unknown>", "web", "invalid-request", [], null, []],
        ["failing", "events", "error", [3, 4], 7, ["errors_local"]],
        ["good", "events", "success", [3, 4], 7, ["errors_local"]],
        ["refused", "events", "invalid-request", [], 7, []],
    ]);
    assert_eq!(
        logged("referrer, dataset, status, projects, organization, clickhouse_queries.clickhouse_table"),
        expected
    );
    let details = logged(
        "clickhouse_queries.groupby_columns, clickhouse_queries.where_mapping_columns, JSONExtractString(request_body, 'query')",
    );
    assert_eq!(
        details[2],
        json!([[["errors_local.level"]], [["errors_local.tags.key", "errors_local.tags.value"]], good])
    );
}

#[test]
fn what_cannot_be_recorded_is_counted_and_fails_no_query() {
    let database = NITROX.database().migrated();
    database.execute("DROP TABLE querylog_local");
    let api = recording(&database);
    let query = format!("MATCH (events) SELECT count() WHERE project_id = 1 AND {RANGE}");
    let dropped = |reason: &str| {
        api.get("/metrics").text().contains(&format!("nitrox_query_log_dropped_total{{reason=\"{reason}\"}} 1\n"))
    };
    assert_eq!(api.rows("events", &query), json!([[0]]));
    eventually("the failed insert is counted", || dropped("not_stored"));
    assert_eq!(api.rows("events", &(query + &" ".repeat(9 << 20))), json!([[0]]));
    assert!(dropped("queue_full"));
}
