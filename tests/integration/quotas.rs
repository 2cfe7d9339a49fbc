//! Quotas, and the queue in front of a saturated ClickHouse.

use std::fs;
use std::sync::LazyLock;
use std::thread::{self, Scope, ScopedJoinHandle};

use nitrox_testkit::{Api, Fault, Relay, Response, eventually};
use serde_json::{Value, json};

use crate::access::{Bearer, guarded};
use crate::fixtures::{API, DATABASE, DAY, configured, metric};

/// A server whose queries can be kept running for as long as a test likes.
struct Stage {
    api: Api,
    relay: Relay,
}

impl Stage {
    fn new(config: &str) -> Self {
        // It stores the rows of sites 1 and 2.
        LazyLock::force(&API);
        let relay = Relay::new(0, DATABASE.server.port());
        Self { api: configured(relay.between(DATABASE.command("api")), config), relay }
    }

    fn ask(&self, site: u64, referrer: &str) -> Response {
        let query = format!("MATCH (page_views) SELECT max(duration_ms) WHERE site_id = {site} AND {DAY}");
        let body = json!({ "query": query, "debug": true, "tenant_ids": { "referrer": referrer } });
        self.api.post("/web/snql", body.to_string())
    }

    /// Starts a query that runs until the relay is released.
    fn hold<'s>(&'s self, scope: &'s Scope<'s, '_>, site: u64, referrer: &'s str) -> ScopedJoinHandle<'s, Response> {
        self.relay.arm(|request| request.windows(11).any(|word| word == b"duration_ms"), Fault::HoldRequest);
        let running = scope.spawn(move || self.ask(site, referrer));
        eventually("the query is held", || self.relay.has_sprung());
        running
    }

    /// Starts a query that must wait.
    fn queue<'s>(&'s self, scope: &'s Scope<'s, '_>, site: u64) -> ScopedJoinHandle<'s, Response> {
        let queued = || metric(&self.api, "nitrox_queries_queued_total", "");
        let (before, waiting) = (queued(), scope.spawn(move || self.ask(site, "page")));
        eventually("the query waits", || queued() > before);
        waiting
    }
}

/// The `rejected_by` of a 429.
#[track_caller]
fn rejected_by(response: &Response, text: &str) -> Value {
    response.expect_error(429, "rate-limited", text);
    assert!(response.header("retry-after").unwrap().parse::<u32>().unwrap() >= 1);
    let body = response.json();
    let summary = &body["quota_allowance"]["summary"];
    assert_eq!([&summary["is_rejected"], &summary["is_successful"]], [true, false]);
    assert_eq!(body["sql"], "no sql run");
    summary["rejected_by"].clone()
}

#[test]
fn concurrent_queries_are_throttled_and_then_refused_for_one_tenant_alone() {
    let stage = Stage::new("quotas: { tenant: { concurrent_queries: 3 } }\nlimits: { clickhouse_cores: 64 }");
    thread::scope(|scope| {
        let held = ["a", "b", "c"].map(|referrer| stage.hold(scope, 1, referrer));
        let expected = json!({
            "policy": "TenantConcurrencyPolicy", "quota_used": 3, "quota_unit": "concurrent_queries",
            "rejection_threshold": 3, "storage_key": "page_views", "suggestion": "send fewer or smaller queries",
        });
        assert_eq!(rejected_by(&stage.ask(1, "d"), "`site_id=1` has reached its quota of 3 concurrent"), expected);
        assert_eq!(stage.ask(2, "a").rows(), json!([[500]]));

        stage.relay.release();
        let [_, second, third] = held.map(|held| held.join().unwrap().expect(200).json());
        assert_eq!(second["quota_allowance"]["summary"]["is_throttled"], false);
        let summary = &third["quota_allowance"]["summary"];
        assert_eq!(summary["throttled_by"]["throttle_threshold"], 2);
        assert_eq!(summary["threads_used"], third["stats"]["max_threads"]);
        assert!(summary["threads_used"].as_u64().unwrap() <= 5 && second["stats"]["max_threads"].is_null());
    });
    stage.ask(1, "a").expect(200);
}

#[test]
fn rates_and_bytes_are_counted_by_tenant_and_by_referrer() {
    let stage = Stage::new(
        "quotas:
           window_seconds: 1000
           tenant: { bytes_scanned: 1 }
           tenants: { site_id=2: { bytes_scanned: 1000000000 } }
           referrers: { poll: { queries_per_second: 1 }, export: { bytes_scanned: 1 }, gone: { concurrent_queries: 0 } }",
    );
    let read = stage.ask(1, "page").expect(200).json()["profile"]["bytes"].take();
    let spent = stage.ask(1, "other");
    let by = rejected_by(&spent, "the tenant `site_id=1` has reached its quota of 1 bytes scanned");
    assert_eq!([&by["policy"], &by["quota_used"]], [&json!("TenantBytesPolicy"), &read]);
    assert!((800..=1000).contains(&spent.header("retry-after").unwrap().parse().unwrap()));

    stage.ask(2, "export").expect(200);
    assert_eq!(rejected_by(&stage.ask(2, "export"), "the referrer `export`")["policy"], "ReferrerBytesPolicy");
    assert_eq!(rejected_by(&stage.ask(2, "gone"), "of 0 concurrent")["policy"], "ReferrerConcurrencyPolicy");
    let refused = (0..100).map(|_| stage.ask(2, "poll")).find(|response| response.status != 200).unwrap();
    assert_eq!(rejected_by(&refused, "1 queries a second")["policy"], "ReferrerRatePolicy");
    eventually("the second has passed", || stage.ask(2, "poll").status == 200);

    // A failure reports no bytes, and is not free for that.
    let failing = format!("MATCH (page_views) SELECT sum(path) WHERE site_id = 3 AND {DAY}");
    let stage = Stage::new("quotas: { tenant: { bytes_scanned: 1000000000000 } }");
    stage.api.query("web", &failing).error(400, "clickhouse");
    let details = stage.ask(3, "page").expect(200).json()["quota_allowance"]["details"].take();
    assert!(details["TenantBytesPolicy"]["quota_used"].as_u64() > Some(0), "{details}");
}

#[test]
fn a_tokens_tenants_answer_for_its_queries_whatever_they_claim() {
    LazyLock::force(&API);
    let config = tempfile::NamedTempFile::new().unwrap();
    let quotas = "tenants: { 'site_id=1,2': { bytes_scanned: 1 } }, referrers: { export: { bytes_scanned: 1 } }";
    fs::write(&config, format!("quotas: {{ {quotas} }}")).unwrap();
    let api = guarded(&DATABASE, &["--config", config.path().to_str().unwrap()]);
    let ask = |sites: Value, site: u64, referrer: &str| {
        let query = format!("MATCH (page_views) SELECT max(duration_ms) WHERE site_id = {site} AND {DAY}");
        let body = json!({ "query": query, "tenant_ids": { "referrer": referrer, "site_id": 9 } });
        Bearer::of("web", json!({ "site_id": sites })).send(&api, "POST /web/snql", body)
    };
    ask(json!([1, 2]), 1, "page").expect(200);
    let spent = ask(json!([2, 1]), 2, "another");
    spent.expect_error(429, "rate-limited", "the tenant `site_id=1,2`");
    let allowance = spent.json()["quota_allowance"].take();
    assert!(allowance["summary"]["rejected_by"]["quota_used"].is_null(), "{allowance}");
    assert!(allowance["details"]["TenantBytesPolicy"]["quota_used"].is_null(), "{allowance}");

    // One tenant cannot use up a referrer for another.
    ask(json!(1), 1, "export").expect(200);
    ask(json!(1), 1, "export").expect_error(429, "rate-limited", "the referrer `export`");
    ask(json!(2), 2, "export").expect(200);
}

#[test]
fn a_datasets_quotas_are_the_defaults_and_sentrys_have_none() {
    let details = |response: Response| response.expect(200).json()["quota_allowance"]["details"].take();
    let web = details(API.query("web", &format!("MATCH (page_views) SELECT count() WHERE site_id = 1 AND {DAY}")));
    assert_eq!(web["TenantConcurrencyPolicy"]["rejection_threshold"], 200);
    let events =
        details(API.query("events", &format!("MATCH (events) SELECT count() WHERE project_id = 7701 AND {DAY}")));
    assert!(events["PassthroughPolicy"].is_object(), "{events}");
}

#[test]
fn a_flood_waits_in_a_bounded_queue_while_another_tenant_is_served() {
    let stage = Stage::new("limits: { clickhouse_cores: 2, queued_queries: 2, queue_seconds: 60 }");
    stage.ask(2, "page").expect(200);
    thread::scope(|scope| {
        let (running, waiting) = (stage.hold(scope, 1, "page"), [(); 2].map(|()| stage.queue(scope, 1)));
        assert_eq!(rejected_by(&stage.ask(1, "page"), "its queue is full")["policy"], "FairSharePolicy");
        assert_eq!(stage.ask(2, "page").rows(), json!([[500]]));
        stage.api.get("/health").expect(200);
        stage.relay.release();
        for query in waiting.into_iter().chain([running]) {
            assert_eq!(query.join().unwrap().rows(), json!([[400]]));
        }
    });
}

#[test]
fn a_query_does_not_wait_for_ever() {
    let stage = Stage::new("limits: { running_queries: 1, queue_seconds: 1 }");
    thread::scope(|scope| {
        stage.hold(scope, 1, "page");
        let refused = stage.ask(2, "page");
        stage.relay.release();
        rejected_by(&refused, "the query waited 1s");
    });
    stage.ask(2, "page").expect(200);
    assert_eq!(metric(&stage.api, "nitrox_queries_refused_total", "queue_slow"), Some(1.0));
}
