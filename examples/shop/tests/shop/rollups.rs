//! A rollup answers exactly when it gives the same answer as the rows that it was made from.

use std::env;

use fastrand::Rng;
use nitrox_testkit::Response;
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

/// `SEED=7 cargo test -p shop` tries other rows and queries.
#[test]
fn the_coarsest_storage_that_gives_the_same_answer_serves() {
    let mut random = Rng::with_seed(env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let database = SHOP.database().migrated();
    let api = database.api();
    // Rollups must be right whether or not their partial sums have merged.
    for batch in 1..=4 {
        api.ingest("orders", (0..500).map(|_| generate::order(&mut random)));
        if batch == 2 {
            for rollup in [Storage::Hourly, Storage::Daily] {
                database.execute(&format!("OPTIMIZE TABLE {} FINAL", table(rollup)));
            }
        }
    }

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
