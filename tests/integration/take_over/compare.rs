//! `nitrox compare`

use std::fs;

use nitrox_testkit::{Ended, lines};
use serde_json::json;

use crate::fixtures::{API, DAY, NITROX, page_view};

fn compare(requests: &str, second: &str) -> Ended {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, requests).unwrap();
    NITROX.command("compare").arg(file.path()).args([&API.url, second]).run()
}

#[test]
fn it_names_each_request_whose_answers_differ() {
    let other = NITROX.database().migrated().api();
    other.ingest("page_views", [page_view(2, json!({ "duration_ms": 501 }))]);
    let body = |select| json!({ "dataset": "web", "query": format!("MATCH (page_views) SELECT {select} WHERE site_id = 2 AND {DAY}") });
    let (same, refused) = (body("count()"), body("nothing"));
    let ended = compare(&format!("\u{feff}{same}\r\n\r\n{refused}\r\n"), &other.url);
    assert!(ended.status.success() && ended.stdout.contains("line 3: both fail: 400 invalid_query"), "{ended:?}");

    let named = json!({ "name": "slowest", "path": "/web/snql", "body": body("max(duration_ms) AS most") });
    let ended = compare(&lines([&same, &named]), &other.url);
    let report = "line 2 (slowest): once sorted, data[0].most is 500, against 501\n1 the same, 1 different, 0 unsteady";
    assert!(!ended.status.success() && ended.stdout.starts_with(report), "{ended:?}");

    assert!(compare(&lines([refused]), &other.url).stderr.contains("no request gave a result"));
    let writes = json!({ "path": "/web/page_views/subscriptions", "body": {} });
    assert!(compare(&lines([same.clone(), writes]), &other.url).stderr.contains("line 2: only queries are compared"));
    let ended = compare(&lines([same]), &other.url.replace("//", "//ann:hunter2@"));
    assert!(ended.stderr.contains("cannot hold a login") && !ended.stderr.contains("hunter2"), "{ended:?}");
}
