//! Awkward rows for projects 100 and 101, and queries of them.

use fastrand::Rng;
use serde_json::{Value, json};

use super::world::{API, attributes, between, error, hex_id, pick, time, transaction, with};
use crate::fixtures::page_view;

/// Few enough that many rows tie, and some stand at the edges of the splitter's windows.
const SECONDS: [i64; 9] = [0, 1, 3599, 3600, 7200, 40_000, 82_799, 82_800, 86_399];

pub(super) fn store_rows() {
    for (storage, messages) in batches(1, [100, 101]) {
        API.ingest(storage, messages);
    }
}

/// Messages for two projects, and the storage that each batch of them is for.
pub(super) fn batches(seed: u64, projects: [u64; 2]) -> Vec<(&'static str, Vec<Value>)> {
    let (rng, mut batches) = (&mut Rng::with_seed(seed), Vec::new());
    // The later batches hold other versions of some rows.
    for count in [150, 50, 20] {
        let place = |id: u64| (projects[id as usize % 2], SECONDS[id as usize % SECONDS.len()]);
        let errors = (0..count).map(|id| error(place(id).0, id, id % 11, place(id).1, event_data(rng)));
        batches.push(("errors", errors.collect()));
        let transactions = (0..count)
            .map(|id| transaction(place(id).0, id, place(id).1, pick(rng, &[0, 100, 2000]), transaction_data(rng)));
        batches.push(("transactions", transactions.collect()));
        let groups = (0..count / 10).map(|id| {
            let group = attributes(place(id).0, id % 9, rng.u8(..3), pick(rng, &[None, Some(7), Some(8)]));
            with(group, json!({ "group_deleted": rng.u8(..6) == 0 }))
        });
        batches.push(("group_attributes", groups.collect()));
    }
    let view = |_| {
        page_view(
            projects[0],
            json!({ "ts": time(pick(rng, &SECONDS)), "request": { "path": pick(rng, &["/", "/a"]) } }),
        )
    };
    batches.push(("page_views", (0..50).map(view).collect()));
    batches
}

fn several<T>(rng: &mut Rng, most: usize, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..=most)).map(|_| make(rng)).collect()
}

fn tags(rng: &mut Rng) -> Vec<[&'static str; 2]> {
    let keys = ["a", "a", "b", "a=x", "environment", "sentry:release", "sentry:user"];
    several(rng, 6, |rng| [pick(rng, &keys), pick(rng, &["", "x", "y", "x=y"])])
}

fn event_data(rng: &mut Rng) -> Value {
    let exception = |rng: &mut Rng| json!({ "type": pick(rng, &[None, Some("x"), Some("y")]), "mechanism": { "handled": rng.bool() } });
    json!({
        "tags": tags(rng),
        "exception": { "values": several(rng, 3, exception) },
        "contexts": {
            "trace": rng.bool().then(|| json!({ "trace_id": hex_id(rng.u64(..7)), "span_id": format!("{:x}", rng.u8(..20)) })),
            "flags": { "values": several(rng, 2, |rng| json!({ "flag": pick(rng, &["a", "b"]), "result": rng.bool() })) },
        },
    })
}

fn transaction_data(rng: &mut Rng) -> Value {
    let span = |rng: &mut Rng| json!({ "op": pick(rng, &["x", "y"]), "hash": pick(rng, &["a", "ff"]), "exclusive_time": rng.u8(..4) });
    let measured = several(rng, 2, |rng| (pick(rng, &["a", "b"]), json!({ "value": rng.u8(..3) })));
    json!({ "tags": tags(rng), "spans": several(rng, 3, span), "measurements": Value::from_iter(measured) })
}

/// A query without its `LIMIT`.
pub(super) struct Query {
    pub(super) text: String,
    /// How many of the first columns it is sorted by.
    pub(super) sort_keys: usize,
}

/// What queries of one source are made of. In these, `@` stands for the alias of a join's first side,
/// `$text` for a string and `$id` for an id.
struct Source {
    pattern: &'static str,
    time: &'static str,
    values: &'static [&'static str],
    conditions: &'static [&'static str],
}

const VALUES: &[&str] = &[
    "@event_id",
    "@trace_id",
    "@span_id",
    "@release",
    "@environment",
    "@user",
    "@message",
    "@transaction",
    "@platform",
    "@tags[a]",
    "@tags[environment]",
    "@contexts[trace.op]",
    "@title",
    "@time",
    "@tags.key",
    "arraySlice(arrayMap((`k`, `v`) -> concat(`k`, `v`), @tags.key, @tags.value), -2, 1)",
];

const JOINED_VALUES: &[&str] = &["arrayJoin(@tags.key)", "arrayJoin(@tags.value)", "@tags_key", "@tags_value"];

const CONDITIONS: &[&str] = &[
    "@tags[a] = $text",
    "@tags[a] != $text",
    "@tags[b] IN tuple($text, $text)",
    "@tags[a] NOT IN tuple($text)",
    "ifNull(@tags[a], '') = $text",
    "ifNull(@tags[b], '') != ''",
    "@tags[a] LIKE 'x%'",
    "@tags[sentry:release] = $text",
    "@contexts[trace.op] != ''",
    "@contexts[trace.op] = 'http'",
    "@release = $text",
    "@release != $text",
    "@release NOT IN tuple($text)",
    "@environment IN tuple($text, null)",
    "@environment IS NULL",
    "isNull(in(@release, tuple($text))) = 1",
    "not(in(@environment, tuple($text))) = 1",
    "@user IS NULL",
    "@event_id IN tuple($id, $id, $id)",
    "@event_id > $id",
    "@trace_id = $id",
    "@trace_id != $id",
    "@span_id <= 'a'",
    "@message LIKE '%1'",
    "@type != 'transaction'",
    "@type = 'transaction'",
    "@tags.key = 'a'",
    "@tags.value != $text",
    "has(@tags.key, 'b') = 1",
    "hasAny(@tags.key, array('a', 'b')) = 0",
    "@tags_key = 'a'",
    "arrayJoin(@tags.key) IN tuple('a', 'b')",
    "@tags_value = $text",
];

const ERRORS: Source = Source {
    pattern: "(events)",
    time: "timestamp",
    values: &["group_id", "flags[a]", "exception_stacks.type", "arrayJoin(exception_stacks.type)", "isHandled()"],
    conditions: &[
        "group_id IN tuple(1, 2, 3)",
        "flags[a] = 'true'",
        "exception_stacks.type != $text",
        "notHandled() = 1",
    ],
};

const TRANSACTIONS: Source = Source {
    pattern: "(transactions)",
    time: "finish_ts",
    values: &[
        "duration",
        "measurements[a]",
        "spans.group",
        "arrayJoin(spans.op)",
        "arrayJoin(spans.group)",
        "arrayJoin(spans.exclusive_time)",
        "arrayJoin(measurements.value)",
        "transaction_op",
    ],
    conditions: &[
        "duration > 50",
        "measurements[a] > 0",
        "measurements[b] IS NULL",
        "arrayJoin(spans.op) = $text",
        "arrayJoin(spans.group) IN tuple('a', 'b')",
        "has(spans.group, 'ff') = 1",
        "arrayJoin(measurements.key) = 'a'",
        "transaction_name = '/1'",
    ],
};

const DISCOVER: Source = Source {
    pattern: "(discover)",
    time: "timestamp",
    values: &["type", "group_id", "duration"],
    conditions: &["(group_id = 1 OR duration > 50)", "type = 'error'", "transaction != '/1'"],
};

const LEFT_JOIN: Source = Source {
    pattern: "(e: events) -[attributes]-> (g: group_attributes)",
    time: "e.timestamp",
    values: &[
        "e.group_id",
        "g.group_id",
        "g.group_status",
        "ifNull(g.assignee_user_id, 1)",
        "g.group_status + e.group_id",
    ],
    conditions: &[
        "g.group_status != 1",
        "g.assignee_user_id IS NULL",
        "g.group_id < 5",
        "e.group_id > 2",
        "g.project_id = 100",
        "(g.group_status = 1 OR e.tags[a] = $text)",
    ],
};

const INNER_JOIN: Source = Source { pattern: "(e: events) -[attributes_inner]-> (g: group_attributes)", ..LEFT_JOIN };

pub(super) fn query(rng: &mut Rng) -> Query {
    let (start, end) = (pick(rng, &[0, 0, 1, 3600]), pick(rng, &[86_400, 86_400, 86_399, 82_800]));
    if rng.u8(..20) == 0 {
        let range = between("timestamp", start, end);
        let text = format!("MATCH (page_views) SELECT count() BY time, path WHERE site_id = 100 AND {range}");
        return Query { text, sort_keys: 0 };
    }
    let source = pick(rng, &[&ERRORS, &ERRORS, &TRANSACTIONS, &TRANSACTIONS, &DISCOVER, &LEFT_JOIN, &INNER_JOIN]);
    let mut conditions = vec!["@project_id IN tuple(100, 101)".to_owned(), between(source.time, start, end)];
    conditions.extend(several(rng, 2, |rng| match rng.u8(..5) {
        0 => format!("({} OR {})", condition(rng, source), condition(rng, source)),
        _ => condition(rng, source).to_owned(),
    }));
    let (pattern, filter) = (source.pattern, conditions.join(" AND "));
    let value = |rng: &mut Rng| {
        let choices = pick(rng, &[VALUES, VALUES, source.values, source.values, JOINED_VALUES]);
        pick(rng, choices)
    };
    let [a, b] = [value(rng), value(rng)];
    let direction = pick(rng, &["ASC", "DESC"]);

    let (text, sort_keys) = match rng.u8(..5) {
        0 => {
            let totals = if rng.bool() { " TOTALS True" } else { "" };
            let select = "count() AS n, uniqExact(@release) AS releases";
            (format!("MATCH {pattern} SELECT {select} BY {a} AS a, {b} AS b WHERE {filter}{totals}"), 0)
        }
        1 => {
            let inner = format!("MATCH {pattern} SELECT count() AS n BY {a} AS a, {b} AS b WHERE {filter}");
            (format!("MATCH {{ {inner} }} SELECT max(n), sum(n) BY a"), 0)
        }
        2 => (format!("MATCH {pattern} SELECT {a} AS a, {b} AS b WHERE {filter}"), 0),
        _ => {
            let first = pick(rng, &[source.time, source.time, "@release", "@tags[a]"]);
            let (keys, shown) = ([first, "@event_id"], VALUES[1..].join(", "));
            let sort_keys = rng.usize(1..=2);
            let order: Vec<_> = keys[..sort_keys].iter().map(|key| format!("{key} {direction}")).collect();
            let (keys, order) = (keys.join(", "), order.join(", "));
            (format!("MATCH {pattern} SELECT {keys}, {shown} WHERE {filter} ORDER BY {order}"), sort_keys)
        }
    };
    Query { text: filled(rng, text.replace('@', if pattern.contains("->") { "e." } else { "" })), sort_keys }
}

fn condition(rng: &mut Rng, source: &Source) -> &'static str {
    let choices = pick(rng, &[CONDITIONS, CONDITIONS, source.conditions]);
    pick(rng, choices)
}

fn filled(rng: &mut Rng, mut text: String) -> String {
    while text.contains('$') {
        text = text.replacen("$text", pick(rng, &["'x'", "'x'", "'y'", "''", "'x=y'"]), 1);
        text = text.replacen("$id", &format!("'{}'", hex_id(rng.u64(..7))), 1);
    }
    text
}
