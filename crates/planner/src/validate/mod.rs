//! Validation: an entity's demands on a query.

mod operands;
mod tenants;
mod time_range;

use nitrox_language::{Clauses, Error, Result, Table};

pub(crate) use self::tenants::TenantFilter;
use crate::catalog::Entity;
use crate::context::Planner;
use crate::resolve::Resolved;

/// A read of one entity that meets the entity's demands.
pub(crate) struct Validated<'a>(Draft<'a>);

/// A read of one entity, while rules rewrite it.
pub(crate) struct Draft<'a> {
    pub(crate) entity: &'a Entity<'a>,
    /// Kept apart from `clauses`, where no rule can touch it.
    pub(crate) tenants: TenantFilter<'a>,
    pub(crate) clauses: Clauses<'a>,
    /// The earliest time that the query reads, in Unix seconds.
    pub(crate) start: Option<i64>,
    pub(crate) sample: Option<f64>,
}

impl<'a> Validated<'a> {
    pub(crate) fn into_draft(self) -> Draft<'a> {
        self.0
    }
}

pub(crate) fn validate<'a>(
    planner: &Planner<'a>,
    resolved: Resolved<'a>,
    entity: &'a Entity<'a>,
    table: Table<'a>,
) -> Result<Validated<'a>> {
    let mut clauses = resolved.into_clauses();
    let start = entity.time_column.map(|column| time_range::start(column, &clauses.filter)).transpose()?;
    let tenants = TenantFilter::take(entity, &mut clauses.filter)?;
    operands::check(entity, &clauses)?;

    let can_sample = planner.catalog.storages[entity.storage].table.sample_by.is_some();
    let turbo = (planner.context.turbo && can_sample).then_some(TURBO_SAMPLE);
    // `SAMPLE 1.0` asks for every row.
    let sample = table.sample.or(turbo).filter(|sample| *sample != 1.0);
    if sample.is_some() && !can_sample {
        return Err(Error::new("it cannot be sampled: its table has no `sample_by`").at(table.name));
    }
    Ok(Validated(Draft { entity, tenants, clauses, start, sample }))
}

/// The share of the rows that a `turbo` request reads.
const TURBO_SAMPLE: f64 = 0.1;
