//! A property: whoever a subscription is evaluated with, its result is that of its query sent alone.

use std::collections::HashMap;
use std::env;

use fastrand::Rng;
use nitrox_testkit::eventually;
use serde_json::{Value, json};
use tempfile::tempdir;

use super::{Dev, id, iso, line, now};
use crate::fixtures::{metric, page_view};

const SHAPES: usize = 10;
/// Tenant 5 has no rows, and tenant 2 subscribes twice.
const TENANTS: [u64; 6] = [1, 2, 2, 3, 4, 5];
const DAY: i64 = 86_400;

/// What the queries of one entity are made of. In a condition, `@` is the subscriber's own number.
struct Parts {
    dataset: &'static str,
    entity: &'static str,
    /// Each field of a request, with its column and its value for a tenant.
    tenant: fn(u64) -> Vec<(&'static str, &'static str, u64)>,
    aggregates: &'static [&'static str],
    keys: &'static [&'static str],
    conditions: &'static [&'static str],
}

const ENTITIES: [Parts; 3] = [
    Parts {
        dataset: "web",
        entity: "page_views",
        tenant: |site| vec![("site_id", "site_id", site)],
        aggregates: &[
            "count()",
            "sum(duration_ms)",
            "avg(duration_ms)",
            "uniq(visitor)",
            "min(timestamp)",
            "max(referrer)",
            "max(site_id)",
            "quantiles(0.5, 0.9)(duration_ms)",
            "slow_rate(50)",
            "plus(count(), 1)",
            "sumOrNull(duration_ms)",
            "arraySort(groupArray(duration_ms))",
        ],
        keys: &["", "", "path", "campaign", "site_id", "referrer, path"],
        conditions: &[
            "1 = 1",
            "path = '/1'",
            "site_id IN array(@, 9)",
            "site_id IN array(1, 2, 3)",
            "duration_ms > 90",
        ],
    },
    Parts {
        dataset: "events",
        entity: "events",
        tenant: |project| vec![("project_id", "project_id", project)],
        aggregates: &["count()", "uniq(group_id)", "max(timestamp)", "max(event_id)", "countIf(equals(group_id, 1))"],
        keys: &["", "", "group_id", "tags[kind]", "tags_key"],
        conditions: &["1 = 1", "project_id IN tuple(@)", "tags[kind] = 'k1'", "group_id IN tuple(1, 2)"],
    },
    Parts {
        dataset: "metrics",
        entity: "metrics_counters",
        tenant: |number| vec![("organization", "org_id", number % 2), ("project_id", "project_id", number / 2)],
        aggregates: &["sum(value)", "sumIf(value, equals(tags[3], 1))"],
        keys: &["", "tags[3]", "project_id"],
        conditions: &["metric_id = 1 AND tags[3] IN array(0, 1)", "tags[3] IN array(1, 2)"],
    },
];

fn load(dev: &Dev, rng: &mut Rng, end: i64) {
    let (mut views, mut errors, mut counters) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..400 {
        // Some tenants are rare, so that their windows are empty for one query and not for another.
        let tenant = [0, 1, 1, 1, 1, 1, 2, 2, 2, 3][rng.usize(..10)] + u64::from(number < 3) * 3;
        let (tenant, time, kind) = (tenant.min(4), end + 60 - rng.i64(0..5000), rng.u8(..3));
        views.push(page_view(
            tenant,
            json!({
                "ts": iso(time), "request": { "path": format!("/{kind}") }, "duration_ms": rng.u32(..100),
                "referrer": rng.bool().then_some("r"), "tags": { "campaign": format!("c{}", rng.u8(..2)) },
            }),
        ));
        let (id, data) =
            (format!("{number:032x}"), json!({ "received": time, "tags": [["kind", format!("k{kind}")]] }));
        let event = json!({
            "project_id": tenant, "event_id": id, "group_id": rng.u8(1..4), "primary_hash": id, "message": "",
            "data": data, "datetime": iso(time) + ".000000Z", "retention_days": 90,
        });
        errors.push(json!([2, "insert", event, {}]));
        counters.push(json!({
            "org_id": tenant % 2, "project_id": tenant / 2, "metric_id": rng.u8(1..3), "timestamp": time,
            "retention_days": 90, "type": "c", "value": rng.u8(..), "tags": { "3": kind },
        }));
    }
    // This tenant's plan now differs from the others'.
    errors.push(json!([2, "exclude_groups", { "project_id": 1, "group_ids": [1] }]));
    for (storage, messages) in [("page_views", views), ("errors", errors), ("metrics_raw", counters)] {
        dev.api.ingest(storage, messages);
    }
    let range = format!("timestamp >= toDateTime('{}') AND timestamp < toDateTime('{}')", iso(end - DAY), iso(end));
    let hidden = format!("MATCH (events) SELECT count() WHERE project_id = 1 AND group_id = 1 AND {range}");
    eventually("the group is hidden", || dev.api.rows("events", &hidden) == json!([[0]]));
}

#[test]
fn subscriptions_that_share_a_query_get_what_they_would_alone() {
    let seed = env::var("NITROX_TEST_SEED").map_or(6, |seed| seed.parse().unwrap());
    let (dev, mut rng, end) = (Dev::start(tempdir().unwrap(), &[]), Rng::with_seed(seed), now() / DAY * DAY - DAY);
    load(&dev, &mut rng, end);

    let (mut lines, mut alone) = (Vec::new(), Vec::new());
    for parts in ENTITIES.iter().flat_map(|parts| [parts; SHAPES]) {
        let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
        let (keys, condition, limit) = (pick(parts.keys), pick(parts.conditions), pick(&["", "", "LIMIT 2"]));
        let select = format!("SELECT {} AS a, {} AS b", pick(parts.aggregates), pick(parts.aggregates));
        let (by, order) = match keys {
            "" => Default::default(),
            _ => (format!("BY {keys}"), format!("ORDER BY {} ASC", keys.replace(',', " ASC,"))),
        };
        let window = [60, 600, 3600][rng.usize(..3)];
        for tenant in TENANTS {
            let condition = condition.replace('@', &tenant.to_string());
            let head = format!("MATCH ({}) {select} {by} WHERE {condition}", parts.entity);
            let mut request = json!({ "query": format!("{head} {limit}"), "time_window": window, "resolution": DAY });
            let mut own =
                format!("timestamp >= toDateTime('{}') AND timestamp < toDateTime('{}')", iso(end - window), iso(end));
            for (field, column, value) in (parts.tenant)(tenant) {
                request[field] = json!(value);
                own += &format!(" AND {column} = {value}");
            }
            alone.push((parts.dataset, format!("{head} AND {own} {order} {limit}")));
            lines.push(line(parts.dataset, parts.entity, lines.len(), request, end));
        }
    }
    // These may depend on the order and the blocks in which rows are read, or cannot be split by tenant.
    for select in [
        "sum(sqrt(duration_ms)) AS a",
        "avg(sqrt(duration_ms)) AS a, count() AS b",
        "sum(toFloat64(cityHash64(duration_ms))) AS a",
        "quantile(0.5)(cityHash64(duration_ms, arrayJoin(range(100)))) AS a",
        "toString(max(divide(modulo(duration_ms, 3), modulo(duration_ms, 3)))) AS a",
        "any(path) AS a",
        "count() AS a BY path LIMIT 1 TOTALS true",
    ] {
        for tenant in TENANTS {
            let query = format!("MATCH (page_views) SELECT {select}");
            let request = json!({ "site_id": tenant, "query": query, "time_window": 3600, "resolution": DAY });
            let range =
                format!("timestamp >= toDateTime('{}') AND timestamp < toDateTime('{}')", iso(end - 3600), iso(end));
            let (head, tail) = query.split_at(query.find(" LIMIT").unwrap_or(query.len()));
            let order = if tail.is_empty() { "" } else { "ORDER BY path ASC" };
            alone.push(("web", format!("{head} WHERE site_id = {tenant} AND {range} {order}{tail}")));
            lines.push(line("web", "page_views", lines.len(), request, end));
        }
    }
    let join = "MATCH (e: events) -[attributes]-> (g: group_attributes) SELECT count() AS n";
    let request = json!({ "project_id": 2, "query": join, "time_window": 600, "resolution": DAY });
    let range = format!("e.timestamp >= toDateTime('{}') AND e.timestamp < toDateTime('{}')", iso(end - 600), iso(end));
    alone.push(("events", format!("{join} WHERE e.project_id = 2 AND {range}")));
    lines.push(line("events", "events", lines.len(), request, end));

    let imported = dev.import(lines);
    assert!(imported.status.success(), "{}", imported.stderr);

    let stored = format!("SELECT id, result FROM nitrox_subscription_results WHERE time = {end} FORMAT TSVRaw");
    eventually("each has its result", || dev.sql(&stored).lines().count() == alone.len());
    let results = dev.sql(&stored);
    let results: HashMap<_, _> = results.lines().filter_map(|line| line.split_once('\t')).collect();
    for (number, (dataset, query)) in alone.iter().enumerate() {
        let answer =
            dev.api.post(&format!("/{dataset}/snql"), json!({ "query": query, "consistent": true }).to_string());
        let answer = answer.expect(200).json();
        let result: Value = serde_json::from_str(results[&*id(number)]).unwrap();
        for part in ["data", "meta", "totals"] {
            assert_eq!(result[part], answer[part], "seed {seed}: {query}");
        }
    }

    assert!(!dev.api.get("/metrics").text().contains("failed_groups"), "{}", dev.api.process.log());
    for Parts { entity, .. } in ENTITIES {
        let count = |name| metric(&dev.api, name, &format!("\"{entity}\"")).unwrap();
        assert!(count("nitrox_subscription_queries_total") < count("nitrox_subscription_windows_total"), "{entity}");
    }
}
