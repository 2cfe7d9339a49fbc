//! `nitrox ingest`. Tests here use the sites from 9100 up.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use nitrox_testkit::{Ended, Fault, Launch, Relay, eventually, lines};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::access::{Bearer, guarded};
use crate::fixtures::{API, DATABASE, NITROX, page_view};

fn file(folder: &TempDir, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    fs::write(&path, bytes).unwrap();
    path
}

fn views(site: u64, durations: impl IntoIterator<Item: Into<Value>>) -> String {
    lines(durations.into_iter().map(|duration| page_view(site, json!({ "duration_ms": duration.into() }))))
}

fn ingest(url: &str) -> Launch {
    NITROX.command("ingest").args(["page_views", "--url", url])
}

fn durations(site: u64) -> Value {
    let sql = format!("SELECT arraySort(groupArray(duration_ms)) FROM page_views_local WHERE site_id = {site}");
    DATABASE.rows(&sql)[0][0].take()
}

#[track_caller]
fn fails_saying(ended: &Ended, texts: &[&str]) {
    assert_eq!(ended.status.code(), Some(1), "{ended:?}");
    texts.iter().for_each(|text| assert!(ended.stderr.contains(text), "{text:?} is not in {}", ended.stderr));
}

fn position(ended: &Ended) -> &str {
    ended.stderr.split_once("--resume ").unwrap().1.trim()
}

#[test]
fn a_spreadsheets_file_loads_from_standard_input() {
    let folder = TempDir::new().unwrap();
    let text = "\u{feff}Site ID;Timestamp;PATH;Country;Visitor;Duration (ms);Referrer;tags.campaign;Note\r\n\r\n\
        9100;Jan 2 2024 3:04 PM;/a;NA;00000000-0000-4000-8000-00000000000a;12;;spring;x\r\n\
        9100;13/01/2024;\"/b;c\";;00000000-0000-4000-8000-00000000000a;7,0;007;;\r\n";
    let input = File::open(file(&folder, "views", zstd::encode_all(text.as_bytes(), 1).unwrap())).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_nitrox"));
    let output = command.args(["ingest", "page_views", "--url", &API.url]).stdin(input).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "standard input: the storage does not read `Note`\n");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"2 rows stored in page_views\n"[..]));
    let columns = "timestamp, path, country, duration_ms, referrer, tags.value";
    assert_eq!(
        DATABASE.rows(&format!("SELECT {columns} FROM page_views_local WHERE site_id = 9100 ORDER BY timestamp")),
        json!([
            ["2024-01-02 15:04:00", "/a", "NA", 12, null, ["spring"]],
            ["2024-01-13 00:00:00", "/b;c", "unknown", 7, "007", []],
        ])
    );
}

#[test]
fn rejects_are_told_by_file_and_line_and_can_be_kept() {
    let (folder, site) = (TempDir::new().unwrap(), 9101);
    let text = [views(site, [1]), "\n".to_owned(), views(site, ["slow"]), views(site, 2..10), views(site, [-1])];
    let row = "9101,2024-01-02,/,00000000-0000-4000-8000-00000000000a";
    let table = format!("site_id,ts,path,visitor,duration_ms\n{row}\n{row},10\n");
    let (files, kept) =
        ([file(&folder, "a.jsonl", text.concat()), file(&folder, "b.csv", table)], folder.path().join("kept"));
    let ended = ingest(&API.url).args(files).args(["--post-size", "1", "--rejects"]).arg(&kept).run();
    let slow = "a.jsonl:3: `duration_ms`: expected an integer from 0 to 4294967295, found \"slow\"\n  and 1 line like it: 12\n";
    fails_saying(&ended, &[slow, "b.csv:2: expected the header's 5 cells, found 4"]);
    assert_eq!(ended.stdout, "10 rows stored in page_views, 3 rejects\n");
    assert_eq!(durations(site), json!((1..=10).collect::<Vec<_>>()));
    assert_eq!(fs::read_to_string(kept).unwrap(), format!("{}{}{row}\n", text[2], text[4]));
}

#[test]
fn a_lost_answer_and_an_interruption_store_nothing_twice() {
    let (folder, site) = (TempDir::new().unwrap(), 9102);
    let files = [("a", 0..2), ("b", 2..4), ("c", 4..14)].map(|(name, all)| file(&folder, name, views(site, all)));
    let relay = Relay::new(0, API.url.rsplit(':').next().unwrap().parse().unwrap());
    let load = || ingest(&format!("http://127.0.0.1:{}", relay.port)).args(&files).args(["--post-size", "1"]);

    relay.arm(|request| request.windows(6).any(|text| text == b"-1-0\r\n"), Fault::HoldReply);
    let mut process = load().start();
    eventually("the second file is stored", || relay.has_sprung());
    process.signal("INT");
    let ended = process.wait();
    relay.release();
    fails_saying(
        &ended,
        &["interrupted", &format!("all of {}.", files[0].display()), "not confirmed: lines 1 to 2 of"],
    );
    assert_eq!(durations(site), json!([0, 1, 2, 3]));

    fails_saying(&ingest(&API.url).args(&files[1..]).args(["--resume", position(&ended)]).run(), &["another command"]);
    // The lines in doubt are sent as they were, though more now follow them.
    fs::write(&files[1], views(site, [2, 3, 14])).unwrap();
    relay.arm(|request| request.windows(6).any(|text| text == b"-2-0\r\n"), Fault::CutReply(0));
    let resumed = load().args(["--resume", position(&ended)]).run();
    assert!(relay.has_sprung());
    assert_eq!((&*resumed.stdout, &*resumed.stderr), ("13 rows stored in page_views\n", ""));
    assert_eq!(durations(site), json!((0..15).collect::<Vec<_>>()));
}

#[test]
fn a_file_that_is_cut_short_is_resumed_once_it_is_whole() {
    let (folder, site) = (TempDir::new().unwrap(), 9103);
    let [first, second] = [0..2, 2..4].map(|all| zstd::encode_all(views(site, all).as_bytes(), 1).unwrap());
    let path = file(&folder, "a.jsonl.zst", [&first[..], &second[..20]].concat());
    let ended = ingest(&API.url).arg(&path).run();
    fails_saying(&ended, &["a.jsonl.zst: cannot read line 3", "a.jsonl.zst up to and including line 2."]);
    fs::write(&path, [first, second].concat()).unwrap();
    assert!(ingest(&API.url).arg(&path).args(["--resume", position(&ended)]).run().status.success());
    assert_eq!(durations(site), json!([0, 1, 2, 3]));
}

#[test]
fn a_token_loads_only_its_tenants_rows() {
    let (folder, api) = (TempDir::new().unwrap(), guarded(&DATABASE, &[]));
    let own = file(&folder, "own", views(9104, [1]));
    let mixed = file(&folder, "mixed", views(9104, [2]) + "\n" + &views(9105, [3]));
    fails_saying(&ingest(&api.url).arg(&own).run(), &["needs a token"]);
    let Bearer(token) = Bearer::of("web", json!({ "site_id": [9104] }));
    let ended = ingest(&api.url).args([own, mixed]).env("NITROX_TOKEN", token).run();
    fails_saying(&ended, &["mixed:3: the token does not cover", "own.\nNothing else was stored"]);
    assert_eq!([durations(9104), durations(9105)], [json!([1]), json!([])]);
}

#[test]
fn a_mistake_in_the_command_stores_nothing() {
    let folder = TempDir::new().unwrap();
    let good = file(&folder, "good", views(9106, [1]));
    fails_saying(&ingest(&API.url).arg(&good).arg("absent.csv").run(), &["cannot open absent.csv"]);
    fails_saying(&ingest(&API.url).arg(&good).arg("--rejects").arg(&good).run(), &["needs another file"]);
    let misspelled = NITROX.command("ingest").args(["page_view", "--url", &API.url]).arg(&good);
    fails_saying(&misspelled.run(), &["did you mean `page_views`?"]);
    let other = file(&folder, "other.csv", "a,b\n1,2\n");
    fails_saying(&ingest(&API.url).args([other, good]).run(), &["reads none of those", "Nothing was stored."]);
    assert_eq!(durations(9106), json!([]));
}
