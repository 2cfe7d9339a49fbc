//! Creates what the compiled schema has and the database lacks. It never drops or rewrites stored
//! rows, and it refuses a database that it could not serve correctly.

mod live;
mod rollup;
mod window;

use anyhow::{Context, Result, bail};
use nitrox_planner::catalog::{Catalog, Table};
use nitrox_planner::sql::ddl;

use self::live::Live;
use crate::clickhouse::{ClickHouse, Server};
use crate::{ingest, replacements, subscriptions};

/// Returns what it did, a line for each change.
pub(crate) async fn migrate(catalog: &Catalog<'_>, clickhouse: &ClickHouse) -> Result<Vec<String>> {
    let server = clickhouse.server().await?;
    server.check_version().map_err(anyhow::Error::msg)?;
    clickhouse.create_database().await?;
    let live = Live::read(clickhouse).await?;
    let storages = || catalog.storages.iter().filter(|storage| storage.owns_table);
    let own = || ingest::TABLES.into_iter().chain([&replacements::FLAGS]).chain(subscriptions::store::TABLES);
    let tables = || storages().map(|storage| &storage.table).chain(own().map(|table| -> &Table<'_> { table }));

    let mut conflicts: Vec<_> = tables().flat_map(|table| changed_types(&live, table)).collect();
    for storage in storages() {
        conflicts.extend(rollup::conflict(catalog, &live, storage)?);
    }
    if !conflicts.is_empty() {
        bail!(
            "the database `{}` differs from the definitions, so nothing was changed:\n  {}",
            clickhouse.database(),
            conflicts.join("\n  ")
        );
    }

    let mut done = Vec::new();
    for (change, sql) in tables().flat_map(|table| missing(server, &live, table)) {
        clickhouse.execute(&sql).await.with_context(|| format!("cannot create {change}"))?;
        done.push(format!("created {change}"));
    }
    for storage in storages() {
        let Some(spec) = storage.rollup.as_ref().filter(|rollup| live.comment(rollup.view).is_none()) else { continue };
        rollup::start(catalog, clickhouse, &storage.table, spec)
            .await
            .with_context(|| format!("cannot start the rollup `{}`", storage.name))?;
        done.push(format!("created view {}", spec.view));
    }
    Ok(done)
}

fn changed_types(live: &Live, table: &Table<'_>) -> Vec<String> {
    let changed = table.columns.iter().filter_map(|column| {
        let (found, defined) = (live.column_type(table.name, column.name)?, column.ty.to_string());
        (found != defined)
            .then(|| format!("`{}`.`{}` is {found}, and is defined as {defined}", table.name, column.name))
    });
    changed.collect()
}

/// What the table lacks, each with the statement that creates it.
fn missing(server: &Server, live: &Live, table: &Table<'_>) -> Vec<(String, String)> {
    let name = table.name;
    if live.comment(name).is_none() {
        let known = table.settings.iter().copied().filter(|(setting, _)| server.knows(setting));
        let settings: Vec<_> = known.chain(window::setting(table)).collect();
        return vec![(format!("table {name}"), ddl::create_table(&Table { settings: &settings, ..*table }))];
    }
    let columns = table.columns.iter().filter(|column| live.column_type(name, column.name).is_none());
    let indexes = table.indexes.iter().filter(|index| !live.has_index(name, index.name));
    (columns.map(|column| (format!("column {name}.{}", column.name), ddl::add_column(table, column))))
        .chain(indexes.map(|index| (format!("index {name}.{}", index.name), ddl::add_index(table, index))))
        .chain(window::add(table, live.engine(name)).map(|sql| (format!("deduplication window of {name}"), sql)))
        .collect()
}
