//! The file that `--config` names.

use std::fs;

use crate::fixtures::NITROX;

#[test]
fn a_config_file_is_read_as_people_save_it_and_its_mistakes_are_placed() {
    let (database, folder) = (NITROX.database().migrated(), tempfile::tempdir().unwrap());
    let path = folder.path().join("nitrox.yaml");
    let run = |text: &str| {
        fs::write(&path, text).unwrap();
        database.command("tables").args(["--storage", "page_views", "--config", path.to_str().unwrap()]).run()
    };
    for text in ["retention_days: 7", "\u{feff}# A week\r\n\r\nretention_days: 7\r\n"] {
        assert!(run(text).stdout.contains("at most 7 days"));
    }
    assert!(run("# Nothing yet\n").stdout.contains("forever"));
    let misspelt = run("\nretension_days: 7").stderr;
    assert!(
        misspelt.contains("nitrox.yaml:2:1: there is no key") && misspelt.contains("`retention_days`"),
        "{misspelt}"
    );
    assert!(run("retention_days: 0").stderr.contains("nitrox.yaml:1:17: expected a number from 1 to 65535"));
    assert!(run("quotas: { tenants: { site_id=7: {} } }").status.success());
    for name in ["'7'", "site=7"] {
        assert!(run(&format!("quotas: {{ tenants: {{ {name}: {{}} }} }}")).stderr.contains("a tenant column, `=`"));
    }
}

#[test]
fn a_password_in_the_config_file_is_not_repeated() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("nitrox.yaml");
    let cases = [
        ("shards: [[localhost]], password: hunter2", "there is no key `password`"),
        ("shards: [[localhost]], password_variable: hunter2", "`password_variable` names is not set"),
        ("shards: ['http://ann:hunter2@localhost']", "expected a list"),
        ("shards: [['http://ann:hunter2@localhost']]", "a node is written"),
        ("shards: [[localhost]], password: 'hunter2", "nitrox.yaml:"),
    ];
    for (keys, problem) in cases {
        fs::write(&path, format!("clusters: [{{ name: main, storage_sets: [page_views], {keys} }}]")).unwrap();
        let said = NITROX.database().command("tables").arg("--config").arg(&path).run().stderr;
        assert!(said.contains(problem) && !said.contains("hunter2"), "{said}");
    }
}
