//! The JSON query body, over HTTP.

use serde_json::json;

use super::world::{send, time, with};

#[test]
fn the_path_or_the_body_names_the_dataset() {
    let count = json!({ "project": 1, "aggregations": [["count()", "", "n"]] });
    assert_eq!(send("/query", count.clone()).rows(), json!([[7]]));
    assert_eq!(send("/query", with(count.clone(), json!({ "dataset": "transactions" }))).rows(), json!([[3]]));
    assert_eq!(send("/discover/query", count).rows(), json!([[10]]));
}

#[test]
fn a_body_filters_groups_sorts_and_pages() {
    let body = json!({
        "project": [1], "from_date": time(2000), "to_date": time(86_400), "granularity": 86_400,
        "groupby": ["group_id", "time"], "aggregations": [["count()", "", "n"], ["uniq", "tags[browser]", "browsers"]],
        "conditions": [[["exception_stacks.type", "=", "KeyError"], ["group_id", "IN", [1, 2]]]],
        "having": [["n", ">", 0]], "orderby": ["n", "-group_id"], "limit": 2, "offset": 1, "totals": true,
    });
    let response = send("/events/query", body);
    assert_eq!(response.rows(), json!([[2, time(0), 2, 2], [1, time(0), 2, 2]]));
    assert_eq!(response.json()["totals"]["n"], 5);
}

#[test]
fn a_body_meets_the_demands_that_snql_does() {
    send("/query", json!({ "selected_columns": ["level"] })).expect_error(400, "invalid_query", "project_id");
    send("/query", json!({ "project": 1, "selected_columns": ["level"], "limit": 10_001 })).error(400, "invalid_query");
    send("/query", json!({ "project": 1, "selected_column": [] })).expect_error(400, "schema", "`selected_columns`");
}
