//! The few type errors that are caught here. All others are left to ClickHouse, because clients
//! read its error codes.

use nitrox_language::{Call, Clauses, Error, Expr, Literal, Result, Type, time};

use crate::catalog::{Demand, Entity};
use crate::conditions::Comparison;

pub(super) fn check(entity: &Entity<'_>, clauses: &Clauses<'_>) -> Result<()> {
    for &column in &clauses.array_join {
        if !matches!(entity.type_of(column), Some(Type::Array(_) | Type::Nested(_))) {
            return Err(Error::new("ARRAY JOIN takes columns that hold arrays").near(column));
        }
    }
    let check = |expr: Expr<'_>, is_condition: bool| {
        expr.try_walk(&mut |node| {
            let Expr::Call(call) = node else { return Ok(()) };
            pattern(entity, node)?;
            arguments(entity, call)?;
            Comparison::of(node).filter(|_| is_condition).map_or(Ok(()), |comparison| literals(entity, comparison))
        })
    };
    clauses.conditions().try_for_each(|condition| check(condition, true))?;
    clauses.outputs().try_for_each(|output| check(output, false))
}

/// What a defined function demands of its arguments. Only columns and literals can be told.
fn arguments(entity: &Entity<'_>, call: &Call<'_>) -> Result<()> {
    let Some(function) = entity.function(call) else { return Ok(()) };
    for &(position, demand) in function.demands {
        let ty = match call.args[position] {
            column @ Expr::Column(_) => entity.type_of(column),
            Expr::Literal(Literal::Int(value)) => Some(if value < 0 { Type::Int(64) } else { Type::UInt(64) }),
            Expr::Literal(Literal::Float(_)) => Some(Type::Float(64)),
            Expr::Literal(Literal::String(_)) => Some(Type::String),
            _ => None,
        };
        let Some(ty) = ty.map(Type::bare).filter(|ty| !matches!(ty, Type::Other(_))) else { continue };
        let (fits, wanted) = match demand {
            Demand::Unsigned => (matches!(ty, Type::UInt(_)), "an unsigned integer"),
            Demand::Integer => (ty.is_integer(), "an integer"),
            Demand::Number => (ty.is_integer() || matches!(ty, Type::Float(_) | Type::Decimal(..)), "a number"),
            Demand::Text => (matches!(ty, Type::String | Type::FixedString(_) | Type::Enum(..)), "text"),
            Demand::Time => (ty.is_time(), "a time"),
        };
        if !fits {
            let message =
                format!("in `{}`, `{}` is {wanted}, and this is {ty}", function.signature(), function.args[position]);
            return Err(Error::new(message).near(call.args[position]).at(call.name));
        }
    }
    Ok(())
}

/// `like` takes text and a pattern.
fn pattern(entity: &Entity<'_>, node: Expr<'_>) -> Result<()> {
    let Some((name @ ("like" | "notLike"), args)) = node.call() else { return Ok(()) };
    let &[subject, _] = args else {
        return Err(Error::new(format!("`{name}` takes two arguments")).near(node));
    };
    match entity.type_of(subject).map(Type::bare) {
        None | Some(Type::String | Type::FixedString(_) | Type::Enum(..) | Type::Array(_)) => Ok(()),
        Some(ty) => Err(Error::new(format!("LIKE matches text, and this is {ty}"))
            .near(subject)
            .hint("wrap it in `toString(...)`".to_owned())),
    }
}

/// Times are compared with times, and the values of tags with strings.
fn literals(entity: &Entity<'_>, comparison: Comparison<'_>) -> Result<()> {
    let Some(ty) = entity.type_of(comparison.left) else { return Ok(()) };
    let (fits, message, hint): (fn(Literal<'_>) -> bool, _, _) = match comparison.left {
        Expr::Subscript(_) if ty.bare() == Type::String => (
            |literal| matches!(literal, Literal::String(_) | Literal::Null),
            "invalid tag condition: the values of tags are strings",
            "put the value in single quotes",
        ),
        _ if ty.is_time() => (
            |literal| match literal {
                Literal::String(text) => time::parse(text).is_some(),
                other => matches!(other, Literal::DateTime(_) | Literal::Null),
            },
            "a time can only be compared with a time",
            "write one like `toDateTime('2024-01-02T03:04:05')`",
        ),
        _ => return Ok(()),
    };
    let misfit = |operand: &&Expr<'_>| matches!(operand, Expr::Literal(literal) if !fits(*literal));
    match comparison.operands().iter().find(misfit) {
        Some(operand) => Err(Error::new(message).near(*operand).near(comparison.left).hint(hint.to_owned())),
        None => Ok(()),
    }
}
