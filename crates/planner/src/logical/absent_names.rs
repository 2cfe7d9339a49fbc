//! A name that the entity lacks is NULL, and so is any call that takes it, even `isNull` and
//! aggregates. Only `and`, `or` and `xor` go on with their other operands.

use nitrox_language::{Arena, Expr, Result};

use crate::catalog::{Entity, Storage};
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, _: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let entity = draft.entity;
    if entity.absent.columns.is_empty() && entity.absent.functions.is_empty() {
        return Ok(());
    }
    draft.clauses.map(|expr| Ok(present(planner.arena, entity, expr)?.unwrap_or(Expr::NULL)))
}

/// `None` if the expression is NULL for want of a name.
fn present<'a>(arena: &'a Arena, entity: &Entity<'a>, expr: Expr<'a>) -> Result<Option<Expr<'a>>> {
    let mut lacking = false;
    let rewritten = expr.map_children(arena, |child| {
        let child = present(arena, entity, child)?;
        lacking |= child.is_none();
        Ok(child.unwrap_or(Expr::NULL))
    })?;
    let spreads = matches!(expr, Expr::Call(call) if !matches!(call.name, "and" | "or" | "xor"));
    Ok((!(entity.reads_as_null(expr) || lacking && spreads)).then_some(rewritten))
}
