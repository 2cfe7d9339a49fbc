//! Creating, listing and deleting, where no scheduler runs.

use serde_json::{Value, json};

use super::{status, subscribe, unsubscribe, views};
use crate::fixtures::{API, DATABASE};

#[test]
fn a_subscription_is_listed_until_it_is_deleted_and_says_that_nothing_runs_it() {
    let request = views(600, "SELECT count()", 3600);
    let id = subscribe(&API, &request);
    let listed = status(&API, &id);
    assert_eq!((&listed["request"], &listed["last_result"]), (&request, &Value::Null));
    assert!(listed["next_window"].as_str().unwrap().ends_with(":00:00"), "{listed}");
    assert_eq!(listed["problem"], "no scheduler is running for `page_views`");
    let printed = DATABASE.command("subscriptions").run().stdout;
    assert!(printed.contains(&id) && printed.contains("no scheduler is running"), "{printed}");

    unsubscribe(&API, "events/events", &id);
    assert_eq!(status(&API, &id)["id"], id, "it is another entity's");
    for _ in 0..2 {
        unsubscribe(&API, "web/page_views", &id);
    }
    assert_eq!(status(&API, &id), Value::Null);
    API.get(&format!("/subscriptions/{id}/results")).error(404, "subscription");
}

#[test]
fn an_invalid_request_is_a_400_that_names_the_field() {
    let post = |path: &str, changes: Value| {
        let mut body = json!({ "project_id": 1, "query": "", "time_window": 60, "resolution": 60 });
        body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        API.post(&format!("/{path}/subscriptions"), body.to_string())
    };
    for (path, changes, field) in [
        ("events/events", json!({ "project_id": "1" }), "project_id"),
        ("events/events", json!({ "project_id": -1 }), "project_id"),
        ("events/events", json!({ "query": 1 }), "query"),
        ("events/events", json!({ "time_window": 59 }), "time_window"),
        ("events/events", json!({ "time_window": 86_401 }), "time_window"),
        ("events/events", json!({ "resolution": i64::MAX }), "resolution"),
        ("events/events", json!({ "resolution": null }), "resolution"),
        ("events/events", json!({ "tenant_ids": [] }), "tenant_ids"),
        ("events/events", json!({ "subscription_type": "rpc" }), "subscription_type"),
        ("metrics/metrics_sets", json!({}), "organization"),
        ("web/page_views", json!({}), "site_id"),
        ("events/transactions", json!({}), "entity"),
        ("metrics/org_metrics_counters", json!({}), "entity"),
    ] {
        let error = post(path, changes).error(400, "subscription");
        assert!(error["field"] == field && error["message"].as_str().unwrap().contains(field), "{error}");
    }
    for (path, query, text) in [
        ("events/events", "MATCH (events) SELECT cont()", "no function `cont`"),
        ("events/events", "MATCH (transactions) SELECT count()", "must match `events`"),
        ("events/events", "MATCH { MATCH (events) SELECT count() AS n } SELECT max(n)", "must match `events`"),
        ("events/events", "MATCH (events) SELECT count() WHERE timestamp > toDateTime('2024-01-02')", "time range"),
        ("events/events", "MATCH (events) SELECT count() AS n BY level HAVING n > 1", "HAVING"),
        ("events/events", "MATCH (events) SELECT count() BY level ORDER BY level ASC", "ORDER BY"),
        ("events/events", "MATCH (events) SELECT sum(message)", "Illegal type"),
        ("transactions/transactions", "MATCH (transactions) SELECT count() BY release", "BY on this entity"),
        ("transactions/transactions", "MATCH (transactions) SELECT count(), max(duration)", "more columns than 1"),
        ("metrics/metrics_counters", "MATCH (metrics_counters) SELECT sum(value) BY tags[3]", "lists no integers"),
    ] {
        let error = post(path, json!({ "query": query, "organization": 1 })).error(400, "invalid_query");
        assert!(error["field"] == "query" && error["message"].as_str().unwrap().contains(text), "{error}");
    }
    API.post("/events/events/subscriptions", "{").error(400, "invalid_query");
    API.post("/events/events/subscriptions", "[]").error(400, "subscription");
    post("evens/events", json!({})).error(404, "dataset");
}
