//! A query as it was written: what it reads, and its clauses.

use crate::{Expr, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Query<'a> {
    pub source: Source<'a>,
    pub clauses: Clauses<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source<'a> {
    Entity(Table<'a>),
    Storage(Table<'a>),
    Subquery(Box<Query<'a>>),
    Join(Vec<Edge<'a>>),
    /// Subqueries whose rows are matched up by their `BY` columns. The first has all that any has.
    Combination(Vec<Query<'a>>),
}

/// `name SAMPLE 0.1`
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Table<'a> {
    pub name: &'a str,
    /// A share of the rows up to 1, or a number of rows above that.
    pub sample: Option<f64>,
}

/// `(left) -[relationship]-> (right)`
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge<'a> {
    pub left: Side<'a>,
    pub relationship: &'a str,
    pub right: Side<'a>,
}

/// `alias: entity`
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Side<'a> {
    pub alias: &'a str,
    pub table: Table<'a>,
}

/// Everything after `MATCH`. Each stage of the planner wraps one of these in its own type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clauses<'a> {
    /// The result's columns: those of `BY`, then those of `SELECT`.
    pub select: Vec<Output<'a>>,
    pub group_by: Vec<Expr<'a>>,
    pub array_join: Vec<Expr<'a>>,
    /// `WHERE`, as conditions that must all hold.
    pub filter: Vec<Expr<'a>>,
    /// Conditions that drop no rows here. A join around this query gets their values and tests those.
    pub deferred: Vec<Expr<'a>>,
    /// `HAVING`, like `filter`.
    pub having: Vec<Expr<'a>>,
    pub order_by: Vec<Order<'a>>,
    pub limit_by: Option<LimitBy<'a>>,
    pub limit: Option<u64>,
    pub offset: u64,
    pub granularity: Option<u32>,
    pub totals: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Output<'a> {
    /// The alias, or else the expression as it was typed.
    pub name: &'a str,
    pub expr: Expr<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Order<'a> {
    pub expr: Expr<'a>,
    pub descending: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LimitBy<'a> {
    pub limit: u64,
    pub keys: Vec<Expr<'a>>,
}

impl<'a> Clauses<'a> {
    /// The root of every expression.
    pub fn exprs(&self) -> impl Iterator<Item = Expr<'a>> {
        self.conditions().chain(self.array_join.iter().copied()).chain(self.outputs())
    }

    /// The roots of the conditions on rows.
    pub fn conditions(&self) -> impl Iterator<Item = Expr<'a>> {
        self.filter.iter().chain(&self.deferred).copied()
    }

    /// The roots of the expressions that are computed after rows are filtered.
    pub fn outputs(&self) -> impl Iterator<Item = Expr<'a>> {
        (self.select.iter().map(|output| &output.expr))
            .chain(&self.group_by)
            .chain(&self.having)
            .chain(self.order_by.iter().map(|order| &order.expr))
            .chain(self.limit_by.iter().flat_map(|limit_by| &limit_by.keys))
            .copied()
    }

    /// Replaces the root of every expression.
    pub fn map(&mut self, mut rewrite: impl FnMut(Expr<'a>) -> Result<Expr<'a>>) -> Result<()> {
        self.map_outputs(&mut rewrite)?;
        replace_all(&mut self.array_join, &mut rewrite)?;
        self.map_filter(rewrite)
    }

    /// Replaces what [`Clauses::conditions`] lists.
    pub fn map_filter(&mut self, mut rewrite: impl FnMut(Expr<'a>) -> Result<Expr<'a>>) -> Result<()> {
        replace_all(&mut self.filter, &mut rewrite)?;
        replace_all(&mut self.deferred, &mut rewrite)
    }

    /// Replaces what [`Clauses::outputs`] lists.
    pub fn map_outputs(&mut self, mut rewrite: impl FnMut(Expr<'a>) -> Result<Expr<'a>>) -> Result<()> {
        self.replace_outputs(&mut rewrite)
    }

    #[inline(never)]
    fn replace_outputs(&mut self, rewrite: &mut Rewrite<'_, 'a>) -> Result<()> {
        self.select.iter_mut().try_for_each(|output| rewrite(output.expr).map(|expr| output.expr = expr))?;
        replace_all(&mut self.group_by, rewrite)?;
        replace_all(&mut self.having, rewrite)?;
        self.order_by.iter_mut().try_for_each(|order| rewrite(order.expr).map(|expr| order.expr = expr))?;
        self.limit_by.iter_mut().try_for_each(|limit_by| replace_all(&mut limit_by.keys, rewrite))
    }
}

type Rewrite<'r, 'a> = dyn FnMut(Expr<'a>) -> Result<Expr<'a>> + 'r;

#[inline(never)]
fn replace_all<'a>(roots: &mut [Expr<'a>], rewrite: &mut Rewrite<'_, 'a>) -> Result<()> {
    roots.iter_mut().try_for_each(|root| rewrite(*root).map(|expr| *root = expr))
}
