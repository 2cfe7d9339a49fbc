//! `mql_context`: everything about a query that its text does not say.

use std::ops::Range;

use serde_json::Value;

use super::Schema;
use crate::json_field::Field;
use crate::{Error, Expr, Result};

const KEYS: [&str; 9] =
    ["start", "end", "scope", "rollup", "indexer_mappings", "limit", "offset", "extrapolate", "entity"];
const ROLLUP_KEYS: [&str; 4] = ["granularity", "interval", "with_totals", "orderby"];

pub(super) struct Context<'a> {
    pub(super) range: Range<i64>,
    /// Columns, each with the values to which it is restricted.
    pub(super) scope: Vec<(&'a str, Vec<Expr<'a>>)>,
    pub(super) granularity: u32,
    pub(super) interval: Option<u32>,
    pub(super) totals: bool,
    /// Whether rows are sorted by descending value, if they are sorted by value.
    pub(super) descending: Option<bool>,
    pub(super) limit: Option<u64>,
    pub(super) offset: u64,
    pub(super) extrapolate: bool,
    mappings: &'a Value,
}

impl<'a> Context<'a> {
    pub(super) fn read(context: &'a Value, schema: &Schema<'a>) -> Result<Self> {
        let context = Field::root("mql_context", context);
        context.only(KEYS.iter().copied())?;
        let (scope, rollup, mappings) = (context.get("scope"), context.get("rollup"), context.get("indexer_mappings"));
        scope.only(schema.scope.iter().map(|(key, _)| *key))?;
        rollup.only(ROLLUP_KEYS.iter().copied())?;
        if !mappings.value.is_object() {
            return Err(mappings.expected("an object"));
        }

        let restriction = |&(key, column): &(&'a str, &'a str)| {
            let values = scope.get(key);
            Ok((column, values.given().ok_or_else(|| values.expected("a value or a list of them"))?.literals()?))
        };
        let granularity = rollup.get("granularity");
        let granularity: u32 = granularity.count(1)?.ok_or_else(|| granularity.expected("a number of seconds"))?;
        let interval = rollup.get("interval");
        let interval = if *interval.value == 0 { None } else { interval.count(granularity.into())? };
        let descending = choice(&rollup.get("orderby"), ["ASC", "DESC"])?;
        if interval.is_some() && descending.is_some() {
            return Err(Error::new("`mql_context.rollup` cannot have both `interval` and `orderby`"));
        }
        Ok(Self {
            range: context.get("start").time()?..context.get("end").time()?,
            scope: schema.scope.iter().map(restriction).collect::<Result<_>>()?,
            granularity,
            interval,
            totals: choice(&rollup.get("with_totals"), ["False", "True"])?.unwrap_or(false),
            descending,
            limit: context.get("limit").count(0)?.filter(|limit| *limit > 0),
            offset: context.get("offset").count(0)?.unwrap_or(0),
            extrapolate: *context.get("extrapolate").value == true,
            mappings: mappings.value,
        })
    }

    /// The number that stands for `name` in storage. A mapping may lead to another name.
    pub(super) fn number(&self, name: &str) -> Option<i128> {
        const MOST_STEPS: usize = 16;
        let steps = std::iter::successors(self.mappings.get(name), |step| self.mappings.get(step.as_str()?));
        steps.take(MOST_STEPS).find_map(|step| step.as_number()?.as_i128())
    }
}

/// Whether the field holds the second of two words, if it is given.
fn choice(field: &Field<'_>, words: [&str; 2]) -> Result<Option<bool>> {
    match words.iter().position(|word| field.value == word) {
        None if !field.value.is_null() => Err(field.expected(&format!("{:?} or {:?}", words[0], words[1]))),
        position => Ok(position.map(|position| position == 1)),
    }
}
