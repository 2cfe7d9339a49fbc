use serde_json::json;

use super::*;
use crate::snql;

const SCHEMA: Schema<'static> =
    Schema { entity: "e", time_column: Some("t"), default_days: 1, filters: &[("site", "site_id")] };

#[test]
fn a_body_lowers_to_the_tree_of_its_snql() {
    let body = json!({
        "site": 1,
        "groupby": "tags[a]",
        "aggregations": [["count()", "", "n"], ["quantile(0.9)", "d", "q"], ["argMax", ["a", "b"], "m"]],
        "selected_columns": ["x", ["f", ["g", ["x"], "y", "'it's'", "-1.5", 2], "z"]],
        "conditions": [["a", "NOT IN", [1, "b"]], [["b", "IS NULL", null], [["has", ["c", "'k'"]], "=", 1]]],
        "having": [["n", ">", 1]],
        "orderby": ["-n", ["-f", ["x"]], "x"],
        "limitby": [2, "x"], "arrayjoin": "c", "sample": 0.5, "totals": true,
        "limit": 5, "offset": 6, "granularity": 60, "to_date": "1970-01-03",
    });
    let text = r"MATCH (e SAMPLE 0.5)
        SELECT count() AS n, quantile(0.9)(d) AS q, argMax(a, b) AS m, x, f(g(x), y, 'it\'s', -1.5, 2) AS z
        BY tags[a] ARRAY JOIN c
        WHERE a NOT IN (1, 'b') AND (b IS NULL OR has(c, 'k') = 1) AND site_id IN (1)
          AND t >= toDateTime('1970-01-02') AND t < toDateTime('1970-01-03')
        HAVING n > 1 ORDER BY n DESC, f(x) DESC, x LIMIT 2 BY x LIMIT 5 OFFSET 6 GRANULARITY 60 TOTALS True";
    let arena = Arena::default();
    let mut lowered = parse_query(&arena, &body, &SCHEMA, 2 * 86_400).unwrap();
    lowered.clauses.filter = vec![arena.call("and", &lowered.clauses.filter)];
    assert_eq!(lowered, snql::parse_query(&arena, text).unwrap());
}

#[test]
fn a_mistake_names_its_key() {
    for (key, value, message) in [
        ("conditions", json!([["a", "IN", 1]]), "`conditions`: expected a list, found 1"),
        ("conditions", json!([["a", "=", [1]]]), "`conditions`: expected text, a number or null, found [1]"),
        ("conditions", json!([["a", "IS NULL", 1]]), "`conditions`: expected null, found 1"),
        ("conditions", json!([[]]), "`conditions`: expected a condition, found []"),
        ("limit", json!(-1), "`limit`: expected a whole number from 0, found -1"),
        ("from_date", json!("soon"), "`from_date`: expected a time like 2024-01-02T03:04:05, found \"soon\""),
    ] {
        let body = json!({ "selected_columns": ["a"], key: value });
        assert_eq!(parse_query(&Arena::default(), &body, &SCHEMA, 0).unwrap_err().to_string(), message);
    }
}
