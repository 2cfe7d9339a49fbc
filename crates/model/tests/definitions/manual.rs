//! The manual keeps up with the format.

use std::fs;

use crate::folder::{Folder, in_repository};

fn page(name: &str) -> String {
    fs::read_to_string(in_repository("docs").join(name)).unwrap()
}

/// The page's YAML and hooks. Each block starts with a comment that names its file.
fn examples(page: &str) -> Folder {
    let file = |block: &str| match block.split_once('\n')? {
        ("yaml", text) => {
            let name = text.lines().next()?.strip_prefix("# ").filter(|name| name.ends_with(".yaml"));
            Some((name.unwrap_or_else(|| panic!("this example names no file:\n{text}")).into(), text.to_owned()))
        }
        ("rust", text) if text.starts_with("// hooks.rs") => Some(("hooks.rs".into(), text.to_owned())),
        _ => None,
    };
    Folder(page.split("```").skip(1).step_by(2).filter_map(file).collect())
}

#[test]
fn the_examples_of_each_page_pass_the_checks() {
    for name in ["definitions.md", "messages.md"] {
        examples(&page(name)).check().unwrap_or_else(|report| panic!("in {name}, {report}"));
    }
}

#[test]
fn every_function_on_messages_is_listed() {
    let page = page("messages.md");
    for source in nitrox_decode::functions::SOURCES {
        for signature in source.lines().filter_map(|line| line.strip_prefix("pub fn ")) {
            let name = signature.trim_start_matches("r#").split(['(', '<']).next().unwrap();
            assert!(page.contains(&format!("`{name}`")), "messages.md lacks `{name}`");
        }
    }
}
