//! `nitrox test` and `nitrox new`. What needs Cargo is in `.ci/outside`, which follows the tutorial.

use std::fs;
use std::path::Path;

use nitrox_testkit::Ended;
use tempfile::tempdir;

use crate::fixtures::NITROX;

fn test(path: &Path, flags: &[&str]) -> Ended {
    NITROX.command("test").arg("--no-build").args(flags).arg(path).run()
}

#[test]
fn every_shipped_dataset_has_tests_and_passes_them() {
    let datasets = Path::new(env!("CARGO_MANIFEST_DIR")).join("datasets");
    let ended = test(&datasets, &[]);
    assert!(ended.status.success(), "{}{}", ended.stdout, ended.stderr);
    for folder in fs::read_dir(datasets).unwrap().map(|entry| entry.unwrap().path()) {
        let was_run = ended.stdout.contains(&format!("{}/tests/", folder.display()));
        assert!(was_run || !folder.join("dataset.yaml").exists(), "{} has no test", folder.display());
    }
}

#[test]
fn a_difference_is_shown_and_can_be_kept() {
    let script = |views: u8| {
        let view = r#"{"site_id": 1, "ts": "2024-01-02", "request": {"path": "/"}, "duration_ms": 1, "visitor": "0b0e4bb1c7d64b1f8a3d2f6f0e5a9c11"}"#;
        let range = "timestamp >= toDateTime('2024-01-02') AND timestamp < toDateTime('2024-01-03')";
        let query = format!("MATCH (page_views) SELECT count() AS views WHERE site_id = 1 AND {range}");
        format!("ingest page_views\n{view}\n\n# One.\nquery web\n{query}\n----\n{{\"views\":{views}}}\n")
    };
    let folder = tempdir().unwrap();
    // The second passes only if the first has left no row behind.
    let [wrong, right] = ["a.test", "b.test"].map(|name| folder.path().join(name));
    fs::write(&wrong, script(2)).unwrap();
    fs::write(&right, script(1)).unwrap();

    let Ended { status, stdout, .. } = test(folder.path(), &[]);
    assert_eq!(status.code(), Some(1));
    for part in ["a.test:5: query web\n", "  - {\"views\":2}\n  + {\"views\":1}\n", "1 passed, 1 failed"] {
        assert!(stdout.contains(part), "{stdout}");
    }
    assert_eq!(fs::read_to_string(&wrong).unwrap(), script(2));
    assert!(test(folder.path(), &["--update"]).status.success());
    assert_eq!(fs::read_to_string(&wrong).unwrap(), script(1));
}

#[test]
fn new_keeps_what_is_there_and_leaves_nothing_when_it_fails() {
    let folder = tempdir().unwrap();
    let shell = |line: &str| {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", line]).env("NITROX", env!("CARGO_BIN_EXE_nitrox")).env_remove("NITROX_DATASETS");
        let output = shell.current_dir(&folder).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    fs::write(folder.path().join("a.jsonl"), r#"{"org_id": 1, "at": "2024-01-02"}"#).unwrap();
    assert!(shell(r#""$NITROX" new first --from a.jsonl"#).contains("cd first"));
    assert!(shell(r#""$NITROX" new first --from a.jsonl"#).contains("first is there already"));
    let second = shell(r#"cd first && "$NITROX" new second --from ../a.jsonl && "$NITROX" check"#);
    assert!(second.ends_with("ok: datasets 2, entities 2, storages 2\n"), "{second}");

    let taken = shell(r#"cd first && mv datasets/second datasets/moved && "$NITROX" new second --from ../a.jsonl"#);
    assert!(taken.contains("`second` is also defined"), "{taken}");
    assert_eq!(shell("ls first/datasets"), "first\nmoved\n");
}
