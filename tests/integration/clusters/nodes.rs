//! Which node takes which request. The embedded server cannot replicate, so replicas here differ, which
//! shows who answered.

use nitrox_testkit::{Api, Layout, Relay, lines};
use serde_json::{Value, json};

use super::{PAIR, api, ask, cluster, migrated, views};
use crate::fixtures::{NITROX, metric, page_view};

fn web(keys: Value) -> Value {
    json!([cluster("web", &["page_views"], keys)])
}

/// The same databases under another config file.
fn rearranged(layout: &Layout, keys: Value) -> (Layout, Api) {
    let layout = Layout::new(layout.home.clone(), web(keys));
    let api = api(&layout);
    (layout, api)
}

#[test]
fn reads_fail_over_while_inserts_and_consistent_reads_keep_to_the_writer() {
    let [writer, replica] = PAIR.nodes();
    let layout = migrated(web(json!({ "shards": [[writer]] })));
    Layout::new(layout.home.clone(), web(json!({ "shards": [[replica]] }))).run("migrate", &[]);
    let relay = Relay::closed(PAIR.servers[0].port());
    let down = format!("127.0.0.1:{}", relay.port);
    let count = |api: &Api, consistent| ask(api, "count()", "1", consistent)[0][0].as_u64().unwrap();

    let (_file, both) = rearranged(&layout, json!({ "shards": [[writer, replica]] }));
    (0..2).for_each(|_| drop(both.ingest("page_views", [page_view(1, json!({}))])));
    assert_eq!([count(&both, true), count(&both, true)], [2, 2]);
    assert_eq!([count(&both, false), count(&both, false)], [2, 0]);

    let (_file, spared) =
        rearranged(&layout, json!({ "shards": [[writer, replica]], "read_only": { "nodes": [replica] } }));
    assert_eq!([count(&spared, false), count(&spared, false), count(&spared, true)], [0, 0, 2]);

    let (_file, alone) = rearranged(&layout, json!({ "shards": [[writer, down]], "read_only": { "nodes": [down] } }));
    assert_eq!([count(&alone, false), count(&alone, false)], [2, 2]);
    assert_eq!(metric(&alone, "nitrox_node_failures_total", &down), Some(1.0));
    alone.get("/ready").expect(200);

    let (_file, orphaned) = rearranged(&layout, json!({ "shards": [[down, replica]] }));
    orphaned.post("/web/snql", views("count()", "1", true)).expect_error(500, "clickhouse", &down);
    orphaned.post("/ingest/page_views", lines([page_view(1, json!({}))])).expect_error(503, "clickhouse", &down);
    assert_eq!([count(&orphaned, false), count(&orphaned, false)], [0, 0]);

    let homeless = Api::start(relay.between(layout.command("api")));
    assert_eq!(count(&homeless, true), 2);

    let (_file, lost) = rearranged(&layout, json!({ "shards": [[down]] }));
    assert!(lost.get("/ready").expect(503).json()["down"]["clickhouse:web"].is_string());
}

#[test]
fn query_nodes_hold_no_rows_and_stand_in_for_one_another() {
    let [storage, query] = PAIR.nodes();
    let layout = migrated(web(json!({ "cluster_name": "first", "shards": [[storage]], "query_nodes": [query] })));
    let tables = PAIR.servers[1].post(&layout.home.name, "SHOW TABLES").json()["data"].take();
    assert_eq!(tables, json!([["page_views_dist"], ["page_views_hourly_dist"]]));

    let down = Relay::closed(PAIR.servers[1].port());
    let nodes = [format!("127.0.0.1:{}", down.port), query];
    let (_file, api) =
        rearranged(&layout, json!({ "cluster_name": "first", "shards": [[storage]], "query_nodes": nodes }));
    api.ingest("page_views", [page_view(1, json!({ "duration_ms": 7 }))]);
    assert_eq!(layout.counts("page_views_local"), [1]);
    assert_eq!(ask(&api, "max(duration_ms)", "1", false), json!([[7]]));
}

#[test]
fn replicated_tables_are_planned_with_their_path_in_keeper() {
    let mut keys = PAIR.as_shards();
    keys["replicated"] = json!(true);
    let layout = Layout::new(NITROX.database(), web(keys));
    let plan = layout.run("migrate", &["--plan"]);
    let path = format!("/clickhouse/tables/page_views/{{shard}}/{}/page_views_hourly_local", layout.home.name);
    assert_eq!(plan.matches(&format!("ENGINE = ReplicatedSummingMergeTree('{path}', '{{replica}}')")).count(), 2);
    let distributed = "ENGINE = Distributed('both', currentDatabase(), 'page_views_local', cityHash64(`site_id`))";
    assert_eq!(plan.matches(distributed).count(), 2);
}
