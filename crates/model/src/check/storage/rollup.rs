//! Rollups. Each check here rules out a way in which one could disagree with its source.

use nitrox_language::{Error, Expr, Result, Type, functions};
use nitrox_planner::catalog::{Bucket, Derived, Engine, Grain, Rollup, Table};
use nitrox_planner::promote_keys;

use super::Checked;
use super::columns::{Declared, Leaf};
use crate::check::expression::{self, Scope, is_stand_in};
use crate::check::{Checker, inference};
use crate::source::Definition;
use crate::spec;

/// Added to a rollup that counts nothing. `SummingMergeTree` deletes a row whose sums are all zero,
/// and its group would go missing from results.
const ROW_COUNT: &str = "_rows";

/// Works out how each of `declared` is made from `source`.
pub(super) fn derive<'a>(
    cx: Checker<'a>,
    definition: &'a Definition<spec::Storage>,
    source_index: usize,
    source: &Checked<'a>,
    declared: &mut Vec<Declared<'a>>,
) -> Rollup<'a> {
    let (spec, at, scope) = (&definition.spec, definition.at(), source.scope(cx));
    let source_measures = source.storage.rollup.map_or(&[][..], |rollup| rollup.measures);
    let (mut dimensions, mut measures, mut buckets) = (Vec::new(), Vec::new(), Vec::new());
    for column in declared.iter().filter(|column| column.is_filled()) {
        for (key, value) in column.whole.at.entries() {
            if ["missing", "invalid", "only", "default", "sorted", "promoted_from"].contains(&key) {
                value.name().fail(format!("a rollup reads no messages, so its columns have no `{key}`"));
            }
        }
        for (leaf, ty) in column.stored(cx) {
            let (at, text) = (leaf.at.key("from"), leaf.spec.from.as_deref().unwrap_or(leaf.name));
            let at = if leaf.spec.from.is_some() { at } else { at.name() };
            let from = scope.parse(at, text).and_then(|from| promote_keys(cx.arena, &source.storage, from).ok());
            let Some(from) = from.filter(|_| !is_stand_in(ty)) else { continue };
            if functions::aggregates(from) {
                let read = Some(cx.arena.call("sum", &[Expr::Column(leaf.name)]));
                let checked = at.check(text, measure(scope, source_measures, from, ty));
                measures.extend(checked.map(|()| Derived { column: leaf.name, from, read }));
            } else if let Some(read) = at.check(text, dimension(scope, source_measures, leaf.name, from, ty)) {
                buckets.extend(read.and(bucket(scope, leaf.name, from, ty)));
                dimensions.push(Derived { column: leaf.name, from, read });
            }
        }
    }

    let row_count = match source.storage.rollup.as_ref().and_then(|rollup| rollup.row_count) {
        Some(column) => cx.arena.call("sum", &[Expr::Column(column)]),
        None => cx.arena.call("count", &[]),
    };
    if measures.iter().all(|measure| measure.from != row_count) {
        let whole = Leaf { name: ROW_COUNT, ty: Type::UInt(64), spec: spec::Field::BARE, at: at.key("columns") };
        declared.push(Declared { whole, details: None, fields: Vec::new(), promoted_from: None });
        let read = Some(cx.arena.call("sum", &[Expr::Column(ROW_COUNT)]));
        measures.push(Derived { column: ROW_COUNT, from: row_count, read });
    }
    let view = spec.table.as_ref().and_then(|table| table.view.as_deref());
    Rollup {
        source: source_index,
        view: view.unwrap_or_else(|| cx.format(format_args!("{}_mv_local", spec.name))),
        row_count: measures.iter().find(|measure| measure.from == row_count).map(|measure| measure.column),
        dimensions: cx.arena.slice(&dimensions),
        measures: cx.arena.slice(&measures),
        buckets: cx.arena.slice(&buckets),
        retention: None,
    }
}

fn measure<'a>(scope: Scope<'a, 'a>, source_measures: &[Derived<'a>], from: Expr<'a>, ty: Type<'a>) -> Result<()> {
    let summed = match from.call() {
        Some(("count", []) | ("countIf", [_])) => None,
        Some(("sum", [value]) | ("sumIf", [value, _])) => Some(*value),
        _ => {
            return Err(Error::new("the values of this column could not be added up when rows merge").near(from).hint(
                "a measure is `count()`, `countIf(...)`, `sum(...)` or `sumIf(...)`; averages follow from those"
                    .to_owned(),
            ));
        }
    };
    from.children().try_for_each(expression::plain)?;
    let is_measure = |value| source_measures.iter().any(|measure| value == Expr::Column(measure.column));
    if !source_measures.is_empty()
        && (!summed.is_some_and(is_measure) || from.children().skip(1).any(|condition| condition.any(&is_measure)))
    {
        return Err(Error::new("the source is a rollup, whose rows are partial sums")
            .near(from)
            .hint("take the `sum` of one of its measures".to_owned()));
    }
    let value_type = summed.and_then(|value| scope.infer(value));
    if value_type.is_some_and(Type::is_nullable) {
        return Err(Error::new("a sum of nullable values can be NULL, which cannot be added up")
            .near(summed.unwrap_or(from))
            .hint("sum `ifNull(..., 0)`".to_owned()));
    }
    let expected = match (summed, value_type) {
        (None, _) => Some(Type::UInt(64)),
        (_, Some(value_type)) => inference::sum_of(value_type),
        // Of a value of unknown type, only the width can be checked.
        (_, None) => inference::sum_of(ty),
    };
    match expected {
        Some(expected) if expected == ty => Ok(()),
        _ => Err(Error::new(format!("a column of type {ty} could overflow or round this"))
            .hint(expected.map(|expected| format!("make it {expected}")))),
    }
}

/// How to read `from` from the column, if the column is known to hold all of it.
fn dimension<'a>(
    scope: Scope<'a, 'a>,
    source_measures: &[Derived<'a>],
    column: &'a str,
    from: Expr<'a>,
    ty: Type<'a>,
) -> Result<Option<Expr<'a>>> {
    expression::plain(from)?;
    if let Some(sum) =
        from.walk().find(|node| source_measures.iter().any(|measure| *node == Expr::Column(measure.column)))
    {
        return Err(Error::new("this is a partial sum, so it cannot be grouped by").near(sum));
    }
    let Some(actual) = scope.infer(from) else { return Ok(None) };
    let is_wider = match (ty.decoded(), actual.decoded()) {
        (Type::UInt(wide), Type::UInt(narrow)) | (Type::Int(wide), Type::Int(narrow)) => wide >= narrow,
        (Type::DateTime(_), Type::DateTime(_)) => true,
        (declared, actual) => declared == actual,
    };
    if !is_wider {
        return Err(Error::new(format!("a column of type {ty} could not hold every value of this, which is {actual}")));
    }
    let (cx, stored) = (scope.cx, Expr::Column(column));
    let cast = || cx.arena.call("CAST", &[stored, Expr::string(cx.format(format_args!("{actual}")))]);
    Ok(Some(if ty == actual { stored } else { cast() }))
}

fn bucket<'a>(scope: Scope<'a, 'a>, column: &'a str, from: Expr<'a>, ty: Type<'a>) -> Option<Bucket<'a>> {
    let (time @ Expr::Column(source), grain) = Grain::cut_by(from)? else { return None };
    // In another zone, the source's days and hours need not start when those of UTC do.
    let (Type::DateTime(zone @ (None | Some("UTC"))) | Type::DateTime64(_, zone @ (None | Some("UTC")))) =
        scope.type_of(time)?
    else {
        return None;
    };
    let start = match (ty, zone) {
        _ if ty == Type::DateTime(zone) => Expr::Column(column),
        (_, None) => scope.cx.arena.call("toDateTime", &[Expr::Column(column)]),
        (_, Some(zone)) => scope.cx.arena.call("toDateTime", &[Expr::Column(column), Expr::string(zone)]),
    };
    Some(Bucket { source, column, grain, start })
}

/// Checks that the table merges rows as the view groups them, and works out how long it keeps them.
pub(super) fn fit_to_table<'a>(
    definition: &Definition<spec::Storage>,
    rollup: Rollup<'a>,
    table: &Table<'a>,
) -> Rollup<'a> {
    let at = definition.at().key("table");
    let written = definition.spec.table.as_ref().map_or(0, |table| spec::OneOrMany::items(Some(&table.order_by)).len());
    match table.engine {
        Engine::Replacing(_) => at.key("engine").report(
            Error::new("this engine would keep one partial sum and drop the others")
                .hint("use `SummingMergeTree`".to_owned()),
        ),
        Engine::Summing if written == table.order_by.len() => {
            for dimension in
                rollup.dimensions.iter().filter(|dimension| !table.order_by.contains(&Expr::Column(dimension.column)))
            {
                at.key("order_by").report(
                    Error::new(format!("merges would mix up rows that differ in `{}`", dimension.column))
                        .hint("add it to `order_by`".to_owned()),
                );
            }
        }
        _ => {}
    }
    for (key, parts) in [("order_by", table.order_by), ("partition_by", table.partition_by)] {
        for measure in rollup.measures {
            if let Some(index) = parts.iter().position(|part| part.any(&|node| node == Expr::Column(measure.column))) {
                at.key(key).item(index).fail(format!("`{}` is a sum, so it cannot be part of a key", measure.column));
            }
        }
    }
    if table.columns.iter().any(|column| column.ttl.is_some()) {
        definition.at().key("columns").fail("a rollup's columns cannot expire before its rows");
    }
    Rollup { retention: table.ttl.and_then(|ttl| retention(&rollup, ttl)), ..rollup }
}

/// The fewest seconds after the start of its bucket that a row lives, if the TTL says so plainly.
fn retention(rollup: &Rollup<'_>, ttl: Expr<'_>) -> Option<i64> {
    let ("plus", &[start, interval]) = ttl.call()? else { return None };
    let (unit, &[count]) = interval.call()? else { return None };
    rollup.buckets.iter().find(|bucket| start == Expr::Column(bucket.column))?;
    let hours = match unit {
        "toIntervalHour" => 1,
        "toIntervalDay" => 24,
        "toIntervalWeek" => 24 * 7,
        "toIntervalMonth" => 24 * 28,
        "toIntervalYear" => 24 * 365,
        _ => return None,
    };
    Some(i64::from(u32::try_from(count.as_int()?).ok()?) * hours * 3600)
}
