//! In `WHERE`, a comparison with an array column is about its items: `=` holds if any item is
//! equal, and `!=` if none is.

use nitrox_language::{Expr, Result};

use crate::catalog::Storage;
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::quantifiers::over_items;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, _: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let (arena, entity) = (planner.arena, draft.entity);
    let joined = draft.clauses.array_join.clone();
    let implicit = |node| {
        let comparison = Comparison::of(node)?;
        entity.type_of(comparison.left)?.item()?;
        let whole_array = comparison.right.list().is_some() && !comparison.is_membership();
        let quantifier = if comparison.is_negated() { "arrayAll" } else { "arrayExists" };
        (!whole_array && !is_joined(comparison.left, &joined)).then(|| over_items(arena, quantifier, comparison))
    };
    draft.clauses.map_filter(|condition| condition.transform_up(arena, &mut |node| Ok(implicit(node))))
}

/// Whether `ARRAY JOIN` has made this column one item, by its own name or by its group's.
pub(crate) fn is_joined(column: Expr<'_>, joined: &[Expr<'_>]) -> bool {
    let Some(name) = column.column() else { return false };
    let group = name.split('.').next().unwrap_or(name);
    joined.iter().any(|joined| [Expr::Column(name), Expr::Column(group)].contains(joined))
}
