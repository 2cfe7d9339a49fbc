//! Messages in, and the same values out.

use nitrox_testkit::{Kafka, eventually, unique};
use serde_json::{Value, json};

use crate::SHOP;

fn order(shop: &str) -> Value {
    json!({
        "shop": shop, "placed_at": "2024-01-02T04:04:05.678+01:00", "status": "refunded", "total": 19.99,
        "points": -20, "gift": true, "delivery": { "date": "2024-01-05" }, "attributes": { "channel": "app", "n": 1 },
    })
}

fn in_january(shop: &str, time: &str) -> String {
    format!("WHERE shop = '{shop}' AND {time} >= toDateTime('2024-01-01') AND {time} < toDateTime('2024-02-01')")
}

#[test]
fn every_type_comes_back_as_it_was_posted() {
    let api = SHOP.database().migrated().api();
    api.ingest("orders", [order("acme"), order("zenith")]);
    let columns = "placed_at, status, total, items, points, gift, country, deliver_on, attributes, channel";
    let response = api.query("orders", &format!("MATCH (orders) SELECT {columns} {}", in_january("acme", "placed_at")));
    let expected = json!([{
        "placed_at": "2024-01-02T03:04:05.678000+00:00", "status": "refunded", "total": 19.99, "items": 1,
        "points": -20, "gift": true, "country": null, "deliver_on": "2024-01-05T00:00:00+00:00",
        "attributes": { "channel": "app", "n": "1" }, "channel": "app",
    }]);
    assert_eq!(response.expect(200).json()["data"], expected);
}

#[test]
fn a_time_before_1970_or_after_2106_is_in_its_own_bucket() {
    let (api, mut old) = (SHOP.database().migrated().api(), order("acme"));
    old["placed_at"] = json!("1958-03-01T03:04:05.5Z");
    old["delivery"]["date"] = json!("2140-03-01");
    api.ingest("orders", [old]);
    let range = "placed_at >= toDateTime('1950-01-01') AND placed_at < toDateTime('1980-01-01')";
    let query = format!("MATCH (orders) SELECT count() BY time WHERE shop = 'acme' AND {range} GRANULARITY 86400");
    assert_eq!(api.rows("orders", &query), json!([["1958-03-01T00:00:00+00:00", 1]]));
    let range = "deliver_on >= toDateTime('2140-01-01') AND deliver_on < toDateTime('2141-01-01')";
    let query = format!("MATCH (deliveries) SELECT count() BY time WHERE shop = 'acme' AND {range} GRANULARITY 86400");
    assert_eq!(api.rows("orders", &query), json!([["2140-03-01T00:00:00+00:00", 1]]));
}

#[test]
fn a_value_that_its_type_cannot_hold_is_refused() {
    let database = SHOP.database().migrated();
    let api = database.api();
    let misfits = [
        ("status", json!("lost")),
        ("total", json!("0.001")),
        ("total", json!(10_000_000_000_u64)),
        ("items", json!(65_536)),
        ("gift", json!(2)),
        ("placed_at", json!("2024-02-30T00:00:00Z")),
        ("attributes", json!("web")),
    ];
    for (field, value) in misfits {
        let mut message = order("acme");
        message[field] = value;
        assert_eq!(api.post("/ingest/orders", message.to_string()).error(400, "invalid_message")["field"], field);
    }
    assert_eq!(database.count("orders_local"), 0);
}

#[test]
fn a_hook_fills_a_column_or_refuses_the_message() {
    let api = SHOP.database().migrated().api();
    let launch = |version| json!({ "shop": "acme", "timestamp": "2024-01-02T03:04:05Z", "version": version });
    api.ingest("launches", ["2.1.0", "2.0.3+build.7", "2.2.0-beta.3"].map(launch));
    let refused = api.post("/ingest/launches", launch("2.x").to_string());
    refused.expect_error(400, "invalid_message", "not a semantic version");

    let query = format!("MATCH (launches) SELECT count() BY track {} ORDER BY track", in_january("acme", "timestamp"));
    assert_eq!(api.rows("app", &query), json!([["beta", 1], ["stable", 2]]));
}

#[test]
fn orders_from_kafka_reach_the_last_rollup() {
    let (kafka, shop) = (Kafka::start(), unique("shop"));
    kafka.produce("orders", [order(&shop), order(&shop)]);
    let server = SHOP.database().migrated().serve(&kafka, "orders");
    let query = format!("MATCH (orders) SELECT count(), sum(total) {}", in_january(&shop, "placed_at"));
    eventually("both orders are summed", || server.rows("orders", &query) == json!([[2, 39.98]]));
    assert_eq!(server.query("orders", &query).table(), "orders_daily_local");
}

#[test]
fn a_time_that_no_bucket_can_hold_is_counted_in_no_other() {
    let api = SHOP.database().migrated().api();
    // In 32 bits, these would wrap around to 2024-01-02 and to 2096.
    let at = |time: &str| {
        let mut order = order("acme");
        (order["status"], order["placed_at"]) = (json!("paid"), json!(time));
        order
    };
    api.ingest("orders", ["2024-01-02T00:00:00Z", "2160-02-08T10:00:00Z", "1960-01-01T00:00:00Z"].map(at));
    for (start, end, count) in [(2024, 2025, 1), (2090, 2100, 0), (1970, 1971, 0), (1950, 2200, 3)] {
        let range = format!("placed_at >= toDateTime('{start}-01-01') AND placed_at < toDateTime('{end}-01-01')");
        for entity in ["orders", "sales"] {
            let query = format!("MATCH ({entity}) SELECT count() WHERE shop = 'acme' AND status = 'paid' AND {range}");
            assert_eq!(api.rows("orders", &query), json!([[count]]), "{query}");
        }
    }
}

#[test]
fn a_row_in_the_last_second_of_a_range_is_found() {
    let api = SHOP.database().migrated().api();
    api.ingest("orders", [order("acme")]);
    for (bounds, count) in [
        ("< toDateTime('2024-01-02T03:04:06')", 1),
        ("> toDateTime('2024-01-02T03:04:05')", 1),
        ("<= toDateTime('2024-01-02T03:04:05')", 0),
    ] {
        let query = format!("MATCH (orders) SELECT count() {} AND placed_at {bounds}", in_january("acme", "placed_at"));
        assert_eq!(api.rows("orders", &query), json!([[count]]), "{bounds}");
    }
}
