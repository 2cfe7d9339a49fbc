//! A statement that is ready to print.

use nitrox_language::{Clauses, Expr};

use crate::plan::Read;
use crate::resolve::Resolved;
use crate::validate::TenantFilter;

pub(crate) struct Select<'a> {
    from: From<'a>,
    clauses: Clauses<'a>,
}

pub(crate) enum From<'a> {
    Table(TableRead<'a>),
    Subquery(Box<Select<'a>>),
}

pub(crate) struct TableRead<'a> {
    pub(crate) name: &'a str,
    pub(crate) read: Read,
    pub(crate) tenants: TenantFilter<'a>,
    pub(crate) prewhere: Vec<Expr<'a>>,
}

impl<'a> Select<'a> {
    pub(super) fn of_table(table: TableRead<'a>, clauses: Clauses<'a>) -> Self {
        Self { from: From::Table(table), clauses }
    }

    /// A query over a subquery needs no rules: it reads no table itself.
    pub(crate) fn over(inner: Self, outer: Resolved<'a>) -> Self {
        Self { from: From::Subquery(Box::new(inner)), clauses: outer.into_clauses() }
    }

    pub(crate) fn from(&self) -> &From<'a> {
        &self.from
    }

    pub(crate) fn clauses(&self) -> &Clauses<'a> {
        &self.clauses
    }

    /// Gives the result's columns the first of `names`, and returns those.
    pub(crate) fn rename_columns(&mut self, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        self.clauses.select.iter_mut().zip(names).for_each(|(output, name)| output.name = name);
        self.clauses.select.iter().map(|output| output.name).collect()
    }

    pub(crate) fn reads(&self) -> Vec<Read> {
        match &self.from {
            From::Table(table) => vec![table.read],
            From::Subquery(inner) => inner.reads(),
        }
    }
}
