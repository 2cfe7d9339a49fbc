//! The commands for people who write definitions.

use std::path::Path;

use anyhow::Result;
use nitrox_language::Arena;
use nitrox_model::Sources;

use crate::authoring::schemas;
use crate::terminal::{print, report};

pub(super) fn check(folder: &Path) -> Result<()> {
    let (sources, arena) = (Sources::read(folder)?, Arena::default());
    let catalog = nitrox_model::check(&arena, &sources)?.catalog;
    let (datasets, entities, storages) = (catalog.datasets.len(), catalog.entities.len(), catalog.storages.len());
    print(format!("ok: datasets {datasets}, entities {entities}, storages {storages}\n"))
}

pub(super) fn write_schemas(folder: &Path) -> Result<()> {
    schemas::write(folder)?.iter().for_each(|path| report(format!("wrote {}", path.display())));
    Ok(())
}
