//! The boundaries in ARCHITECTURE.md that no type keeps, checked against the engine's source.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use nitrox_language::Arena;
use nitrox_model::Sources;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Those with the extension, at any depth, apart from tests.
fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.file_stem().is_some_and(|stem| stem == "tests" || stem == "testkit") {
            continue;
        }
        if path.is_dir() {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|own| own == extension) {
            found.push(path);
        }
    }
    found
}

/// Each file of the engine, with its text up to its tests.
fn engine() -> impl Iterator<Item = (String, String)> {
    let paths = ["src", "crates", "macros"].into_iter().flat_map(|folder| files(&Path::new(ROOT).join(folder), "rs"));
    paths.map(|path| {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split_once("#[cfg(test)]\nmod tests {").map_or(&*text, |(code, _)| code);
        (path.strip_prefix(ROOT).unwrap().display().to_string(), code.to_owned())
    })
}

/// Checks that some file in `folder` has `text`, and no file elsewhere.
#[track_caller]
fn assert_only_in(folder: &str, text: &str) {
    let users: Vec<_> = engine().filter(|(_, code)| code.contains(text)).map(|(path, _)| path).collect();
    assert!(!users.is_empty() && users.iter().all(|path| path.starts_with(folder)), "{text:?} is in {users:?}");
}

/// The tables, tenant columns, topics and groups of the datasets.
fn defined_names() -> BTreeSet<String> {
    let folder = Path::new(ROOT).join("datasets");
    let (sources, arena) = (Sources::read(&folder).unwrap(), Arena::default());
    let catalog = nitrox_model::check(&arena, &sources).unwrap().catalog;
    let tables = catalog.storages.iter().flat_map(|storage| [storage.table.name, storage.table.distributed]);
    let tenant_columns = catalog.entities.iter().flat_map(|entity| entity.tenant_columns).copied();
    let mut names: BTreeSet<_> = tables.chain(tenant_columns).map(str::to_owned).collect();
    for path in files(&folder, "yaml") {
        for (key, value) in fs::read_to_string(path).unwrap().lines().filter_map(|line| line.split_once(": ")) {
            if ["topic", "commit_log", "consumer_group"].iter().any(|ending| key.ends_with(ending)) {
                names.insert(value.to_owned());
            }
        }
    }
    names
}

#[test]
fn the_engine_names_nothing_of_sentrys() {
    let mut names = defined_names();
    assert!(["errors_local", "project_id", "snuba-commit-log"].iter().all(|name| names.contains(*name)));
    // A single word, such as `events`, is English too. The dataset `web` gives the help its examples.
    names.retain(|name| name.contains(['_', '-']) && !name.starts_with("page") && name != "site_id");
    for (path, code) in engine() {
        let mut words = code.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        assert_eq!(words.find(|word| names.contains(*word)), None, "in {path}");
    }
}

#[test]
fn one_module_talks_to_clickhouse() {
    assert_only_in("src/clickhouse/", "use clickhouse::");
    assert_only_in("src/clickhouse/", ".login.headers()");
}

#[test]
fn one_module_stores_decoded_rows() {
    assert_only_in("src/ingest/", "FORMAT Native");
}

#[test]
fn redis_serves_only_to_take_over_from_snuba() {
    assert_only_in("src/snuba_redis/", "use redis::");
}

#[test]
fn only_the_commands_for_authors_read_definitions() {
    for (path, code) in engine().filter(|(path, _)| path.starts_with("src/")) {
        let is_for_authors = path.starts_with("src/authoring/") || path == "src/cli/definitions.rs";
        assert!(is_for_authors || !code.contains("Sources::read"), "{path}");
    }
}

#[test]
fn the_planner_does_no_io_and_reads_no_clock() {
    let modules = ["fs", "io", "net", "env", "process", "thread", "SystemTime", "Instant", "println", "eprintln"];
    let is_pure = |path: &str| path.starts_with("crates/planner/") || path.starts_with("crates/language/");
    let pure: Vec<_> = engine().filter(|(path, _)| is_pure(path)).collect();
    assert!(!pure.is_empty());
    for (path, code) in &pure {
        for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
            let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
            let is_impure =
                words.any(|word| modules.contains(&word)) || line.contains("::now") || line.contains("::system");
            assert!(!is_impure, "in {path}: {line}");
        }
    }
}
