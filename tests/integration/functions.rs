//! The list of functions, against the ClickHouse that it was made from.

use std::collections::BTreeSet;

use nitrox_language::functions::{Kind, kind};
use serde_json::from_value;

use crate::fixtures::DATABASE;

fn listed() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("../../crates/language/src/functions.txt").lines();
    lines.filter(|line| !line.starts_with(['#', '['])).flat_map(str::split_whitespace)
}

fn in_clickhouse(condition: &str) -> BTreeSet<String> {
    let rows = DATABASE.rows(&format!("SELECT groupArray(name) FROM system.functions WHERE {condition}"));
    from_value(rows[0][0].clone()).unwrap()
}

#[test]
fn the_list_has_exactly_clickhouses_functions() {
    let listed: BTreeSet<_> = listed().map(|name| name.trim_end_matches('*').to_owned()).collect();
    let real = in_clickhouse("true");
    let (invented, unlisted): (Vec<_>, Vec<_>) =
        (listed.difference(&real).collect(), real.difference(&listed).collect());
    assert!(invented.is_empty() && unlisted.is_empty(), "not in ClickHouse: {invented:?}\nnot listed: {unlisted:?}");
}

#[test]
fn aggregates_are_told_from_other_functions() {
    let aggregates = in_clickhouse("is_aggregate");
    let is_misfiled = |name: &String| match kind(name) {
        None => true,
        Some(Kind::Refused) => false,
        Some(kind) => (kind == Kind::Aggregate) != aggregates.contains(name),
    };
    let misfiled: Vec<_> = in_clickhouse("true").into_iter().filter(is_misfiled).collect();
    assert!(misfiled.is_empty(), "{misfiled:?}");
}

#[test]
fn case_is_free_only_where_clickhouse_says_so() {
    let caseless = in_clickhouse("case_insensitive");
    let wrong: Vec<_> =
        listed().filter_map(|name| name.strip_suffix('*')).filter(|name| !caseless.contains(*name)).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}
