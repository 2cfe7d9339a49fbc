//! Config files that cannot work.

use nitrox_testkit::Layout;
use serde_json::{Value, json};

use super::{PAIR, api, cluster, views};
use crate::fixtures::NITROX;

#[track_caller]
fn refused(command: &str, clusters: Value, reason: &str) {
    let ended = Layout::new(NITROX.database(), clusters).command(command).run();
    assert!(!ended.status.success() && ended.stderr.contains(reason), "no {reason:?} in {}", ended.stderr);
}

#[test]
fn a_layout_that_could_give_wrong_answers_is_refused_before_start() {
    let [first, second] = PAIR.nodes();
    let one = |sets: &[&str], keys| json!([cluster("one", sets, keys)]);
    let sliced = |set: &str, by: &str, ends: [u8; 2], node: &str| {
        let half = |name, node, from, to| {
            cluster(name, &[set], json!({ "shards": [[node]], "slice": { "by": by, "from": from, "to": to } }))
        };
        json!([half("low", &*first, 0, ends[0]), half("high", node, ends[1], 255)])
    };
    let alone = || json!({ "shards": [[first]] });
    for (clusters, reason) in [
        (one(&["group_attributes"], alone()), "`events` and `group_attributes` are joined"),
        (one(&["transactions"], alone()), "`events` and `transactions` are read as one"),
        (one(&["querylog"], PAIR.as_shards()), "`querylog` has no `table.shard_by`"),
        (one(&["page_view"], alone()), "did you mean `page_views`?"),
        (one(&["page_views"], json!({ "shards": [[first], [second]] })), "need `cluster_name`"),
        (one(&["page_views"], json!({ "shards": [[]] })), "each shard needs a node"),
        (one(&["page_views"], json!({ "shards": [["127.0.0.1:port"]] })), "`host:port`"),
        (one(&["page_views"], json!({ "shards": [[first]], "read_only": { "nodes": [first] } })), "a shard's first"),
        (one(&["page_views"], json!({ "shards": [[first]], "password_variable": "NITROX_UNSET" })), "is not set"),
        (json!([cluster("a", &["replays"], alone()), cluster("b", &["replays"], alone())]), "each needs `slice`"),
        (sliced("page_views", "site_id", [9, 11], &second), "10 has 0"),
        (sliced("page_views", "site_id", [9, 9], &second), "9 has 2"),
        (sliced("page_views", "path", [9, 10], &second), "only by an integer column"),
        (sliced("replays", "retention_days", [9, 10], &second), "a row's versions are in one slice"),
        (sliced("page_views", "site_id", [9, 10], &first), "twice"),
    ] {
        refused("api", clusters, reason);
    }
}

#[test]
fn a_migration_holds_the_file_against_the_servers() {
    let [first, second] = PAIR.nodes();
    for (keys, reason) in [
        (json!({ "cluster_name": "none", "shards": [[first]] }), "there is no such entry"),
        (json!({ "cluster_name": "both", "shards": [[first]] }), "it has 2 shards, and the config file has 1"),
        (json!({ "cluster_name": "both", "shards": [[second], [first]] }), "has another in that place"),
        (json!({ "shards": [[first, second]] }), "must have the same macro `shard`"),
    ] {
        refused("migrate", json!([cluster("one", &["page_views"], keys)]), reason);
    }
}

#[test]
fn a_process_without_the_file_does_not_take_a_shard_for_the_whole() {
    let layout =
        Layout::new(NITROX.database_on(&PAIR.servers[0]), json!([cluster("one", &["page_views"], PAIR.as_shards())]));
    layout.run("migrate", &[]);
    let count = views("count()", "1", false);
    api(&layout).post("/web/snql", &count).expect(200);
    layout.home.api().post("/web/snql", &count).expect_error(500, "clickhouse", "may hold only some of the rows");
}
