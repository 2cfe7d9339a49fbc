//! A query over the results of others: `MATCH { ... }`, the terms of a formula, or the sides of a join.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use nitrox_language::{Expr, Output, Query, Result, Type};

use crate::context::Planner;
use crate::logical;
use crate::physical::{From, Input, JoinKind, Select};
use crate::plan::plan_source;
use crate::resolve::{Expanded, Resolved, Visible};

/// The rows of each of `parts` are matched with those of the first by its `BY` columns.
pub(crate) fn plan<'a>(planner: &Planner<'a>, outer: Expanded<'a>, parts: Vec<Query<'a>>) -> Result<Select<'a>> {
    let (mut visible, mut inputs) = (Visible::default(), Vec::new());
    for Query { source, clauses } in parts {
        let keys = if inputs.is_empty() { Vec::new() } else { key_names(&clauses.select, &clauses.group_by) };
        let expanded = Expanded::new(planner, clauses)?;
        let exports = expanded.exports();
        let mut select = plan_source(planner, source, expanded)?;
        let names = select.rename_columns(planner.subquery_names());
        let pair = |key| Some((*visible.get(&key)?, names[*exports.get(&key)?]));
        let on = keys.into_iter().filter_map(pair).collect();
        for (expr, position) in exports {
            visible.entry(expr).or_insert(names[position]);
        }
        inputs.push(Input { select, kind: JoinKind::Inner, on });
    }
    finish(planner, inputs, outer.over_subqueries(planner, &visible)?)
}

/// The names in the result of those of its columns that are keys.
fn key_names<'a>(select: &[Output<'a>], group_by: &[Expr<'a>]) -> Vec<Expr<'a>> {
    let keys: HashSet<_> = group_by.iter().collect();
    select.iter().filter(|output| keys.contains(&output.expr)).map(|output| Expr::Column(output.name)).collect()
}

/// `outer` names the columns of `inputs`, as the statement does.
pub(crate) fn finish<'a>(planner: &Planner<'a>, inputs: Vec<Input<'a>>, mut outer: Resolved<'a>) -> Result<Select<'a>> {
    let times = OnceCell::new();
    let lookup = |column: Expr<'a>| times.get_or_init(|| time_columns(planner, &inputs)).get(column.column()?).copied();
    outer.map(|expr| logical::read_times(planner, expr, &lookup))?;
    Select::over(planner, inputs, outer)
}

/// The columns of `inputs` that are known to hold times, each with its type.
fn time_columns<'a>(planner: &Planner<'a>, inputs: &[Input<'a>]) -> HashMap<&'a str, Type<'a>> {
    let mut times = HashMap::default();
    for Input { select, .. } in inputs {
        let (storage, inner) = match select.from() {
            From::Table(table) => (Some(&planner.catalog.storages[table.read.storage]), HashMap::default()),
            From::Subqueries(inputs) => (None, time_columns(planner, inputs)),
        };
        let lookup = |column: Expr<'a>| match storage {
            Some(storage) => storage.column_of(column).map(|column| column.ty),
            None => inner.get(column.column()?).copied(),
        };
        for Output { name, expr } in &select.clauses().select {
            times.extend(logical::time_type(planner, *expr, &lookup).map(|ty| (*name, ty)));
        }
    }
    times
}
