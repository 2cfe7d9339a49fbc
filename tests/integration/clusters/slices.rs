//! Page views in two slices: sites 0 to 127 modulo 256, and the others.

use std::fs;

use jiff::Timestamp;
use nitrox_testkit::{Kafka, Launch, Layout, Relay, eventually, lines, unique};
use serde_json::{Value, json};

use super::{PAIR, api, ask, cluster, migrated, views};
use crate::fixtures::page_view;

fn halves(nodes: [String; 2], topics: [Value; 2]) -> Value {
    let half = |index: usize, name| {
        let slice = json!({ "by": "site_id", "from": index * 128, "to": index * 128 + 127, "topics": topics[index] });
        cluster(name, &["page_views"], json!({ "shards": [[nodes[index]]], "slice": slice }))
    };
    json!([half(0, "low"), half(1, "high")])
}

fn renaming(topics: &[String; 2]) -> [Value; 2] {
    topics.each_ref().map(|topic| json!({ "page-views": topic }))
}

fn sites(layout: &Layout) -> Value {
    layout
        .on_writers("SELECT arraySort(groupArray(site_id)) FROM page_views_local")
        .iter()
        .map(|rows| rows[0][0].clone())
        .collect()
}

#[test]
fn each_tenant_is_written_to_its_slice_and_read_from_it() {
    let layout = migrated(halves(PAIR.nodes(), [json!({}), json!({})]));
    let api = api(&layout);
    let body = lines([1, 128, 257, 255, 255, 2].map(|site| page_view(site, json!({})))) + "{\"site_id\": 200}\n";
    api.post("/ingest/page_views?invalid=dead-letter", body).expect(200);
    assert_eq!(sites(&layout), json!([[1, 2, 257], [128, 255, 255]]));
    for select in ["count()", "count(visitor)"] {
        assert_eq!(ask(&api, select, "1, 257", false), json!([[2]]));
        assert_eq!(ask(&api, select, "255, 128", true), json!([[3]]));
        let spanning = api.post("/web/snql", views(select, "1, 2, 128", false));
        spanning.expect_error(400, "invalid_query", "1 and 128 are in different slices");
    }
}

/// A layout whose slices have topics of their own, and a group for them.
struct Streams {
    layout: Layout,
    kafka: Kafka,
    topics: [String; 2],
    group: String,
}

impl Streams {
    fn new(kafka: Kafka) -> Self {
        let topics = [unique("low"), unique("high")];
        let layout = migrated(halves(PAIR.nodes(), renaming(&topics)));
        Self { layout, kafka, topics, group: unique("slices") }
    }

    fn command(&self, name: &str) -> Launch {
        self.layout.command(name).env("DEFAULT_BROKERS", self.kafka.brokers()).args(["--consumer-group", &self.group])
    }

    fn consumer(&self) -> Launch {
        self.command("consumer").args(["--storage", "page_views", "--max-batch-time-ms", "50"])
    }
}

#[test]
fn kafka_topics_keep_slices_apart_and_a_stray_message_is_set_aside() {
    let streams = Streams::new(Kafka::start());
    let Streams { layout, kafka, topics, group } = &streams;
    kafka.produce(&topics[0], [1, 200, 2].map(|site| page_view(site, json!({}))));
    kafka.produce(&topics[1], [129, 130, 131].map(|site| page_view(site, json!({}))));
    assert!(streams.consumer().args(["--slice-id", "2"]).run().stderr.contains("has no slice 2"));
    let relay = Relay::closed(PAIR.servers[1].port());
    let nodes = [PAIR.nodes()[0].clone(), format!("127.0.0.1:{}", relay.port)];
    let troubled = Layout::new(layout.home.clone(), halves(nodes, renaming(topics)));
    let consumer = troubled.command("consumer").args(["--storage", "page_views", "--max-batch-time-ms", "50"]);
    let _consumer = consumer.args(["--consumer-group", group]).env("DEFAULT_BROKERS", kafka.brokers()).start();
    eventually("the slice that is up goes on", || kafka.committed(group, &topics[0]) == Some(3));
    assert_eq!(sites(layout), json!([[1, 2], []]));
    relay.open();
    eventually("the other follows", || kafka.committed(group, &topics[1]) == Some(3));
    assert_eq!(sites(layout), json!([[1, 2], [129, 130, 131]]));
    assert!(layout.run("dead-letters", &["list"]).contains("it belongs to slice 1, and came in a topic of slice 0"));
    layout.run("dead-letters", &["replay"]);
    assert_eq!(sites(layout), json!([[1, 2], [129, 130, 131, 200]]));
}

#[test]
fn subscriptions_wait_for_the_kafka_topics_and_read_their_own_slices() {
    // The mock cannot say who is in a group, which a scheduler asks.
    let Some(kafka) = Some(Kafka::start()).filter(Kafka::is_real) else { return };
    let streams = Streams::new(kafka);
    let (layout, end) = (&streams.layout, Timestamp::now().as_second() / 86_400 * 86_400 - 86_400);
    let view = |site| page_view(site, json!({ "ts": end - 1 }));
    streams.kafka.produce(&streams.topics[0], [1, 2, 2, 3].map(view));
    streams.kafka.produce(&streams.topics[1], [129, 129, 129, 130, 131].map(view));
    let subscription = |site: u64| {
        let query = "MATCH (page_views) SELECT count() AS n";
        let request = json!({ "site_id": site, "query": query, "time_window": 3600, "resolution": 86_400 });
        let (id, next) = (format!("0/{site:032x}"), Timestamp::from_second(end).unwrap().strftime("%FT%T").to_string());
        json!({ "id": id, "dataset": "web", "entity": "page_views", "request": request, "next_window": next })
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, lines([1, 2, 3, 129, 130, 131].map(subscription))).unwrap();
    layout.run("subscriptions", &["import", file.path().to_str().unwrap()]);

    let _low = streams.consumer().args(["--slice-id", "0"]).start();
    let arguments = ["--dataset", "web", "--entity", "page_views", "--followed-consumer-group", &streams.group];
    let _scheduler = streams.command("subscriptions-scheduler-executor").args(arguments).start();
    eventually("the other slice holds them", || layout.run("subscriptions", &[]).contains(&streams.topics[1]));
    assert_eq!(layout.counts("page_views_local")[1], 0);
    let _high = streams.consumer().args(["--slice-id", "1"]).start();
    let results = format!(
        "SELECT JSONExtractUInt(result, 'data', 1, 'n') FROM nitrox_subscription_results WHERE time = {end} ORDER BY id"
    );
    eventually("all have run", || layout.home.rows(&results)[5].is_array());
    assert_eq!(layout.home.rows(&results), json!([[1], [2], [1], [3], [1], [1]]));
}
