//! Joins over the issues of project 1, which `world` lists.

use nitrox_testkit::Response;
use serde_json::{Value, json};

use super::world::{API, send, yesterday};

const LEFT: &str = "(e: events) -[attributes]-> (g: group_attributes)";
const INNER: &str = "(e: events) -[attributes_inner]-> (g: group_attributes)";

fn text(pattern: &str, select: &str, rest: &str) -> String {
    format!("MATCH {pattern} SELECT {select} WHERE {} AND {rest}", yesterday("e.timestamp"))
}

fn ask(pattern: &str, select: &str, rest: &str) -> Response {
    API.query("events", &text(pattern, select, rest))
}

/// The group of each error that passes, which must not depend on what else is selected.
#[track_caller]
fn groups(pattern: &str, conditions: &str) -> Value {
    let groups =
        |also| ask(pattern, &format!("arraySort(groupArray(e.group_id)), {also}"), conditions).rows()[0][0].take();
    let alone = groups("count()");
    assert_eq!([groups("max(g.group_id)"), groups("max(g.group_status)")], [alone.clone(), alone.clone()]);
    alone
}

#[test]
fn an_inner_join_keeps_the_rows_that_have_a_live_match_in_their_project() {
    assert_eq!(groups(INNER, "e.project_id = 1 AND g.project_id = 1"), json!([1, 1, 1, 2, 2]));
    assert_eq!(groups(INNER, "e.project_id IN (1, 2) AND g.project_id IN (1, 2)"), json!([1, 1, 1, 2, 2, 3]));
    assert_eq!(groups(INNER, "e.project_id = 1 AND g.group_status = 1"), json!([2, 2]));
}

#[test]
fn on_the_right_of_a_left_join_tenants_and_keys_only_narrow() {
    for condition in ["g.project_id = 1", "g.project_id = 2", "g.group_id = 2"] {
        assert_eq!(groups(LEFT, &format!("e.project_id = 1 AND {condition}")), json!([1, 1, 1, 2, 2, 3, 4]));
    }
    let rows = ask(LEFT, "count() BY g.group_id", "e.project_id = 1 AND g.group_id = 2 ORDER BY g.group_id").rows();
    assert_eq!(rows, json!([[0, 5], [2, 2]]));
}

#[test]
fn any_other_condition_on_the_right_needs_a_match_that_passes() {
    assert_eq!(groups(LEFT, "e.project_id = 1 AND g.group_status = 0"), json!([1, 1, 1]));
    assert_eq!(groups(LEFT, "e.project_id = 1 AND g.assignee_user_id IS NULL"), json!([2, 2]));
    assert_eq!(groups(LEFT, "e.project_id = 1 AND (g.group_id = 1 OR g.group_status = 1)"), json!([1, 1, 1, 2, 2]));
}

#[test]
fn a_condition_on_both_sides_sees_each_pair() {
    assert_eq!(groups(LEFT, "e.project_id = 1 AND (g.group_status = 1 OR e.group_id = 3)"), json!([2, 2, 3]));
    assert_eq!(
        groups(INNER, "e.project_id = 1 AND (g.group_status = 1 OR e.exception_stacks.type = 'IOError')"),
        json!([1, 2, 2])
    );
}

#[test]
fn a_tenant_reaches_a_side_through_the_keys_but_not_from_the_right_of_a_left_join() {
    assert_eq!(groups(INNER, "g.project_id = 2"), json!([3]));
    assert_eq!(groups(LEFT, "e.project_id = 2"), json!([3]));
    for (pattern, condition) in [(LEFT, "g.project_id = 1"), (INNER, "(e.project_id = 1 OR g.project_id = 1)")] {
        ask(pattern, "count()", condition).expect_error(
            400,
            "invalid_query",
            "missing required conditions for project_id",
        );
    }
}

#[test]
fn an_expression_sees_an_unmatched_row_as_zeros_and_nulls() {
    let select = "count() BY e.group_id, g.group_status + 10 AS status, isNull(g.assignee_user_id) AS free";
    let rows = ask(LEFT, select, "e.project_id = 1 ORDER BY e.group_id").rows();
    assert_eq!(rows, json!([[1, 10, 0, 3], [2, 11, 1, 2], [3, 10, 1, 1], [4, 10, 1, 1]]));
}

#[test]
fn three_sides_join_in_any_order() {
    let edges = ["(e: events) -[assigned]-> (a: groupassignee)", "(e: events) -[grouped]-> (m: groupedmessage)"];
    for pattern in [edges.join(", "), format!("{}, {}", edges[1], edges[0])] {
        assert_eq!(ask(&pattern, "count() BY m.id, a.user_id", "m.project_id = 1").rows(), json!([[1, 7, 3]]));
    }
    let rows = ask(
        &format!("{LEFT}, {}", edges[0]),
        "count() BY a.user_id, g.assignee_user_id",
        "e.project_id = 1 ORDER BY 1",
    )
    .rows();
    assert_eq!(rows, json!([[7, 7, 3], [8, null, 1]]));
}

#[test]
fn a_side_keeps_its_functions_tags_and_buckets() {
    let select = "countIf(notHandled()), uniq(e.tags[browser]), max(e.event_id), uniqExact(e.time) BY g.group_status";
    let rows = ask(INNER, select, "e.project_id = 1 ORDER BY g.group_status GRANULARITY 60").rows();
    assert_eq!(rows, json!([[0, 0, 2, format!("{:032}", 3), 3], [1, 2, 2, format!("{:032}", 5), 2]]));
    let rows =
        ask(INNER, "count() BY e.tags_key, e.tags_value", "e.project_id = 1 AND isHandled() = 1 ORDER BY 2").rows();
    assert_eq!(rows, json!([["browser", "Firefox", 2], ["browser", "Safari", 1], ["level", "error", 3]]));
}

#[test]
fn a_semi_join_is_used_only_where_a_row_has_one_match_at_most() {
    let count = |pattern, condition| {
        let response = send("/events/snql", json!({ "query": text(pattern, "count()", condition) }));
        (response.rows(), response.json()["sql"].as_str().unwrap().contains("SEMI JOIN"))
    };
    assert_eq!(count("(e: events) -[grouped]-> (m: groupedmessage)", "e.project_id = 1"), (json!([[5]]), true));
    assert_eq!(count("(m: groupedmessage) -[groups]-> (e: events)", "m.project_id = 1"), (json!([[5]]), false));
    assert_eq!(count(INNER, "e.project_id = 1 AND arrayJoin(array(g.group_id, 9)) > 0"), (json!([[10]]), false));
}

#[test]
fn a_join_follows_declared_relationships() {
    for (pattern, select, reason) in [
        ("(e: events) -[attribute]-> (g: group_attributes)", "count()", "did you mean `attributes`?"),
        ("(e: events) -[grouped]-> (g: group_attributes)", "count()", "leads to `groupedmessage`"),
        (&format!("{LEFT}, (x: events) -[grouped]-> (m: groupedmessage)"), "count()", "one connected tree"),
        (LEFT, "group_id", "starts with the alias of its side"),
    ] {
        ask(pattern, select, "e.project_id = 1").expect_error(400, "invalid_query", reason);
    }
}
