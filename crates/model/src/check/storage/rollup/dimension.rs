//! The columns by which a rollup groups.

use nitrox_language::{Error, Expr, Result, Type};
use nitrox_planner::catalog::{Bucket, Derived, Grain};

use super::source::{From, Source};
use crate::check::expression::Scope;

pub(super) struct Dimension<'a> {
    pub(super) derived: Derived<'a>,
    pub(super) bucket: Option<Bucket<'a>>,
    pub(super) ty: Type<'a>,
}

/// `written` is the column's type, if its definition gives one.
pub(super) fn check<'a>(
    source: &Source<'a>,
    column: &'a str,
    from: From<'a>,
    written: Option<Type<'a>>,
) -> Result<Dimension<'a>> {
    let scope = source.scope;
    source.check_row(from.expanded)?;
    let (from, cut, actual) = match source.cut_to_granularity(from.named) {
        Some((time, from)) => (from, Some((time, None)), Some(Type::DateTime(None))),
        None => (
            from.expanded,
            Grain::cut_by(from.expanded).map(|(time, grain)| (time, Some(grain))),
            scope.infer(from.expanded),
        ),
    };
    let untold = || Error::new("the type of this cannot be told").hint("give the column a `type`".to_owned());
    let ty = written.or(actual).ok_or_else(untold)?;
    let read = actual.map(|actual| read(scope, column, ty, actual)).transpose()?;
    let bucket = read.and(cut).and_then(|(time, grain)| bucket(scope, column, ty, time, grain));
    Ok(Dimension { derived: Derived { column, from, read }, bucket, ty })
}

/// How to read a value of type `actual` from the column, which must hold all of it.
fn read<'a>(scope: Scope<'a, 'a>, column: &'a str, ty: Type<'a>, actual: Type<'a>) -> Result<Expr<'a>> {
    let is_wider = match (ty.decoded(), actual.decoded()) {
        (Type::UInt(wide), Type::UInt(narrow)) | (Type::Int(wide), Type::Int(narrow)) => wide >= narrow,
        (Type::DateTime(_), Type::DateTime(_) | Type::Date) => true,
        (declared, actual) => declared == actual,
    };
    if !is_wider {
        return Err(Error::new(format!("a column of type {ty} could not hold every value of this, which is {actual}")));
    }
    let (cx, stored) = (scope.cx, Expr::Column(column));
    let cast = || cx.arena.call("CAST", &[stored, Expr::string(cx.format(format_args!("{actual}")))]);
    Ok(if ty == actual { stored } else { cast() })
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
