//! Resolving: replaces aliases by what they stand for, and checks every name.

mod aliases;
mod names;

use std::collections::HashMap;

use nitrox_language::{Clauses, Error, Expr, Output, Result, did_you_mean, functions};

use self::names::Scope;
use crate::catalog::Entity;
use crate::conditions::conjuncts;
use crate::context::Planner;

/// Clauses without aliases, in which every column and function exists.
pub(crate) struct Resolved<'a>(Clauses<'a>);

impl<'a> Resolved<'a> {
    pub(crate) fn into_clauses(self) -> Clauses<'a> {
        self.0
    }
}

/// The names by which an enclosing query can read a query's result, each with its position.
pub(crate) type Exports<'a> = HashMap<Expr<'a>, usize>;

pub(crate) fn over_entity<'a>(
    planner: &Planner<'a>,
    clauses: Clauses<'a>,
    entity: &'a Entity<'a>,
) -> Result<(Resolved<'a>, Exports<'a>)> {
    let joined = clauses.array_join.clone();
    let column = |expr| names::in_entity(entity, expr, &joined).map(|()| expr);
    resolve(planner, clauses, &Scope { column: &column, functions: entity.functions })
}

/// `names` are what the subquery calls its columns in SQL.
pub(crate) fn over_subquery<'a>(
    planner: &Planner<'a>,
    clauses: Clauses<'a>,
    visible: &Exports<'a>,
    names: &[&'a str],
) -> Result<(Resolved<'a>, Exports<'a>)> {
    let column = |expr: Expr<'a>| match visible.get(&expr) {
        Some(&position) => Ok(Expr::Column(names[position])),
        None => {
            let name = expr.column().unwrap_or_default();
            let mut known: Vec<_> = visible.keys().filter_map(|known| known.column()).collect();
            known.sort_unstable();
            Err(Error::new(format!("the subquery does not select `{name}`")).at(name).hint(did_you_mean(name, known)))
        }
    };
    resolve(planner, clauses, &Scope { column: &column, functions: &[] })
}

fn resolve<'a>(
    planner: &Planner<'a>,
    mut clauses: Clauses<'a>,
    scope: &Scope<'_, 'a>,
) -> Result<(Resolved<'a>, Exports<'a>)> {
    order_by_position(&mut clauses)?;
    let renamed = aliases::expand(planner, &mut clauses)?;
    let exports = merge_outputs(&mut clauses.select);
    clauses
        .map(|expr| names::check(planner.arena, scope, expr).map_err(|error| renamed.explain(expr, scope, error)))?;
    clauses.filter = conjuncts(&clauses.filter);

    for (clause, exprs) in [("WHERE", &clauses.filter), ("BY", &clauses.group_by)] {
        if let Some(&expr) = exprs.iter().find(|expr| scope.aggregates(**expr)) {
            let aggregate = expr.walk().find(|node| functions::is(*node, functions::Kind::Aggregate));
            return Err(Error::new(format!("an aggregate cannot stand in {clause}"))
                .near(aggregate.unwrap_or(expr))
                .hint("put conditions on aggregates in HAVING; an alias hides the column of its name".to_owned()));
        }
    }
    if clauses.totals && clauses.group_by.is_empty() {
        return Err(Error::new("TOTALS needs a BY clause").hint("without BY, the one row is the total".to_owned()));
    }
    Ok((Resolved(clauses), exports))
}

/// Reads `ORDER BY 2` as SQL does.
fn order_by_position(clauses: &mut Clauses<'_>) -> Result<()> {
    for order in &mut clauses.order_by {
        let Some(position) = order.expr.as_int() else { continue };
        let output = usize::try_from(position - 1).ok().and_then(|index| clauses.select.get(index));
        let missing = || Error::new(format!("ORDER BY {position} names no column of the result"));
        order.expr = output.ok_or_else(missing)?.expr;
    }
    Ok(())
}

/// Leaves one column of each name, since rows are objects: the last, in the place of the first.
fn merge_outputs<'a>(select: &mut Vec<Output<'a>>) -> Exports<'a> {
    let mut exports = Exports::with_capacity(select.len());
    for output in std::mem::take(select) {
        let position = *exports.entry(Expr::Column(output.name)).or_insert(select.len());
        match select.get_mut(position) {
            Some(earlier) => *earlier = output,
            None => select.push(output),
        }
    }
    for (position, output) in select.iter().enumerate() {
        if output.expr.column().is_some() {
            exports.entry(output.expr).or_insert(position);
        }
    }
    exports
}
