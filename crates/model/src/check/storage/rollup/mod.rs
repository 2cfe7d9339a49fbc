//! Rollups. Each check here rules out a way in which one could disagree with its source.

mod dimension;
mod measure;
mod merging;
mod source;

use nitrox_language::{Expr, Type, functions};
use nitrox_planner::catalog::{Derived, Rollup};

pub(super) use self::merging::fit_to_table;
use self::source::Source;
use super::Checked;
use super::columns::{Declared, Leaf};
use crate::check::Checker;
use crate::check::expression::{STAND_IN, is_stand_in};
use crate::source::Definition;
use crate::spec;

/// Added to a rollup that counts nothing. `SummingMergeTree` deletes a row whose sums are all zero,
/// and its group would go missing from results.
const ROW_COUNT: &str = "_rows";

/// Works out how each of `declared` is made from `checked`, and the types that follow from that.
pub(super) fn derive<'a>(
    cx: Checker<'a>,
    definition: &'a Definition<spec::Storage>,
    index: usize,
    checked: &Checked<'a>,
    declared: &mut Vec<Declared<'a>>,
) -> Rollup<'a> {
    let (spec, at) = (&definition.spec, definition.at());
    let source = Source::new(cx, definition, checked);
    let only_states = spec.table.as_ref().is_some_and(|table| table.engine.starts_with("Aggregating"));
    let (mut dimensions, mut measures, mut states, mut buckets) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for column in declared.iter_mut().filter(|column| column.is_filled()) {
        for (key, value) in column.whole.at.entries() {
            if ["missing", "invalid", "only", "translate", "default", "sorted", "promoted_from"].contains(&key) {
                value.name().fail(format!("a rollup reads no messages, so its columns have no `{key}`"));
            }
        }
        let is_typed = column.details.is_none_or(|details| details.ty.is_some());
        for (leaf, ty) in column.stored(cx) {
            let (at, text) = (leaf.at.key("from"), leaf.spec.from.as_deref().unwrap_or(leaf.name));
            let at = if leaf.spec.from.is_some() { at } else { at.name() };
            let from = source.parse(at, text).filter(|_| !is_typed || !is_stand_in(ty));
            let ty = is_typed.then_some(ty);
            let stored = from.and_then(|from| {
                if functions::aggregates(from.expanded) {
                    let measure = at.check(text, measure::check(&source, leaf.name, from, ty, only_states))?;
                    measures.push(measure.derived);
                    states.extend(measure.state);
                    Some(measure.ty)
                } else {
                    let dimension = at.check(text, dimension::check(&source, leaf.name, from, ty))?;
                    dimensions.push(dimension.derived);
                    buckets.extend(dimension.bucket);
                    Some(dimension.ty)
                }
            });
            if column.fields.is_empty() {
                column.whole.ty = stored.unwrap_or(STAND_IN);
            }
        }
    }

    let row_count = match source
        .rollup
        .and_then(|rollup| rollup.measures.iter().find(|sum| Some(sum.column) == rollup.row_count))
    {
        Some(counted) => counted.read.unwrap_or(Expr::NULL),
        None => cx.arena.call("count", &[]),
    };
    if !only_states && measures.iter().all(|measure| measure.from != row_count) {
        let whole = Leaf { name: ROW_COUNT, ty: Type::UInt(64), spec: spec::Field::BARE, at: at.key("columns") };
        declared.push(Declared { whole, details: None, fields: Vec::new(), promoted_from: None });
        measures.push(Derived {
            column: ROW_COUNT,
            from: row_count,
            read: Some(cx.arena.call("sum", &[Expr::Column(ROW_COUNT)])),
        });
    }
    let view = spec.table.as_ref().and_then(|table| table.view.as_deref());
    Rollup {
        source: index,
        view: view.unwrap_or_else(|| cx.format(format_args!("{}_mv_local", spec.name))),
        conditions: source.conditions(at.key("where"), spec.r#where.as_deref()),
        row_count: measures.iter().find(|measure| measure.from == row_count).map(|measure| measure.column),
        granularities: source.granularities(at.key("granularities"), &dimensions, declared),
        dimensions: cx.arena.slice(&dimensions),
        measures: cx.arena.slice(&measures),
        states: cx.arena.slice(&states),
        buckets: cx.arena.slice(&buckets),
        retention: None,
    }
}
