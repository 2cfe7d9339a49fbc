//! No optimization changes an answer.

use std::collections::BTreeSet;

use nitrox_planner::Optimization;
use nitrox_testkit::Response;
use serde_json::{Value, json};

use super::generate::{self, Query};
use super::world::{pick, rounds, send, with, yesterday};

/// Each splitter's name in `stats`, its name in `disable`, and the other one's.
const SPLITTERS: [(&str, &str, &str); 2] =
    [("time", "time_split", "column_split"), ("columns", "column_split", "time_split")];

#[test]
fn generated_queries_answer_alike_with_and_without_optimizations() {
    generate::store_rows();
    let mut idle: BTreeSet<_> = Optimization::ALL.iter().map(|(name, _)| *name).collect();
    // No generated query is on an entity that has it: see `replays`.
    idle.remove("group_split");
    for (_, name, other) in SPLITTERS {
        if !is_allowed(name, other) {
            idle.remove(name);
        }
    }
    let (mut asked, mut answered) = (0, 0);
    for mut rng in rounds(150) {
        let Query { text, sort_keys } = generate::query(&mut rng);
        let (limit, offset) = (pick(&mut rng, &[1, 5, 30, 200]), pick(&mut rng, &[0, 0, 3, 40]));
        let page = if sort_keys > 0 { format!(" LIMIT {limit} OFFSET {offset}") } else { String::new() };
        let body = json!({ "query": format!("{text}{page}"), "consistent": rng.u8(..4) == 0 });
        // A splitter runs only where the other does not.
        let (by, splitter, other) = pick(&mut rng, &SPLITTERS);
        let fast = send("/discover/snql", with(body.clone(), json!({ "disable": [other] })));
        let unlimited = text.replace(" TOTALS True", "")
            + " LIMIT 10000"
            + if text.ends_with("True") { " TOTALS True" } else { "" };
        let plain = send("/discover/snql", with(body.clone(), json!({ "query": unlimited, "disable": ["all"] })));
        assert_eq!((fast.status, plain.status), (200, 200), "{body}\n{}\n{}", fast.text(), plain.text());

        let (found, mut all) = (rows(&fast), rows(&plain));
        let wanted = if sort_keys > 0 { offset..offset + limit } else { 0..1000 };
        let keys = |row: &Vec<Value>| row[..sort_keys].to_vec();
        let expected: Vec<_> = all.iter().take(wanted.end).skip(wanted.start).map(keys).collect();
        assert_eq!(found.iter().map(keys).collect::<Vec<_>>(), expected, "{body}");
        // Of the rows that tie, any will do.
        for row in &found {
            let place = all.iter().position(|other| other == row);
            all.swap_remove(place.unwrap_or_else(|| panic!("{row:?} is not in the answer to {body}")));
        }
        let (fast, plain) = (fast.json(), plain.json());
        assert_eq!((&fast["meta"], &fast["totals"]), (&plain["meta"], &plain["totals"]), "{body}");

        (asked, answered) = (asked + 1, answered + usize::from(!found.is_empty()));
        if !found.is_empty() {
            let sql =
                |name| send("/discover/explain", with(body.clone(), json!({ "disable": [name] }))).json()["sql"].take();
            idle.retain(
                |name| if *name == splitter { fast["stats"]["split"]["by"] != by } else { sql(*name) == fast["sql"] },
            );
        }
    }
    assert!(idle.is_empty(), "these never applied: {idle:?}");
    assert!(answered * 2 > asked, "only {answered} of {asked} queries found rows");
}

fn rows(response: &Response) -> Vec<Vec<Value>> {
    serde_json::from_value(response.rows()).unwrap()
}

/// Whether any of the entities lists `splitter` under `split`.
fn is_allowed(splitter: &str, other: &str) -> bool {
    [("events", "timestamp"), ("transactions", "finish_ts"), ("discover", "timestamp")].iter().any(|(entity, time)| {
        let query = format!(
            "MATCH ({entity}) SELECT event_id, trace_id, span_id, release, dist, user, platform
             WHERE project_id = 1 AND {} ORDER BY {time} DESC LIMIT 1",
            yesterday(time)
        );
        let steps = |disable: &[&str]| {
            send("/discover/explain", json!({ "query": query, "disable": disable })).json()["steps"].take()
        };
        steps(&[other]) != steps(&[other, splitter])
    })
}

#[test]
fn a_filter_on_a_renamed_and_retyped_column_reads_the_stored_one() {
    for (entity, column) in [("transactions", "transaction"), ("transactions", "title"), ("discover", "transaction")] {
        let time = if entity == "discover" { "timestamp" } else { "finish_ts" };
        let query =
            format!("MATCH ({entity}) SELECT count() WHERE project_id = 1 AND {} AND {column} = '/1'", yesterday(time));
        let response = send("/discover/snql", json!({ "query": query }));
        assert_eq!(response.rows(), json!([[1]]));
        assert!(response.text().contains(" AND `transaction_name` = '/1'"), "{}", response.text());
    }
}
