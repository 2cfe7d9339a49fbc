//! Which tokens are taken, and for which routes.

use nitrox_testkit::{Api, Ended, request};
use serde_json::json;

use super::{Bearer, GUARDED, PREVIOUS_SECRET, SECRET, guarded, jwt};
use crate::fixtures::{API, DATABASE, DAY, NITROX};

const ID: &str = "0/00000000000000000000000000000000";

fn paths() -> String {
    format!("MATCH (page_views) SELECT count() WHERE {DAY}")
}

fn mint(arguments: &str) -> Ended {
    NITROX.command("token").args(arguments.split_whitespace()).env("NITROX_TOKEN_SECRET", SECRET).run()
}

#[test]
fn every_route_but_the_probes_needs_its_scope() {
    let (unsubscribe, results) =
        (format!("DELETE /web/page_views/subscriptions/{ID}"), format!("GET /subscriptions/{ID}/results"));
    let routes = [
        ("query", &["POST /query", "POST /web/query", "POST /web/snql", "POST /web/mql", "POST /web/explain"][..]),
        ("query", &["GET /datasets", "GET /openapi.json"]),
        ("ingest", &["POST /ingest/page_views"]),
        ("subscribe", &["GET /subscriptions", "POST /web/page_views/subscriptions", &unsubscribe, &results]),
        ("delete", &["DELETE /search_issues"]),
        (
            "admin",
            &[
                "GET /metrics",
                "GET /dead-letters",
                "POST /rpc/Any/v1",
                "POST /tests/web/drop",
                "POST /tests/events/eventstream",
                "POST /tests/entities/events/insert",
                "GET /tests/error",
            ],
        ),
    ];
    for (needed, route) in routes.iter().flat_map(|(scope, routes)| routes.iter().map(move |route| (scope, route))) {
        let (method, path) = route.split_once(' ').unwrap();
        let bare = request(method, &format!("{}{path}", GUARDED.url), &[], &[]);
        bare.expect_error(401, "unauthorized", "Authorization: Bearer");
        assert_eq!(bare.header("WWW-Authenticate"), Some("Bearer"));
        for (held, _) in &routes {
            let token = Bearer::with(json!({ "scope": held, "dataset": "*", "tenants": "*" }));
            let status = token.send(&GUARDED, route, "").status;
            assert_eq!([401, 403].contains(&status), held != needed && *held != "admin", "{held}, {route}: {status}");
        }
    }
    for probe in ["/", "/playground/src/main.js", "/health", "/health_envoy", "/ready"] {
        GUARDED.get(probe).expect(200);
    }
}

#[test]
fn only_a_token_for_everything_is_forwarded() {
    // A second server stands in for Snuba, and the counter shows what reached it.
    let api = guarded(&DATABASE, &["--forward-to", &API.url]);
    let forwarded = |token: Bearer| {
        token.send(&api, "POST /unknown/snql", "{}");
        token.send(&api, "POST /web/snql", json!({ "query": "MATCH (unknown) SELECT count()" }));
        token.send(&api, "DELETE /unknown", "{}");
        Bearer::admin().send(&api, "GET /metrics", "").text().contains("nitrox_forwarded_requests_total{")
    };
    assert!(!forwarded(Bearer::of("*", json!({ "site_id": 1 }))) && !forwarded(Bearer::of("web", json!("*"))));
    assert!(forwarded(Bearer::of("*", json!("*"))));
}

#[test]
fn readiness_gives_its_reasons_only_to_an_admin() {
    let launch = NITROX.database().command("api").env("NITROX_TOKEN_SECRET", SECRET);
    let api = Api::start(launch.env("CLICKHOUSE_PASSWORD", "wrong"));
    assert_eq!(api.get("/ready").expect(503).json(), json!({ "status": "unready" }));
    assert!(Bearer::admin().send(&api, "GET /ready", "").expect(503).json()["down"].is_object());
}

#[test]
fn the_command_prints_a_token_or_says_what_is_wrong() {
    let minted = |arguments| Bearer(mint(arguments).stdout.trim().to_owned());
    let count = |arguments| minted(arguments).query("web", &paths()).rows();
    assert_eq!(count("--dataset web --tenant site_id=1 --scope query --expires 1h"), json!([[4]]));
    assert_eq!(count("--dataset web --tenant site_id=1 --tenant site_id=2 --expires 30d"), json!([[5]]));
    minted("--dataset web --all-tenants").query("web", &paths()).expect_error(400, "invalid_query", "site_id");
    minted("--scope admin").send(&GUARDED, "GET /metrics", "").expect(200);
    for (arguments, reason) in [
        ("--dataset web", "--all-tenants"),
        ("--tenant site_id=1", "--dataset"),
        ("--dataset wbe --tenant site_id=1", "did you mean `web`?"),
        ("--dataset web --tenant site=1", "its tenants are told by `site_id`"),
        ("--dataset web --tenant site_id=-1", "`-1` is not a UInt64"),
        ("--dataset web --tenant site_id=1 --scope admin", "covers everything"),
        ("--dataset web --tenant site_id=1 --expires 1", "such as 90s"),
    ] {
        let ended = mint(arguments);
        assert!(ended.stdout.is_empty() && ended.stderr.contains(reason), "{arguments}: {ended:?}");
    }
}

#[test]
fn a_weak_or_empty_secret_stops_the_server() {
    for secret in ["", "hunter2"] {
        let ended = NITROX.command("api").args(["--bind", "127.0.0.1:0"]).env("NITROX_TOKEN_SECRET", secret).run();
        assert!(ended.stderr.contains("at least 32 bytes") && !ended.stderr.contains("hunter2"), "{ended:?}");
    }
}

#[test]
fn only_a_signed_and_explicit_token_is_taken() {
    let good = json!({ "scope": "query", "dataset": "web", "tenants": { "site_id": 1 }, "exp": 4e9, "sub": "ada" });
    let signed = |algorithm: &str, secret| Bearer(jwt(json!({ "alg": algorithm }), &good, secret));
    for secret in [SECRET, PREVIOUS_SECRET] {
        assert_eq!(signed("HS256", secret).query("web", &paths()).rows(), json!([[4]]));
    }
    let unsigned = Bearer(signed("none", SECRET).0.rsplit_once('.').unwrap().0.to_owned() + ".");
    for token in [signed("HS256", "another"), signed("none", SECRET), unsigned, Bearer("a.b".to_owned())] {
        token.query("web", &paths()).error(401, "unauthorized");
    }
    for (claim, value, reason) in [
        ("exp", json!(1), "expired"),
        ("exp", json!(null), "`exp`"),
        ("nbf", json!(3.9e9), "not valid yet"),
        ("aud", json!("another service"), "`aud`"),
        ("scope", json!("query read"), "`scope`"),
        ("scope", json!("admin"), "cannot be kept to some"),
        ("dataset", json!(null), "`dataset`"),
        ("tenants", json!(null), "`tenants`"),
        ("tenants", json!({}), "`tenants`"),
        ("tenants", json!({ "site_id": [] }), "`tenants`"),
        ("tenants", json!({ "site_id": [1, null] }), "`tenants`"),
    ] {
        let mut claims = good.clone();
        claims[claim] = value;
        Bearer::with(claims).query("web", &paths()).expect_error(401, "unauthorized", reason);
    }
}
