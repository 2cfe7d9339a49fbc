//! The driver: runs the stages over a query, and sums up the result.

use nitrox_language::{Arena, Error, Query, Result, Source, snql};

use crate::catalog::Catalog;
use crate::context::{Context, Planner};
use crate::physical::Select;
use crate::resolve::{self, Exports, Resolved};
use crate::{logical, physical, selection, sql, validate};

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
}

/// One table that a statement reads.
#[derive(Clone, Copy, Debug)]
pub struct Read {
    /// An index into [`Catalog::storages`].
    pub storage: usize,
    pub sample: Option<f64>,
    /// Whether rows are deduplicated as they are read.
    pub r#final: bool,
}

/// Plans SnQL. An error can be placed in `text` with [`Error::position`].
pub fn plan(catalog: &Catalog<'_>, text: &str, context: Context<'_>) -> Result<Plan> {
    let arena = Arena::with_capacity(16 << 10);
    let planner = Planner::new(&arena, catalog, context, text.len());
    let mut query = snql::parse_query(&arena, text)?;
    let limit = *query.clauses.limit.get_or_insert(DEFAULT_LIMIT);
    if limit > MAX_LIMIT {
        return Err(Error::new(format!("LIMIT {limit} is above the maximum of {MAX_LIMIT}"))
            .hint("read further rows with OFFSET".to_owned()));
    }
    let (select, _) = plan_query(&planner, query)?;
    Ok(Plan {
        sql: sql::statement(&select, text.len() * 2),
        columns: select.clauses().select.iter().map(|output| output.name.to_owned()).collect(),
        reads: select.reads(),
    })
}

fn plan_query<'a>(planner: &Planner<'a>, query: Query<'a>) -> Result<(Select<'a>, Exports<'a>)> {
    let Query { source, clauses } = query;
    let (entity, table) = match source {
        Source::Entity(table) => (planner.catalog.entity(table.name)?, table),
        Source::Storage(table) => (planner.catalog.storage_entity(table.name)?, table),
        Source::Subquery(inner) => {
            let (mut inner, visible) = plan_query(planner, *inner)?;
            let names = inner.rename_columns(planner.subquery_names());
            let (outer, exports) = resolve::over_subquery(planner, clauses, &visible, &names)?;
            return Ok((Select::over(inner, outer), exports));
        }
        Source::Join(edges) => {
            let name = edges.first().map_or("", |edge| edge.relationship);
            return Err(Error::new("joins are not supported").at(name));
        }
    };
    let in_entity = |error: Error| error.prefixed(&format!("Validation failed for entity {}: ", entity.name));
    let (resolved, exports): (Resolved<'_>, _) = resolve::over_entity(planner, clauses, entity).map_err(in_entity)?;
    let validated = validate::validate(planner, resolved, entity, table).map_err(in_entity)?;
    let logical = logical::rewrite(planner, validated)?;
    let routed = selection::choose(planner, logical);
    Ok((physical::rewrite(planner, routed)?, exports))
}
