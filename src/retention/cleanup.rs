//! Deletes expired rows now, where a TTL would wait for a merge.

use std::collections::BTreeSet;

use nitrox_language::{Arena, Expr};
use nitrox_planner::sql::Printer;

use super::Kept;
use super::ceiling::is_inherited;
use crate::clickhouse::{ClickHouse, Error};

const DAY: i64 = 86_400;

/// Deletes the rows that are past their TTL or the ceiling, and returns their number.
pub(crate) async fn cleanup(clickhouse: &ClickHouse, kept: Kept, now: i64, dry_run: bool) -> Result<usize, Error> {
    match Purge::expired(&Arena::default(), kept, now) {
        Some(purge) => purge.run(clickhouse, dry_run).await,
        None => Ok(0),
    }
}

fn is_past_ttl(arena: &Arena, kept: Kept, now: i64) -> Option<Expr<'_>> {
    kept.table.ttl.map(|ttl| arena.call("lessOrEquals", &[ttl, Expr::datetime(now)]))
}

fn is_past_ceiling(arena: &Arena, kept: Kept, now: i64) -> Option<Expr<'_>> {
    let is_old = is_old(arena, kept, now)?;
    let past_ttl = is_past_ttl(arena, kept, now).filter(|_| is_inherited());
    Some(past_ttl.map_or(is_old, |past_ttl| arena.call("and", &[is_old, past_ttl])))
}

fn is_old(arena: &Arena, kept: Kept, now: i64) -> Option<Expr<'_>> {
    let (time, days) = kept.ceiling()?;
    // The limit moves at midnight, so that a table is not changed more than once a day.
    let limit = (now / DAY - i64::from(days)).max(0) * DAY;
    Some(arena.call("less", &[Expr::Column(time), Expr::datetime(limit)]))
}

/// The statements that find and delete the rows which meet a condition.
pub(super) struct Purge {
    table: &'static str,
    /// Each part that has such rows, its partition, their number, and whether it has no others.
    survey: String,
    /// Lacks the partitions, at its end.
    delete: Printer,
}

impl Purge {
    pub(super) fn past_ceiling(arena: &Arena, kept: Kept, now: i64) -> Option<Self> {
        Some(Self::of(kept.table.name, is_past_ceiling(arena, kept, now)?))
    }

    /// The rows that only a chosen ceiling would delete.
    pub(super) fn spared(arena: &Arena, kept: Kept, now: i64) -> Option<Self> {
        let is_kept = arena.call("not", &[is_past_ttl(arena, kept, now).filter(|_| is_inherited())?]);
        Some(Self::of(kept.table.name, arena.call("and", &[is_old(arena, kept, now)?, is_kept])))
    }

    fn expired(arena: &Arena, kept: Kept, now: i64) -> Option<Self> {
        let either = is_past_ttl(arena, kept, now).into_iter().chain(is_past_ceiling(arena, kept, now));
        Some(Self::of(kept.table.name, either.reduce(|one, other| arena.call("or", &[one, other]))?))
    }

    fn of(table: &'static str, rows: Expr<'_>) -> Self {
        let mut survey = Printer::new("SELECT _part, _partition_id, countIf(");
        survey.expr(rows).sql(") AS _found, toBool(_found = count()) FROM ").name(table);
        survey.sql(" WHERE _partition_id IN (SELECT _partition_id FROM ").name(table).sql(" WHERE ").expr(rows);
        survey.sql(") GROUP BY _part, _partition_id HAVING _found > 0");
        let mut delete = Printer::new("DELETE FROM ");
        delete.name(table).sql(" WHERE (").expr(rows).sql(") AND _partition_id IN ");
        Self { table, survey: survey.finish(), delete }
    }

    /// Whole parts are dropped, and never a partition: that could take rows which arrive meanwhile.
    pub(super) async fn run(mut self, clickhouse: &ClickHouse, dry_run: bool) -> Result<usize, Error> {
        let parts: Vec<(String, String, usize, bool)> = clickhouse.scan(&self.survey).await?;
        let found = parts.iter().map(|(_, _, rows, _)| rows).sum();
        if dry_run {
            return Ok(found);
        }
        let mut remaining = BTreeSet::new();
        for (part, partition, _, is_whole) in &parts {
            let drop = Printer::new("ALTER TABLE ").name(self.table).sql(" DROP PART ").string(part).finish();
            // A part that is being merged cannot be dropped.
            if !is_whole || clickhouse.execute_long(&drop, &[]).await.is_err() {
                remaining.insert(partition);
            }
        }
        if !remaining.is_empty() {
            self.delete.list("(", ", ", remaining, |sql, partition| sql.string(partition)).sql(")");
            clickhouse.execute_long(&self.delete.finish(), &[]).await?;
        }
        Ok(found)
    }
}
