//! What a tenant's token is told. `queries::isolation` has the law that other tenants' rows change none of it.

use serde_json::json;

use super::{Bearer, GUARDED, site};
use crate::fixtures::DAY;

#[test]
fn a_query_reads_only_the_tokens_tenants_whatever_it_names() {
    for (query, expected) in [
        ("(page_views) SELECT path WHERE @", json!([["/secret"]])),
        ("(page_views) SELECT path WHERE @ AND site_id = 1", json!([])),
        ("(page_views) SELECT path WHERE @ AND site_id IN tuple(1, 2)", json!([["/secret"]])),
        ("(page_views) SELECT path WHERE @ AND (site_id = 1 OR duration_ms > 0)", json!([["/secret"]])),
        ("(page_views) SELECT path, plus(1, 1) AS site_id WHERE @ AND site_id = 2", json!([["/secret", 2]])),
        ("(page_views) SELECT count() BY site_id WHERE @", json!([[2, 1]])),
        ("{ MATCH (page_views) SELECT count() AS n BY site_id WHERE @ } SELECT sum(n)", json!([[1]])),
        ("STORAGE(page_views) SELECT path WHERE @", json!([["/secret"]])),
        ("STORAGE(page_views_hourly) SELECT sum(views) WHERE @", json!([[1]])),
    ] {
        assert_eq!(site(2).query("web", &format!("MATCH {}", query.replace('@', DAY))).rows(), expected, "{query}");
    }
    let body = json!({ "query": format!("MATCH (page_views) SELECT path WHERE {DAY} AND path = '/secret'") });
    assert_eq!(site(2).send(&GUARDED, "POST /query", &body).rows(), json!([["/secret"]]));
    let explained = site(2).send(&GUARDED, "POST /web/explain", &body).expect(200).json();
    assert!(explained["sql"].as_str().unwrap().contains(" PREWHERE `site_id` = 2 WHERE "), "{explained}");
}

#[test]
fn what_cannot_be_confined_is_refused() {
    let (project, anywhere) =
        (Bearer::of("events", json!({ "project_id": 1 })), Bearer::of("*", json!({ "site_id": 1 })));
    let join = "(e: events) -[attributes]-> (g: group_attributes)";
    for (token, dataset, pattern, reason) in [
        (&site(1), "events", "(page_views)", "the dataset `events`"),
        (&site(1), "web", "(events)", "the entity `events`"),
        (&site(1), "web", "STORAGE(errors)", "the storage `errors`"),
        (&project, "events", join, "the entity `group_attributes`"),
        (&anywhere, "web", "(events)", "its tenants are told by `project_id`"),
        (&anywhere, "web", "(querylog)", "it reads across tenants"),
        (&anywhere, "web", "STORAGE(querylog)", "it reads across tenants"),
        (&Bearer::of("web", json!({ "site_id": 1, "path": "/" })), "web", "(page_views)", "the token's `path`"),
        (&Bearer::of("web", json!({ "site_id": "1 OR 1" })), "web", "(page_views)", "is not a UInt64"),
    ] {
        let response = token.query(dataset, &format!("MATCH {pattern} SELECT count() WHERE {DAY}"));
        response.expect_error(403, "forbidden", reason);
    }
    let sampled = project.query("events", &format!("MATCH (events SAMPLE 1000.0) SELECT count() WHERE {DAY}"));
    sampled.expect_error(400, "invalid_query", "SAMPLE takes a share");
}

#[test]
fn a_tenant_sees_neither_clickhouses_words_nor_what_was_read() {
    let query = |select| format!("MATCH (page_views) SELECT {select} WHERE site_id = 2 AND {DAY}");
    let (failing, counting) = (query("toUInt8(path)"), query("count()"));
    assert!(Bearer::admin().query("web", &failing).text().contains("/secret"));
    assert!(Bearer::admin().query("web", &counting).json()["profile"]["rows"].is_u64());

    let failure = site(2).query("web", &failing);
    assert_eq!(failure.error(500, "clickhouse")["code"], 6);
    GUARDED.process.has_logged("Cannot parse string '/secret'");
    for response in [failure, site(2).query("web", &counting)] {
        for hidden in ["/secret", "Exception", r#""profile""#, r#""stats""#, r#""sql""#] {
            assert!(!response.text().contains(hidden), "{}", response.text());
        }
    }
}
