//! What SnQL means, on real ClickHouse.

use serde_json::json;

use crate::fixtures::{API, site_1};

#[test]
fn a_query_sees_only_its_tenant() {
    let rows = API.rows("web", &site_1("SELECT count() BY path", "ORDER BY path ASC"));
    assert_eq!(rows, json!([["/", 2], ["/docs", 1], ["/it's", 1]]));
}
