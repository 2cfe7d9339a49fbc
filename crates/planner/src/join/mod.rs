//! Joins along declared relationships. Each side becomes a read of its own entity, which passes
//! through every stage and so meets that entity's demands. What is left over joins their results.

mod conditions;
mod push_down;
mod tree;

use nitrox_language::{Arena, Clauses, Edge, Expr, Output, Result, functions};

use self::push_down::Exported;
use self::tree::{Side, Tree};
use crate::context::Planner;
use crate::physical::{Input, JoinKind, Select};
use crate::plan::finish;
use crate::resolve::Expanded;
use crate::{Optimization, logical, subquery, validate};

pub(crate) fn plan<'a>(planner: &Planner<'a>, query: Expanded<'a>, edges: &[Edge<'a>]) -> Result<Select<'a>> {
    let (arena, mut tree) = (planner.arena, Tree::new(planner, edges)?);
    let (entities, joined): (Vec<_>, _) = (tree.sides.iter().map(|side| side.entity).collect(), query.array_join());
    let mut outer = query.resolve(planner, &entities, &|node| tree.check(node, &joined).map(|()| node))?;

    let mut exported: Vec<_> = tree.sides.iter().map(|_| Exported::new(planner)).collect();
    let mut keys = Vec::new();
    let sides = outer.divide(|outer| {
        let filters = conditions::share_out(planner, &mut tree, &mut outer.filter)?;
        let array_joins = push_down::apply(planner, &tree, outer, &mut exported)?;
        keys = (0..tree.sides.len()).map(|side| join_keys(arena, &tree, side, &mut exported)).collect();
        let sides = exported.iter().zip(filters).zip(array_joins).map(|((exported, filter), array_join)| {
            let (select, deferred) = (exported.values.clone(), exported.tests.iter().map(|test| test.expr).collect());
            Clauses { select, deferred, filter, array_join, granularity: outer.granularity, ..Clauses::default() }
        });
        Ok(sides.collect())
    })?;

    let mut inputs = Vec::new();
    for (((resolved, side), mut exported), on) in sides.into_iter().zip(&tree.sides).zip(exported).zip(keys) {
        let mut logical =
            logical::rewrite(planner, validate::validate(planner, resolved, side.entity, side.sample, false)?)?;
        let clauses = logical.clauses_mut();
        let tests = exported.tests.iter().zip(std::mem::take(&mut clauses.deferred));
        clauses.select.extend(tests.map(|(test, expr)| Output { expr, ..*test }));
        let hoisted = exported.hoist_aggregates(&mut clauses.select)?;
        outer.map(|expr| {
            expr.transform_down(arena, &mut |node| hoisted.get(&node).map(|expr| planner.expand(*expr)).transpose())
        })?;

        let kind = kind(planner, side, clauses);
        inputs.push(Input { select: finish(planner, logical)?, kind, on });
    }
    subquery::finish(planner, inputs, outer)
}

/// `clauses` are the side's own.
fn kind(planner: &Planner<'_>, side: &Side<'_>, clauses: &Clauses<'_>) -> JoinKind {
    let Some(link) = &side.link else { return JoinKind::Inner };
    let multiplies_rows = || !clauses.array_join.is_empty() || !clauses.exprs().all(functions::is_plain);
    let has_one_match = link.unique && planner.allows(Optimization::SemiJoin) && !multiplies_rows();
    match (link.optional, has_one_match) {
        (false, false) => JoinKind::Inner,
        (false, true) => JoinKind::Semi,
        (true, false) => JoinKind::Left,
        (true, true) => JoinKind::Any,
    }
}

/// Exports the keys that join `side` to its parent, and returns their names in pairs.
fn join_keys<'a>(
    arena: &'a Arena,
    tree: &Tree<'a>,
    side: usize,
    exported: &mut [Exported<'_, 'a>],
) -> Vec<(&'a str, &'a str)> {
    let Some(link) = &tree.sides[side].link else { return Vec::new() };
    let keys = link.keys.iter().map(|&(parents, own)| (Expr::Column(parents), Expr::Column(own)));
    // Where the parent has no row its keys read as zero, and must not match a row whose keys are zero.
    let present = tree.may_be_missing(link.parent).then(|| arena.call("materialize", &[Expr::int(1)]));
    let keys = keys.chain(present.zip(present));
    keys.map(|(parents, own)| (exported[link.parent].value(parents), exported[side].value(own))).collect()
}
