//! Very large queries. Work that grew with the square of their size would outlast the test's patience.

use serde_json::json;

use super::world::{API, hex_id, mql_context, send, with, yesterday};

const MANY: u64 = 100_000;

fn list(count: u64, item: impl Fn(u64) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

fn snql(head: &str, tail: &str) -> String {
    format!("MATCH (events) SELECT {head} WHERE project_id = 1 AND {} {tail}", yesterday("timestamp"))
}

#[test]
fn snql_takes_100_000_ids() {
    let ids = list(MANY, |id| format!("'{}'", hex_id(id + 6)));
    assert_eq!(API.rows("events", &snql("count()", &format!("AND event_id IN tuple({ids})"))), json!([[2]]));
    let query = format!(
        "MATCH (e: events) -[attributes_inner]-> (g: group_attributes) SELECT count()
         WHERE e.project_id = 1 AND {} AND g.group_id IN array({})",
        yesterday("e.timestamp"),
        list(MANY, |id| (id + 2).to_string())
    );
    assert_eq!(API.rows("events", &query), json!([[2]]));
}

#[test]
fn a_json_body_takes_100_000_ids() {
    let ids: Vec<_> = (2..MANY + 2).collect();
    let body = json!({ "project": 1, "aggregations": [["count()", "", "n"]], "conditions": [["group_id", "IN", ids]] });
    assert_eq!(send("/query", body).rows(), json!([[4]]));
}

#[test]
fn mql_takes_100_000_ids() {
    let scope = json!({ "org_ids": [1], "project_ids": Vec::from_iter(0..MANY), "use_case_id": "shop" });
    let query = format!("sum(c:shop/visits@none){{env:[{}]}}", list(MANY, |id| (id + 21).to_string()));
    let context = with(mql_context(json!({})), json!({ "scope": scope }));
    assert_eq!(send("/metrics/mql", json!({ "query": query, "mql_context": context })).rows(), json!([[30.0]]));
}

#[test]
fn a_short_query_cannot_stand_for_an_enormous_one() {
    let (numbers, times) = (list(20_000, |number| number.to_string()), |text: &str| list(20_000, |_| text.to_owned()));
    let doubling = list(60, |level| format!("plus(a{level}, a{level}) AS a{}", level + 1));
    for (query, reason) in [
        (snql(&format!("abs(1) AS a0, {doubling}"), ""), "expand the query"),
        (snql(&format!("array({numbers})"), &format!("ORDER BY {}", times("1"))), "expand the query"),
        (snql(&format!("{} ARRAY JOIN {}", times("tags.value"), times("tags.key")), ""), "ARRAY JOIN can have"),
        (snql(&format!("arrayMap(({}) -> array({}), tags.key)", times("`x`"), times("`y`")), ""), "a lambda can have"),
    ] {
        API.query("events", &query).expect_error(400, "invalid_query", reason);
    }
    let query = snql(&format!("arraySlice(arrayMap((`x`) -> abs(`x`), {}), {numbers})", times("tags.key")), "");
    let planned = send("/events/snql", json!({ "query": query, "dry_run": true })).expect(200).json();
    assert!(planned["sql"].as_str().unwrap().len() < 2 * query.len());
}

#[test]
fn a_join_can_have_very_many_keys() {
    let query = format!(
        "MATCH (e: events) -[attributes]-> (g: group_attributes) SELECT count() BY {} WHERE e.project_id = 1 AND {}",
        list(30_000, |key| format!("e.tags[{key}]")),
        yesterday("e.timestamp")
    );
    let planned = send("/events/snql", json!({ "query": query, "dry_run": true })).expect(200).json();
    assert_eq!(planned["sql"].as_str().unwrap().matches("indexOf").count(), 30_000);
}
