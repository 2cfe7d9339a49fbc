//! `nitrox query`, completions, help and exit codes.

use std::process::Command;

use nitrox_testkit::Ended;
use serde_json::json;

use crate::access::{Bearer, GUARDED};
use crate::fixtures::{API, DAY, NITROX, site_1};

fn query(arguments: &[&str]) -> Ended {
    NITROX.command("query").env("NITROX_URL", &API.url).args(arguments).run()
}

#[track_caller]
fn printed(arguments: &[&str]) -> String {
    query(arguments).succeeded()
}

#[test]
fn rows_are_printed_in_three_forms() {
    let text =
        site_1("SELECT count() AS n, any(referrer) AS from, 0 / 0 AS nan BY path", "ORDER BY path LIMIT 2 TOTALS True");
    assert_eq!(
        printed(&[&text]),
        "path   n  from  nan\n-----  -  ----  ----\n/      2  NULL  NULL\n/docs  1  NULL  NULL\n-----  -  ----  ----\n       4  NULL  NULL\n"
    );
    assert_eq!(
        printed(&[&text, "-f", "jsonl"]),
        "{\"path\":\"/\",\"n\":2,\"from\":null,\"nan\":null}\n{\"path\":\"/docs\",\"n\":1,\"from\":null,\"nan\":null}\n"
    );
    assert_eq!(printed(&[&text, "-f", "csv"]), "\"path\",\"n\",\"from\",\"nan\"\r\n\"/\",2,,\r\n\"/docs\",1,,\r\n");
}

#[test]
fn values_steer_neither_a_spreadsheet_nor_a_terminal() {
    let text = site_1("SELECT -1 AS `=n`, arrayJoin($texts) AS t", "AND path = '/docs'");
    let texts = json!(["=1+1", " @a", "+1", "-a", "\t=a", "a;\"=b\"", "a\n=b", "a-b", "\u{1b}[2J"]);
    let csv = printed(&[&text, "-f", "csv", "-p", &format!("texts={texts}")]);
    let cells = ["'=1+1", "' @a", "'+1", "'-a", "\t'=a", "a;'\"\"=b\"\"", "a\n'=b", "a-b", "\u{1b}[2J"];
    assert_eq!(csv, "\"'=n\",\"t\"\r\n".to_owned() + &cells.map(|cell| format!("-1,\"{cell}\"\r\n")).concat());
    assert!(printed(&[&text, "-p", &format!("texts={texts}")]).ends_with("a\\n=b\n-1  a-b\n-1  \\u{1b}[2J\n"));
}

#[test]
fn a_parameter_keeps_its_spelling() {
    let text = site_1("SELECT $a AS a, $b AS b, $c AS c, $d AS d", "LIMIT 1");
    let line = printed(&[&text, "-fjsonl", "-pa=18446744073709551615", "-pb=12e4", "-pc=\"7\"", "-pd=it's=0.5"]);
    assert_eq!(line, "{\"a\":18446744073709551615,\"b\":\"12e4\",\"c\":\"7\",\"d\":\"it's=0.5\"}\n");
}

#[test]
fn a_failure_is_1_and_a_wrong_command_line_is_2() {
    let wrong = query(&["MATCH (page_views) SELECT pth"]);
    assert_eq!((wrong.status.code(), &*wrong.stdout), (Some(1), ""));
    assert!(wrong.stderr.ends_with("SELECT pth\n                          ^^^\n"), "{wrong:?}");
    assert_eq!(query(&["--format", "xml"]).status.code(), Some(2));
}

#[test]
fn a_query_takes_a_token() {
    let text = format!("MATCH (page_views) SELECT path WHERE {DAY}");
    let launch = || NITROX.command("query").args(["--url", &GUARDED.url, "-fcsv", &text]);
    let without = launch().run();
    assert!(without.stderr.contains("NITROX_TOKEN"), "{without:?}");
    let with = launch().env("NITROX_TOKEN", Bearer::of("web", json!({ "site_id": 2 })).0).run();
    assert_eq!(with.stdout, "\"path\"\r\n\"/secret\"\r\n", "{with:?}");
}

#[test]
fn a_reader_that_has_gone_ends_no_command() {
    let (folder, (reader, writer)) = (tempfile::tempdir().unwrap(), std::io::pipe().unwrap());
    drop(reader);
    let output =
        Command::new(env!("CARGO_BIN_EXE_nitrox")).arg("schema").arg(folder.path()).stdout(writer).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn bash_completes_commands_and_values() {
    let script = NITROX.command("completions").arg("bash").run().stdout;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    let complete = |words: &str| {
        let run = r#"source "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _nitrox nitrox "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[*]}""#;
        let output = Command::new("bash").args(["-c", run, "bash"]).arg(file.path()).args(words.split(' ')).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert_eq!(complete("nitrox que"), "query\n");
    assert_eq!(complete("nitrox query --format c"), "csv\n");
}
