//! Searches for the replays that have some row, which are split by groups.

use serde_json::{Value, json};

use super::world::{API, START, hex_id, send, yesterday};

/// Replay `n` of project 40 has three segments, and the second is by the user `n % 3`.
fn store() {
    let segment = |number: u64| {
        let (replay, segment) = (number / 3, number % 3);
        let user =
            (segment == 1).then(|| json!({ "id": (replay % 3).to_string(), "email": format!("{replay}@a.example") }));
        let payload = json!({ "type": "replay_event", "timestamp": *START + 60, "segment_id": segment, "user": user });
        json!({ "project_id": 40, "replay_id": hex_id(replay), "retention_days": 30, "payload": payload })
    };
    API.ingest("replays", (0..18).map(segment));
}

/// The last digit of each replay that is found, and whether the query was split.
fn search(having: &str, disable: &[&str]) -> (String, bool) {
    let filter = format!("project_id = 40 AND {}", yesterday("timestamp"));
    let query =
        format!("MATCH (replays) SELECT count() BY replay_id WHERE {filter} HAVING {having} ORDER BY replay_id");
    let response = send("/replays/snql", json!({ "query": query, "disable": disable }));
    let digit = |row: &Value| {
        assert_eq!(row[1], 3, "a replay lacks segments: {query}");
        row[0].as_str().unwrap().chars().last().unwrap()
    };
    (
        response.rows().as_array().unwrap().iter().map(digit).collect(),
        response.json()["stats"]["split"]["by"] == "groups",
    )
}

#[test]
fn a_search_for_a_user_aggregates_all_the_rows_of_just_their_replays() {
    store();
    for (having, replays, is_split) in [
        ("sum(equals(user_id, '1')) != 0", "14", true),
        ("min(segment_id) = 0 AND sum(in(user_id, tuple('0', '2'))) > 0", "0235", true),
        ("countIf(like(user_email, '4@%')) >= 1 AND sum(equals(user_id, '1')) != 0", "4", true),
        ("sum(equals(user_id, '1')) > 1", "", true),
        ("sum(equals(user_id, 'nobody')) != 0", "", true),
        // Each of these keeps some replay that has no such row.
        ("sum(equals(user_id, '1')) = 0", "0235", false),
        ("sum(equals(user_id, '1')) >= 0", "012345", false),
        ("sum(equals(user_id, '1')) != 1", "0235", false),
        ("sum(equals(user_id, '1')) != 0 OR sum(equals(user_id, '2')) != 0", "1245", false),
        // No index finds these rows.
        ("sum(equals(segment_id, 1)) != 0", "012345", false),
    ] {
        assert_eq!(search(having, &[]), (replays.to_owned(), is_split), "{having}");
        assert_eq!(search(having, &["group_split"]), (replays.to_owned(), false), "{having}");
    }
}
