//! What must hold on every shard. These also run on the cluster in `NITROX_TEST_CLUSTER`.

use std::sync::LazyLock;

use jiff::Timestamp;
use nitrox_testkit::{Api, Fault, Kafka, Layout, Relay, eventually, is_insert, lines, named_cluster, request, unique};
use serde_json::{Value, json};

use super::{EVENTS, PAIR, api, ask, cluster, migrated};
use crate::fixtures::{DAY, NITROX, metric, page_view};

static LAYOUT: LazyLock<Layout> = LazyLock::new(|| {
    let nodes = named_cluster().unwrap_or_else(|| PAIR.as_shards());
    migrated(json!([cluster("main", &[&EVENTS[..], &["page_views", "outcomes", "replays"]].concat(), nodes)]))
});
static API: LazyLock<Api> = LazyLock::new(|| api(&LAYOUT));
static NOW: LazyLock<i64> = LazyLock::new(|| Timestamp::now().as_second());

/// Checks that each shard has some of the rows, and returns how many there are.
#[track_caller]
fn spread(from: &str) -> u64 {
    let counts = LAYOUT.counts(from);
    assert!(!counts.contains(&0), "{from}: {counts:?}");
    counts.iter().sum()
}

fn recent(project: u64) -> String {
    let [start, end] = [*NOW - 86_400, *NOW + 60].map(|time| Timestamp::from_second(time).unwrap());
    format!("project_id = {project} AND timestamp >= toDateTime('{start}') AND timestamp < toDateTime('{end}')")
}

/// Event `number` is that many seconds old. It is valid as an error and as an occurrence.
fn event(project: u64, number: u64) -> Value {
    let (id, time) = (format!("{number:032x}"), *NOW - number as i64);
    json!([2, "insert", {
        "organization_id": 1, "project_id": project, "event_id": id, "group_id": 1 + number % 2, "primary_hash": id,
        "datetime": Timestamp::from_second(time).unwrap().to_string(), "platform": "rust", "message": "",
        "data": { "received": time },
        "occurrence_data": { "id": id, "type": 1, "issue_title": "", "detection_time": time, "fingerprint": [] },
    }, {}])
}

#[test]
fn rows_are_spread_and_read_as_one_table() {
    let sites = (1..=40).map(|site| site.to_string()).collect::<Vec<_>>().join(", ");
    let body = lines((1..=40).map(|site| page_view(site, json!({ "duration_ms": site }))));
    for _ in 0..2 {
        API.post_with("/ingest/page_views", &[("Idempotency-Key", "once")], &body).expect(200);
    }
    assert_eq!(spread("page_views_local WHERE site_id <= 40"), 40);
    assert_eq!(ask(&API, "count(), sum(duration_ms)", &sites, true), json!([[40, 820]]));
    assert_eq!(ask(&API, "max(duration_ms), uniq(visitor)", &sites, true), json!([[40, 1]]));
    let count = format!("MATCH (page_views) SELECT count() WHERE site_id = 1 AND {DAY}");
    assert_eq!(API.query("web", &count).table(), "page_views_hourly_dist");
    assert_eq!(LAYOUT.run("migrate", &[]), "nothing to do\n");
    assert_eq!(LAYOUT.home.count("system.tables WHERE database = currentDatabase() AND name LIKE 'page_views%'"), 0);
}

#[test]
fn a_query_that_is_split_gives_the_same_rows() {
    API.ingest("errors", (1..=40).map(|number| event(1, number)));
    let splitting = Api::start(LAYOUT.command("api").args(["--split-above-rows", "1"]));
    let select =
        "MATCH (discover) SELECT event_id, message, title, platform, release, dist, environment, user, sdk_name";
    for (order, by) in [("timestamp DESC", "time"), ("event_id DESC", "columns")] {
        let query = format!("{select} WHERE {} ORDER BY {order} LIMIT 5 OFFSET 2", recent(1));
        eventually("every replica has the rows", || {
            let (split, whole) = (splitting.query("discover", &query), API.rows("discover", &query));
            split.json()["stats"]["split"]["by"] == by && split.rows() == whole && whole[4].is_array()
        });
    }
}

#[test]
fn a_group_that_lies_on_two_shards_is_found_whole() {
    // Each shard has more rows than the limit. If only their sum passes it, the embedded ClickHouse can abort.
    LAYOUT.on_writers(
        "INSERT INTO replays_local (project_id, timestamp, retention_days, event_hash, user_id)
         SELECT 1, now() - 60, 30, generateUUIDv4(number), toString(serverUUID()) FROM numbers(2)",
    );
    let splitting = Api::start(LAYOUT.command("api").args(["--split-above-rows", "1"]));
    let grouped = format!("MATCH (replays) SELECT count(), max(user_id) BY replay_id WHERE {}", recent(1));
    eventually("every replica has the rows", || {
        let whole = API.rows("replays", &grouped);
        let user = whole[0][2].as_str().unwrap_or_default();
        let split = splitting.query("replays", &format!("{grouped} HAVING sum(equals(user_id, '{user}')) > 0"));
        split.json()["stats"]["split"]["by"] == "groups" && split.rows() == whole && whole[0][1].as_u64() > Some(2)
    });
}

#[test]
fn a_batch_that_is_taken_over_is_stored_once_on_each_shard() {
    let (kafka, topic) = (Kafka::start(), unique("views"));
    kafka.produce(&topic, (101..=140).map(|site| page_view(site, json!({}))).chain([json!("invalid")]));
    let consumer = || {
        let arguments = ["--storage", "page_views", "--raw-events-topic", &topic, "--consumer-group", &topic];
        let launch = LAYOUT.command("consumer").args(arguments).args(["--session-timeout-ms", "3000"]);
        launch.args(["--max-batch-size", "41", "--max-batch-time-ms", "60000"]).env("DEFAULT_BROKERS", kafka.brokers())
    };
    // The dead letter goes to the home node after the rows have gone to the shards.
    let relay = Relay::new(0, LAYOUT.home.server.port());
    relay.arm(is_insert, Fault::HoldReply);
    let mut first = consumer().env("CLICKHOUSE_HTTP_PORT", relay.port.to_string()).start();
    eventually("the batch is stored", || relay.has_sprung());
    first.kill();
    relay.release();
    assert_eq!((kafka.committed(&topic, &topic), spread("page_views_local WHERE site_id > 100")), (Some(0), 40));

    let second = Api::start(consumer());
    eventually("the batch is committed", || kafka.committed(&topic, &topic) == Some(41));
    assert_eq!(metric(&second, "nitrox_replayed_batches_total", ""), Some(1.0));
    assert_eq!(spread("page_views_local WHERE site_id > 100"), 40);
    let sites = (101..=140).map(|site| site.to_string()).collect::<Vec<_>>().join(", ");
    assert_eq!(ask(&API, "count()", &sites, true), json!([[40]]));
    assert_eq!(LAYOUT.home.count(&format!("nitrox_dead_letters WHERE topic = '{topic}'")), 1);
}

#[test]
fn a_replacement_is_applied_and_settled_on_each_shard() {
    let time = Timestamp::from_second(*NOW).unwrap().to_string();
    let merge =
        json!([2, "end_merge", { "project_id": 2, "previous_group_ids": [1], "new_group_id": 2, "datetime": time }]);
    LAYOUT.on_writers("SYSTEM STOP MERGES errors_local");
    API.ingest("errors", (1..=40).map(|number| event(2, number)).chain([merge]));
    let kafka = Kafka::start();
    let replacer = || {
        let arguments = ["--storage", "errors", "--merge-replaced-after", "0", "--consumer-group", &unique("replacer")];
        LAYOUT.command("replacer").args(arguments).env("DEFAULT_BROKERS", kafka.brokers()).start()
    };
    let by_group = format!("MATCH (events) SELECT count() BY group_id WHERE {}", recent(2));
    let is_merged = || API.rows("events", &by_group) == json!([[2, 40]]);

    let mut first = replacer();
    eventually("it is applied", || LAYOUT.home.count("nitrox_replacement_flags WHERE stage = 'applied'") == 1);
    first.stop();
    assert_eq!(spread("errors_local WHERE project_id = 2 AND group_id = 1"), 20);
    eventually("answers show it", is_merged);

    LAYOUT.on_writers("SYSTEM START MERGES errors_local");
    let _second = replacer();
    eventually("its flag is cleared", || LAYOUT.home.count("nitrox_replacement_flags") == 0);
    assert_eq!(spread("errors_local WHERE project_id = 2"), 40);
    assert!(is_merged());
}

#[test]
fn a_delete_reaches_each_shard() {
    API.ingest("search_issues", (1..=40).map(|number| event(3, number)));
    assert_eq!(spread("search_issues_local_v2 WHERE group_id = 1"), 20);
    let body = json!({ "query": { "columns": { "project_id": [3], "group_id": [1] } } }).to_string();
    let answer = request("DELETE", &format!("{}/search_issues", API.url), &[], body.as_bytes()).expect(200).json();
    assert_eq!(answer["data"]["search_issues_local_v2"]["data"][0]["rows_to_delete"], 20);
    let left = format!("MATCH (search_issues) SELECT count() BY group_id WHERE {}", recent(3));
    let left = API.post("/search_issues/snql", json!({ "query": left, "consistent": true }).to_string());
    assert_eq!(left.rows(), json!([[2, 20]]));
}

#[test]
fn cleanup_and_the_report_cover_each_shard() {
    let outcome = |org: i64| json!({ "org_id": org, "project_id": 1, "outcome": 0, "timestamp": *NOW - org * 43_200 });
    API.ingest("outcomes_raw", [1, 2, 3, 4, 31, 32, 33, 34, 35, 36].map(outcome));
    assert_eq!(spread("outcomes_raw_local WHERE org_id > 30"), 6);
    let cleanup = ["--storage", "outcomes_raw", "--retention-days", "7", "--dry-run", "false"];
    assert_eq!(LAYOUT.run("cleanup", &cleanup), "outcomes_raw_local: 6 expired rows deleted\n");
    let report = LAYOUT.run("tables", &cleanup[..2]);
    assert_eq!(report.lines().last().unwrap().split_whitespace().nth(1), Some("4"), "{report}");
}

#[test]
fn a_new_rollup_and_a_new_column_reach_each_shard() {
    let layout = Layout::new(NITROX.database(), json!([cluster("main", &["page_views"], PAIR.as_shards())]));
    layout.run("migrate", &[]);
    let api = api(&layout);
    api.ingest("page_views", (1..=8).map(|site| page_view(site, json!({}))));
    // As if the definitions had not had them yet.
    for table in ["page_views_hourly_mv_local", "page_views_hourly_local", "page_views_hourly_dist"] {
        layout.on_writers(&format!("DROP TABLE {table} SYNC"));
    }
    for table in ["page_views_local", "page_views_dist"] {
        layout.on_writers(&format!("ALTER TABLE {table} DROP COLUMN referrer"));
    }
    let plan = layout.run("migrate", &["--plan"]);
    assert!(PAIR.nodes().iter().all(|node| plan.contains(&format!("-- On {node}/"))), "{plan}");
    layout.run("migrate", &[]);
    api.ingest("page_views", (1..=8).map(|site| page_view(site, json!({ "referrer": "a" }))));
    let sums = layout.on_writers("SELECT sum(views) FROM page_views_hourly_local");
    assert_eq!(sums, layout.on_writers("SELECT count() FROM page_views_local"));
    assert_eq!(ask(&api, "count(), count(referrer)", "1, 2, 3, 4, 5, 6, 7, 8", true), json!([[16, 8]]));
}
