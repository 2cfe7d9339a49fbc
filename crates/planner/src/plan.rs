//! The driver: runs the stages over a query, and sums up the result.

use std::cell::RefCell;

use foldhash::HashSet;
use jiff::tz::TimeZone;
use nitrox_language::snql::{Bindings, Statement};
use nitrox_language::{Arena, Clauses, Error, Expr, Output, Query, Result, Source, Table, json_body, mql, snql};
use serde_json::{Map, Value};

use crate::catalog::{Catalog, Entity};
use crate::confine::private;
use crate::context::{Context, Planner};
use crate::explain::Step;
use crate::logical::Logical;
use crate::physical::Select;
use crate::resolve::{self, Expanded, Exports};
use crate::split::{self, Split};
use crate::{Fill, Site, Summary, fill, join, logical, physical, selection, sql, summary, validate};

/// Rows returned where a query sets no `LIMIT`.
pub const DEFAULT_LIMIT: u64 = 1000;
pub const MAX_LIMIT: u64 = 10_000;

/// A query, in one of the three languages.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Snql(&'a str),
    /// SnQL with the values of its parameters, and the size of both in bytes.
    Bound(&'a str, &'a Map<String, Value>, usize),
    /// With its context.
    Mql(&'a str, &'a Value),
    /// With its size in bytes.
    JsonBody(&'a Value, usize),
}

/// A statement to run, and what is needed to run it and to read its result.
#[derive(Debug)]
pub struct Plan {
    pub sql: String,
    /// The names of the result's columns, by position.
    pub columns: Vec<String>,
    pub reads: Vec<Read>,
    /// Where it runs: see [`crate::Site`].
    pub cluster: usize,
    /// How to get the same answer for less, if `sql` would read very many rows.
    pub split: Option<Split>,
    /// Whose rows it reads, such as `site_id=1`. Empty if it reads across tenants.
    pub tenant: String,
    /// The zone in which the result's times are shown, if not UTC.
    pub zone: Option<TimeZone>,
    pub fill: Option<Fill>,
}

/// One table that a statement reads.
#[derive(Clone, Copy, Debug)]
pub struct Read {
    /// An index into [`Catalog::storages`].
    pub storage: usize,
    pub site: Site,
    pub sample: Option<f64>,
    /// Whether rows are deduplicated as they are read.
    pub r#final: bool,
    /// Whether only the number of rows is wanted, which an index may be able to give.
    pub only_counts: bool,
}

/// An error can be placed in the query's text with [`Error::position`].
pub fn plan(catalog: &Catalog<'_>, input: Input<'_>, context: Context<'_>) -> Result<Plan> {
    run(catalog, input, context, false, Plan::of)
}

/// Like [`plan`], with the steps that led to the plan.
pub fn explain(catalog: &Catalog<'_>, input: Input<'_>, context: Context<'_>) -> Result<(Plan, Vec<Step>)> {
    run(catalog, input, context, true, |planner, select| {
        (Plan::of(planner, select), planner.steps.as_ref().map(RefCell::take).unwrap_or_default())
    })
}

pub fn summarize(catalog: &Catalog<'_>, input: Input<'_>, context: Context<'_>) -> Result<Summary> {
    run(catalog, input, context, false, |planner, select| {
        let mut summary = Summary::default();
        summary.add(planner.catalog, &select);
        summary
    })
}

impl Read {
    /// The name by which the statement knows it.
    pub fn table<'a>(&self, catalog: &Catalog<'a>) -> &'a str {
        let table = &catalog.storages[self.storage].table;
        if self.site.is_distributed { table.distributed } else { table.name }
    }
}

impl Plan {
    fn of<'a>(planner: &Planner<'a>, mut select: Select<'a>) -> Self {
        let split = split::apply(planner, &mut select);
        Self { split, zone: planner.zone.clone(), fill: planner.fill.clone(), ..Self::whole(&select) }
    }

    pub(crate) fn whole(select: &Select<'_>) -> Self {
        let reads = select.reads();
        Self {
            sql: sql::statement(select),
            columns: select.clauses().select.iter().map(|output| output.name.to_owned()).collect(),
            cluster: reads.first().map_or(0, |read| read.site.cluster),
            reads,
            split: None,
            zone: None,
            fill: None,
            tenant: summary::tenant(select).unwrap_or_default(),
        }
    }
}

/// Runs every stage. `keep` takes what is wanted of the result, before its arena goes.
fn run<T>(
    catalog: &Catalog<'_>,
    input: Input<'_>,
    context: Context<'_>,
    records_steps: bool,
    keep: impl for<'a> FnOnce(&Planner<'a>, Select<'a>) -> T,
) -> Result<T> {
    let (arena, dataset) = (Arena::with_capacity(16 << 10), context.dataset);
    let snql = |text, parameters, bytes| {
        snql::parse_statement(&arena, text, Bindings { now: Some(context.now), parameters, bytes })
    };
    let (Statement { mut query, zone, fill }, bytes) = match input {
        Input::Snql(text) => (snql(text, None, text.len())?, text.len()),
        Input::Bound(text, parameters, bytes) => (snql(text, Some(parameters), bytes)?, bytes),
        Input::JsonBody(body, bytes) => {
            (json_body::parse_query(&arena, body, &dataset.json_body, context.now)?.into(), bytes)
        }
        Input::Mql(text, context) => {
            let no_metrics =
                || Error::new(format!("the dataset `{}` has no metrics, so it takes no MQL", dataset.name));
            (mql::parse_query(&arena, text, context, dataset.mql.as_ref().ok_or_else(no_metrics)?)?.into(), text.len())
        }
    };
    if fill.is_some() {
        query.clauses.limit.get_or_insert(MAX_LIMIT);
    }
    limit(&mut query.clauses)?;

    let mut planner = Planner::new(&arena, catalog, context, bytes);
    planner.steps = records_steps.then(RefCell::default);
    planner.zone = zone;
    let Some(word) = fill else { return plan_query(&planner, query).map(|(select, _)| keep(&planner, select)) };
    let (select, fill) = fill::plan(&planner, query, word)?;
    planner.note(|| format!("each series is filled to {} buckets", fill.starts.len()));
    planner.fill = Some(fill);
    Ok(keep(&planner, select))
}

/// Gives the outermost query its `LIMIT`.
pub(crate) fn limit(clauses: &mut Clauses<'_>) -> Result<()> {
    let limit = *clauses.limit.get_or_insert(DEFAULT_LIMIT);
    if limit > MAX_LIMIT {
        return Err(Error::new(format!("LIMIT {limit} is above the maximum of {MAX_LIMIT}"))
            .hint("read further rows with OFFSET".to_owned()));
    }
    Ok(())
}

fn plan_query<'a>(planner: &Planner<'a>, query: Query<'a>) -> Result<(Select<'a>, Exports<'a>)> {
    let expanded = Expanded::new(planner, query.clauses)?;
    match query.source {
        Source::Entity(table) => plan_read(planner, expanded, planner.entity(table.name)?, table),
        Source::Storage(table) => plan_read(planner, expanded, planner.storage_entity(table.name)?, table),
        Source::Join(edges) => join::plan(planner, expanded, &edges),
        Source::Subquery(inner) => plan_over(planner, expanded, vec![*inner]),
        Source::Combination(parts) => plan_over(planner, expanded, parts),
    }
}

pub(crate) fn plan_read<'a>(
    planner: &Planner<'a>,
    expanded: Expanded<'a>,
    entity: &'a Entity<'a>,
    table: Table<'a>,
) -> Result<(Select<'a>, Exports<'a>)> {
    let (logical, exports) = logical_read(planner, expanded, entity, table)?;
    Ok((finish(planner, logical)?, exports))
}

/// The stages that give a read its meaning.
pub(crate) fn logical_read<'a>(
    planner: &Planner<'a>,
    expanded: Expanded<'a>,
    entity: &'a Entity<'a>,
    table: Table<'a>,
) -> Result<(Logical<'a>, Exports<'a>)> {
    let entity = private::hide(planner, resolve::part_for(planner, entity, &expanded));
    let (resolved, exports) = expanded.over_entity(planner, entity).map_err(validate::in_entity(entity))?;
    let validated = validate::validate(planner, resolved, entity, table.sample, planner.context.turbo)?;
    Ok((logical::rewrite(planner, validated)?, exports))
}

/// The stages after those that give a read its meaning.
pub(crate) fn finish<'a>(planner: &Planner<'a>, logical: Logical<'a>) -> Result<Select<'a>> {
    physical::rewrite(planner, selection::choose(planner, logical)?)
}

/// A query over subqueries. The rows of each are matched with those of the first by its `BY` columns.
fn plan_over<'a>(
    planner: &Planner<'a>,
    expanded: Expanded<'a>,
    parts: Vec<Query<'a>>,
) -> Result<(Select<'a>, Exports<'a>)> {
    let (mut visible, mut inputs) = (resolve::Visible::default(), Vec::new());
    for part in parts {
        let grouped: HashSet<_> = part.clauses.group_by.iter().filter(|_| !inputs.is_empty()).collect();
        let is_key = |output: &&Output<'a>| grouped.contains(&output.expr);
        let keys: Vec<_> = part.clauses.select.iter().filter(is_key).map(|output| output.name).collect();
        let (mut select, exports) = plan_query(planner, part)?;
        let names = select.rename_columns(planner.subquery_names());
        let pair = |key| Some((*visible.get(&key)?, names[*exports.get(&key)?]));
        let on = keys.into_iter().map(Expr::Column).filter_map(pair).collect();
        for (expr, position) in exports {
            visible.entry(expr).or_insert(names[position]);
        }
        inputs.push(physical::Input { select, kind: physical::JoinKind::Inner, on });
    }
    let (outer, exports) = expanded.over_subqueries(planner, &visible)?;
    Ok((Select::over(planner, inputs, outer)?, exports))
}
