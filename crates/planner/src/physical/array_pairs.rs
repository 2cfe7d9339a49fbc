//! `arrayJoin` over the arrays of a nested column. Joining both the keys and the values gives the pairs,
//! not every key with every value. Items that the filter would drop are dropped before rows multiply.

use nitrox_language::{Clauses, Expr, Result};

use super::lookups::array;
use crate::Optimization;
use crate::catalog::Storage;
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

/// The list of keys is repeated at each use, so a long one costs more than it saves.
const MOST_KEYS: usize = 100;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let (arena, clauses) = (planner.arena, &mut draft.clauses);
    let mut joined = Vec::new();
    for expr in clauses.exprs() {
        expr.try_walk(&mut |node| {
            if matches!(node.call(), Some(("arrayJoin", [Expr::Column(_)]))) {
                joined.push(node);
            }
            Ok(())
        })?;
    }
    if joined.is_empty() {
        return Ok(());
    }
    for column in storage.columns.iter().filter(|column| !column.joined_together.is_empty()) {
        let arrays: Vec<_> = column.joined_together.iter().map(|part| array(arena, column.name, part)).collect();
        let is_joined = |array: &Expr<'a>| joined.contains(&arena.call("arrayJoin", &[*array]));
        if arrays.iter().all(is_joined) {
            join_as_one(planner, &arrays, clauses)?;
        } else {
            arrays
                .chunks(1)
                .filter(|array| is_joined(&array[0]))
                .try_for_each(|array| join_as_one(planner, array, clauses))?;
        }
    }
    Ok(())
}

/// Puts one `arrayJoin` in the place of those of `arrays`.
fn join_as_one<'a>(planner: &Planner<'a>, arrays: &[Expr<'a>], clauses: &mut Clauses<'a>) -> Result<()> {
    let arena = planner.arena;
    let joins: Vec<_> = arrays.iter().map(|array| arena.call("arrayJoin", &[*array])).collect();
    let part = |item, index: usize| {
        if arrays.len() > 1 { arena.call("tupleElement", &[item, Expr::int(index as u64 + 1)]) } else { item }
    };
    let mut items = if let [only] = arrays { *only } else { arena.call("arrayZip", arrays) };
    for (index, join) in joins.iter().enumerate().filter(|_| planner.allows(Optimization::ArrayFilter)) {
        if let Some(Comparison { operator, right, .. }) = wanted_keys(&clauses.filter, *join) {
            let wanted = arena.call(operator, &[part(Expr::Variable(ITEM), index), right]);
            items = arena.call("arrayFilter", &[arena.lambda(&[ITEM], wanted), items]);
        }
    }
    let item = arena.call("arrayJoin", &[items]);
    clauses.map(|expr| {
        expr.transform_down(arena, &mut |node| {
            joins.iter().position(|join| *join == node).map(|index| planner.expand(part(item, index))).transpose()
        })
    })
}

fn wanted_keys<'a>(filter: &[Expr<'a>], key: Expr<'a>) -> Option<Comparison<'a>> {
    filter.iter().filter_map(|condition| Comparison::of(*condition)).find(|comparison| {
        let literal = |key: &Expr<'_>| matches!(key, Expr::Literal(_));
        comparison.choices_for(key).is_some_and(|keys| keys.len() <= MOST_KEYS && keys.iter().all(literal))
    })
}

const ITEM: &str = "`pair";
