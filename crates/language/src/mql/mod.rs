//! MQL, the language of metrics: text and its context in, [`Query`] out.

mod builder;
mod context;
mod grammar;
mod lower;

use serde_json::Value;

use self::builder::Builder;
use self::context::Context;
use crate::{Arena, Error, Expr, Query, Result, syntax_error};

/// Where the metrics of one dataset are.
#[derive(Clone, Copy, Debug)]
pub struct Schema<'a> {
    pub kinds: &'a [Kind<'a>],
    /// The column that holds a metric's number.
    pub metric: &'a str,
    /// The column to which aggregates are applied.
    pub value: &'a str,
    /// The key/value column of tags.
    pub tags: &'a str,
    /// Whether the values of tags are stored as numbers, as their keys are.
    pub numbered_values: bool,
    /// Each key of the context's `scope`, with the column whose values it lists.
    pub scope: &'a [(&'a str, &'a str)],
}

/// The entity that holds the metrics whose names start with `<prefix>:`.
#[derive(Clone, Copy, Debug)]
pub struct Kind<'a> {
    pub prefix: &'a str,
    pub entity: &'a str,
    pub time_column: &'a str,
    /// The seconds that a stored row can span.
    pub granularities: &'a [u32],
}

/// The most metrics in one formula. Each is a subquery.
const MAX_METRICS: usize = 50;
const MAX_REPEATED_BYTES: usize = 16 << 20;

pub fn parse_query<'a>(arena: &'a Arena, text: &'a str, context: &'a Value, schema: &Schema<'a>) -> Result<Query<'a>> {
    let builder = Builder::new(arena);
    let parsed = grammar::mql::query(text, &builder);
    builder.check()?;
    let formula = parsed.map_err(|error| syntax_error::explain(text, &error, |_, _| None))?;
    if formula.series.is_empty() {
        return Err(Error::new("the query names no metric").at(text));
    }
    // A filter is repeated in each series that it applies to.
    if text.len() * formula.series.len() > MAX_REPEATED_BYTES {
        return Err(Error::new(format!(
            "a formula's length times its metrics can be {} MiB",
            MAX_REPEATED_BYTES >> 20
        )));
    }
    lower::lower(arena, formula, &Context::read(context, schema)?, schema)
}

/// An expression in which [`SERIES`] stands for each of `series` in turn.
struct Formula<'a> {
    expr: Expr<'a>,
    series: Vec<Series<'a>>,
    depth: usize,
}

/// An aggregate over one metric.
struct Series<'a> {
    metric: &'a str,
    /// The call, without its argument.
    aggregate: Option<crate::Call<'a>>,
    /// Conditions in which columns stand for the names of tags.
    filter: Vec<Expr<'a>>,
    by: Vec<&'a str>,
}

const SERIES: Expr<'static> = Expr::Variable("series");

#[cfg(test)]
mod tests;
