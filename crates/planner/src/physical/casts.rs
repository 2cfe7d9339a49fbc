//! A cast that changes only a column's type, and none of its values, is dropped where the type
//! cannot show: from comparisons in the filter, which can then use indexes, and from keys.

use nitrox_language::{Expr, Result, Type};

use crate::catalog::Storage;
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let (arena, clauses) = (planner.arena, &mut draft.clauses);
    let bare = |expr: Expr<'a>| {
        let ("CAST", &[inner, target]) = expr.call()? else { return None };
        let (from, to) = (storage.column_of(inner)?.ty, Type::parse(arena, target.as_str()?));
        (from.bare() == to.bare() && (to.is_nullable() || !from.is_nullable())).then_some(inner)
    };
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
