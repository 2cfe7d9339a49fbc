//! The commands for people who write definitions.

use std::path::Path;

use anyhow::Result;
use nitrox_language::Arena;
use nitrox_model::Sources;

use crate::authoring::schemas;

pub(super) fn check(folder: &Path) -> Result<()> {
    let (sources, arena) = (Sources::read(folder)?, Arena::default());
    let catalog = nitrox_model::check(&arena, &sources)?.catalog;
    let (datasets, entities, storages) = (catalog.datasets.len(), catalog.entities.len(), catalog.storages.len());
    println!("ok: datasets {datasets}, entities {entities}, storages {storages}");
    Ok(())
}

pub(super) fn write_schemas(folder: &Path) -> Result<()> {
    schemas::write(folder)?.iter().for_each(|path| println!("wrote {}", path.display()));
    Ok(())
}
