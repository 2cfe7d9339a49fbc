//! Replaces what an entity defines, its functions, computed columns and time buckets, by the
//! definitions.

use nitrox_language::{Arena, Call, Expr, Result, Type};

use crate::buckets::{Buckets, DEFAULT_GRANULARITY};
use crate::catalog::{Entity, Function, Meaning, Storage};
use crate::context::Planner;
use crate::physical::lookups;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, _: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let is_wide = draft.range.as_ref().is_some_and(|range| range.start < 0 || range.end > u32::MAX.into());
    let (arena, entity) = (planner.arena, draft.entity);
    let granularity = draft.clauses.granularity.unwrap_or(DEFAULT_GRANULARITY);
    // Worked out once, since that takes a step for each change of the clocks in the range.
    let (range, mut in_zone) = (draft.range.clone(), None);
    let mut define = |node| {
        let definition = match node {
            Expr::Column(name)
                if let Some(zone) = &planner.zone
                    && let Some(Meaning::Bucket(time)) = entity.field(name).map(|field| field.meaning) =>
            {
                let buckets = Buckets::of(entity, name, range.clone(), granularity, zone)?;
                if in_zone.is_none() {
                    in_zone = Some(buckets.cut(arena, time, planner.zone_name()).map_err(|error| error.at(name))?);
                }
                in_zone
            }
            Expr::Call(call) => entity.function(call).map(|function| substitute(arena, function, call)).transpose()?,
            _ => field(arena, entity, node, granularity, is_wide)?,
        };
        definition.map(|definition| planner.expand(definition)).transpose()
    };
    draft.clauses.map(|expr| expr.transform_up(arena, &mut define))
}

/// The body of `function`, with the arguments of `call` in it.
pub fn substitute<'a>(arena: &'a Arena, function: &Function<'a>, call: &Call<'a>) -> Result<Expr<'a>> {
    let names = function.parameters.unwrap_or_default().iter().chain(function.args);
    let bindings = names.zip(call.parameters.unwrap_or_default().iter().chain(call.args));
    function.body.transform_down(arena, &mut |node| {
        Ok(bindings.clone().find(|(name, _)| node == Expr::Variable(name)).map(|(_, value)| *value))
    })
}

/// `is_wide` is whether the query's range goes beyond the years 1970 to 2106.
fn field<'a>(
    arena: &'a Arena,
    entity: &Entity<'a>,
    node: Expr<'a>,
    granularity: u32,
    is_wide: bool,
) -> Result<Option<Expr<'a>>> {
    let Some(field) = node.column().and_then(|name| entity.field(name)) else { return Ok(None) };
    let keyed = |subscript| entity.keyed_fields.iter().find(|field| field.subscript == subscript);
    Ok(Some(match (node, field.meaning) {
        (Expr::Subscript(&subscript), _) if let Some(keyed) = keyed(subscript) => keyed.expr,
        (Expr::Subscript(_), Meaning::Computed(Expr::Column(other))) => node.renamed(arena, other),
        (Expr::Subscript(subscript), Meaning::Computed(map)) => {
            arena.call("arrayElement", &[map, lookups::key(field.ty, subscript)?])
        }
        (Expr::Subscript(subscript), Meaning::Pairs(keys, values)) => {
            lookups::value_at(arena, [keys, values].map(Expr::Column), lookups::key(field.ty, subscript)?)
        }
        (Expr::Column(_), Meaning::Computed(expr)) => expr,
        (Expr::Column(_), Meaning::Bucket(time)) if is_wide && let Some(time) = widened(arena, entity, time) => {
            wide_bucket(arena, time, granularity)
        }
        (Expr::Column(_), Meaning::Bucket(time)) => bucket(arena, time, granularity),
        _ => return Ok(None),
    }))
}

/// `time` as a `DateTime64`, if its column can hold more years than a `DateTime` does.
fn widened<'a>(arena: &'a Arena, entity: &Entity<'a>, time: Expr<'a>) -> Option<Expr<'a>> {
    let column = if let Some(("toDateTime", [day])) = time.call() { *day } else { time };
    match entity.type_of(column)?.bare() {
        Type::DateTime64(..) => Some(time),
        Type::Date | Type::Date32 => Some(arena.call("toDateTime64", &[column, Expr::int(0), Expr::UTC])),
        _ => None,
    }
}

/// ClickHouse's own functions wrap around outside the years 1970 to 2106.
fn wide_bucket<'a>(arena: &'a Arena, time: Expr<'a>, seconds: u32) -> Expr<'a> {
    let count = arena.call("floor", &[arena.call("divide", &[arena.call("toFloat64", &[time]), Expr::int(seconds)])]);
    arena.call("toDateTime64", &[arena.call("multiply", &[count, Expr::int(seconds)]), Expr::int(0), Expr::UTC])
}

/// The functions decide the type that clients see, so they are Snuba's.
fn bucket<'a>(arena: &'a Arena, time: Expr<'a>, seconds: u32) -> Expr<'a> {
    match seconds {
        60 => arena.call("toStartOfMinute", &[time, Expr::UTC]),
        3600 => arena.call("toStartOfHour", &[time, Expr::UTC]),
        86_400 => arena.call("toDate", &[time, Expr::UTC]),
        _ => arena.start_of_interval(time, seconds),
    }
}
