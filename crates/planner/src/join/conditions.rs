//! Moves each condition on one side into that side, and copies those on keys to the other end.
//!
//! On the right of a left join, a condition on keys or tenant columns only narrows that side. Any
//! other keeps just the left rows that have a match passing it, which makes the join an inner one.

use foldhash::HashSet;
use nitrox_language::{Expr, Result, functions};

use super::tree::{Owner, Tree};
use crate::context::Planner;

/// Returns the filter of each side, and leaves in `filter` what reads several sides or none.
pub(super) fn share_out<'a>(
    planner: &Planner<'a>,
    tree: &mut Tree<'a>,
    filter: &mut Vec<Expr<'a>>,
) -> Result<Vec<Vec<Expr<'a>>>> {
    let mut filters = vec![Vec::new(); tree.sides.len()];
    for condition in std::mem::take(filter) {
        let Owner::One(side) = tree.owner(condition) else {
            filter.push(condition);
            continue;
        };
        let (own, entity) = (tree.unqualified(condition)?, tree.sides[side].entity);
        let link = tree.sides[side].link.as_ref();
        let only_narrows = |name: &str| {
            entity.tenant_columns.contains(&name)
                || link.is_some_and(|link| link.keys.iter().any(|(_, key)| *key == name))
        };
        if !reads_only(own, &only_narrows) {
            tree.require(side);
        }
        filters[side].push(own);
    }

    // Up to the first side and then down from it, so that a condition crosses any number of joins.
    let links = || tree.sides.iter().enumerate().filter_map(|(side, found)| Some((side, found.link.as_ref()?)));
    for (side, link) in links().rev().filter(|(_, link)| !link.optional) {
        for &(parents, own) in &link.keys {
            copy(planner, &mut filters, (side, own), (link.parent, parents))?;
        }
    }
    for (side, link) in links() {
        for &(parents, own) in &link.keys {
            copy(planner, &mut filters, (link.parent, parents), (side, own))?;
        }
    }
    Ok(filters)
}

/// Copies the conditions on one side's column alone to another side's column.
fn copy<'a>(
    planner: &Planner<'a>,
    filters: &mut [Vec<Expr<'a>>],
    from: (usize, &'a str),
    to: (usize, &'a str),
) -> Result<()> {
    let (column, mut present) = (Expr::Column(from.1), filters[to.0].iter().copied().collect::<HashSet<_>>());
    for condition in filters[from.0].clone() {
        if reads_only(condition, &|name| name == from.1) && functions::is_plain(condition) {
            let copied = condition
                .transform_down(planner.arena, &mut |node| Ok((node == column).then_some(Expr::Column(to.1))))?;
            if present.insert(copied) {
                filters[to.0].push(planner.expand(copied)?);
            }
        }
    }
    Ok(())
}

/// Whether `expr` reads a column, and none but those that are `allowed`.
fn reads_only(expr: Expr<'_>, allowed: &dyn Fn(&str) -> bool) -> bool {
    let is_other = |node| match node {
        Expr::Column(name) => !allowed(name),
        _ => matches!(node, Expr::Subscript(_)),
    };
    expr.has_columns() && !expr.any(&is_other)
}
