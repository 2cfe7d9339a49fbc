//! Mutated queries in each language are planned or refused, and never grow out of proportion.

use fastrand::Rng;
use serde_json::{Value, json};

use super::generate;
use super::world::{mql_context, pick, rounds, send, with, yesterday};

const SNQL_TOKENS: &[&str] = &[
    "(",
    ")",
    ",",
    "{",
    "}",
    "[",
    "]",
    "'",
    "`x`",
    " AS a",
    " AS timestamp",
    " AS `e.a`",
    " a ",
    " e.a ",
    " AND ",
    " OR ",
    " IN ",
    " = ",
    " IS NULL",
    " + ",
    "-1",
    "0",
    "1e+308",
    "18446744073709551616",
    "null",
    "''",
    "'é\\",
    "tuple()",
    "tags",
    "tags[a]",
    "g.group_id",
    "time",
    "value",
    "granularity",
    "sessions",
    "(`x`) -> ",
    " BY ",
    " ARRAY JOIN tags ",
    " HAVING ",
    " ORDER BY 1",
    " LIMIT 1 BY a",
    " LIMIT 0",
    " OFFSET 9223372036854775807",
    " GRANULARITY 4294967295",
    " TOTALS True",
    " SAMPLE 0.5",
    "STORAGE",
    "toDateTime('9999-12-30')",
    "toDateTime('0001-01-01')",
    "isHandled()",
    ", (e: events) -[grouped]-> (m: groupedmessage)",
];

const MQL_TOKENS: &[&str] = &[
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    ",",
    "\"",
    "`",
    "!",
    "*",
    "-",
    " / ",
    " OR ",
    " by ",
    "env",
    "time",
    "aggregate_value",
    "é",
    "0",
    "env:prod",
    "project_id:1",
    "c:shop/visits@none",
    "uniq(s:shop/users@none)",
    "(0.5)",
];

const FUNCTIONS: &[&str] = &[
    "",
    "and",
    "or",
    "in",
    "equals",
    "like",
    "tuple",
    "array",
    "arrayJoin",
    "arrayMap",
    "arraySlice",
    "arrayExists",
    "arrayReduce",
    "has",
    "ifNull",
    "CAST",
    "toDateTime",
    "toStartOfInterval",
    "uniq",
    "sum",
    "sumIf",
    "quantiles(0.5)",
    "top(1)",
    "apdex",
];

/// Changes whole tokens, so that much of what comes out still parses.
fn mutate_text(rng: &mut Rng, text: &str, others: &[&str]) -> String {
    let is_word = |c: char| c.is_alphanumeric() || "_.".contains(c);
    let characters: Vec<_> = text.chars().collect();
    let mut tokens: Vec<String> =
        characters.chunk_by(|a, b| is_word(*a) && is_word(*b)).map(String::from_iter).collect();
    for _ in 0..rng.usize(1..3) {
        let words: Vec<_> = (0..tokens.len()).filter(|at| tokens[*at].starts_with(char::is_lowercase)).collect();
        let Some(word) = rng.choice(&words).copied() else { break };
        let (at, other) = (rng.usize(..tokens.len()), tokens[pick(rng, &words)].clone());
        match rng.u8(..8) {
            0 => drop(tokens.remove(at)),
            1 => tokens.insert(at, pick(rng, others).to_owned()),
            2 => tokens[word] = pick(rng, others).to_owned(),
            3 => tokens[word] = other,
            4 => tokens[word] = pick(rng, FUNCTIONS).to_owned(),
            5 => tokens[word] = format!("{}({}, {other})", pick(rng, FUNCTIONS), tokens[word]),
            6 => {
                let (open, depth) = (format!("{}(", pick(rng, FUNCTIONS)), pick(rng, &[1, 1, 2, 98, 197, 2000]));
                tokens[word] = [open.repeat(depth), tokens[word].clone(), ")".repeat(depth)].concat();
            }
            _ => {
                tokens[at] =
                    tokens[at..].iter().take(rng.usize(1..12)).cloned().collect::<String>().repeat(rng.usize(1..50))
            }
        }
    }
    tokens.concat()
}

/// Changes one value, at any depth.
fn mutate_json(rng: &mut Rng, value: &mut Value) {
    let inner = match &mut *value {
        Value::Array(items) => rng.choice(items.iter_mut()),
        Value::Object(fields) => rng.choice(fields.values_mut()),
        _ => None,
    };
    if let Some(inner) = inner.filter(|_| rng.u8(..8) > 0) {
        return mutate_json(rng, inner);
    }
    *value = match (rng.u8(..4), &*value) {
        (0 | 1, Value::String(text)) => json!(mutate_text(rng, text, SNQL_TOKENS)),
        (0, _) => json!([value, value]),
        (2, _) => (0..pick(rng, &[1, 1, 55])).fold(value.clone(), |inner, _| json!([pick(rng, FUNCTIONS), [inner]])),
        _ => pick(
            rng,
            json!([null, [], [[]], {}, "", "-", 0, -1, 1e308, u32::MAX, i64::MAX, u64::MAX, true]).as_array().unwrap(),
        ),
    };
}

fn snql(rng: &mut Rng) -> Value {
    let tenant = format!("org_id = 1 AND project_id = 1 AND {}", yesterday("timestamp"));
    let others = [
        format!(
            "MATCH (sessions) SELECT users, duration_avg BY bucketed_started WHERE {}",
            tenant.replace("timestamp", "started")
        ),
        format!(
            "MATCH (metrics_distributions) SELECT quantilesIf(0.5)(value, equals(tags[1], 2)) AS a BY time WHERE {tenant}"
        ),
    ];
    let valid = if rng.u8(..4) == 0 { pick(rng, &others) } else { generate::query(rng).text };
    json!({ "dataset": "discover", "query": mutate_text(rng, &valid, SNQL_TOKENS) })
}

fn mql(rng: &mut Rng) -> Value {
    let valid = [
        "quantiles(0.5)(d:shop/wait@second){env:prod OR !env:[dev, prod]} by (env, project_id)",
        "(sum(c:shop/visits@none){env:dev} / sum(`c:shop/orders@none`) * 100) by env",
        "-abs(sum(c:shop/visits@none) by env - uniq(s:shop/users@none))",
    ];
    let (valid, mut context) = (pick(rng, &valid), mql_context(json!({ "interval": 3600, "with_totals": "True" })));
    if rng.u8(..4) == 0 {
        mutate_json(rng, &mut context);
        return json!({ "dataset": "metrics", "query": valid, "mql_context": context });
    }
    json!({ "dataset": "metrics", "query": mutate_text(rng, valid, MQL_TOKENS), "mql_context": context })
}

fn json_body(rng: &mut Rng) -> Value {
    let mut body = json!({
        "project": [1], "from_date": "2024-01-02", "granularity": 60, "groupby": ["time", "tags[a]"], "arrayjoin": "exception_stacks",
        "selected_columns": [["plus", ["abs", ["group_id"], "1"], "a"]], "aggregations": [["quantile(0.5)", "group_id", "b"]],
        "conditions": [["event_id", "IS NOT NULL", null], [["tags.key", "IN", ["a"]], [["lower", ["'A'"]], "=", "a"]]],
        "having": [["b", ">", 1]], "orderby": ["-a"], "limitby": [1, "a"], "limit": 5, "offset": 1, "sample": 0.5, "totals": true,
    });
    mutate_json(rng, &mut body);
    if body.is_object() { body } else { json!({ "conditions": body }) }
}

#[test]
fn a_mutated_query_is_planned_or_refused() {
    let (mut planned, mut refused) = ([0; 3], [0; 3]);
    for mut rng in rounds(500) {
        for (language, body) in [snql(&mut rng), mql(&mut rng), json_body(&mut rng)].into_iter().enumerate() {
            let response = send("/query", with(body.clone(), json!({ "dry_run": true })));
            assert!([200, 400].contains(&response.status), "{body}: {}", response.text());
            assert!(response.body.len() < 50 * body.to_string().len() + (2 << 20), "{body}");
            (if response.status == 200 { &mut planned } else { &mut refused })[language] += 1;
        }
    }
    let both_happen = planned.iter().zip(refused).all(|(planned, refused)| planned * 20 > refused && refused > 0);
    assert!(both_happen, "planned {planned:?}, refused {refused:?}");
}
