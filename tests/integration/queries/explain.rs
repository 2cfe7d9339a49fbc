//! Explanations, over HTTP and on the command line.

use serde_json::json;

use super::world::{send, yesterday};
use crate::fixtures::NITROX;

fn query() -> String {
    format!("MATCH (discover) SELECT group_id WHERE project_id = 1 AND {} AND tags[a] = 'b'", yesterday("timestamp"))
}

#[test]
fn an_explanation_has_the_rules_that_applied_the_choices_and_the_statement() {
    let explanation = send("/discover/explain", json!({ "query": query() })).expect(200).json();
    let all =
        |key| explanation["steps"].as_array().unwrap().iter().filter_map(|step| step[key].as_str()).collect::<Vec<_>>();
    assert_eq!(all("rule"), ["validate", "hash_index"]);
    assert_eq!(
        all("note"),
        [
            "`discover_events` answers for `discover`: it alone has every column and function used",
            "the storage `errors_ro` serves: the query need not see the latest writes",
        ]
    );
    assert_eq!(explanation["sql"], send("/discover/snql", json!({ "query": query() })).json()["sql"]);

    let printed = NITROX.command("explain").args(["--dataset", "discover", &query()]).run().stdout;
    for text in all("query").into_iter().chain(all("note")).chain(explanation["sql"].as_str()) {
        assert!(printed.contains(text), "no {text:?} in {printed}");
    }
}

#[test]
fn a_mistake_is_shown_in_its_place() {
    let query = query().replace("group_id", "grup_id");
    send("/discover/explain", json!({ "query": query })).expect_error(400, "invalid_query", "no column `grup_id`");
    let ended = NITROX.command("explain").arg(query).run();
    assert!(!ended.status.success() && ended.stderr.contains("^^^^^^^"), "{ended:?}");
}
