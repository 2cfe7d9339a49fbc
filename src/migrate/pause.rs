//! Pauses a table's writers. ClickHouse itself refuses their inserts, so none needs to know of a migration.
//! To them it is a table with too many parts: consumers wait and try again, and posts get a 503.
//!
//! A pause can be lifted whenever no runner is at work. A rollup is marked as complete only after its view exists,
//! and one that is not marked serves no query and is filled anew.

use std::time::Duration;

use nitrox_language::Expr;
use nitrox_planner::catalog::Table;
use nitrox_planner::sql::Printer;
use nitrox_planner::sql::alter::Alter;
use tracing::warn;

use super::session::{Session, lock_id};
use super::shape::Shape;
use crate::clickhouse::{ClickHouse, Error};
use crate::clusters::Cluster;

pub(super) const SETTING: &str = "max_parts_in_total";

pub(super) fn setting() -> (&'static str, Expr<'static>) {
    (SETTING, Expr::int(0))
}

pub(super) fn is_paused(shape: &Shape<'_>) -> bool {
    shape.setting(SETTING) == Some(setting().1)
}

pub(super) fn pause(table: &str) -> String {
    Alter(table).setting(SETTING, Some(setting().1))
}

/// Puts back the first limit that one of `shapes` has.
pub(super) fn resume<'s, 'a: 's>(table: &str, shapes: impl IntoIterator<Item = &'s Shape<'a>>) -> String {
    let limit = shapes.into_iter().filter(|shape| !is_paused(shape)).find_map(|shape| shape.setting(SETTING));
    Alter(table).setting(SETTING, limit)
}

/// For a writer that was refused: lifts the pause of `table` on each shard where its runner is gone.
pub(crate) async fn lift_abandoned_pause(cluster: &Cluster, table: &Table<'_>) {
    for shard in &cluster.shards {
        // After a failure the insert is refused again, with an error that names the pause.
        if lift_unless_locked(shard.writer(), table).await.unwrap_or(false) {
            warn!(table = table.name, "resumed writers that an unfinished migration had paused: run `nitrox migrate`");
        }
    }
}

/// Returns whether there was a pause to lift.
async fn lift_unless_locked(clickhouse: &ClickHouse, table: &Table<'_>) -> Result<bool, Error> {
    let mut paused = Printer::new("SELECT 1 FROM system.tables WHERE database = currentDatabase() AND name = ");
    paused.string(table.name).sql(" AND match(engine_full, ").string(&format!(r"\b{SETTING} = 0\b")).sql(")");
    if clickhouse.rows::<(u8,)>(&paused.finish()).await?.is_empty() {
        return Ok(false);
    }
    let limit = table.settings.iter().find(|(name, _)| *name == SETTING).map(|(_, limit)| *limit);
    // Under the lock's id it fails while a runner holds the lock, and no runner can start until it has ended.
    clickhouse.execute_long(&Alter(table.name).setting(SETTING, limit), &[("query_id", &lock_id(clickhouse))]).await?;
    Ok(true)
}

/// Waits for the inserts that began before the pause.
pub(super) async fn drain(session: &Session<'_>, table: &str) -> Result<(), Error> {
    let mut sql = Printer::new(
        "SELECT query_id FROM system.processes WHERE query_kind IN ('Insert', 'AsyncInsertFlush') \
         AND (current_database = currentDatabase() OR position(query, currentDatabase()) > 0) AND position(query, ",
    );
    let sql = sql.string(table).sql(") > 0").finish();
    let mut running: Vec<(String,)> = session.clickhouse.rows(&sql).await?;
    while !running.is_empty() {
        tokio::time::sleep(Duration::from_millis(50)).await;
        let still: Vec<(String,)> = session.clickhouse.rows(&sql).await?;
        running.retain(|id| still.contains(id));
    }
    Ok(())
}
