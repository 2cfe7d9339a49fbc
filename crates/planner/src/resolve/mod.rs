//! Resolving: replaces aliases by what they stand for, and checks every name.

mod aliases;
mod names;
mod outputs;
mod parts;
mod small_map;

use foldhash::HashMap;
use nitrox_language::{Clauses, Error, Expr, Result, did_you_mean, functions};

use self::aliases::Renamed;
use self::names::Scope;
pub(crate) use self::names::check_column;
pub(crate) use self::parts::part_for;
use crate::catalog::Entity;
use crate::conditions::conjuncts;
use crate::context::Planner;

/// Each use of a column is looked for among those of `ARRAY JOIN`.
const MOST_ARRAYS_JOINED: usize = 64;

/// Clauses without aliases.
pub(crate) struct Expanded<'a> {
    clauses: Clauses<'a>,
    renamed: Renamed<'a>,
}

/// Clauses without aliases, in which every column and function exists.
pub(crate) struct Resolved<'a>(Clauses<'a>);

impl<'a> Resolved<'a> {
    pub(crate) fn into_clauses(self) -> Clauses<'a> {
        self.0
    }

    /// Shares the clauses out: `divide` leaves those of the query itself, and returns its subqueries'.
    pub(crate) fn divide(
        &mut self,
        divide: impl FnOnce(&mut Clauses<'a>) -> Result<Vec<Clauses<'a>>>,
    ) -> Result<Vec<Self>> {
        Ok(divide(&mut self.0)?.into_iter().map(Self).collect())
    }

    /// Puts an equal expression in the place of each.
    pub(crate) fn map(&mut self, rewrite: impl FnMut(Expr<'a>) -> Result<Expr<'a>>) -> Result<()> {
        self.0.map(rewrite)
    }
}

/// The names that subqueries offer, each with what the SQL calls it.
pub(crate) type Visible<'a> = HashMap<Expr<'a>, &'a str>;

impl<'a> Expanded<'a> {
    pub(crate) fn new(planner: &Planner<'a>, mut clauses: Clauses<'a>) -> Result<Self> {
        if let Some(extra) = clauses.array_join.get(MOST_ARRAYS_JOINED) {
            return Err(Error::new(format!("ARRAY JOIN can have {MOST_ARRAYS_JOINED} columns")).near(*extra));
        }
        order_by_position(planner, &mut clauses)?;
        let renamed = aliases::expand(planner, &mut clauses)?;
        clauses.filter = conjuncts(&clauses.filter);
        outputs::merge(&mut clauses.select);
        Ok(Self { clauses, renamed })
    }

    /// The names by which an enclosing query can read the result, each with its position.
    pub(crate) fn exports(&self) -> HashMap<Expr<'a>, usize> {
        let outputs = || self.clauses.select.iter().zip(0..);
        let mut exports: HashMap<_, _> = outputs().map(|(output, at)| (Expr::Column(output.name), at)).collect();
        for (output, position) in outputs().filter(|(output, _)| output.expr.column().is_some()) {
            exports.entry(output.expr).or_insert(position);
        }
        exports
    }

    /// For a subscription, whose added conditions no alias may capture.
    pub(crate) fn clauses_mut(&mut self) -> &mut Clauses<'a> {
        &mut self.clauses
    }

    pub(crate) fn array_join(&self) -> Vec<Expr<'a>> {
        self.clauses.array_join.clone()
    }

    pub(crate) fn over_entity(self, planner: &Planner<'a>, entity: &'a Entity<'a>) -> Result<Resolved<'a>> {
        let joined = self.array_join();
        self.resolve(planner, &[entity], &|expr| check_column(entity, expr, &joined).map(|()| expr))
    }

    pub(crate) fn over_subqueries(self, planner: &Planner<'a>, visible: &Visible<'a>) -> Result<Resolved<'a>> {
        self.resolve(planner, &[], &|expr| {
            visible.get(&expr).map(|name| Expr::Column(name)).ok_or_else(|| {
                let name = expr.column().unwrap_or_default();
                let mut known: Vec<_> = visible.keys().filter_map(|known| known.column()).collect();
                known.sort_unstable();
                Error::new(format!("the subquery does not select `{name}`")).at(name).hint(did_you_mean(name, known))
            })
        })
    }

    /// The functions of `entities` can be called. `column` checks a column or a subscript, and gives
    /// what stands for it from here on.
    pub(crate) fn resolve(
        self,
        planner: &Planner<'a>,
        entities: &[&'a Entity<'a>],
        column: &dyn Fn(Expr<'a>) -> Result<Expr<'a>>,
    ) -> Result<Resolved<'a>> {
        let (Self { mut clauses, renamed }, scope) = (self, Scope { column, entities });
        clauses.map(|expr| {
            names::check(planner.arena, &scope, expr).map_err(|error| renamed.explain(expr, &scope, error))
        })?;

        let is_aggregate = |node| match entities {
            [] => functions::is(node, functions::Kind::Aggregate),
            _ => entities.iter().any(|entity| entity.is_aggregate(node)),
        };
        for (clause, exprs) in [("WHERE", &clauses.filter), ("BY", &clauses.group_by)] {
            if let Some(aggregate) = exprs.iter().find_map(|expr| expr.find(&is_aggregate)) {
                return Err(Error::new(format!("an aggregate cannot stand in {clause}"))
                    .near(aggregate)
                    .hint("put conditions on aggregates in HAVING; an alias hides the column of its name".to_owned()));
            }
        }
        if clauses.totals && clauses.group_by.is_empty() {
            return Err(Error::new("TOTALS needs a BY clause").hint("without BY, the one row is the total".to_owned()));
        }
        Ok(Resolved(clauses))
    }
}

/// Reads `ORDER BY 2` as SQL does.
fn order_by_position<'a>(planner: &Planner<'a>, clauses: &mut Clauses<'a>) -> Result<()> {
    for order in &mut clauses.order_by {
        let Some(position) = order.expr.as_int() else { continue };
        let output = usize::try_from(position - 1).ok().and_then(|index| clauses.select.get(index));
        let missing = || Error::new(format!("ORDER BY {position} names no column of the result"));
        order.expr = planner.expand(output.ok_or_else(missing)?.expr)?;
    }
    Ok(())
}
