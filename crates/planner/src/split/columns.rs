//! A query for a few wide rows picks them by the columns that decide on them, and reads the others only for those.

use foldhash::HashSet;
use nitrox_language::{Clauses, Expr, Output};

use crate::context::Planner;
use crate::physical::{Select, TableRead};

/// Picking rows first pays if it spares this many columns.
const LEAST_COLUMNS_SPARED: usize = 6;
/// The most rows, counting those of the offset, for which that pays.
const MOST_ROWS_PICKED: u64 = 1000;

pub(super) fn pays(table: &TableRead<'_>, clauses: &Clauses<'_>) -> bool {
    let deciding = clauses.filter.iter().chain(&table.prewhere).chain(clauses.order_by.iter().map(|order| &order.expr));
    let deciding: HashSet<_> = deciding.flat_map(|expr| expr.columns()).collect();
    let shown: HashSet<_> = clauses.select.iter().flat_map(|output| output.expr.columns()).collect();
    let rows = clauses.limit.unwrap_or(u64::MAX).saturating_add(clauses.offset);
    // With FINAL there is no PREWHERE, so every column would still be read.
    !table.read.r#final && rows <= MOST_ROWS_PICKED && shown.difference(&deciding).count() >= LEAST_COLUMNS_SPARED
}

/// Keeps only the rows whose key is that of a row which a narrow query puts before the end of the
/// limit. Those include all of its rows, so the first of them are the first of all, even where rows
/// tie or share a key.
pub(super) fn pick_rows_first<'a>(planner: &Planner<'a>, select: &mut Select<'a>, time: Expr<'a>) -> Option<()> {
    let mut narrow = select.clone();
    let (table, clauses) = narrow.table_mut()?;
    let keys = [time].into_iter().chain(planner.catalog.storages[table.read.storage].table.sample_by);
    clauses.select = keys.map(|expr| Output { name: "", expr }).collect();
    (clauses.limit, clauses.offset) = (Some(clauses.limit? + clauses.offset), 0);
    select.table_mut()?.0.among = Some(Box::new(narrow));
    Some(())
}
