//! In `WHERE`, a comparison with an array column is about its items: `=` holds if any item is
//! equal, and `!=` if none is.

use nitrox_language::{Arena, Error, Expr, Result, operators};

use crate::catalog::Storage;
use crate::conditions::Comparison;
use crate::context::Planner;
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
    draft.clauses.map_filter(|condition| condition.transform_up(arena, &mut |node| Ok(implicit(node))))?;
    draft.clauses.map(|expr| expr.transform_up(arena, &mut |node| explicit(arena, node)))
}

/// Whether `ARRAY JOIN` has made this column one item, by its own name or by its group's.
pub(crate) fn is_joined(column: Expr<'_>, joined: &[Expr<'_>]) -> bool {
    let Some(name) = column.column() else { return false };
    let group = name.split('.').next().unwrap_or(name);
    joined.iter().any(|joined| [Expr::Column(name), Expr::Column(group)].contains(joined))
}

/// `arrayExists(column, '=', value)`
fn explicit<'a>(arena: &'a Arena, node: Expr<'a>) -> Result<Option<Expr<'a>>> {
    let Some((quantifier @ ("arrayExists" | "arrayAll"), &[left, sign, right])) = node.call() else {
        return Ok(None);
    };
    let Some(sign) = sign.as_str() else { return Ok(None) };
    let operator =
        operators::function(sign).ok_or_else(|| Error::new(format!("'{sign}' is not a comparison")).at(sign))?;
    Ok(Some(over_items(arena, quantifier, Comparison { operator, left, right })))
}

fn over_items<'a>(arena: &'a Arena, quantifier: &'a str, comparison: Comparison<'a>) -> Expr<'a> {
    let test = arena.call(comparison.operator, &[Expr::Variable(ITEM), comparison.right]);
    let test = arena.lambda(&[ITEM], arena.call("assumeNotNull", &[test]));
    arena.call(quantifier, &[test, comparison.left])
}

/// With a backtick, which no variable of a query can hold.
const ITEM: &str = "`item";
