//! Cheaper ways to run a query that wants a few rows or groups out of very many.
//!
//! Each costs ClickHouse a further analysis or round trip, so it pays only on many rows. The
//! planner cannot know how many there are. It plans the single query and says how it could be
//! split, and the caller asks for the pieces if that query turns out to be large.

mod columns;
mod groups;
mod windows;

use nitrox_language::{Clauses, functions};

pub use self::windows::Windows;
use crate::Optimization;
use crate::catalog::Splitter;
use crate::context::Planner;
use crate::physical::precise_times::widened;
use crate::physical::{From, Select};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    /// Run [`Piece::Whole`].
    Columns,
    /// Run [`Piece::Whole`].
    Groups,
    /// Run one [`Piece::Window`] after another.
    Time(Windows),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece {
    /// The whole answer, from a statement that first finds out which rows it needs.
    Whole,
    /// The first `rows` rows in this part of the time range.
    Window { start: i64, end: i64, rows: u64 },
}

impl Split {
    /// What a query is split by, as responses and explanations say it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Columns => "columns",
            Self::Groups => "groups",
            Self::Time(_) => "time",
        }
    }
}

/// Says how `select` can be split or, if the context names a piece, makes it that piece.
pub(crate) fn apply<'a>(planner: &Planner<'a>, select: &mut Select<'a>) -> Option<Split> {
    let split = if select.clauses().having.is_empty() { of_rows(planner, select) } else { of_groups(planner, select) }?;
    planner.note(|| format!("over many rows, it is split by {}", split.name()));
    Some(split)
}

fn of_groups<'a>(planner: &Planner<'a>, select: &mut Select<'a>) -> Option<Split> {
    let From::Table(table) = select.from() else { return None };
    if !table.entity.splits.contains(&Splitter::Groups) || !planner.allows(Optimization::GroupSplit) {
        return None;
    }
    let search = groups::Search::of(&planner.catalog.storages[table.read.storage], table, select.clauses())?;
    if planner.context.piece.is_none() {
        return Some(Split::Groups);
    }
    search.narrow(select);
    None
}

fn of_rows<'a>(planner: &Planner<'a>, select: &mut Select<'a>) -> Option<Split> {
    let From::Table(table) = select.from() else { return None };
    let (entity, clauses) = (table.entity, select.clauses());
    let allowed = |splitter, optimization| entity.splits.contains(&splitter) && planner.allows(optimization);
    if entity.splits.is_empty() || !reads_first_rows(clauses) {
        return None;
    }
    let time = entity.stored_as(entity.time_column?)?;
    let windows =
        Windows::new(table.range.clone()?, time, clauses).filter(|_| allowed(Splitter::Time, Optimization::TimeSplit));

    let Some(piece) = planner.context.piece else {
        let by_columns = || allowed(Splitter::Columns, Optimization::ColumnSplit) && columns::pays(table, clauses);
        return windows.map(Split::Time).or_else(|| by_columns().then_some(Split::Columns));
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
        Piece::Whole => columns::pick_rows_first(planner, select, time)?,
    }
    None
}

/// Whether the result is the first rows of the table in some order, each worked out by itself.
fn reads_first_rows(clauses: &Clauses<'_>) -> bool {
    let Clauses { group_by, array_join, order_by, limit_by, .. } = clauses;
    let is_simple = group_by.is_empty() && array_join.is_empty() && limit_by.is_none();
    is_simple && !order_by.is_empty() && clauses.exprs().all(functions::is_plain)
}
