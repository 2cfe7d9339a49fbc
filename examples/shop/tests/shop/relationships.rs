//! A join between two entities.

use serde_json::json;

use crate::SHOP;

#[test]
fn an_order_joins_the_latest_version_of_its_own_shops_customer() {
    let api = SHOP.database().migrated().api();
    let customer = |(shop, id, time, tier)| json!({ "shop": shop, "id": id, "updated_at": time, "tier": tier });
    api.ingest("customers", [("acme", 1, 1, "new"), ("acme", 2, 1, "new"), ("zenith", 1, 3, "other")].map(customer));
    api.ingest("customers", [customer(("acme", 1, 2, "gold"))]);
    let order = |customer: Option<u64>| {
        json!({
            "shop": "acme", "customer": customer, "placed_at": "2024-01-02T03:04:05Z", "status": "paid", "total": 5,
            "delivery": { "date": "2024-01-05" },
        })
    };
    api.ingest("orders", [Some(1), Some(1), Some(2), Some(3), None].map(order));

    let query = "MATCH (o: orders) -[placed_by]-> (c: customers) SELECT count() BY c.tier \
        WHERE o.shop = 'acme' AND c.shop IN ('acme', 'zenith') \
        AND o.placed_at >= toDateTime('2024-01-01') AND o.placed_at < toDateTime('2024-02-01') ORDER BY c.tier";
    assert_eq!(api.rows("orders", query), json!([["gold", 2], ["new", 1]]));
}
