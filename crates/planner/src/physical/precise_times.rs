//! A `DateTime64` column is compared with a literal of its own type.
//!
//! Given a whole-second literal, ClickHouse 26.7 takes `< t` for `<= t - 1 s` when it prunes parts,
//! and so skips those whose rows start within the last second.

use nitrox_language::{Arena, Expr, Result, Type};

use crate::catalog::Storage;
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let arena = planner.arena;
    draft.clauses.map_filter(|condition| condition.transform_down(arena, &mut |node| Ok(widened(arena, storage, node))))
}

/// `node` with a precise literal, if it is such a comparison.
pub(crate) fn widened<'a>(arena: &'a Arena, storage: &Storage<'a>, node: Expr<'a>) -> Option<Expr<'a>> {
    let Comparison { operator, left, right } = Comparison::of(node)?;
    let (column, time) = if right.as_datetime().is_some() { (left, right) } else { (right, left) };
    let (_, Type::DateTime64(digits, _)) = (time.as_datetime()?, storage.column_of(column)?.ty.bare()) else {
        return None;
    };
    // More digits would not reach to the year 2299.
    let precise = arena.call("toDateTime64", &[time, Expr::int(digits.min(8)), Expr::UTC]);
    Some(arena.call(operator, &if column == left { [column, precise] } else { [precise, column] }))
}
