//! Merges each partition into one part, which removes replaced and deleted rows from the disk.

use nitrox_language::{Arena, Expr};
use nitrox_planner::sql::Printer;

use super::{Kept, print_parts};
use crate::clickhouse::{ClickHouse, Error};

/// Returns how many partitions it merged. Without `all`, it leaves those whose time is not over, since
/// they are still being written to.
pub(crate) async fn optimize(clickhouse: &ClickHouse, kept: Kept, now: i64, all: bool) -> Result<usize, Error> {
    let partitions: Vec<(String,)> = clickhouse.scan(&candidates(kept, now, all)).await?;
    for (partition,) in &partitions {
        merge_partition(clickhouse, kept.table.name, partition, &[]).await?;
    }
    Ok(partitions.len())
}

pub(crate) async fn merge_partition(
    clickhouse: &ClickHouse,
    table: &str,
    id: &str,
    settings: &[(&str, &str)],
) -> Result<(), Error> {
    let sql = Printer::new("OPTIMIZE TABLE ").name(table).sql(" PARTITION ID ").string(id).sql(" FINAL").finish();
    clickhouse.execute_long(&sql, settings).await
}

/// Those with the most parts come first.
fn candidates(kept: Kept, now: i64, all: bool) -> String {
    let (arena, mut sql) = (Arena::default(), Printer::new("SELECT partition_id"));
    print_parts(&mut sql, kept.table.name);
    if let Some(is_current) = is_current(&arena, kept, now).filter(|_| !all) {
        sql.sql(" AND partition_id NOT IN (SELECT _partition_id FROM ").name(kept.table.name);
        sql.sql(" WHERE ").expr(is_current).sql(")");
    }
    sql.sql(" GROUP BY partition_id HAVING count() > 1 OR max(has_lightweight_delete) ORDER BY count() DESC").finish()
}

/// The condition that a row is in a partition for the present or later, if the table is divided by time.
fn is_current(arena: &Arena, kept: Kept, now: i64) -> Option<Expr<'_>> {
    let span = *kept.table.partition_by.iter().find(|key| key.any(&|node| kept.is_time(node)))?;
    let present = span.transform_up(arena, &mut |node| Ok(kept.is_time(node).then_some(Expr::datetime(now))));
    Some(arena.call("greaterOrEquals", &[span, present.ok()?]))
}
