//! The driver: runs the stages over a query, and sums up the result.

use std::cell::RefCell;

use jiff::tz::TimeZone;
use nitrox_language::snql::Statement;
use nitrox_language::{Arena, Clauses, Error, Result, Source};

use crate::catalog::{Catalog, Entity};
use crate::confine::private;
use crate::context::{Context, Planner};
use crate::explain::Step;
use crate::input::Input;
use crate::logical::Logical;
use crate::physical::Select;
use crate::resolve::{self, Expanded};
use crate::split::{self, Split};
use crate::{Fill, Site, Summary, fill, join, logical, physical, selection, sql, subquery, summary, validate};

/// Rows returned where a query sets no `LIMIT`.
pub const DEFAULT_LIMIT: u64 = 1000;
pub const MAX_LIMIT: u64 = 10_000;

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
    let arena = Arena::with_capacity(16 << 10);
    let Statement { mut query, zone, fill } = input.parse(&arena, context.dataset, context.now)?;
    if fill.is_some() {
        query.clauses.limit.get_or_insert(MAX_LIMIT);
    }
    limit(&mut query.clauses)?;

    let mut planner = Planner::new(&arena, catalog, context, input.bytes());
    planner.steps = records_steps.then(RefCell::default);
    planner.zone = zone;
    let Some(word) = fill else {
        let select = plan_source(&planner, query.source, Expanded::new(&planner, query.clauses)?)?;
        return Ok(keep(&planner, select));
    };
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

pub(crate) fn plan_source<'a>(planner: &Planner<'a>, source: Source<'a>, query: Expanded<'a>) -> Result<Select<'a>> {
    let (entity, sample) = match source {
        Source::Entity(table) => (planner.entity(table.name)?, table.sample),
        Source::Storage(table) => (planner.storage_entity(table.name)?, table.sample),
        Source::Join(edges) => return join::plan(planner, query, &edges),
        Source::Subquery(inner) => return subquery::plan(planner, query, vec![*inner]),
        Source::Combination(parts) => return subquery::plan(planner, query, parts),
    };
    finish(planner, logical_read(planner, query, entity, sample)?)
}

/// The stages that give a read its meaning.
pub(crate) fn logical_read<'a>(
    planner: &Planner<'a>,
    query: Expanded<'a>,
    entity: &'a Entity<'a>,
    sample: Option<f64>,
) -> Result<Logical<'a>> {
    let entity = private::hide(planner, resolve::part_for(planner, entity, &query));
    let resolved = query.over_entity(planner, entity).map_err(validate::in_entity(entity))?;
    logical::rewrite(planner, validate::validate(planner, resolved, entity, sample, planner.context.turbo)?)
}

/// The stages after those that give a read its meaning.
pub(crate) fn finish<'a>(planner: &Planner<'a>, logical: Logical<'a>) -> Result<Select<'a>> {
    physical::rewrite(planner, selection::choose(planner, logical)?)
}
