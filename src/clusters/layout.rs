//! Which clusters hold each storage. It follows from the definitions and the config file alone.

use std::sync::OnceLock;

use anyhow::{Result, bail};
use nitrox_language::Expr;
use nitrox_planner::catalog::{Catalog, Storage};
use nitrox_planner::{Place, Site};

use super::check;
use crate::Datasets;
use crate::config::{self, Slice};

static PLACES: OnceLock<Vec<Place<'static>>> = OnceLock::new();
static UNDISTRIBUTED: OnceLock<Vec<&'static str>> = OnceLock::new();

/// Refuses a config file under which some query or insert could not be served correctly.
pub(crate) fn install(datasets: &Datasets) -> Result<()> {
    let at_home = datasets.catalog.storages.iter().filter(|storage| described(storage.set).next().is_none());
    UNDISTRIBUTED.get_or_init(|| at_home.map(|storage| storage.table.distributed).collect());
    if config::get().clusters.is_empty() {
        return Ok(());
    }
    let mistakes = check::mistakes(datasets);
    if !mistakes.is_empty() {
        bail!("the config file's `clusters` cannot work:\n  {}", mistakes.join("\n  "));
    }
    let catalog = datasets.catalog;
    PLACES.get_or_init(|| catalog.storages.iter().map(|storage| place(catalog, storage)).collect());
    Ok(())
}

/// For the planner. It is empty where the home node holds everything.
pub(crate) fn places() -> &'static [Place<'static>] {
    PLACES.get().map_or(&[], Vec::as_slice)
}

/// The `Distributed` tables that the home node's storages would have on a cluster.
pub(super) fn undistributed() -> &'static [&'static str] {
    UNDISTRIBUTED.get().map_or(&[], Vec::as_slice)
}

/// Empty for a set that is not sliced.
pub(crate) fn slices(set: &str) -> Vec<&'static Slice> {
    described(set).filter_map(|(_, cluster)| cluster.slice.as_ref()).collect()
}

/// The numbers of the clusters that hold the set, where 0 is the home node.
pub(super) fn numbers(set: &str) -> Vec<usize> {
    let numbers: Vec<_> = described(set).map(|(number, _)| number).collect();
    if numbers.is_empty() { vec![0] } else { numbers }
}

pub(super) fn described(set: &str) -> impl Iterator<Item = (usize, &'static config::Cluster)> {
    (1..).zip(&config::get().clusters).filter(move |(_, cluster)| cluster.storage_sets.iter().any(|name| name == set))
}

fn place(catalog: &Catalog<'static>, storage: &Storage<'static>) -> Place<'static> {
    let mut sites = described(storage.set)
        .map(|(cluster, described)| Site { cluster, is_distributed: described.cluster_name.is_some() });
    let slices = slices(storage.set);
    let Some(Slice { by, .. }) = slices.first().copied() else { return Place::Whole(sites.next().unwrap_or_default()) };
    let slices = slices.iter().map(|slice| slice.from..=slice.to).zip(sites).collect();
    Place::Sliced { by, column: kept_as(catalog, storage, by), slices }
}

/// The storage's column that holds, unchanged, what was ingested into the column `name`.
fn kept_as(catalog: &Catalog<'static>, storage: &Storage<'static>, name: &str) -> Option<&'static str> {
    let is_owner = |other: &&Storage<'_>| other.owns_table && other.table.name == storage.table.name;
    let Some(rollup) = catalog.storages.iter().find(is_owner)?.rollup else {
        return storage.column(name).map(|column| column.name);
    };
    let source = Expr::Column(kept_as(catalog, &catalog.storages[rollup.source], name)?);
    rollup.dimensions.iter().find(|dimension| dimension.from == source).map(|dimension| dimension.column)
}
