//! Each folder in `tests/broken` gives exactly the report in its `expected.txt`.
//! `UPDATE_EXPECT=1 cargo test -p nitrox-model` rewrites those.

use std::fs;
use std::path::PathBuf;

use expect_test::expect_file;

use crate::folder::{Folder, in_repository};

fn topics() -> impl Iterator<Item = PathBuf> {
    fs::read_dir(in_repository("crates/model/tests/broken")).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn every_mistake_is_reported_at_once() {
    for topic in topics() {
        let report = Folder::read(&topic).check().err().unwrap_or_else(|| panic!("{} passes", topic.display()));
        expect_file![topic.join("expected.txt")].assert_eq(&report);
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    for path in topics().chain([in_repository("datasets")]) {
        let clean = Folder::read(&path);
        let mut saved = clean.clone();
        for (_, text) in &mut saved.0 {
            *text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        }
        assert_eq!(saved.check(), clean.check(), "{}", path.display());
    }
}
