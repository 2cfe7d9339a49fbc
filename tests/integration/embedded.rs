//! The embedded ClickHouse, and `nitrox dev`.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use nitrox_testkit::{Api, ClickHouse, PASSWORD, USER, eventually, request};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::fixtures::{DATABASE, NITROX, page_view, site_1};

#[test]
fn it_answers_only_its_own_login() {
    let ask = |parameters: &str, headers: &[_]| {
        request("POST", &format!("{}/{parameters}", DATABASE.server.url), headers, b"SELECT 6 * 7000")
    };
    let login = |user, key| [("X-ClickHouse-User", user), ("X-ClickHouse-Key", key)];
    assert_eq!(ask("", &login(USER, PASSWORD)).expect(200).text(), "42000\n");
    let refused = [
        ask("", &[]),
        ask("?user=default", &[]),
        ask("", &login("default", "")),
        ask("", &login(USER, "")),
        ask("", &login(USER, "wrong")),
        ask("?user=default", &[("X-ClickHouse-User", USER)]),
    ];
    for response in refused {
        assert!(response.status >= 400 && !response.text().contains("42000"), "{}", response.text());
    }
}

#[test]
fn it_does_not_start_without_a_password() {
    let launch = NITROX.command("clickhouse").args(["--data-dir", "data", "--http-port", "0"]);
    let ended = launch.env("CLICKHOUSE_USER", USER).run();
    assert!(!ended.status.success() && ended.stderr.contains("CLICKHOUSE_PASSWORD"), "{ended:?}");
}

#[test]
fn it_ends_with_its_parent() {
    let data = tempdir().unwrap();
    let ClickHouse { mut process, .. } = NITROX.clickhouse(data.path());
    // Parent and child share this lock, so it is free only when both have ended.
    let is_running = || File::open(data.path().join("lock")).unwrap().try_lock().is_err();
    assert!(is_running());
    process.kill();
    eventually("the child ends", || !is_running());
}

/// `kill -9` of the ClickHouse that a test has started on `data`.
fn kill_clickhouse(data: &Path) {
    let status = fs::read_to_string(data.join("clickhouse/status")).unwrap();
    let id: u32 = status.lines().find_map(|line| line.strip_prefix("PID: ")).unwrap().parse().unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -9 {id}")]).status().unwrap().success());
}

#[test]
fn data_survives_any_end() {
    let data = tempdir().unwrap();
    let start_and_add_a_row = |rows: u32| {
        let dev = NITROX.dev(data.path(), &[]);
        dev.ingest("page_views", [page_view(1, json!({}))]);
        // The rollup cannot answer the second.
        for select in ["SELECT count()", "SELECT length(groupArray(visitor))"] {
            assert_eq!(dev.rows("web", &site_1(select, "")), json!([[rows]]));
        }
        dev.process
    };
    assert!(start_and_add_a_row(1).stop().status.success());
    start_and_add_a_row(2).kill();

    let mut dev = start_and_add_a_row(3);
    kill_clickhouse(data.path());
    let ended = dev.wait();
    assert!(!ended.status.success() && ended.stderr.contains("the embedded ClickHouse stopped"), "{ended:?}");
    start_and_add_a_row(4);
}

#[test]
fn dev_outlives_a_client_that_hangs_up_and_commands_reach_it_by_its_folder() {
    let data = tempdir().unwrap();
    let mut dev = NITROX.dev(data.path(), &[]);
    dev.post("/ingest/page_views?invalid=dead-letter", format!("{}\nno", page_view(1, json!({})))).expect(200);
    let url = dev.process.url_after("ClickHouse is at ");
    TcpStream::connect(url.trim_start_matches("http://")).unwrap().write_all(b"P").unwrap();
    dev.process.logged("starting it again");
    eventually("ClickHouse is back", || dev.get("/ready").status == 200);
    assert_eq!(dev.rows("web", &site_1("SELECT count()", "")), json!([[1]]));

    let run = |name, more: &[&str]| NITROX.command(name).args(more).arg("--data-dir").arg(data.path()).run();
    assert!(run("dead-letters", &["list"]).stdout.ends_with("\n1 of 1\n"));
    assert!(run("tables", &["--storage", "page_views"]).stdout.contains("2024-01-02 03:04:05"));
    assert!(dev.process.stop().status.success());
    assert!(run("cleanup", &[]).stderr.contains("no `nitrox dev` is running"));
}

/// Runs a printed `curl` command through a shell, with a `curl` that only tells its arguments.
fn paste(dev: &Api, command: &str) -> Value {
    let script = format!("curl() {{ printf '%s\\n' \"$@\"; }}\n{command}");
    let output = String::from_utf8(Command::new("sh").args(["-c", &script]).output().unwrap().stdout).unwrap();
    let ["-s", url, "-d", body] = output.lines().collect::<Vec<_>>()[..] else { panic!("{command}") };
    dev.post(url.strip_prefix(&dev.url).unwrap(), body).rows()
}

#[test]
fn the_demo_prints_queries_that_return_rows() {
    let data = tempdir().unwrap();
    let dev = NITROX.dev(data.path(), &["--demo"]);
    // It prints before it serves.
    dev.get("/health").expect(200);
    let printed = dev.process.stdout();
    let commands: Vec<_> = printed.lines().filter(|line| line.trim_start().starts_with("curl ")).collect();
    assert!(!commands.is_empty(), "{printed}");
    for command in commands {
        assert_ne!(paste(&dev, command), json!([]), "{command}");
    }
}
