//! When an aggregate is the same whatever the order and the blocks in which its rows are read, both of
//! which change when tenants share a query. For some that depends on the rows, so the query works it out.

use nitrox_language::functions::{self, Kind};
use nitrox_language::{Arena, Call, Clauses, Expr};

/// A `Float64` holds every whole number up to this.
const WHOLE_FLOATS: i64 = 1 << 53;
/// Of more values than this, `quantile` keeps a sample.
const RESERVOIR: i64 = 8192;

#[derive(Clone, Copy)]
enum Exact {
    Always,
    /// NaN is neither above nor below anything, so the first one read may win.
    WithoutNan,
    /// Any other sum is rounded at each step.
    ForWholeNumbers,
    ForFewRows,
}

pub(super) fn is_provable(call: &Call<'_>) -> bool {
    classify(call.name).is_some()
}

/// 1 for a row of the result if all of its aggregates are exact, and otherwise 0.
pub(super) fn proof<'a>(arena: &'a Arena, clauses: &Clauses<'a>) -> Expr<'a> {
    let mut conditions = vec![Expr::int(1); 2];
    for node in clauses.outputs().flat_map(Expr::walk).filter(|node| functions::is(*node, Kind::Aggregate)) {
        conditions.extend(condition(arena, node).filter(|condition| !conditions.contains(condition)));
    }
    arena.call("and", &conditions)
}

/// Also whether it merges states.
fn classify(name: &str) -> Option<(Exact, bool)> {
    let (mut base, mut merges) = (name, false);
    while let Some(rest) = ["If", "OrNull", "OrDefault", "Merge"].iter().find_map(|suffix| base.strip_suffix(suffix)) {
        (merges, base) = (merges || base.ends_with("Merge"), rest);
    }
    let exact = match base {
        "count" | "countDistinct" | "uniq" | "uniqExact" | "uniqCombined" | "uniqCombined64" | "uniqHLL12" => {
            Exact::Always
        }
        "quantileExact" | "quantilesExact" | "medianExact" => Exact::Always,
        "min" | "max" => Exact::WithoutNan,
        "sum" => Exact::ForWholeNumbers,
        // Their states do not show what went into them.
        "avg" if !merges => Exact::ForWholeNumbers,
        "quantile" | "quantiles" | "median" if !merges => Exact::ForFewRows,
        _ => return None,
    };
    Some((exact, merges))
}

/// It covers the rows that an `If` leaves out too, which only makes it stricter.
fn condition<'a>(arena: &'a Arena, aggregate: Expr<'a>) -> Option<Expr<'a>> {
    let (name, args) = aggregate.call()?;
    let ((exact, merges), &value) = (classify(name)?, args.first()?);
    let value = if merges { arena.call("finalizeAggregation", &[value]) } else { value };
    let none_differs = |one, other| {
        let count = arena.call("countIf", &[arena.call("notEquals", &[one, other])]);
        arena.call("equals", &[count, Expr::int(0)])
    };
    match exact {
        Exact::Always => None,
        Exact::WithoutNan => Some(none_differs(value, value)),
        Exact::ForWholeNumbers => {
            let value = arena.call("ifNull", &[arena.call("toFloat64", &[value]), Expr::int(0)]);
            let total = arena.call("sum", &[arena.call("abs", &[value])]);
            let fits = arena.call("less", &[total, Expr::int(WHOLE_FLOATS)]);
            Some(arena.call("and", &[none_differs(value, arena.call("floor", &[value])), fits]))
        }
        Exact::ForFewRows => Some(arena.call("lessOrEquals", &[arena.call("count", &[]), Expr::int(RESERVOIR)])),
    }
}
