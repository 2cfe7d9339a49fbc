//! What SnQL means, on real ClickHouse.

use serde_json::{Value, json};

use crate::fixtures::{API, DAY, site_1};

/// The durations of site 1's views that pass `condition`. Each view has a duration of its own.
#[track_caller]
fn passing(condition: &str) -> Value {
    API.rows("web", &site_1("SELECT arraySort(groupArray(duration_ms))", &format!("AND {condition}")))[0][0].take()
}

#[track_caller]
fn refused(query: &str, reason: &str) {
    API.query("web", query).expect_error(400, "invalid_query", reason);
}

#[test]
fn a_query_sees_only_its_tenant() {
    let rows = API.rows("web", &site_1("SELECT count() BY path", "ORDER BY path ASC"));
    assert_eq!(rows, json!([["/", 2], ["/docs", 1], ["/it's", 1]]));
    assert_eq!(passing("(site_id = 2 OR path = '/secret')"), json!([]));
}

#[test]
fn four_habits_from_sql_are_accepted() {
    let day = DAY.replace("AND", "and");
    let query = format!(
        "match (page_views) Select duration_ms where site_id in (1, 2) and {day} order by duration_ms limit 2;"
    );
    assert_eq!(API.rows("web", &query), json!([[100], [200]]));
}

#[test]
fn a_name_may_follow_and_or_or_without_a_space() {
    assert_eq!(passing("(path = '/docs' ORpath = '/') ANDduration_ms > 100"), json!([200, 300]));
}

#[test]
fn every_read_needs_its_tenant() {
    let evasions = [
        "path = '/'",
        "site_id > 0",
        "site_id != 2",
        "(site_id = 1 OR path = '/')",
        "site_id = site_id",
        "not(equals(site_id, 1)) = 1",
    ];
    for source in ["(page_views)", "STORAGE(page_views)", "STORAGE(page_views_hourly)"] {
        let query = |condition| format!("MATCH {source} SELECT uniqExact(path) AS n WHERE {condition} AND {DAY}");
        assert_eq!(API.rows("web", &query("site_id = 2")), json!([[1]]), "{source}");
        for condition in evasions {
            refused(&query(condition), "missing required conditions for site_id");
            refused(&format!("MATCH {{ {} }} SELECT n", query(condition)), "missing required conditions for site_id");
        }
    }
}

#[test]
fn an_alias_cannot_stand_in_for_the_tenant() {
    let query = format!("MATCH (page_views) SELECT 1 AS site_id, path WHERE site_id = 1 AND {DAY}");
    refused(&query, "site_id");
}

#[test]
fn every_read_needs_both_ends_of_its_time_range() {
    let (start, end) = DAY.split_once(" AND ").unwrap();
    refused(&format!("MATCH (page_views) SELECT count() WHERE site_id = 1 AND {start}"), "Missing < condition");
    refused(&format!("MATCH (page_views) SELECT count() WHERE site_id = 1 AND {end}"), "Missing >= condition");
}

#[test]
fn functions_that_read_more_than_their_arguments_are_refused() {
    for call in
        ["file('absent')", "dictGet('d', 'a', 1)", "joinGet('t', 'a', 1)", "getSetting('readonly')", "VERSION()"]
    {
        refused(&site_1(&format!("SELECT {call}"), ""), "is not allowed");
        refused(&site_1("SELECT path", &format!("AND toString({call}) = ''")), "is not allowed");
    }
    refused(&site_1("SELECT numbers(1)", ""), "there is no function `numbers`");
}

#[test]
fn text_stays_text() {
    assert_eq!(passing(r"path = '/it\'s'"), json!([400]));
    assert_eq!(passing(r"path = '\\\' OR 1 --'"), json!([]));
    let text = "? {a:String} $1 ` \" \n é";
    let body = API.query("web", &site_1(&format!("SELECT '{text}' AS `a' \"b\\`"), "LIMIT 1")).expect(200).json();
    assert_eq!(body["data"], json!([{ "a' \"b\\": text }]));
}

#[test]
fn a_list_can_have_100_000_ids() {
    let ids: Vec<_> = (300..100_300).map(|id| id.to_string()).collect();
    assert_eq!(passing(&format!("duration_ms IN tuple({})", ids.join(", "))), json!([300, 400]));
}

#[test]
fn a_long_chain_of_conditions_works() {
    let choices: Vec<_> = (300..1300).map(|ms| format!("duration_ms = {ms}")).collect();
    assert_eq!(passing(&format!("({})", choices.join(" OR "))), json!([300, 400]));
}

#[test]
fn deep_nesting_is_refused_and_the_server_lives() {
    let nest = |open: &str, core: &str, close: &str| [&open.repeat(50_000), core, &close.repeat(50_000)].concat();
    for expression in [nest("(", "1", ")"), nest("abs(", "1", ")"), nest("1 + ", "1", ""), nest("(`x`) -> ", "1", "")] {
        refused(&site_1(&format!("SELECT {expression} AS a"), ""), "deep");
    }
    refused(&nest("MATCH { ", &site_1("SELECT path", ""), " } SELECT path"), "deep");
    assert_eq!(passing("path = '/docs'"), json!([300]));
}

#[test]
fn a_named_literal_is_never_taken_for_a_position() {
    let rows = API.rows("web", &site_1("SELECT count() BY 2 AS two, 'a' AS letter", "ORDER BY two, letter"));
    assert_eq!(rows, json!([[2, "a", 4]]));
    let rows = API.rows("web", &site_1("SELECT duration_ms, 1 AS one", "ORDER BY one, duration_ms DESC LIMIT 1"));
    assert_eq!(rows, json!([[400, 1]]));
    let rows = API.rows("web", &site_1("SELECT duration_ms, 1 AS one", "ORDER BY duration_ms DESC LIMIT 1 BY one"));
    assert_eq!(rows, json!([[400, 1]]));
}

#[test]
fn in_looks_into_an_array_column() {
    assert_eq!(passing("'spring' IN tags.value"), json!([100, 200]));
    assert_eq!(passing("path IN tags.value"), json!([200]));
    assert_eq!(passing("path NOT IN tags.value"), json!([100, 300, 400]));
}

#[test]
fn in_never_reads_a_table() {
    refused(&site_1("SELECT count()", "AND site_id IN page_views_local"), "page_views_local");
    for table in ["'page_views_local'", "'system.one'"] {
        assert_eq!(passing(&format!("path IN {table}")), json!([]));
    }
}

#[test]
fn nothing_is_in_an_empty_list() {
    for empty in ["()", "tuple()", "array()"] {
        assert_eq!(passing(&format!("path IN {empty}")), json!([]));
        assert_eq!(passing(&format!("path NOT IN {empty}")), json!([100, 200, 300, 400]));
        let no_tenant = format!("MATCH (page_views) SELECT count() WHERE site_id IN {empty} AND {DAY}");
        assert_eq!(API.rows("web", &no_tenant), json!([[0]]));
    }
}

#[test]
fn a_comparison_with_an_array_is_about_its_items() {
    assert_eq!(passing("tags.key = 'from'"), json!([200, 300]));
    assert_eq!(passing("tags.key != 'from'"), json!([100, 400]));
}

#[test]
fn tags_can_be_subscripted_and_joined() {
    assert_eq!(passing("tags[campaign] = 'spring'"), json!([100, 200]));
    assert_eq!(passing("tags[campaign] = ''"), json!([300, 400]));
    let rows = API.rows("web", &site_1("SELECT count() BY tags.key ARRAY JOIN tags", "ORDER BY tags.key"));
    assert_eq!(rows, json!([["campaign", 2], ["from", 2]]));
}

#[test]
fn an_entity_defines_columns_and_functions() {
    let rows = API.rows("web", &site_1("SELECT slow_rate(150) BY campaign", "ORDER BY campaign"));
    assert_eq!(rows, json!([["", 1.0], ["spring", 0.5]]));
}

#[test]
fn time_is_cut_to_the_granularity() {
    let series = |seconds| site_1("SELECT count() BY time", &format!("ORDER BY time LIMIT 2 GRANULARITY {seconds}"));
    let rows = json!([["2024-01-02T02:00:00+00:00", 2], ["2024-01-02T04:00:00+00:00", 2]]);
    let response = API.query("web", &series(7200));
    assert_eq!((response.rows(), &*response.table()), (rows, "page_views_hourly_local"));
    let rows = json!([["2024-01-02T03:04:00+00:00", 1], ["2024-01-02T03:30:00+00:00", 1]]);
    let response = API.query("web", &series(60));
    assert_eq!((response.rows(), &*response.table()), (rows, "page_views_local"));
}

#[test]
fn having_limit_by_and_offset_apply() {
    assert_eq!(API.rows("web", &site_1("SELECT count() AS n BY path", "HAVING n > 1")), json!([["/", 2]]));
    let query = site_1("SELECT duration_ms", "ORDER BY duration_ms DESC LIMIT 1 BY path LIMIT 5 OFFSET 1");
    assert_eq!(API.rows("web", &query), json!([[300], [200]]));
}

#[test]
fn a_result_has_1000_rows_unless_the_limit_says_otherwise() {
    let query = |limit| site_1("SELECT arrayJoin(range(5000)) AS n", limit);
    assert_eq!(API.rows("web", &query("")).as_array().unwrap().len(), 1000);
    assert_eq!(API.rows("web", &query("LIMIT 10000")).as_array().unwrap().len(), 10_000);
    refused(&query("LIMIT 10001"), "10000");
}

#[test]
fn a_query_can_read_another() {
    let inner = site_1("SELECT count() AS views, sum(duration_ms) AS ms BY path", "");
    let middle = format!("MATCH {{ {inner} }} SELECT max(ms) AS ms BY views WHERE path != '/docs'");
    assert_eq!(API.rows("web", &format!("{middle} ORDER BY views")), json!([[1, 400], [2, 300]]));
    assert_eq!(API.rows("web", &format!("MATCH {{ {middle} }} SELECT sum(ms)")), json!([[700]]));
    refused(&format!("MATCH {{ {inner} }} SELECT duration_ms"), "duration_ms");
}
