//! Queries trust a rollup to hold every row of its source, so one is never left without them.

use anyhow::{Result, bail};
use nitrox_planner::catalog::{Catalog, Rollup, Storage, Table};
use nitrox_planner::sql::{Printer, ddl};
use sha2::{Digest, Sha256};

use super::live::Live;
use crate::clickhouse::ClickHouse;

/// Starts the comment of a view that Nitrox made. Any other view is taken as it is.
const MARK: &str = "nitrox:";

/// Why the storage's rows may not be what its definition says, if it is a rollup.
pub(super) fn conflict(catalog: &Catalog<'_>, live: &Live, storage: &Storage<'_>) -> Result<Option<String>> {
    let Some(rollup) = &storage.rollup else { return Ok(None) };
    let (table, view) = (storage.table.name, rollup.view);
    let problem = match live.comment(view) {
        None if live.has_rows(table) => "has rows but no view",
        Some(_) if live.comment(table).is_none() => "has a view but no table",
        Some(comment) if comment.starts_with(MARK) && comment != fingerprint(catalog, &storage.table, rollup)? => {
            "was made from another definition"
        }
        _ => return Ok(None),
    };
    Ok(Some(format!(
        "the rollup `{}` {problem}: give it a new name, or drop `{view}` and `{table}`, to have it filled again from its source",
        storage.name
    )))
}

/// Fills the empty `table` from the rows stored so far, and creates the view that adds later ones.
pub(super) async fn start(
    catalog: &Catalog<'_>,
    clickhouse: &ClickHouse,
    table: &Table<'_>,
    rollup: &Rollup<'_>,
) -> Result<()> {
    let source = catalog.storages[rollup.source].table.name;
    // Each insert takes a higher block number, and merges keep the highest.
    let last_insert =
        Printer::new("SELECT max(max_block_number) FROM system.parts WHERE database = currentDatabase() AND table = ")
            .string(source)
            .finish();
    let before: Vec<(i64,)> = clickhouse.rows(&last_insert).await?;
    clickhouse.execute(&ddl::fill_rollup(catalog, table, rollup)?).await?;
    clickhouse.execute(&ddl::create_view(catalog, table, rollup, &fingerprint(catalog, table, rollup)?)?).await?;
    if clickhouse.rows::<(i64,)>(&last_insert).await? != before {
        for name in [rollup.view, table.name] {
            clickhouse.execute(&Printer::new("DROP TABLE ").name(name).sql(" SYNC").finish()).await?;
        }
        bail!("rows were inserted into `{source}` meanwhile; stop its writers and migrate again");
    }
    Ok(())
}

/// Changes with anything that decides which rows the rollup holds.
fn fingerprint(catalog: &Catalog<'_>, table: &Table<'_>, rollup: &Rollup<'_>) -> Result<String> {
    let ttl = Printer::default().list("", "", table.ttl, Printer::expr).finish();
    let hash = Sha256::digest(ddl::fill_rollup(catalog, table, rollup)? + &ttl);
    Ok(hash[..8].iter().fold(MARK.to_owned(), |text, byte| format!("{text}{byte:02x}")))
}
