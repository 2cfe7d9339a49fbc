//! The columns by which a rollup groups.

use nitrox_language::{Error, Expr, Result, Type};
use nitrox_planner::catalog::{Bucket, Derived, Grain};

use super::source::{Filling, Source};
use crate::check::expression::Scope;
use crate::check::storage::types;

pub(super) struct Dimension<'a> {
    pub(super) derived: Derived<'a>,
    pub(super) bucket: Option<Bucket<'a>>,
    pub(super) ty: Type<'a>,
}

/// `written` is the column's type, if its definition gives one.
pub(super) fn check<'a>(
    source: &Source<'a>,
    column: &'a str,
    from: Filling<'a>,
    written: Option<Type<'a>>,
) -> Result<Dimension<'a>> {
    let scope = source.scope;
    source.check_row(from.expanded)?;
    let (from, cut, actual) = match source.cut_to_granularity(from.named) {
        Some((time, _)) if scope.infer(time).is_some_and(Type::is_nullable) => {
            return Err(Error::new("a bucket needs a time that is never null").near(time));
        }
        Some((time, from)) => (from, Some((time, None)), Some(Type::DateTime(None))),
        None => (
            from.expanded,
            Grain::cut_by(from.expanded).map(|(time, grain)| (time, Some(grain))),
            scope.infer(from.expanded),
        ),
    };
    if let Some(cut) = from.find(&has_varying_interval) {
        let hint = "with `granularities`, a bucket is `toStartOfInterval(<time>, toIntervalSecond(granularity))`";
        return Err(Error::new("an interval must be a constant").near(cut).hint(hint.to_owned()));
    }
    let untold = || Error::new("the type of this cannot be told").hint("give the column a `type`".to_owned());
    let ty = written.or(actual.map(nameable)).ok_or_else(untold)?;
    let read = actual.map(|actual| read(scope, column, ty, actual)).transpose()?;
    let bucket = read.and(cut).and_then(|(time, grain)| bucket(scope, column, ty, time, grain));
    Ok(Dimension { derived: Derived { column, from, read }, bucket, ty })
}

fn has_varying_interval(node: Expr<'_>) -> bool {
    let varies = |part: Expr<'_>| part.column().is_some() || matches!(part.call(), Some(("arrayJoin", _)));
    matches!(node.call(), Some(("toStartOfInterval", [_, interval, ..])) if interval.any(&varies))
}

/// How to read a value of type `actual` from the column, which must hold all of it.
fn read<'a>(scope: Scope<'a, 'a>, column: &'a str, ty: Type<'a>, actual: Type<'a>) -> Result<Expr<'a>> {
    let is_wider = match (ty.decoded(), actual.decoded()) {
        (Type::UInt(wide), Type::UInt(narrow)) | (Type::Int(wide), Type::Int(narrow)) => wide >= narrow,
        (Type::DateTime(_), Type::DateTime(_) | Type::Date) => true,
        (declared, actual) => declared == actual,
    };
    if !is_wider {
        let message = format!("a column of type {ty} is not sure to hold this as it is");
        return Err(Error::new(message).hint(format!("make it {}", nameable(actual))));
    }
    let (cx, stored) = (scope.cx, Expr::Column(column));
    let named = nameable(actual);
    let cast = || cx.arena.call("CAST", &[stored, Expr::string(cx.format(format_args!("{named}")))]);
    let value = if ty == named { stored } else { cast() };
    Ok(if named == actual { value } else { cx.arena.call("toLowCardinality", &[value]) })
}

/// ClickHouse gives `length(host)` the type `LowCardinality(UInt64)`, but refuses it in a table or a cast.
fn nameable(ty: Type<'_>) -> Type<'_> {
    if types::storable(ty, true).is_ok() { ty } else { ty.decoded() }
}

fn bucket<'a>(
    scope: Scope<'a, 'a>,
    column: &'a str,
    ty: Type<'a>,
    time: Expr<'a>,
    grain: Option<Grain>,
) -> Option<Bucket<'a>> {
    let Expr::Column(source) = time else { return None };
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
