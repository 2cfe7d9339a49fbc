//! What keeps a server without tokens to its own machine, and web pages out of it.

use nitrox_testkit::{Api, request};
use serde_json::json;

use crate::fixtures::{API, DATABASE, page_view, site_1};

fn count() -> String {
    json!({ "query": site_1("SELECT count()", "") }).to_string()
}

fn get(api: &Api, path: &str, host: &str) -> u16 {
    request("GET", &format!("{}{path}", api.url), &[("Host", host)], &[]).status
}

#[test]
fn it_listens_beyond_loopback_only_if_told_to() {
    for command in [&["api"][..], &["dev"], &["consumer", "--storage", "page_views"]] {
        let ended = DATABASE.command(command[0]).args(&command[1..]).args(["--bind", "0.0.0.0:0"]).run();
        assert!(!ended.status.success() && ended.stderr.contains("--trust-network"), "{}", ended.stderr);
    }
}

#[test]
fn web_pages_can_neither_read_nor_write() {
    for header in [("Origin", "https://page.example"), ("Origin", "null"), ("Host", "page.example:1218")] {
        API.post_with("/web/snql", &[header], count()).error(403, "forbidden");
        let write = API.post_with("/ingest/page_views", &[header], page_view(51, json!({})).to_string());
        write.error(403, "forbidden");
        assert_eq!(write.header("Access-Control-Allow-Origin"), None);
    }
    assert_eq!(DATABASE.count("page_views_local WHERE site_id = 51"), 0);
    assert_eq!(["/subscriptions", "/metrics", "/health"].map(|path| get(&API, path, "page.example")), [403, 403, 200]);
}

#[test]
fn a_trusted_network_may_post_to_any_name_but_a_rebound_page_reads_nothing() {
    for (name, value) in [("NITROX_TRUST_NETWORK", "1"), ("SNUBA_SETTINGS", "self_hosted")] {
        let api = Api::start(DATABASE.command("api").env(name, value));
        let host = ("Host", "page.example");
        api.post_with("/web/snql", &[host], count()).expect(200);
        api.post_with("/web/snql", &[host, ("Origin", "http://page.example")], count()).error(403, "forbidden");
        assert_eq!(["page.example", "snuba-api:1218"].map(|host| get(&api, "/subscriptions", host)), [403, 200]);
    }
}

#[test]
fn listed_origins_and_hosts_are_served() {
    let lists = ["--allow-origin", "http://localhost:3000,https://app.example/", "--allow-host", "nitrox.example"];
    let api = Api::start(DATABASE.command("api").args(lists));
    let origin = ("Origin", "https://app.example");
    let asking = [origin, ("Access-Control-Request-Headers", "authorization")];
    let preflight = request("OPTIONS", &format!("{}/web/snql", api.url), &asking, &[]);
    assert_eq!(preflight.expect(204).header("Access-Control-Allow-Headers"), Some("authorization"));
    let answers = [(count(), 200), ("{".to_owned(), 400)]
        .map(|(body, status)| (api.post_with("/web/snql", &[origin], body), status));
    for (response, status) in answers.into_iter().chain([(preflight, 204)]) {
        assert_eq!(response.expect(status).header("Access-Control-Allow-Origin"), Some(origin.1));
    }
    api.post_with("/web/snql", &[("Origin", "http://app.example")], count()).error(403, "forbidden");
    assert_eq!(get(&api, "/metrics", "Nitrox.example:443"), 200);
}
