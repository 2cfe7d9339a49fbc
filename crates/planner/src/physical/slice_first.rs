//! `arraySlice(arrayMap(f, a, b), ...)` slices `a` and `b`, so that `f` runs only on what is kept.

use nitrox_language::{Expr, Result, functions};

use crate::catalog::Storage;
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, _: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let arena = planner.arena;
    let rewrite = |node: Expr<'a>| {
        let ("arraySlice", [mapped, bounds @ ..]) = node.call()? else { return None };
        let ("arrayMap", [function, arrays @ ..]) = mapped.call()? else { return None };
        if bounds.len() > 2 || !bounds.iter().all(|bound| bound.as_int().is_some()) || !functions::is_plain(*function) {
            return None;
        }
        let slices = arrays.iter().map(|array| arena.call("arraySlice", &[&[*array], bounds].concat()));
        Some(arena.call("arrayMap", &[*function].into_iter().chain(slices).collect::<Vec<_>>()))
    };
    // In a grouped query, the mapped array could be a key.
    if draft.clauses.group_by.is_empty() {
        draft.clauses.map(|expr| expr.transform_down(arena, &mut |node| Ok(rewrite(node))))?;
    }
    Ok(())
}
