//! A delete takes rows out of a storage and out of its rollups.

use nitrox_testkit::{Api, eventually, request};
use serde_json::{Value, json};

use crate::SHOP;

const TABLES: [&str; 3] = ["orders_local", "orders_hourly_local", "orders_daily_local"];

fn order(shop: &str, status: &str) -> Value {
    json!({
        "shop": shop, "placed_at": "2024-01-02T03:04:05Z", "status": status, "total": "1.50",
        "delivery": { "date": "2024-01-09" },
    })
}

/// The orders of both shops, according to each table.
fn counts(api: &Api) -> Vec<Value> {
    ["2024-01-02T03:04:00", "2024-01-02T03:00:00", "2024-01-02T00:00:00"]
        .into_iter()
        .zip(TABLES)
        .map(|(start, table)| {
            let range = format!("placed_at >= toDateTime('{start}') AND placed_at < toDateTime('2024-01-03T00:00:00')");
            let query = format!(
                "MATCH (orders) SELECT count() BY shop WHERE shop IN array('a', 'b') AND {range} ORDER BY shop ASC"
            );
            let response = api.query("orders", &query);
            assert_eq!(response.table(), table);
            response.rows()
        })
        .collect()
}

#[test]
fn a_delete_reaches_every_rollup_and_outlives_both_servers() {
    let data = tempfile::tempdir().unwrap();
    let start = || {
        let clickhouse = SHOP.clickhouse(data.path());
        let command = |name| SHOP.command(name).connected_to(&clickhouse, "default");
        assert!(command("migrate").run().status.success());
        (Api::start(command("api").arg("--http-ingest")), clickhouse)
    };
    let (mut api, mut clickhouse) = start();
    let orders = [("a", "paid"), ("a", "failed"), ("a", "failed"), ("a", "refunded"), ("b", "failed"), ("c", "paid")];
    api.ingest("orders", orders.map(|(shop, status)| order(shop, status)));
    // This stops mutations too, until the restart.
    clickhouse.post("default", "SYSTEM STOP MERGES").expect(200);

    let delete = |shop: &str, statuses: Value| {
        let body = json!({ "query": { "columns": { "shop": [shop], "status": statuses } } });
        request("DELETE", &format!("{}/orders", api.url), &[], body.to_string().as_bytes())
    };
    delete("a", json!(["lost"])).expect_error(400, "invalid_query", "`status`: expected one of");
    api.ingest("orders", (0..1001).map(|_| order("large", "paid")));
    delete("large", json!(["paid"])).expect_error(400, "invalid_query", "1001 match, and the limit is 1000");
    let answer = delete("a", json!(["failed", "refunded"])).expect(200).json();
    assert_eq!(TABLES.map(|table| answer["data"][table]["data"][0]["rows_to_delete"].clone()), [3, 2, 2]);
    assert_eq!(answer["data"]["sales_local"], json!({}));
    assert_eq!(delete("c", json!(["paid"])).expect(200).json()["data"]["sales_local"]["data"][0]["rows_to_delete"], 3);
    let left = [(); 3].map(|()| json!([["a", 1], ["b", 1]]));
    assert_eq!(counts(&api), left);

    api.process.kill();
    clickhouse.process.stop();
    let (api, clickhouse) = start();
    assert_eq!(counts(&api), left);
    for table in TABLES {
        let count = || {
            clickhouse.post("default", &format!("SELECT count() FROM {table} WHERE shop != 'large'")).json()["data"]
                .take()
        };
        eventually("ClickHouse has carried out the delete", || count() == json!([[2]]));
    }
    let sales = || clickhouse.post("default", "SELECT count() FROM sales_local WHERE shop = 'c'").json()["data"].take();
    eventually("the states are gone too", || sales() == json!([[0]]));
}
