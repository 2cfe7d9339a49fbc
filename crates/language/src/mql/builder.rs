//! The grammar's actions: they make formulas, and hold a query to its limits.

use std::cell::{Cell, OnceCell};

use super::{Formula, MAX_METRICS, SERIES, Series};
use crate::size::{self, Parts};
use crate::snql::{MAX_DEPTH, too_deep};
use crate::{Arena, Call, Error, Expr, Literal, Real, Result, operators};

impl<'a> From<Expr<'a>> for Formula<'a> {
    fn from(expr: Expr<'a>) -> Self {
        Self { expr, series: Vec::new(), depth: 1 }
    }
}

impl<'a> Series<'a> {
    pub(super) fn of(metric: &'a str) -> Formula<'a> {
        Formula { series: vec![Self { metric, aggregate: None, filter: Vec::new(), by: Vec::new() }], ..SERIES.into() }
    }
}

pub(super) struct Builder<'a> {
    pub(super) arena: &'a Arena,
    /// How many brackets are open.
    nesting: Cell<usize>,
    parts: Parts,
    /// The first limit that the text passes.
    excess: OnceCell<Error>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(arena: &'a Arena) -> Self {
        Self { arena, nesting: Cell::new(0), parts: Parts::default(), excess: OnceCell::new() }
    }

    /// The parser reads a wrong text a second time.
    pub(super) fn begin(&self) {
        self.parts.rewind_to(&Parts::default());
    }

    pub(super) fn check(&self) -> Result<()> {
        self.excess.get().cloned().map_or(Ok(()), Err)
    }

    fn refuse(&self, error: impl FnOnce() -> Error) -> Expr<'a> {
        self.excess.get_or_init(error);
        Expr::NULL
    }

    /// Counts a part of the query, unless it has too many.
    pub(super) fn part(&self) -> std::result::Result<(), &'static str> {
        if self.parts.add() {
            return Ok(());
        }
        self.refuse(size::too_many);
        Err("")
    }

    /// Opens a bracket, unless too many are open. One in a filter makes two levels of the tree.
    pub(super) fn enter(&self, place: &str) -> bool {
        if self.nesting.get() == MAX_DEPTH / 2 {
            self.refuse(|| Error::new(format!("brackets nest deeper than the limit of {}", MAX_DEPTH / 2)).at(place));
            return false;
        }
        self.nesting.update(|nesting| nesting + 1);
        true
    }

    pub(super) fn leave(&self) {
        self.nesting.update(|nesting| nesting - 1);
    }

    pub(super) fn chain(&self, first: Formula<'a>, rest: Vec<(&'a str, Formula<'a>)>) -> Formula<'a> {
        let apply = |left, (sign, right)| self.call(operators::arithmetic(sign), None, vec![left, right]);
        rest.into_iter().fold(first, apply)
    }

    /// The first function around a metric is its aggregate. Any other works on results.
    pub(super) fn call(
        &self,
        name: &'a str,
        parameters: Option<Vec<Expr<'a>>>,
        mut args: Vec<Formula<'a>>,
    ) -> Formula<'a> {
        let parameters = parameters.map(|parameters| self.arena.slice(&parameters));
        if let [Formula { expr: SERIES, series, .. }] = &mut args[..]
            && let [Series { aggregate: aggregate @ None, .. }] = &mut series[..]
        {
            *aggregate = Some(Call { name, parameters, args: &[] });
            return args.remove(0);
        }
        let exprs: Vec<_> = args.iter().map(|arg| arg.expr).collect();
        let depth = 1 + args.iter().map(|arg| arg.depth).max().unwrap_or(0);
        let series: Vec<_> = args.into_iter().flat_map(|arg| arg.series).collect();
        match series.get(MAX_METRICS) {
            Some(extra) => {
                self.refuse(|| Error::new(format!("a formula can have {MAX_METRICS} metrics")).at(extra.metric)).into()
            }
            None if depth > MAX_DEPTH => self.refuse(|| too_deep().at(name)).into(),
            None => Formula { expr: self.arena.curried(name, parameters, &exprs), series, depth },
        }
    }

    /// Applies a filter and a grouping to every series in `formula`.
    pub(super) fn narrow(
        &self,
        mut formula: Formula<'a>,
        filter: Option<Expr<'a>>,
        by: impl Iterator<Item = &'a str>,
    ) -> Formula<'a> {
        let by: Vec<_> = by.collect();
        for series in &mut formula.series {
            series.filter.extend(filter);
            series.by.extend(&by);
        }
        formula
    }

    pub(super) fn logical(&self, name: &'static str, operands: &[Expr<'a>]) -> Expr<'a> {
        if let [only] = operands { *only } else { self.arena.call(name, operands) }
    }

    /// What `LIKE` needs to match the texts that start with `prefix`.
    pub(super) fn pattern(&self, prefix: &str) -> Expr<'a> {
        let mut pattern = bumpalo::collections::String::new_in(self.arena);
        for character in prefix.chars() {
            pattern.extend(matches!(character, '\\' | '%' | '_').then_some('\\'));
            pattern.push(character);
        }
        pattern.push('%');
        Expr::string(pattern.into_bump_str())
    }

    /// Only a quote is escaped.
    pub(super) fn string(&self, raw: &'a str) -> &'a str {
        if raw.contains(r#"\""#) { self.arena.text(&raw.replace(r#"\""#, "\"")) } else { raw }
    }

    pub(super) fn number(&self, text: &'a str) -> Expr<'a> {
        match text.parse().ok().filter(|number: &f64| number.is_finite()) {
            Some(number) => Expr::Literal(Literal::Float(Real(number))),
            None => self.refuse(|| Error::new("this number is too large").at(text)),
        }
    }
}
