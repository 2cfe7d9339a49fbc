//! A cast that changes only a column's type, and none of its values, is dropped where the type
//! cannot show: from comparisons in the filter, which can then use indexes, and from keys.

use nitrox_language::{Arena, Expr, Result, Type};

use crate::catalog::Storage;
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

/// One definition may cast a column, and the next cast that again. This is no optimization: given a
/// cast by way of `Nullable`, ClickHouse 26.7 can misread a `minmax` index and skip rows that match.
pub(super) fn merge<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let (arena, bare) = (planner.arena, |expr| uncast(planner.arena, storage, expr));
    let mut twice = |node: Expr<'a>| {
        let Some(("CAST", &[inner, target])) = node.call() else { return Ok(None) };
        Ok(bare(inner).map(|column| arena.call("CAST", &[column, target])).filter(|once| bare(*once).is_some()))
    };
    draft.clauses.map(|expr| expr.transform_up(arena, &mut twice))
}

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let (arena, clauses) = (planner.arena, &mut draft.clauses);
    let bare = |expr| uncast(arena, storage, expr);
    let mut compared = |node| {
        let comparison = Comparison::of(node).and_then(|comparison| Some((comparison, bare(comparison.left)?)));
        Ok(comparison.map(|(Comparison { operator, right, .. }, left)| arena.call(operator, &[left, right])))
    };
    for condition in &mut clauses.filter {
        *condition = condition.transform_down(arena, &mut compared)?;
    }
    // The row of totals holds the zero of each key's type, so there the type does show.
    for key in clauses.group_by.iter_mut().filter(|_| !clauses.totals) {
        *key = bare(*key).unwrap_or(*key);
    }
    Ok(())
}

/// The column, if `expr` is a cast of one that changes no value.
fn uncast<'a>(arena: &'a Arena, storage: &Storage<'a>, expr: Expr<'a>) -> Option<Expr<'a>> {
    let ("CAST", &[inner, target]) = expr.call()? else { return None };
    let (from, to) = (storage.column_of(inner)?.ty, Type::parse(arena, target.as_str()?));
    (from.bare() == to.bare() && (to.is_nullable() || !from.is_nullable())).then_some(inner)
}
