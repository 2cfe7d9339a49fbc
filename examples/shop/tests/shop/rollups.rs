//! A rollup answers exactly when it gives the same answer as the rows that it was made from.

use std::collections::BTreeSet;
use std::env;

use fastrand::Rng;
use nitrox_testkit::{Api, Response};
use serde_json::{Value, json};

use crate::SHOP;
use crate::generate::{self, Query, Storage};

const QUERIES: usize = 300;

fn table(storage: Storage) -> &'static str {
    match storage {
        Storage::Raw => "orders_local",
        Storage::Hourly => "orders_hourly_local",
        Storage::Daily => "orders_daily_local",
    }
}

/// Types are part of the answer. The keys of the totals are not: ClickHouse makes those up.
fn answer(response: &Response, aggregates: &[&str]) -> Value {
    let body = response.json();
    let totals: Vec<_> = aggregates.iter().map(|name| &body["totals"][name]).collect();
    json!({ "meta": body["meta"], "totals": totals, "data": body["data"] })
}

/// A server with random orders. `SEED=7 cargo test -p shop` tries other rows and queries.
fn with_orders() -> (Api, Rng) {
    let mut random = Rng::with_seed(env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let database = SHOP.database().migrated();
    let api = database.api();
    // Rollups must be right whether or not their partial sums have merged.
    for batch in 1..=4 {
        api.ingest("orders", (0..500).map(|_| generate::order(&mut random)));
        if batch == 2 {
            for rollup in [table(Storage::Hourly), table(Storage::Daily), "sales_local"] {
                database.execute(&format!("OPTIMIZE TABLE {rollup} FINAL"));
            }
        }
    }
    (api, random)
}

#[test]
fn the_coarsest_storage_that_gives_the_same_answer_serves() {
    let (api, mut random) = with_orders();
    let mut with_rows = Vec::new();
    for _ in 0..QUERIES {
        let Query { of_entity, of_storage, aggregates, storage } = generate::query(&mut random);
        let [entity, raw] = [&of_entity, &of_storage].map(|query| api.query("orders", query));
        assert_eq!((entity.status, raw.status), (200, 200), "{of_entity}\n{}\n{}", entity.text(), raw.text());
        assert_eq!(answer(&entity, &aggregates), answer(&raw, &aggregates), "{of_entity}");
        assert_eq!([entity.table(), raw.table()], [table(storage), table(Storage::Raw)], "{of_entity}");
        with_rows.extend(raw.rows().get(1).map(|_| storage));
    }
    for storage in [Storage::Raw, Storage::Hourly, Storage::Daily] {
        let count = with_rows.iter().filter(|served| **served == storage).count();
        assert!(count >= 10, "only {count} answers from {storage:?} had several rows");
    }
}

#[test]
fn the_longest_granularity_that_gives_the_same_answer_serves() {
    let (api, mut random) = with_orders();
    let mut levels = BTreeSet::new();
    for _ in 0..QUERIES / 2 {
        let (query, level) = generate::sales_query(&mut random);
        let chosen = api.query("orders", &query);
        let raw = api.post("/orders/snql", json!({ "query": query, "disable": ["rollups"] }).to_string());
        assert_eq!((chosen.status, raw.status), (200, 200), "{query}\n{}", chosen.text());
        assert_eq!(answer(&chosen, &[]), answer(&raw, &[]), "{query}");
        assert_eq!(chosen.table(), if level.is_some() { "sales_local" } else { "orders_local" }, "{query}");
        let sql = chosen.json()["sql"].to_string();
        assert!(level.is_none_or(|seconds| sql.contains(&format!("`granularity` = {seconds} "))), "{query}\n{sql}");
        levels.insert(level);
    }
    assert_eq!(levels.len(), 4, "only {levels:?} were tried");
}

/// The rollups have a column `items` too, but it is a sum.
#[test]
fn a_rollup_that_does_not_keep_a_required_column_is_passed_over() {
    let api = SHOP.database().migrated().api();
    let range = "placed_at >= toDateTime('2024-01-01') AND placed_at < toDateTime('2024-03-01')";
    let query = format!("MATCH (baskets) SELECT count() WHERE shop = 'acme' AND items = 2 AND {range}");
    assert_eq!(api.query("orders", &query).table(), table(Storage::Raw));
}
