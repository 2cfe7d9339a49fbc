//! What a tenant's token may store, delete and subscribe to.

use jiff::Timestamp;
use nitrox_testkit::{lines, request};
use serde_json::{Value, json};

use super::{Bearer, GUARDED, guarded, site};
use crate::fixtures::{DATABASE, NITROX, page_view};

#[test]
fn a_body_with_another_tenants_row_stores_nothing() {
    let post = |route: &str, sites: &[u64]| {
        site(801).send(&GUARDED, route, lines(sites.iter().map(|id| page_view(*id, json!({})))))
    };
    for route in ["POST /ingest/page_views", "POST /ingest/page_views?invalid=dead-letter"] {
        post(route, &[801, 802]).expect_error(403, "forbidden", "line 2: the token does not cover the row's `site_id`");
    }
    post("POST /ingest/page_views", &[801, 801]).expect(200);
    post("POST /ingest/errors", &[801]).expect_error(403, "forbidden", "the storage `errors`");
    let stored = DATABASE.rows("SELECT site_id, count() FROM page_views_local WHERE site_id IN (801, 802) GROUP BY 1");
    assert_eq!(stored, json!([[801, 2]]));

    let replacement =
        json!([2, "end_delete_groups", { "project_id": 802, "group_ids": [1], "datetime": "2024-01-02T03:04:05Z" }]);
    let posted = Bearer::of("events", json!({ "project_id": 801 })).send(&GUARDED, "POST /ingest/errors", replacement);
    posted.expect_error(403, "forbidden", "replacement");
    let partial = Bearer::of("metrics", json!({ "org_id": 801 })).send(&GUARDED, "POST /ingest/metrics_raw", "");
    partial.expect_error(403, "forbidden", "does not confine the `project_id`");
}

#[test]
fn an_idempotency_key_does_not_tell_what_another_tenant_posted() {
    let post = |token: Bearer| {
        let headers = [("Authorization", &*format!("Bearer {}", token.0)), ("Idempotency-Key", "1")];
        GUARDED.post_with("/ingest/page_views", &headers, page_view(803, json!({})).to_string()).status
    };
    assert_eq!([803, 804].map(site).map(post), [200, 403]);
}

#[test]
fn a_dead_letter_is_replayed_only_as_its_senders_row() {
    let database = NITROX.database().migrated();
    database.execute("ALTER TABLE page_views_local ADD CONSTRAINT quick CHECK duration_ms < 10");
    let (api, view) = (guarded(&database, &[]), |duration: u32| page_view(1, json!({ "duration_ms": duration })));
    let refused = site(1).send(&api, "POST /ingest/page_views", view(20));
    assert_eq!(refused.error(400, "invalid_message")["reason"], "ClickHouse refuses the row");
    site(1).send(&api, "POST /ingest/page_views?invalid=dead-letter", lines([view(20), view(30)])).expect(200);

    // As if a change of the definitions had made the second a valid message of another tenant.
    database.execute("ALTER TABLE page_views_local DROP CONSTRAINT quick");
    let changed = view(30).to_string().replace(r#""site_id":1"#, r#""site_id":2"#);
    database.execute(&format!(
        "ALTER TABLE nitrox_dead_letters UPDATE payload = '{changed}' WHERE offset = 2 SETTINGS mutations_sync = 2"
    ));
    assert_eq!(database.command("dead-letters").arg("replay").run().stdout, "stored 1, skipped 0, still invalid 1\n");
    assert_eq!(database.rows("SELECT site_id, duration_ms FROM page_views_local"), json!([[1, 20]]));
}

#[test]
fn a_delete_keeps_to_the_tokens_tenants() {
    let table = "search_issues_local_v2";
    DATABASE.execute(&format!(
        "INSERT INTO {table} (project_id, group_id, occurrence_id, client_timestamp, receive_timestamp, retention_days)
         SELECT 805 + number % 2, 1, generateUUIDv4(), now(), now(), 90 FROM numbers(4)"
    ));
    let token = Bearer::of("search_issues", json!({ "project_id": 805 }));
    let delete =
        |columns: Value| token.send(&GUARDED, "DELETE /search_issues", json!({ "query": { "columns": columns } }));
    delete(json!({ "project_id": [805, 806] })).expect_error(403, "forbidden", "every `project_id`");
    delete(json!({})).expect_error(400, "invalid_query", "must name a column");
    assert_eq!(delete(json!({ "group_id": [1] })).expect(200).json()["data"][table]["data"][0]["rows_to_delete"], 2);
    let left =
        format!("SELECT project_id FROM {table} WHERE project_id IN (805, 806) SETTINGS apply_mutations_on_fly = 1");
    assert_eq!(DATABASE.rows(&left), json!([[806], [806]]));
}

#[test]
fn another_tenants_subscription_does_not_exist() {
    let subscribe = |token: &Bearer, site: u64| {
        let body = json!({ "site_id": site, "query": "MATCH (page_views) SELECT count()", "time_window": 60, "resolution": 60 });
        token.send(&GUARDED, "POST /web/page_views/subscriptions", body)
    };
    let listed =
        |token: &Bearer| token.send(&GUARDED, "GET /subscriptions", "").expect(200).json()["subscriptions"].take();
    let (owner, other) = (site(807), site(808));
    subscribe(&other, 807).expect_error(403, "forbidden", "the subscription's tenant");
    let id = subscribe(&owner, 807).expect(202).json()["subscription_id"].as_str().unwrap().to_owned();
    let unsubscribe = format!("DELETE /web/page_views/subscriptions/{id}");

    for stranger in [other, Bearer::of("events", json!("*"))] {
        assert!(!listed(&stranger).to_string().contains(&id));
        stranger.send(&GUARDED, &format!("GET /subscriptions/{id}/results"), "").error(404, "subscription");
        stranger.send(&GUARDED, &unsubscribe, "").expect(202);
    }
    let own = listed(&owner);
    assert_eq!(
        (&own[0]["id"], &own[0]["request"]["confined_by"], &own[1]),
        (&json!(id), &json!(["site_id"]), &json!(null))
    );

    // Only its token's expiry ends the stream. On a busy machine that may come before it starts.
    let claims = json!({ "scope": "subscribe", "dataset": "web", "tenants": { "site_id": 807 }, "exp": Timestamp::now().as_second() + 3 });
    let header = format!("Bearer {}", Bearer::with(claims).0);
    let stream =
        request("GET", &format!("{}/subscriptions/{id}/results", GUARDED.url), &[("Authorization", &header)], &[]);
    assert!([200, 401].contains(&stream.status));

    owner.send(&GUARDED, &unsubscribe, "").expect(202);
    assert_eq!(listed(&owner), json!([]));
}
