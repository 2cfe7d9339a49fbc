//! `GET /datasets`, `/openapi.json` and the playground's files. `.ci/playground` tries them with real clients.

use nitrox_testkit::request;
use serde_json::{Value, json};

use crate::access::{Bearer, GUARDED};
use crate::fixtures::API;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn named<'v>(list: &'v Value, name: &str) -> &'v Value {
    items(list).find(|item| item["name"] == name).unwrap()
}

#[test]
fn the_catalog_has_descriptions_and_an_example_that_runs_for_every_entity() {
    let datasets = API.get("/datasets").expect(200).json()["datasets"].take();
    let columns = &named(&named(&datasets, "web")["entities"], "page_views")["columns"];
    assert_eq!(named(columns, "path"), &json!({ "name": "path", "type": "String", "description": "The page's path." }));
    assert_eq!(named(columns, "campaign")["description"], "The campaign that brought the visitor.");
    let examples = items(&datasets).flat_map(|dataset| items(&dataset["entities"]).map(move |of| (dataset, of)));
    let failures = examples.filter_map(|(dataset, entity)| {
        let answer = API.post(&format!("/{}/snql", dataset["name"].as_str().unwrap()), entity["example"].to_string());
        (answer.status != 200).then(|| format!("{}: {}", entity["name"], answer.json()["error"]))
    });
    assert_eq!(failures.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_token_is_told_only_of_what_it_can_use() {
    let get = |token: &Bearer, path: &str| token.send(&GUARDED, &format!("GET {path}"), "").expect(200).json();
    let datasets = |token| items(&get(&token, "/datasets")["datasets"]).map(|of| of["name"].clone()).collect::<Value>();
    assert_eq!(datasets(Bearer::of("web", json!("*"))), json!(["web"]));
    assert_eq!(datasets(Bearer::of("*", json!({ "site_id": 1 }))), json!(["web"]));
    assert_eq!(datasets(Bearer::of("events", json!({ "site_id": 1 }))), json!([]));

    let reader = Bearer::with(json!({ "dataset": "web", "tenants": { "site_id": 1 }, "scope": "query" }));
    let document = get(&reader, "/openapi.json");
    let paths: Vec<_> = document["paths"].as_object().unwrap().keys().collect();
    assert_eq!(paths, ["/datasets", "/health", "/ready", "/web/explain", "/web/query", "/web/snql"]);
    assert_eq!(document["paths"]["/web/snql"]["post"]["security"], json!([{ "token": ["query"] }]));
    assert!(!document.to_string().contains(".message"));

    let document = get(&Bearer::of("web", json!({ "site_id": 1 })), "/openapi.json");
    let schemas = document["components"]["schemas"].as_object().unwrap();
    assert_eq!(schemas.keys().filter(|name| name.ends_with(".message")).collect::<Vec<_>>(), ["page_views.message"]);
    let message = &schemas["page_views.message"];
    assert_eq!(message["required"], json!(["duration_ms", "request", "site_id", "ts", "visitor"]));
    assert_eq!(message["properties"]["geo"]["properties"]["country"]["type"], json!(["string", "null"]));
    for (key, schema) in schemas["Query"]["properties"].as_object().unwrap() {
        assert!(schema["type"].is_string() && schema.as_object().unwrap().len() > 1, "`{key}` is not described");
    }
}

#[test]
fn the_page_has_a_policy_and_is_sent_again_only_if_it_differs() {
    let page = API.get("/");
    assert!(page.expect(200).header("Content-Security-Policy").unwrap().starts_with("default-src 'none';"));
    let ask = |tag| request("GET", &format!("{}/", API.url), &[("If-None-Match", tag)], &[]).status;
    assert_eq!([page.header("ETag").unwrap(), "\"0\""].map(ask), [304, 200]);
    API.get("/playground/package.json").error(404, "not_found");
}
