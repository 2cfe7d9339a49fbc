//! The folder that describes the YAML files, to editors and to people.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use schemars::schema_for;

use super::reference;
use crate::config::Config;

/// Returns the files.
pub(crate) fn write(folder: &Path) -> Result<Vec<PathBuf>> {
    let schemas: Vec<_> = nitrox_model::json_schemas().into_iter().chain([("config", schema_for!(Config))]).collect();
    let mut files = vec![(folder.join("README.md"), reference::page(&schemas))];
    for (kind, schema) in &schemas {
        files.push((folder.join(format!("{kind}.schema.json")), serde_json::to_string_pretty(schema)? + "\n"));
    }
    for (path, text) in &files {
        let written = fs::create_dir_all(folder).and_then(|()| fs::write(path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}
