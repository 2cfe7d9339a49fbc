//! Whatever a tenant's token asks, neither the answer nor the error depends on other tenants' rows.
//!
//! Each request goes to two databases with the same rows of projects 100 and 102. One has no others. The other
//! has those of 99 and 101 in the same parts, and gets further ones and changes to them half-way through.

use fastrand::Rng;
use nitrox_testkit::{Api, Database, lines};
use serde_json::{Value, json};

use super::generate;
use super::world::{START, error, mql_context, pick, rounds, time, transaction, with, yesterday};
use crate::access::{Bearer, guarded};
use crate::fixtures::{NITROX, page_view};

const OWN: [u64; 2] = [100, 102];
const OTHERS: [u64; 2] = [101, 99];

/// Each is true of some rows of the others, and of none of the caller's. `@` is as in `generate`.
const TELLTALES: [&str; 7] = [
    "equals(ifNull(@environment, ''), 'secret')",
    "equals(@platform, 'secret')",
    "equals(@tags[b], 'secret')",
    "equals(@project_id, 101)",
    "equals(@project_id, 99)",
    "equals(@retention_days, 30)",
    "equals(@event_id, '000000000000000000000000000003e8')",
];

/// Each fails where `?` is true, and is otherwise 1.
const TRAPS: [&str; 5] = [
    "intDiv(1, minus(1, ?))",
    "plus(throwIf(?), 1)",
    "accurateCast(minus(1, multiply(?, 2)), 'UInt8')",
    "length(range(plus(multiply(?, 4000000000), 1)))",
    "toUInt8(repeat('1', plus(multiply(?, 2000000), 1)))",
];

struct World {
    database: Database,
    api: Api,
}

impl World {
    fn new() -> Self {
        let database = NITROX.database().migrated();
        for table in ["errors_local", "transactions_local", "group_attributes_local"] {
            database.execute(&format!("SYSTEM STOP MERGES {table}"));
        }
        Self { api: guarded(&database, &["--split-above-rows", "100"]), database }
    }

    fn store(&self, storage: &str, messages: impl IntoIterator<Item = Value>) {
        Bearer::admin().send(&self.api, &format!("POST /ingest/{storage}"), lines(messages)).expect(200);
    }

    /// The whole response but for its clock, with the rows in one order.
    fn ask(&self, token: &Bearer, (route, body): &(&str, Value)) -> (u16, Value) {
        let response = token.send(&self.api, route, body);
        let mut body: Value = serde_json::from_str(&response.text().replace("NaN", "null")).unwrap();
        body["timing"].take();
        body["data"].as_array_mut().into_iter().for_each(|rows| rows.sort_by_cached_key(Value::to_string));
        (response.status, body)
    }
}

fn batches(seed: u64, projects: [u64; 2]) -> Vec<(&'static str, Vec<Value>)> {
    let bucket = |project: u64| {
        json!({
            "use_case_id": "shop", "org_id": 1, "project_id": project, "metric_id": 1, "type": "c",
            "value": project + seed, "timestamp": *START, "retention_days": 90, "tags": { "10": 20 },
        })
    };
    let mut batches = generate::batches(seed, projects);
    batches.push(("metrics_raw", projects.map(bucket).into()));
    batches
}

/// Rows of the others with values that the caller's never have.
fn secrets(storage: &str) -> Vec<Value> {
    let data = json!({ "platform": "secret", "tags": [["environment", "secret"], ["b", "secret"]] });
    let secret = |(project, days): (u64, u64)| {
        let mut message = match storage {
            "errors" => error(project, 1000, 1, 7200, data.clone()),
            "transactions" => transaction(project, 1000, 7200, 1, data.clone()),
            "page_views" => return Some(page_view(project, json!({ "ts": time(0) }))),
            _ => return None,
        };
        message[2] = with(message[2].take(), json!({ "platform": "secret", "retention_days": days }));
        Some(message)
    };
    [(101, 90), (99, 90), (101, 30), (99, 30)].into_iter().filter_map(secret).collect()
}

fn token(rng: &mut Rng, column: &str) -> Bearer {
    let values = pick(rng, &[json!(100), json!(100), json!("102"), json!([100, 102]), json!([98, 100]), json!(103)]);
    Bearer::of("*", json!({ column: values }))
}

fn trap(rng: &mut Rng) -> String {
    pick(rng, &TRAPS).replace('?', pick(rng, &TELLTALES))
}

/// A query in which `trap` is tried on every row. `named` is its condition on projects.
fn trapped(rng: &mut Rng, named: &str) -> String {
    let (trap, (pattern, time)) = (
        trap(rng),
        pick(
            rng,
            &[
                ("(events)", "timestamp"),
                ("(transactions)", "finish_ts"),
                ("(discover)", "timestamp"),
                ("STORAGE(errors)", "timestamp"),
                ("(e: events) -[attributes]-> (g: group_attributes)", "e.timestamp"),
            ],
        ),
    );
    let filter = format!("{named} AND {}", yesterday(time));
    let keys = "@environment AS environment, @platform AS platform, @project_id AS project_id";
    let is_of_keys = ["environment", "platform", "project_id"].iter().any(|key| trap.contains(key));
    let text = match rng.u8(..6) {
        0 => format!("MATCH {pattern} SELECT count() BY {trap} AS t WHERE {filter}"),
        1 => format!("MATCH {pattern} SELECT sum({trap}) AS n WHERE {filter}"),
        2 if is_of_keys => format!("MATCH {pattern} SELECT count() BY {keys} WHERE {filter} HAVING {trap} = 1"),
        3 if is_of_keys => {
            format!(
                "MATCH {{ MATCH {pattern} SELECT {keys} WHERE {filter} }} SELECT count() WHERE {} = 1",
                trap.replace('@', "")
            )
        }
        4 => format!("MATCH {{ MATCH {pattern} SELECT {trap} AS t WHERE {filter} }} SELECT count() WHERE t = 1"),
        _ => format!("MATCH {pattern} SELECT count() WHERE {trap} = 1 AND {filter}"),
    };
    text.replace('@', if pattern.contains("->") { "e." } else { "" })
}

fn request(rng: &mut Rng) -> (&'static str, Value) {
    let named = pick(
        rng,
        &[
            "1 = 1",
            "1 = 1",
            "@project_id = 101",
            "@project_id IN tuple(99, 100, 101, 102)",
            "(@project_id = 101 OR @project_id != 101)",
        ],
    );
    let flags = json!({ "debug": true, "consistent": rng.u8(..4) == 0, "turbo": rng.u8(..10) == 0 });
    let (route, body) = match rng.u8(..20) {
        0 => {
            let scope = json!({ "org_ids": [1], "project_ids": [99, 100, 101, 102], "use_case_id": "shop" });
            let context = with(mql_context(json!({ "interval": 3600 })), json!({ "scope": scope }));
            let query = pick(
                rng,
                &["sum(c:shop/visits@none) by (project_id)", "sum(c:shop/visits@none) * sum(c:shop/visits@none)"],
            );
            ("POST /metrics/mql", json!({ "query": query, "mql_context": context }))
        }
        1 => {
            let grouped = json!({ "groupby": ["project_id", "platform"], "aggregations": [["count()", "", "n"]] });
            let rows = json!({ "project": [99, 100, 101], "from_date": time(0), "to_date": time(86_400) });
            ("POST /events/query", with(grouped, rows))
        }
        2..10 => ("POST /discover/snql", json!({ "query": trapped(rng, named) })),
        _ => {
            let text = generate::query(rng).text;
            let side = if text.contains("]->") { "e." } else { "" };
            let text = text.replace(&format!("{side}project_id IN tuple(100, 101)"), &named.replace('@', side));
            let (text, totals) = text.strip_suffix(" TOTALS True").map_or((&*text, ""), |text| (text, " TOTALS True"));
            ("POST /discover/snql", json!({ "query": format!("{text} LIMIT 10000{totals}") }))
        }
    };
    (route, with(body, flags))
}

#[test]
fn other_tenants_rows_change_neither_the_answer_nor_the_error() {
    let (alone, crowded) = (World::new(), World::new());
    for ((storage, own), (_, others)) in batches(1, OWN).into_iter().zip(batches(2, OTHERS)) {
        alone.store(storage, own.clone());
        crowded.store(storage, own.into_iter().chain(others).chain(secrets(storage)));
    }

    // A caller that is trusted to name its own project can spring the traps, so they are real.
    let sprung = (0..40).filter(|seed| {
        let query =
            ("POST /discover/snql", json!({ "query": trapped(&mut Rng::with_seed(*seed), "@project_id = 100") }));
        alone.ask(&Bearer::admin(), &query).0 == 200 && crowded.ask(&Bearer::admin(), &query).0 != 200
    });
    assert_eq!(sprung.take(3).count(), 3);

    let rounds: Vec<_> = rounds(120).collect();
    let (asked, mut answered, mut failed) = (rounds.len(), 0, 0);
    for (round, mut rng) in rounds.into_iter().enumerate() {
        if round == asked / 2 {
            batches(3, OTHERS).into_iter().for_each(|(storage, messages)| crowded.store(storage, messages));
            // With merges stopped they are never finished, and each query applies them as it reads.
            for change in ["errors_local UPDATE message = 'secret'", "transactions_local DELETE"] {
                crowded
                    .database
                    .execute(&format!("ALTER TABLE {change} WHERE project_id = 101 SETTINGS mutations_sync = 0"));
            }
        }
        let request = request(&mut rng);
        let is_of_sites = request.1.to_string().contains("page_views") || rng.u8(..30) == 0;
        let token = token(&mut rng, if is_of_sites { "site_id" } else { "project_id" });
        let (status, expected) = alone.ask(&token, &request);
        assert_eq!(crowded.ask(&token, &request), (status, expected.clone()), "round {round}: {}", request.1);
        answered += usize::from(expected["data"].as_array().is_some_and(|rows| !rows.is_empty()));
        failed += usize::from(status != 200);
    }
    assert!(answered * 3 > asked && failed * 4 < asked, "of {asked}, {answered} found rows and {failed} failed");
}
