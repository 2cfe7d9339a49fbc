//! `received > '2024-01-02T03:04:05Z'`: a string that is compared with a time becomes a time, and so does each in a
//! list. ClickHouse reads only some spellings itself, and which depends on the operator and on the table's keys.

use nitrox_language::{Arena, Expr, Result, Type, time};

use crate::catalog::{Grain, Storage};
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

const DAY: i64 = 86_400;
/// The digits after the second that a string keeps.
const DIGITS: u8 = 6;

/// The type of a column or a subscript, if it is known.
type Lookup<'l, 'a> = &'l dyn Fn(Expr<'a>) -> Option<Type<'a>>;

pub(super) fn apply<'a>(planner: &Planner<'a>, _: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let entity = draft.entity;
    draft.clauses.map(|expr| read_times(planner, expr, &|column| entity.type_of(column)))
}

pub(crate) fn read_times<'a>(planner: &Planner<'a>, expr: Expr<'a>, lookup: Lookup<'_, 'a>) -> Result<Expr<'a>> {
    expr.transform_up(planner.arena, &mut |node| {
        Ok(Comparison::of(node).and_then(|comparison| with_times(planner, comparison, lookup)))
    })
}

fn with_times<'a>(planner: &Planner<'a>, comparison: Comparison<'a>, lookup: Lookup<'_, 'a>) -> Option<Expr<'a>> {
    let (arena, Comparison { operator, left, right }) = (planner.arena, comparison);
    if comparison.is_membership() {
        return listed(planner, comparison, lookup);
    }
    let read = |text, subject| Some(literal(planner, text, time_type(planner, subject, lookup)?)?.0);
    match (left.as_str(), right.as_str()) {
        _ if comparison.is_pattern() => None,
        (None, Some(text)) => Some(arena.call(operator, &[left, read(text, left)?])),
        (Some(text), None) => Some(arena.call(operator, &[read(text, right)?, right])),
        _ => None,
    }
}

/// `IN` makes each item fit the type on its left, by cutting it or by failing. So if one does not, that is widened.
fn listed<'a>(planner: &Planner<'a>, comparison: Comparison<'a>, lookup: Lookup<'_, 'a>) -> Option<Expr<'a>> {
    let (arena, Comparison { operator, left, .. }) = (planner.arena, comparison);
    let ty = time_type(planner, left, lookup)?;
    let mut all_fit = true;
    let items = comparison.operands().iter().map(|&item| {
        let read = item.as_str().filter(|text| !has_offset(text)).and_then(|text| literal(planner, text, ty));
        let (item, fits) = read.unwrap_or((item, true));
        all_fit &= fits && item.as_datetime().is_none_or(|seconds| u32::try_from(seconds).is_ok());
        item
    });
    let items = arena.alloc_slice_fill_iter(items);
    let is_array = lookup(left).is_some_and(|ty| ty.item().is_some());
    let left = if all_fit || is_array { left } else { precise(arena, left) };
    comparison.right.list().map(|_| arena.call(operator, &[left, arena.call("tuple", items)]))
}

/// In a list, such a string is left for ClickHouse to refuse: that 400 is part of Snuba's API.
fn has_offset(text: &str) -> bool {
    text.get("2024-01-02".len()..).is_some_and(|time| time.contains(['Z', '+', '-']))
}

/// `text` as a time to compare with one of type `ty`, and whether that type has all its digits.
fn literal<'a>(planner: &Planner<'a>, text: &str, ty: Type<'_>) -> Option<(Expr<'a>, bool)> {
    let (arena, zone) = (planner.arena, planner.zone.as_ref());
    Some(match ty {
        // A datetime literal would drop the fraction.
        Type::DateTime64(digits, _) => {
            let time = time::parse_in(text, zone)?;
            let utc = arena.text(&time.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string());
            let unit = 10_i32.pow(DIGITS.saturating_sub(digits).into());
            (precise(arena, Expr::string(utc)), time.subsec_microsecond() % unit == 0)
        }
        Type::DateTime(_) => (Expr::datetime(time::seconds(time::parse_in(text, zone)?)), true),
        // ClickHouse starts a date at midnight in UTC.
        _ => time::parse_seconds(text).map(|seconds| (Expr::datetime(seconds), seconds % DAY == 0))?,
    })
}

fn precise<'a>(arena: &'a Arena, time: Expr<'a>) -> Expr<'a> {
    arena.call("toDateTime64", &[time, Expr::int(DIGITS), Expr::string("UTC")])
}

/// What kind of time `expr` is, or its items are: a column, the start of its hour or day, or an aggregate that picks
/// one of its values. Where the query moves a time to another zone, ClickHouse reads the string in that zone.
pub(crate) fn time_type<'a>(planner: &Planner<'a>, expr: Expr<'a>, lookup: Lookup<'_, 'a>) -> Option<Type<'a>> {
    let Some((name, &[time, ref rest @ ..])) = expr.call() else {
        let ty = lookup(expr)?;
        return Some(ty.item().unwrap_or(ty).bare()).filter(|ty| ty.is_time());
    };
    let inner = time_type(planner, time, lookup)?;
    match name.trim_end_matches("If") {
        "min" | "max" | "any" | "anyLast" | "argMin" | "argMax" | "arrayJoin" | "ifNull" | "coalesce" => Some(inner),
        "toTimeZone" if rest == [planner.zone_name()] => Some(inner),
        "toDate" | "toMonday" | "toStartOfWeek" | "toStartOfMonth" | "toStartOfQuarter" | "toStartOfYear" => {
            Some(Type::Date)
        }
        "toDateTime" if rest.is_empty() => Some(Type::DateTime(None)),
        _ if planner.zone.is_some() && (inner == Type::Date || rest.iter().any(|zone| zone.as_str().is_some())) => None,
        _ => Grain::cut_by(expr).map(|_| Type::DateTime(None)),
    }
}
