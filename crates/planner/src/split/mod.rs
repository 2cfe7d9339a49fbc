//! Cheaper ways to run a query for the first few rows out of very many.
//!
//! Each costs ClickHouse a further analysis or round trip, so it pays only on many rows. The
//! planner cannot know how many there are. It plans the single query and says how it could be
//! split, and the caller asks for the pieces if that query turns out to be large.

mod windows;

use foldhash::HashSet;
use nitrox_language::{Clauses, Expr, Output, functions};

pub use self::windows::Windows;
use crate::Optimization;
use crate::catalog::Splitter;
use crate::context::Planner;
use crate::physical::precise_times::widened;
use crate::physical::{From, Select, TableRead};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    /// Run [`Piece::Whole`].
    Columns,
    /// Run one [`Piece::Window`] after another.
    Time(Windows),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece {
    /// The whole answer, for which the rows are first picked by the columns that decide on them.
    Whole,
    /// The first `rows` rows in this part of the time range.
    Window { start: i64, end: i64, rows: u64 },
}

/// Picking rows first pays if it spares this many columns.
const LEAST_COLUMNS_SPARED: usize = 6;
/// The most rows, counting those of the offset, for which that pays.
const MOST_ROWS_PICKED: u64 = 1000;

/// Says how `select` can be split or, if the context names a piece, makes it that piece.
pub(crate) fn apply<'a>(planner: &Planner<'a>, select: &mut Select<'a>) -> Option<Split> {
    let From::Table(table) = select.from() else { return None };
    let (entity, clauses) = (table.entity, select.clauses());
    let allowed = |splitter, optimization| entity.splits.contains(&splitter) && planner.allows(optimization);
    if entity.splits.is_empty() || !reads_first_rows(clauses) {
        return None;
    }
    let time = entity.stored_as(entity.time_column?)?;
    let windows =
        Windows::new(table.range.clone()?, time, clauses).filter(|_| allowed(Splitter::Time, Optimization::TimeSplit));
    let by_columns = allowed(Splitter::Columns, Optimization::ColumnSplit) && spares_columns(table, clauses);

    let Some(piece) = planner.context.piece else {
        let split = windows.map(Split::Time).or(by_columns.then_some(Split::Columns))?;
        planner
            .note(|| format!("over many rows, it is split by {}", if windows.is_some() { "time" } else { "columns" }));
        return Some(split);
    };
    let (table, clauses) = select.table_mut()?;
    let (arena, storage) = (planner.arena, &planner.catalog.storages[table.read.storage]);
    match piece {
        Piece::Window { start, end, rows } => {
            clauses
                .filter
                .extend(arena.within(time, start..end).map(|bound| widened(arena, storage, bound).unwrap_or(bound)));
            (clauses.limit, clauses.offset) = (Some(rows), 0);
        }
        Piece::Whole => pick_rows_first(planner, select, time)?,
    }
    None
}

/// Whether the result is the first rows of the table in some order, each worked out by itself.
fn reads_first_rows(clauses: &Clauses<'_>) -> bool {
    let Clauses { group_by, array_join, having, order_by, limit_by, .. } = clauses;
    let is_simple = group_by.is_empty() && array_join.is_empty() && having.is_empty() && limit_by.is_none();
    is_simple && !order_by.is_empty() && clauses.exprs().all(functions::is_plain)
}

fn spares_columns(table: &TableRead<'_>, clauses: &Clauses<'_>) -> bool {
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
fn pick_rows_first<'a>(planner: &Planner<'a>, select: &mut Select<'a>, time: Expr<'a>) -> Option<()> {
    let mut narrow = select.clone();
    let (table, clauses) = narrow.table_mut()?;
    let keys = [time].into_iter().chain(planner.catalog.storages[table.read.storage].table.sample_by);
    clauses.select = keys.map(|expr| Output { name: "", expr }).collect();
    (clauses.limit, clauses.offset) = (Some(clauses.limit? + clauses.offset), 0);
    select.table_mut()?.0.among = Some(Box::new(narrow));
    Some(())
}
