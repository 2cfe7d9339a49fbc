//! The commands for people who write definitions.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use nitrox_language::Arena;
use nitrox_model::Sources;
use schemars::schema_for;

use crate::config::Config;

pub(super) fn check(folder: &Path) -> Result<()> {
    let (sources, arena) = (Sources::read(folder)?, Arena::default());
    let catalog = nitrox_model::check(&arena, &sources)?.catalog;
    let (datasets, entities, storages) = (catalog.datasets.len(), catalog.entities.len(), catalog.storages.len());
    println!("ok: datasets {datasets}, entities {entities}, storages {storages}");
    Ok(())
}

pub(super) fn write_schemas(folder: &Path) -> Result<()> {
    for (kind, schema) in nitrox_model::json_schemas().into_iter().chain([("config", schema_for!(Config))]) {
        let (path, text) = (folder.join(format!("{kind}.schema.json")), serde_json::to_string_pretty(&schema)? + "\n");
        let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
