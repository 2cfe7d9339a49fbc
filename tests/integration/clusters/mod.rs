//! Clusters, slices and time zones, on two servers beside the home node. The second is in Berlin.

mod nodes;
mod refusals;
mod shards;
mod slices;
mod zones;

use std::sync::LazyLock;

use nitrox_testkit::{Api, Layout, Pair};
use serde_json::{Value, json};

use crate::fixtures::{DAY, NITROX};

static PAIR: LazyLock<Pair> = LazyLock::new(|| Pair::start(&NITROX, ["UTC", "Europe/Berlin"]));

/// The sets that joins and merges tie together.
const EVENTS: [&str; 4] = ["events", "transactions", "search_issues", "group_attributes"];

/// An entry of `clusters`.
fn cluster(name: &str, sets: &[&str], mut keys: Value) -> Value {
    (keys["name"], keys["storage_sets"]) = (json!(name), json!(sets));
    keys
}

fn migrated(clusters: Value) -> Layout {
    let layout = Layout::new(NITROX.database(), clusters);
    layout.run("migrate", &[]);
    layout
}

fn api(layout: &Layout) -> Api {
    Api::start(layout.command("api").arg("--http-ingest"))
}

/// A request for the page views of `sites`.
fn views(select: &str, sites: &str, consistent: bool) -> String {
    let query = format!("MATCH (page_views) SELECT {select} WHERE site_id IN array({sites}) AND {DAY}");
    json!({ "query": query, "consistent": consistent, "debug": true }).to_string()
}

#[track_caller]
fn ask(api: &Api, select: &str, sites: &str, consistent: bool) -> Value {
    api.post("/web/snql", views(select, sites, consistent)).rows()
}
