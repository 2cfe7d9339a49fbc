//! `DELETE /<storage>`. Tests here use the projects from 500 up. The example server tests rollups and restarts.

use std::sync::LazyLock;

use jiff::Timestamp;
use nitrox_testkit::{Response, request};
use serde_json::{Value, json};

use crate::fixtures::{API, NITROX};

static NOW: LazyLock<i64> = LazyLock::new(|| Timestamp::now().as_second());

fn delete(storage: &str, body: &Value) -> Response {
    request("DELETE", &format!("{}/{storage}", API.url), &[], body.to_string().as_bytes())
}

fn of(columns: Value) -> Value {
    json!({ "query": { "columns": columns }, "tenant_ids": { "referrer": "test" } })
}

fn occurrence(project: u64, group: u64, number: u64) -> Value {
    let (id, now) = (format!("{number:032x}"), *NOW);
    json!([2, "insert", {
        "organization_id": 1, "project_id": project, "group_id": group, "event_id": id, "primary_hash": id,
        "datetime": now, "platform": "rust", "message": "", "data": { "received": now },
        "occurrence_data": { "id": id, "type": 1, "issue_title": "", "detection_time": now, "fingerprint": [] },
    }, {}])
}

#[test]
fn deleting_the_latest_version_of_a_row_brings_no_older_one_back() {
    let database = NITROX.database().migrated();
    // Merges go on, but ClickHouse starts none by itself.
    database.execute("ALTER TABLE search_issues_local_v2 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0");
    let api = database.api();
    api.ingest("search_issues", [occurrence(1, 1, 7), occurrence(1, 2, 8), occurrence(1, 1, 9)]);
    api.ingest("search_issues", [occurrence(1, 2, 7), occurrence(1, 3, 8)]);
    let body = of(json!({ "project_id": [1], "group_id": [2] })).to_string();
    request("DELETE", &format!("{}/search_issues", api.url), &[], body.as_bytes()).expect(200);
    let left = "SELECT group_id FROM search_issues_local_v2 FINAL ORDER BY 1 SETTINGS apply_mutations_on_fly = 1";
    assert_eq!(database.rows(left), json!([[1], [3]]));
}

#[test]
fn only_rows_that_match_every_column_are_deleted() {
    let now = *NOW;
    API.ingest(
        "search_issues",
        [(500, 1), (500, 2), (501, 3), (502, 1)].map(|(project, group)| occurrence(project, group, group)),
    );
    let left = || {
        let [start, end] = [now - 60, now + 60].map(|time| Timestamp::from_second(time).unwrap());
        let range = format!("timestamp >= toDateTime('{start}') AND timestamp < toDateTime('{end}')");
        let select = "MATCH (search_issues) SELECT project_id, group_id WHERE project_id IN array(500, 501, 502)";
        API.rows("search_issues", &format!("{select} AND {range} ORDER BY project_id ASC"))
    };

    let mut body = of(json!({ "project_id": [500, 501], "group_id": [1, 3] }));
    let two = json!({ "data": { "search_issues_local_v2": { "data": [{ "rows_to_delete": 2 }] } } });
    for dry_run in [true, false] {
        body["dry_run"] = json!(dry_run);
        assert_eq!(delete("search_issues", &body).expect(200).json(), two);
    }
    assert_eq!(left(), json!([[500, 2], [502, 1]]));
    assert_eq!(delete("search_issues", &body).expect(200).json(), json!({ "data": { "search_issues_local_v2": {} } }));
}

#[test]
fn a_delete_that_is_not_understood_is_refused() {
    for (body, reason) in [
        (of(json!({ "group_id": [1] })), "must name `project_id`"),
        (of(json!({ "project_id": [509], "group": [1] })), "does not allow deletes by `group`"),
        (of(json!({ "project_id": [509], "group_id": [] })), "one or more values"),
        (of(json!({ "project_id": 509 })), "must be a list"),
        (of(json!({ "project_id": [null] })), "none of them null"),
        (of(json!({ "project_id": ["1) OR (1"] })), "`project_id`: expected an integer"),
        (json!({ "query": { "columns": { "project_id": [509] }, "attributes": {} } }), "needs a `query` of the form"),
        (json!({ "query": { "columns": { "project_id": [509] } }, "dryrun": true }), "cannot have `dryrun`"),
        (json!([]), "expected an object"),
    ] {
        delete("search_issues", &body).expect_error(400, "invalid_query", reason);
    }
    delete("errors", &of(json!({ "project_id": [509] }))).expect_error(400, "invalid_query", "not enabled");
    delete("search_issue", &json!({})).expect_error(404, "storage", "did you mean `search_issues`?");
}
