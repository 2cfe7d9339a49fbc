//! From an older schema, which is staged in SQL, with rows in its tables.

use nitrox_testkit::Database;
use serde_json::json;

use crate::SHOP;

fn with_orders() -> Database {
    let database = SHOP.database().migrated();
    database.execute(
        "INSERT INTO orders_local (shop, placed_at, status, gift) \
         SELECT 'acme', toDateTime('2024-01-02') + number * 86400 * 20, 'paid', number < 2 FROM numbers(5)",
    );
    database
}

#[test]
fn a_renamed_column_keeps_its_values_and_the_rollups_over_it_go_on() {
    let database = with_orders();
    let view = |name: &str, to: &str, comment: &str| {
        format!(
            "CREATE MATERIALIZED VIEW {name} {to} AS (SELECT shop, is_gift AS gifts FROM orders_local) COMMENT '{comment}'"
        )
    };
    database.execute("DROP TABLE orders_hourly_mv_local SYNC");
    database.execute("ALTER TABLE orders_local RENAME COLUMN gift TO is_gift");
    database.execute(&view("orders_hourly_mv_local", "TO orders_hourly_local", "nitrox:0"));
    // The rollup of the rollup must be rebuilt with it.
    database
        .execute("INSERT INTO orders_daily_local (shop, day, status, orders) VALUES ('acme', '2024-02-20', 'paid', 9)");

    database.execute(&view("mine", "ENGINE = Null", ""));
    let refusal = database.command("migrate").run().stderr;
    assert!(refusal.contains("rename column orders_local.is_gift to gift: the view `mine` uses it"), "{refusal}");
    database.execute("DROP TABLE mine SYNC");

    assert!(database.migrate().contains("rename column orders_local.is_gift to gift\n"));
    assert_eq!(database.migrate(), "nothing to do\n");
    database.execute(
        "INSERT INTO orders_local (shop, placed_at, status, gift) VALUES ('acme', '2024-01-02', 'paid', true)",
    );
    assert_eq!(database.rows("SELECT count(), countIf(gift) FROM orders_local"), json!([[6, 3]]));
    for rollup in ["orders_hourly_local", "orders_daily_local"] {
        assert_eq!(database.rows(&format!("SELECT sum(orders), sum(gifts) FROM {rollup}")), json!([[6, 3]]));
    }
}

#[test]
fn a_sort_key_grows_only_with_its_primary_key_kept() {
    let database = with_orders();
    let comment = database
        .rows("SELECT comment FROM system.tables WHERE database = currentDatabase() AND name = 'customers_local'");
    let older = |primary_key: &str| {
        database.execute("DROP TABLE customers_local SYNC");
        database.execute(&format!(
            "CREATE TABLE customers_local (shop String, updated_at DateTime, tier LowCardinality(String), email String) \
             ENGINE = ReplacingMergeTree(updated_at) PRIMARY KEY {primary_key} ORDER BY shop COMMENT '{}'",
            comment[0][0].as_str().unwrap()
        ));
        database.execute("INSERT INTO customers_local VALUES ('acme', 1, 'gold', '')");
    };
    older("tuple()");
    let refusal = database.command("migrate").run().stderr;
    assert!(refusal.contains("write the old one as `primary_key`"), "{refusal}");

    older("shop");
    assert_eq!(database.migrate(), "add column customers_local.id\ngive customers_local a deduplication window\n");
    database.execute("INSERT INTO customers_local (shop, id, tier) VALUES ('acme', 7, 'new')");
    assert_eq!(
        database.rows("SELECT id, tier FROM customers_local FINAL ORDER BY id"),
        json!([[0, "gold"], [7, "new"]])
    );
    assert_eq!(database.migrate(), "nothing to do\n");
}
