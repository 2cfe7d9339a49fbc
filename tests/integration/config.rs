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
}
