//! Pauses a table's writers. ClickHouse itself refuses their inserts, so none needs to know of a migration.
//! To them it is a table with too many parts: consumers wait and try again, and posts get a 503.

use std::time::Duration;

use nitrox_language::Expr;
use nitrox_planner::sql::Printer;
use nitrox_planner::sql::alter::Alter;

use super::session::Session;
use super::shape::Shape;
use crate::clickhouse::Error;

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
