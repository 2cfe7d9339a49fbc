//! Standing in for Snuba.

mod command_lines;
mod compare;
mod redis;
mod routes;
mod tls;

use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use nitrox_testkit::Api;
use serde_json::{Value, json};

static NOW: LazyLock<Timestamp> = LazyLock::new(|| Timestamp::from_second(Timestamp::now().as_second()).unwrap());

fn error_event(project: u64, number: u64, group: u64) -> Value {
    json!([2, "insert", {
        "project_id": project, "event_id": format!("{number:032x}"), "group_id": group, "primary_hash": "a",
        "message": "", "datetime": NOW.to_string(), "data": { "received": NOW.as_second() },
    }, {}])
}

fn merge(project: u64, from: u64, into: u64) -> Value {
    json!([2, "end_merge", {
        "project_id": project, "previous_group_ids": [from], "new_group_id": into, "datetime": NOW.to_string(),
    }])
}

/// The project's groups, each with its number of events.
fn by_group(api: &Api, project: u64) -> Value {
    let range = format!(
        "timestamp >= toDateTime('{}') AND timestamp < toDateTime('{}')",
        *NOW,
        *NOW + SignedDuration::from_secs(1)
    );
    let filter = format!("project_id = {project} AND {range}");
    api.rows("events", &format!("MATCH (events) SELECT count() BY group_id WHERE {filter} ORDER BY group_id ASC"))
}
