//! No text in a request can change the structure of its statement.

use fastrand::Rng;
use serde_json::{Value, json};

use super::world::{mql_context, pick, rounds, send, time, with, yesterday};

const PIECES: &[&str] = &[
    "'",
    "''",
    "\\",
    "\\'",
    "\"",
    "`",
    "\0",
    "\n",
    "--",
    "/*",
    "*/",
    "#",
    ";",
    ")",
    "(",
    "]",
    "[",
    "{x:String}",
    "?",
    "$$",
    "$x",
    " OR 1",
    " FORMAT CSV",
    "%",
    "é",
    "’",
    "\u{2028}",
    "a",
    "b.c",
    "_0",
    "_1_0",
    "-",
    ":",
    "\\x27",
];

fn hostile(rng: &mut Rng) -> String {
    (0..rng.usize(1..5)).map(|_| pick(rng, PIECES)).collect()
}

fn snql(select: &str, condition: &str) -> Value {
    let filter = format!("project_id = 1 AND {} AND {condition}", yesterday("timestamp"));
    json!({ "query": format!("MATCH (events) SELECT {select} WHERE {filter} LIMIT 1") })
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}

fn json_body(keys: Value) -> Value {
    with(json!({ "project": 1, "from_date": time(0), "to_date": time(86_400), "selected_columns": ["level"] }), keys)
}

fn mql(query: String, context: Value) -> Value {
    json!({ "dataset": "generic_metrics", "query": query, "mql_context": with(mql_context(json!({})), context) })
}

/// A request for each place where text can stand. Where the language has no escape for the
/// character that ends the text, that one is left out.
fn requests(text: &str) -> [Value; 16] {
    let (name, key) = (text.replace('`', "x"), text.replace(['[', ']'], "x"));
    let value = text.replace('\\', "x").replace('"', "\\\"").replace('*', "x");
    let inner = snql(&format!("max(level) AS `{name}`"), "1 = 1");
    let bound = |body| with(body, json!({ "parameters": { "x": text, "list": [text, "b"] } }));
    [
        snql(&literal(text), &format!("tags[a] = {0} AND message IN tuple({0}, 'b')", literal(text))),
        snql(&format!("count() AS n BY lower(level) AS `{name}`"), "1 = 1"),
        json!({ "query": format!("MATCH {{ {} }} SELECT `{name}`", inner["query"].as_str().unwrap()) }),
        snql(&format!("tags[{key}]"), &format!("tags[{key}] = 'a'")),
        snql(&format!("arrayMap((`{name}`) -> lower(`{name}`), tags.key)"), "1 = 1"),
        bound(snql("$x, concat($x, level)", "tags[a] = $x AND message IN $list AND message IN ($x, 'b')")),
        bound(snql("count() BY if(equals(level, $x), $x, arrayElement($list, 1))", "has($list, message) = 1")),
        bound(snql("tags[$x]", "tags[$x] = 'a'")),
        json_body(json!({ "conditions": [["tags[a]", "=", text], ["message", "IN", [text, "b"]]] })),
        json_body(json!({ "selected_columns": [["lower", [format!("'{text}'")], text]] })),
        json_body(json!({ "selected_columns": [format!("tags[{text}]")] })),
        json_body(json!({ "selected_columns": [], "aggregations": [["count()", "", text]] })),
        mql(format!("sum(c:shop/visits@none){{env:\"{value}\"}}"), json!({})),
        mql(format!("sum(c:shop/visits@none){{env:[\"{value}\", b]}}"), json!({})),
        mql(format!("sum(`c:{name}`)"), json!({ "indexer_mappings": { format!("c:{name}"): 1 } })),
        mql(
            "sum(c:shop/visits@none)".to_owned(),
            json!({ "scope": { "org_ids": [1], "project_ids": [1], "use_case_id": text } }),
        ),
    ]
}

/// `sql` without what stands between quotes, by ClickHouse's rules for where those end.
fn structure(sql: &str) -> String {
    let (mut kept, mut open, mut characters) = (String::new(), None, sql.chars());
    while let Some(character) = characters.next() {
        match (open, character) {
            (Some(_), '\\') => drop(characters.next()),
            (Some(quote), _) => open = Some(quote).filter(|quote| *quote != character),
            (None, _) => {
                open = Some(character).filter(|quote| "'`\"".contains(*quote));
                kept.push(character);
            }
        }
    }
    assert_eq!(open, None, "{sql}");
    kept
}

#[test]
fn text_is_refused_or_leaves_the_structure_alone() {
    let planned = |body: &Value| {
        let response = send("/query", with(body.clone(), json!({ "dry_run": true })));
        assert!([200, 400].contains(&response.status), "{body}: {}", response.text());
        response.json()["sql"].as_str().map(structure)
    };
    let harmless = requests("x").map(|body| planned(&body).unwrap_or_else(|| panic!("{body} is refused")));
    let mut accepted = harmless.each_ref().map(|_| 0);
    for mut rng in rounds(80) {
        for (place, body) in requests(&hostile(&mut rng)).iter().enumerate() {
            if let Some(found) = planned(body) {
                assert_eq!(found, harmless[place], "{body}");
                accepted[place] += 1;
            }
        }
    }
    assert!(!accepted.contains(&0), "{accepted:?}");
}

#[test]
fn clickhouse_reads_back_the_text_that_was_written() {
    for mut rng in rounds(15) {
        let (text, name) = (hostile(&mut rng) + &hostile(&mut rng), hostile(&mut rng).replace('`', "x"));
        let select = format!("arrayMap((`{name}`) -> concat(`{name}`, ''), array({})) AS `{name}`", literal(&text));
        assert_eq!(send("/query", snql(&select, "1 = 1")).expect(200).json()["data"], json!([{ name: [&text] }]));
        let bound = with(snql("$x AS x", "1 = 1"), json!({ "parameters": { "x": text } }));
        assert_eq!(send("/query", bound).rows(), json!([[text]]));
    }
}

#[test]
fn a_name_in_a_json_body_must_be_known() {
    for text in ["level FROM system.one --", "level`", "count() FROM system.one --", "count(); SELECT 1"] {
        for keys in [
            json!({ "selected_columns": [text] }),
            json!({ "selected_columns": [[text, ["level"]]] }),
            json!({ "aggregations": [[text, "", "a"]] }),
            json!({ "conditions": [["level", text, "a"]] }),
            json!({ "orderby": text }),
            json!({ "arrayjoin": text }),
            json!({ "limitby": [1, text] }),
        ] {
            send("/query", json_body(keys)).error(400, "invalid_query");
        }
    }
}
