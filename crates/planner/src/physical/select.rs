//! A statement that is ready to print.

use std::ops::Range;

use nitrox_language::{Clauses, Expr, Result};

use crate::catalog::Entity;
use crate::confine::shield;
use crate::context::Planner;
use crate::plan::Read;
use crate::resolve::Resolved;
use crate::validate::{Draft, TenantFilter};

#[derive(Clone)]
pub(crate) struct Select<'a> {
    from: From<'a>,
    clauses: Clauses<'a>,
}

#[derive(Clone)]
pub(crate) enum From<'a> {
    Table(TableRead<'a>),
    /// The first, joined with each of the others in turn.
    Subqueries(Vec<Input<'a>>),
}

#[derive(Clone)]
pub(crate) struct TableRead<'a> {
    pub(crate) name: &'a str,
    pub(crate) read: Read,
    pub(crate) entity: &'a Entity<'a>,
    pub(crate) range: Option<Range<i64>>,
    pub(crate) tenants: TenantFilter<'a>,
    pub(crate) prewhere: Vec<Expr<'a>>,
    /// A query whose columns, worked out for a row of this one, must be among its results.
    pub(crate) among: Option<Box<Select<'a>>>,
}

#[derive(Clone)]
pub(crate) struct Input<'a> {
    pub(crate) select: Select<'a>,
    pub(crate) kind: JoinKind,
    /// Columns of an earlier input and of this one that must be equal.
    pub(crate) on: Vec<(&'a str, &'a str)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum JoinKind {
    Inner,
    Left,
    /// `Inner`, where one match is all there can be.
    Semi,
    /// `Left`, likewise.
    Any,
}

impl<'a> Select<'a> {
    pub(super) fn of_table(name: &'a str, read: Read, prewhere: Vec<Expr<'a>>, draft: Draft<'a>) -> Self {
        let Draft { entity, tenants, clauses, range, .. } = draft;
        Self { from: From::Table(TableRead { name, read, entity, range, tenants, prewhere, among: None }), clauses }
    }

    /// A query over subqueries needs no rules: it reads no table itself.
    pub(crate) fn over(planner: &Planner<'a>, mut inputs: Vec<Input<'a>>, outer: Resolved<'a>) -> Result<Self> {
        let mut clauses = outer.into_clauses();
        if planner.is_confined() {
            for (table, clauses) in inputs.iter_mut().filter_map(|input| input.select.table_mut()) {
                shield::outputs(planner.arena, &planner.catalog.storages[table.read.storage], clauses)?;
            }
            shield::over(planner.arena, &mut clauses);
        }
        Ok(Self { from: From::Subqueries(inputs), clauses })
    }

    pub(crate) fn from(&self) -> &From<'a> {
        &self.from
    }

    pub(crate) fn clauses(&self) -> &Clauses<'a> {
        &self.clauses
    }

    /// Its table and its clauses, if it reads a table.
    pub(crate) fn table_mut(&mut self) -> Option<(&mut TableRead<'a>, &mut Clauses<'a>)> {
        if let From::Table(table) = &mut self.from { Some((table, &mut self.clauses)) } else { None }
    }

    /// Gives the result's columns the first of `names`, and returns those.
    pub(crate) fn rename_columns(&mut self, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        self.clauses.select.iter_mut().zip(names).for_each(|(output, name)| output.name = name);
        self.clauses.select.iter().map(|output| output.name).collect()
    }

    pub(crate) fn reads(&self) -> Vec<Read> {
        match &self.from {
            From::Table(table) => vec![table.read],
            From::Subqueries(inputs) => inputs.iter().flat_map(|input| input.select.reads()).collect(),
        }
    }
}
