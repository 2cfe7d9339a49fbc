//! `TIMEZONE`: each time that the query names is given the zone, so that functions of it follow that zone's clock.

use jiff::tz::TimeZone;
use nitrox_language::{Error, Expr, Result, Type};

use crate::buckets::Buckets;
use crate::catalog::{Grain, Meaning, Storage};
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::{self, Draft, moments};

const DAY: u32 = 86_400;

/// A bucket's definition is left to [`super::definitions`].
pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let Some(zone) = &planner.zone else { return Ok(()) };
    let (arena, entity, name) = (planner.arena, draft.entity, planner.zone_name());
    check_stored_times(storage, draft, zone).map_err(validate::in_entity(entity))?;
    let mut fold = |node| Ok(moments::fold(planner, entity, node).or_else(|| moments::constant(arena, node, zone)));
    draft.clauses.map(|expr| expr.transform_down(arena, &mut fold))?;

    let zoned = |node: Expr<'a>| {
        let Expr::Column(column) = node else { return None };
        let field =
            entity.field(column).filter(|field| matches!(field.meaning, Meaning::Stored | Meaning::Computed(_)))?;
        matches!(field.ty.bare(), Type::DateTime(_) | Type::DateTime64(..))
            .then(|| arena.call("toTimeZone", &[node, name]))
    };
    // The zone makes no difference to these, and indexes and rollups need the bare column.
    let is_bound = |node: &Expr<'a>| {
        Comparison::of(*node).is_some_and(|comparison| {
            comparison.left.column().is_some() && comparison.operands().iter().all(|time| time.as_datetime().is_some())
        })
    };
    let clauses = &mut draft.clauses;
    clauses.map_filter(|expr| {
        expr.transform_down(arena, &mut |node| Ok(Some(node).filter(is_bound).or_else(|| zoned(node))))
    })?;
    clauses.map_outputs(|expr| expr.transform_down(arena, &mut |node| Ok(zoned(node))))
}

/// Fails where a row stands for a span of time that the zone's days and hours could cut through.
fn check_stored_times(storage: &Storage<'_>, draft: &Draft<'_>, zone: &TimeZone) -> Result<()> {
    let time = draft.entity.time_column.and_then(|name| draft.entity.field(name));
    let days = time.filter(|time| matches!(time.ty.bare(), Type::Date | Type::Date32));
    if let Some(days) = days {
        return Err(Error::new(format!("it takes no TIMEZONE, since `{}` holds dates", days.name)));
    }
    for bucket in storage.rollup.iter().flat_map(|rollup| rollup.buckets) {
        let width = match bucket.grain {
            Some(Grain::Seconds(width)) => width,
            Some(_) => DAY,
            None => draft.clauses.granularity.filter(|seconds| *seconds >= 60).unwrap_or(DAY),
        };
        if !draft.range.clone().is_some_and(|range| Buckets { range, width, zone }.are_even()) {
            return Err(Error::new("its rows sum up spans of time in UTC, which this TIMEZONE would cut through"));
        }
    }
    Ok(())
}
