//! A shop's token, whose tenant is a text, and a column that is kept from it.

use nitrox_testkit::{Api, lines, request};
use serde_json::{Value, json};

use crate::SHOP;

#[test]
fn a_shop_has_its_own_customers_and_not_their_addresses() {
    let (database, secret) = (SHOP.database().migrated(), "a secret that only this test uses");
    let command = |name| database.command(name).env("NITROX_TOKEN_SECRET", secret);
    let api = Api::start(command("api").arg("--http-ingest"));
    let mint = |who: &[&str]| {
        let token = command("token").args(["--dataset", "orders", "--scope", "query,ingest,delete"]).args(who).run();
        format!("Bearer {}", token.stdout.trim())
    };
    let (own, service) = (mint(&["--tenant", "shop=Ada's"]), mint(&["--all-tenants"]));
    let send = |token: &str, method, path: &str, body: String| {
        request(method, &format!("{}{path}", api.url), &[("Authorization", token)], body.as_bytes())
    };

    let customer =
        |shop: &&str| json!({ "shop": shop, "id": 1, "updated_at": 1, "tier": "new", "email": "a@b.example" });
    let post = |token, shops: &[&str]| send(token, "POST", "/ingest/customers", lines(shops.iter().map(customer)));
    for other in ["Ada", "Ada's ", "ada's", ""] {
        post(&own, &["Ada's", other]).error(403, "forbidden");
    }
    post(&own, &["Ada's"]).expect(200);
    post(&service, &["Ada"]).expect(200);

    let query = |token, text: &str| send(token, "POST", "/orders/snql", json!({ "query": text }).to_string());
    assert_eq!(query(&own, "MATCH (customers) SELECT shop").rows(), json!([["Ada's"]]));
    let addresses = "MATCH (customers) SELECT email WHERE shop = 'Ada'";
    query(&own, addresses).expect_error(400, "invalid_query", "no column `email`");

    for path in ["/ingest/customers/fields", "/datasets", "/openapi.json"] {
        let names_it = |token| send(token, "GET", path, String::new()).expect(200).text().contains("email");
        assert_eq!((names_it(&own), names_it(&service)), (false, true), "{path}");
    }

    // The author's example names another shop.
    for path in ["/datasets", "/openapi.json"] {
        let has_it = |token| send(token, "GET", path, String::new()).expect(200).text().contains("shop = 'acme'");
        assert_eq!((has_it(&own), has_it(&service)), (false, true), "{path}");
    }

    let delete =
        |columns: Value| send(&own, "DELETE", "/customers", json!({ "query": { "columns": columns } }).to_string());
    delete(json!({ "email": ["a@b.example"] })).expect_error(403, "forbidden", "private column");
    delete(json!({ "id": [1] })).expect(200);
    assert_eq!(query(&own, "MATCH (customers) SELECT shop").rows(), json!([]));
    assert_eq!(query(&service, addresses).rows(), json!([["a@b.example"]]));
}
