//! Replaces each use of an alias by the expression that it names.
//!
//! An alias is visible in every clause, and hides a column of its name everywhere but inside its
//! own definition. On a column or a subscript, `AS` only names the result's column.

use nitrox_language::{Aliased, Clauses, Error, Expr, Result};

use super::names::Scope;
use super::small_map::SmallMap;
use crate::context::Planner;

#[derive(Clone, Copy)]
enum State<'a> {
    /// The definition, and the aliases whose definitions enclose it.
    Written(&'a Aliased<'a>, &'a [&'a str]),
    Expanding,
    Expanded(Expr<'a>),
}

struct Aliases<'p, 'a> {
    planner: &'p Planner<'a>,
    states: SmallMap<&'a str, State<'a>>,
    /// Whether any looks like a subscript: `count() AS equation[0]`.
    has_brackets: bool,
    renamed: Vec<&'a Aliased<'a>>,
}

/// Where in an expression a node stands.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    defining: &'a [&'a str],
    in_lambda: bool,
    depth: usize,
}

/// The columns that were given another name in the result.
pub(super) struct Renamed<'a>(Vec<&'a Aliased<'a>>);

pub(super) fn expand<'a>(planner: &Planner<'a>, clauses: &mut Clauses<'a>) -> Result<Renamed<'a>> {
    let mut aliases = Aliases { planner, states: SmallMap::default(), has_brackets: false, renamed: Vec::new() };
    clauses.exprs().for_each(|expr| aliases.collect(expr, &[]));
    // ARRAY JOIN names columns only.
    let array_join = std::mem::take(&mut clauses.array_join);
    clauses.map(|expr| aliases.expand(expr, Place::default()))?;
    clauses.array_join = array_join;
    Ok(Renamed(aliases.renamed))
}

impl<'a> Aliases<'_, 'a> {
    fn collect(&mut self, expr: Expr<'a>, mut defining: &'a [&'a str]) {
        match expr {
            Expr::Aliased(aliased) if aliased.expr.column().is_some() => self.renamed.push(aliased),
            Expr::Aliased(aliased) => {
                self.states.get_or_insert(aliased.alias, State::Written(aliased, defining));
                self.has_brackets |= aliased.alias.ends_with(']');
                defining = self.inside(defining, aliased.alias);
            }
            _ => {}
        }
        expr.children().for_each(|child| self.collect(child, defining));
    }

    fn inside(&self, defining: &[&'a str], alias: &'a str) -> &'a [&'a str] {
        self.planner.arena.alloc_slice_fill_with(defining.len() + 1, |index| *defining.get(index).unwrap_or(&alias))
    }

    fn expand(&mut self, expr: Expr<'a>, mut place: Place<'a>) -> Result<Expr<'a>> {
        Planner::check_depth(place.depth)?;
        place.depth += 1;
        match expr {
            Expr::Literal(_) => Ok(expr),
            // Outside a lambda, backticks only quote a name.
            Expr::Variable(name) if !place.in_lambda => self.expand(Expr::Column(name), place),
            Expr::Column(name) => self.lookup(name, place).unwrap_or(Ok(expr)),
            Expr::Subscript(subscript) if self.has_brackets => {
                let name = self.planner.arena.concat(&[subscript.column, "[", subscript.key, "]"]);
                self.lookup(name, place).unwrap_or(Ok(expr))
            }
            Expr::Aliased(aliased) if aliased.expr.column().is_some() => self.expand(aliased.expr, place),
            Expr::Aliased(aliased) => self.definition(aliased, place),
            _ => {
                place.in_lambda |= matches!(expr, Expr::Lambda(_));
                expr.map_children(self.planner.arena, |child| self.expand(child, place))
            }
        }
    }

    /// What the alias `name` stands for, if there is one that is visible at `place`.
    fn lookup(&mut self, name: &'a str, place: Place<'a>) -> Option<Result<Expr<'a>>> {
        let state = *self.states.get(&name).filter(|_| !place.defining.contains(&name))?;
        Some(match state {
            State::Expanded(expr) => self.planner.expand(expr),
            State::Expanding => Err(Error::new(format!("the alias `{name}` is defined in terms of itself")).at(name)),
            State::Written(aliased, defining) => {
                let place = Place { defining, in_lambda: false, ..place };
                self.definition(aliased, place).and_then(|expr| self.planner.expand(expr))
            }
        })
    }

    fn definition(&mut self, aliased: &'a Aliased<'a>, place: Place<'a>) -> Result<Expr<'a>> {
        let Aliased { expr, alias } = *aliased;
        let earlier = self.set(alias, State::Expanding);
        let expr = self.expand(expr, Place { defining: self.inside(place.defining, alias), ..place })?;
        if matches!(earlier, State::Expanded(first) if first != expr) {
            return Err(Error::new(format!("Shadowing aliases detected for alias: `{alias}`"))
                .at(alias)
                .hint("it already names a different expression".to_owned()));
        }
        self.set(alias, State::Expanded(expr));
        Ok(expr)
    }

    /// Returns its earlier state.
    fn set(&mut self, alias: &'a str, state: State<'a>) -> State<'a> {
        std::mem::replace(self.states.get_or_insert(alias, state), state)
    }
}

impl<'a> Renamed<'a> {
    /// Adds the likely cause to `error`, if `expr` uses the new name of a column.
    pub(super) fn explain(&self, expr: Expr<'a>, scope: &Scope<'_, 'a>, error: Error) -> Error {
        let unknown = expr.walk().find(|node| node.column().is_some() && (scope.column)(*node).is_err());
        let meant = self.0.iter().find(|aliased| unknown == Some(Expr::Column(aliased.alias)));
        error.hint(
            meant.map(|_| "on a column, AS only names the result: other clauses use the column itself".to_owned()),
        )
    }
}
