//! Validation: an entity's demands on a query.

pub(crate) mod moments;
mod operands;
mod tenants;
mod time_range;

use std::ops::Range;

use nitrox_language::{Clauses, Error, Result};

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
    /// The times that the query reads, in Unix seconds.
    pub(crate) range: Option<Range<i64>>,
    pub(crate) sample: Option<f64>,
}

impl<'a> Validated<'a> {
    pub(crate) fn into_draft(self) -> Draft<'a> {
        self.0
    }
}

/// With `turbo`, a read that names no `sample` gets one if it can.
pub(crate) fn validate<'a>(
    planner: &Planner<'a>,
    resolved: Resolved<'a>,
    entity: &'a Entity<'a>,
    sample: Option<f64>,
    turbo: bool,
) -> Result<Validated<'a>> {
    let mut clauses = resolved.into_clauses();
    for condition in &mut clauses.filter {
        *condition = moments::fold(planner, entity, *condition).unwrap_or(*condition);
    }
    let can_sample = planner.catalog.storages[entity.storage].table.sample_by.is_some();
    // `SAMPLE 1.0` asks for every row.
    let sample = sample.or((turbo && can_sample).then_some(TURBO_SAMPLE)).filter(|sample| *sample != 1.0);
    let check = || {
        let range = entity.time_column.map(|column| time_range::find(entity, column, &clauses.filter)).transpose()?;
        let tenants = TenantFilter::take(planner, entity, &mut clauses.filter)?;
        operands::check(entity, &clauses)?;
        if sample.is_some() && !can_sample {
            return Err(Error::new("it cannot be sampled: its table has no `sample_by`"));
        }
        if tenants.confines() && sample.is_some_and(|sample| sample > 1.0) {
            // ClickHouse turns a number of rows into a share by a count that takes in other tenants' rows.
            return Err(Error::new("with a tenant's token, SAMPLE takes a share of the rows, up to 1"));
        }
        if clauses.granularity.is_some_and(|seconds| seconds % entity.least_granularity != 0) {
            return Err(Error::new(format!("GRANULARITY must be a multiple of {}", entity.least_granularity)));
        }
        Ok(Draft { entity, tenants, clauses, range, sample })
    };
    check().map_err(in_entity(entity)).inspect(|draft| planner.observe("validate", draft)).map(Validated)
}

/// Says which entity an error is about, in the words that Snuba's clients know.
pub(crate) fn in_entity(entity: &Entity<'_>) -> impl Fn(Error) -> Error {
    |error| error.prefixed(&format!("Validation failed for entity {}: ", entity.name))
}

/// The share of the rows that a `turbo` request reads.
const TURBO_SAMPLE: f64 = 0.1;
