//! MQL over the metrics that `world` lists.

use nitrox_testkit::Response;
use serde_json::{Value, json};

use super::world::{mql_context, send, time, with};

/// Writes out the names of metrics.
fn ask_with(dataset: &str, query: &str, context: Value) -> Response {
    let names = [
        ("VISITS", "c:shop/visits@none"),
        ("ORDERS", "c:shop/orders@none"),
        ("USERS", "s:shop/users@none"),
        ("WAIT", "d:shop/wait@second"),
    ];
    let query = names.iter().fold(query.to_owned(), |query, (short, name)| query.replace(short, name));
    send(&format!("/{dataset}/mql"), json!({ "query": query, "mql_context": context }))
}

fn ask(query: &str, rollup: Value) -> Response {
    ask_with("metrics", query, mql_context(rollup))
}

#[track_caller]
fn value(query: &str) -> Value {
    ask(query, json!({})).rows()[0][0].take()
}

#[test]
fn each_type_of_metric_has_its_aggregates() {
    assert_eq!(value("sum(VISITS)"), 80.0);
    assert_eq!(value("uniq(USERS)"), 4);
    let values = ["min", "max", "avg", "sum", "count", "quantiles(0.5)", "quantiles(0, 1)"]
        .map(|name| value(&format!("{name}(WAIT)")));
    assert_eq!(json!(values), json!([1.0, 10.0, 4.0, 20.0, 5, 3.0, [1.0, 10.0]]));
}

#[test]
fn chains_of_arithmetic_mean_what_they_say() {
    assert_eq!(value("sum(VISITS) + sum(ORDERS) - uniq(USERS)"), 96.0);
    assert_eq!(value("sum(VISITS) * 2.5 / 4"), 50.0);
    assert_eq!(value("-sum(VISITS) - sum(ORDERS) * 2 - 1"), -121.0);
    assert_eq!(value("abs(min(WAIT){env:prod} - max(WAIT){env:dev})"), 9.0);
}

#[test]
fn a_bucket_that_any_term_lacks_is_left_out() {
    let hourly = || json!({ "interval": 3600 });
    let reads = |response: &Response| response.json()["sql"].as_str().unwrap().matches("_local").count();
    let response = ask("sum(VISITS) / sum(ORDERS)", hourly());
    assert_eq!((response.rows(), reads(&response)), (json!([[8.0, time(0)]]), 1));
    let response = ask("(sum(ORDERS) / uniq(USERS)) by env", hourly());
    assert_eq!((response.rows(), reads(&response)), (json!([[2.5, 20, time(0)]]), 2));
}

#[test]
fn totals_are_of_the_result_in_one_read_and_of_each_term_in_a_join() {
    for (query, rollup, total) in [
        ("sum(VISITS)", json!({ "interval": 3600 }), 80.0),
        ("sum(VISITS) / sum(ORDERS)", json!({ "interval": 3600 }), 8.0),
        ("(sum(VISITS) / sum(ORDERS)) by env", json!({}), 2.5),
        ("sum(ORDERS) / uniq(USERS)", json!({ "interval": 3600 }), 5.0),
        ("sum(VISITS) by env / sum(ORDERS)", json!({ "interval": 3600 }), 4.0),
        // As in Snuba, a term with neither keys nor an interval has no total.
        ("sum(VISITS) by env + sum(ORDERS)", json!({}), 80.0),
    ] {
        let body = ask(query, with(rollup, json!({ "with_totals": "True" }))).expect(200).json();
        assert_eq!(body["totals"]["aggregate_value"], total, "{query}");
    }
}

#[test]
fn rows_are_sorted_and_paged() {
    let share = "sum(VISITS) by env / sum(VISITS)";
    assert_eq!(ask(share, json!({ "orderby": "DESC", "interval": 0 })).rows(), json!([[0.625, 20], [0.375, 21]]));
    let context = with(mql_context(json!({ "orderby": "ASC" })), json!({ "limit": 1, "offset": 1 }));
    assert_eq!(ask_with("metrics", share, context).rows(), json!([[0.625, 20]]));
}

#[test]
fn generic_counters_have_text_values_and_weights() {
    let sum = |filter, extrapolate| {
        let context = with(mql_context(json!({})), json!({ "extrapolate": extrapolate }));
        ask_with("generic_metrics", &format!("sum(VISITS){{{filter}}}"), context).rows()[0][0].take()
    };
    let sums = ["env:pr*", "!env:\"pr*\"", "env:_*", "env:[dev, qa]", "env:dev OR env:prod project_id:2"]
        .map(|filter| sum(filter, false));
    assert_eq!(json!(sums), json!([50.0, 30.0, 0.0, 30.0, 30.0]));
    assert_eq!(sum("env:dev", true), 60.0);
}

#[test]
fn a_mistake_is_shown_in_its_place() {
    for (query, reason, column) in [
        ("sum(VISITS){env:}", "expected a value", 29),
        ("summ(VISITS)", "did you mean `sum`?", 1),
        ("sum(c:shop/other@none)", "no number for this metric", 5),
        ("sum(VISITS){env:qa}", "no number for the value `qa`", 29),
        ("sum(VISITS) by envy", "no column `envy`", 28),
        ("1 + VISITS", "needs an aggregate", 5),
        ("1 + max(sum(VISITS))", "takes one metric", 5),
    ] {
        let response = ask(query, json!({}));
        response.expect_error(400, "invalid_query", reason);
        assert_eq!(response.json()["error"]["column"], column, "{query}");
    }
}
