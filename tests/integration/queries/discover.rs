//! Which entity and storage answer a query of errors and transactions.

use serde_json::json;

use super::world::{API, error, send, transaction, yesterday};

fn text(select: &str, rest: &str) -> String {
    format!("MATCH (discover) SELECT {select} WHERE {} AND {rest}", yesterday("timestamp"))
}

#[test]
fn conditions_and_then_names_choose_the_entity() {
    for (select, condition, table, rows) in [
        ("count()", "1 = 1", "discover_local", json!([[10]])),
        ("count()", "type != 'transaction'", "errors_local", json!([[7]])),
        ("count()", "type = 'error'", "errors_local", json!([[7]])),
        ("count()", "type = 'transaction'", "transactions_local", json!([[3]])),
        ("count()", "(type = 'transaction' OR type = 'error')", "discover_local", json!([[10]])),
        ("uniq(group_id)", "1 = 1", "errors_local", json!([[4]])),
        ("count()", "notHandled() = 1", "errors_local", json!([[2]])),
        ("max(duration), apdex(duration, 300)", "1 = 1", "transactions_local", json!([[2000, 0.5]])),
        ("failure_rate()", "duration > 200", "transactions_local", json!([[0.5]])),
        ("count(), max(duration)", "type = 'error'", "errors_local", json!([[7, null]])),
        ("count(), max(duration), max(level)", "1 = 1", "discover_local", json!([[10, null, null]])),
    ] {
        let response = API.query("discover", &text(select, &format!("project_id = 1 AND {condition}")));
        assert_eq!((&*response.table(), response.rows()), (table, rows), "{select} where {condition}");
    }
}

#[test]
fn a_tag_reads_in_the_merge_table_as_it_does_in_each_part() {
    API.ingest("errors", [error(10, 1, 1, 0, json!({ "tags": [["transaction", "/cart"], ["sentry:user", "id:1"]] }))]);
    API.ingest("transactions", [transaction(10, 2, 1, 1, json!({}))]);
    let query = text("tags[transaction], tags[sentry:user], user", "project_id = 10 ORDER BY timestamp");
    assert_eq!(API.rows("discover", &query), json!([["/cart", "id:1", "id:1"], ["", "", null]]));
}

#[test]
fn a_consistent_query_reads_the_writers_storage_without_replaced_rows() {
    for level in ["error", "fatal"] {
        API.ingest("errors", [error(11, 1, 1, 0, json!({ "tags": [["level", level]] }))]);
    }
    let ask = |consistent, condition| {
        let query = text("level", &format!("project_id = 11 AND {condition} ORDER BY level"));
        let body = json!({ "query": query, "consistent": consistent });
        let response = send("/discover/snql", body.clone());
        json!([response.rows(), response.json()["stats"]["final"], send("/discover/explain", body).json()["storages"]])
    };
    assert_eq!(ask(false, "1 = 1"), json!([[["error"], ["fatal"]], false, ["errors_ro"]]));
    assert_eq!(ask(true, "1 = 1"), json!([[["fatal"]], true, ["errors"]]));
    assert_eq!(ask(true, "level = 'error'"), json!([[], true, ["errors"]]));
}

#[test]
fn a_condition_beside_an_absent_name_keeps_the_rows_of_both_parts() {
    let query = text("count()", "project_id = 1 AND (transaction != '/1' OR group_id = 1 OR duration > 50)");
    for disable in [json!([]), json!(["all"])] {
        assert_eq!(send("/discover/snql", json!({ "query": query, "disable": disable })).rows(), json!([[9]]));
    }
}
