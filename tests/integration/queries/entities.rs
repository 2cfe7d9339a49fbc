//! The remaining entities answer from the messages of their storages.

use nitrox_testkit::Response;
use serde_json::{Value, json};

use super::world::{API, START, between, hex_id, yesterday};

#[track_caller]
fn rows(entity: &str, select: &str, filter: &str) -> Value {
    API.rows("events", &format!("MATCH ({entity}) SELECT {select} WHERE project_id = 1 AND {filter}"))
}

/// Definitions that compile name nothing that ClickHouse lacks, and give no function a type that it refuses.
#[test]
fn every_column_of_every_entity_can_be_read() {
    let (datasets, mut read) = (API.get("/datasets").json(), 0);
    for entity in datasets["datasets"].as_array().unwrap().iter().flat_map(|of| of["entities"].as_array().unwrap()) {
        let example = &entity["example"];
        let filter = example["query"].as_str().unwrap().split_once("WHERE").map_or("", |(_, rest)| rest);
        let filter = filter.split("GRANULARITY").next().unwrap().split("ORDER BY").next().unwrap();
        let ask = |select: &str| {
            let clause = if filter.is_empty() { "" } else { "WHERE" };
            let query = format!("MATCH ({}) SELECT {select} {clause} {filter}", entity["name"].as_str().unwrap());
            API.post("/events/snql", json!({ "query": query, "parameters": example["parameters"] }).to_string())
        };
        let names = entity["columns"].as_array().unwrap().iter().map(|column| column["name"].as_str().unwrap());
        read += readable(&names.map(|name| format!("toTypeName({name})")).collect::<Vec<_>>(), &ask);
    }
    assert!(read > 800, "only {read} columns were read");
}

/// How many of `columns` can be selected. Some are aggregates, which go with no other column, and some have no value.
fn readable(columns: &[String], ask: &dyn Fn(&str) -> Response) -> usize {
    let response = ask(&columns.join(", "));
    match columns {
        _ if response.status == 200 => columns.len(),
        [column] => {
            let reasons = ["is a group of arrays", "are not kept", "needs single rows"];
            assert!(reasons.iter().any(|reason| response.text().contains(reason)), "{column}: {}", response.text());
            0
        }
        _ => columns.chunks(columns.len().div_ceil(2)).map(|half| readable(half, ask)).sum(),
    }
}

#[test]
fn a_group_of_arrays_can_be_selected_whole() {
    let found = rows("events", "tags", &format!("{} AND group_id = 3", yesterday("timestamp")));
    assert_eq!(found, json!([[[["browser", "Safari"], ["level", "error"]]]]));
}

#[test]
fn the_items_of_a_subquerys_array_can_be_compared() {
    let inner = format!("MATCH (events) SELECT tags.value WHERE project_id = 1 AND {}", yesterday("timestamp"));
    let query = format!("MATCH {{ {inner} }} SELECT count() WHERE arrayExists(tags.value, '=', 'Safari') = 1");
    assert_eq!(API.rows("events", &query), json!([[3]]));
}

#[test]
fn functions_merge_the_times_of_profiles() {
    let profiles = [(1, json!([5, 7])), (2, json!([30]))].map(|(id, times)| {
        json!({
            "project_id": 1, "transaction_name": "/", "timestamp": *START + 86_399, "platform": "rust", "retention_days": 90,
            "profile_id": hex_id(id),
            "functions": [{ "fingerprint": 1, "function": "pay", "package": "shop", "in_app": true, "self_times_ns": times }],
        })
    });
    API.ingest("functions_raw", profiles);
    let select = "countMerge(count), avgMerge(avg), quantilesMerge(0.5)(percentiles), argMaxMerge(worst) BY name";
    let worst = "00000000-0000-0000-0000-000000000002";
    assert_eq!(rows("functions", select, &yesterday("timestamp")), json!([["pay", 3, 14.0, [7.0], worst]]));
}

#[test]
fn profiles_and_their_chunks_are_found_by_id() {
    let id = hex_id(0xabc);
    let mut profile = json!({
        "organization_id": 1, "project_id": 1, "transaction_id": id, "profile_id": id, "trace_id": id, "received": *START,
        "duration_ns": 5, "platform": "cocoa", "transaction_name": "/", "retention_days": 90, "version_name": "1", "version_code": "1",
    });
    for key in ["locale", "manufacturer", "model", "os_name", "os_version"] {
        profile[format!("device_{key}")] = json!("?");
    }
    API.ingest("profiles", [profile]);
    let filter = format!("organization_id = 1 AND {} AND trace_id = '{id}'", yesterday("received"));
    assert_eq!(rows("profiles", "profile_id, duration_ns", &filter), json!([[id, 5]]));

    let chunk = json!({
        "project_id": 1, "profiler_id": id, "chunk_id": id, "retention_days": 90, "start_timestamp": *START, "end_timestamp": *START + 1,
    });
    API.ingest("profile_chunks", [chunk]);
    assert_eq!(rows("profile_chunks", "chunk_id", &format!("profiler_id = '{id}'")), json!([[id]]));
}

#[test]
fn the_aggregate_of_a_replay_sums_its_segments() {
    let segments = [(0, json!(["/", "/cart"]), "Firefox"), (1, json!(["/pay"]), "")].map(|(segment, urls, browser)| {
        let payload = json!({
            "type": "replay_event", "timestamp": *START + segment, "segment_id": segment, "urls": urls,
            "contexts": { "browser": { "name": browser } },
        });
        json!({ "project_id": 1, "replay_id": hex_id(1), "retention_days": 30, "payload": payload })
    });
    API.ingest("replays", segments);
    assert_eq!(rows("replays", "segment_id", &format!("{} AND urls = '/pay'", yesterday("timestamp"))), json!([[1]]));
    let select = "countMerge(count_segments), sumMerge(count_urls), anyIfMerge(browser_name)";
    assert_eq!(rows("replays_aggregated", select, &yesterday("to_hour_timestamp")), json!([[2, 3, "Firefox"]]));
}

#[test]
fn the_meta_entities_list_metrics_tags_and_values() {
    // Their rows are dated on the Monday before.
    let week = between("timestamp", -7 * 86_400, 86_400);
    let filter = format!("org_id = 1 AND use_case_id = 'shop' AND {week} ORDER BY metric_id");
    assert_eq!(
        rows("generic_metrics_counters_meta", "sum(count) BY metric_id, tag_key", &filter),
        json!([[1, 10, 80.0], [2, 10, 20.0]])
    );
    let filter = format!("metric_id = 1 AND tag_key = 10 AND {week} ORDER BY tag_value");
    assert_eq!(
        rows("generic_metrics_counters_meta_tag_values", "sum(count) BY tag_value", &filter),
        json!([["dev", 30.0], ["prod", 50.0]])
    );
}

#[test]
fn the_org_entities_need_no_tenant() {
    for entity in ["org_metrics_counters", "generic_org_metrics_counters"] {
        let query = format!(
            "MATCH ({entity}) SELECT uniqExact(metric_id) BY org_id WHERE {} GRANULARITY 3600",
            yesterday("timestamp")
        );
        assert_eq!(API.rows("metrics", &query), json!([[1, 2]]));
    }
}
