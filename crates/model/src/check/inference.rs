//! The types of the expressions that definitions commonly hold. Of others, nothing is claimed.

use nitrox_language::{Arena, Error, Expr, Literal, Result, Type};
use nitrox_planner::catalog::Grain;

/// The type of a column or a subscript, if it is known.
type Lookup<'l, 'a> = &'l dyn Fn(Expr<'a>) -> Option<Type<'a>>;

/// Exactly the type that ClickHouse gives `expr`.
pub(super) fn infer<'a>(arena: &'a Arena, expr: Expr<'a>, lookup: Lookup<'_, 'a>) -> Option<Type<'a>> {
    let Some((name, args)) = expr.call() else {
        return if expr.as_str().is_some() { Some(Type::String) } else { lookup(expr) };
    };
    let is_constant = |arg: &&Expr<'a>| !arg.any(&|node| node.column().is_some() || node == Expr::NULL);
    // Each once, or a long chain of calls would take exponential time.
    let types: Vec<_> = args.iter().map(|arg| infer(arena, *arg, lookup)).collect();
    let varying = args.iter().zip(&types).filter(|(arg, _)| !is_constant(arg));
    let inputs: Vec<_> = varying.map(|(_, ty)| *ty).collect::<Option<_>>()?;
    let first = types.first().copied().flatten().map(Type::bare);
    let mut nullable = inputs.iter().any(|input| input.is_nullable());
    let bare = match (name, args) {
        ("ifNull" | "coalesce", [_, Expr::Literal(fallback)]) => {
            nullable = false;
            first.filter(|first| match fallback {
                Literal::String(_) => *first == Type::String,
                Literal::Int(0..=127) => first.is_integer(),
                _ => false,
            })?
        }
        ("isNull" | "isNotNull", [_]) => return Some(Type::UInt(8)),
        ("arrayJoin", [_]) => return first?.item(),
        ("CAST", [_, ty]) => return Type::parse(arena, ty.as_str()?).known().ok(),
        ("multiply" | "plus" | "minus", _)
            if inputs.iter().any(|input| input.bare() == Type::Float(64))
                && inputs.iter().all(|input| is_arithmetic(*input)) =>
        {
            Type::Float(64)
        }
        ("multiply" | "plus" | "minus", &[left, right]) => {
            let (left, right) = (integer(left, types[0])?, integer(right, types[1])?);
            let bits = (left.1.max(right.1) * 2).min(64);
            if left.0 || right.0 || name == "minus" { Type::Int(bits) } else { Type::UInt(bits) }
        }
        ("and" | "or" | "not" | "in" | "notIn", _) if inputs.iter().all(|input| input.bare() != Type::Bool) => {
            Type::UInt(8)
        }
        ("divide", _) if inputs.iter().all(|input| is_arithmetic(*input)) => Type::Float(64),
        ("lower" | "upper" | "substring" | "domain" | "path" | "cutQueryString", _) => {
            first.filter(|first| *first == Type::String)?
        }
        ("toString" | "concat" | "replaceAll" | "replaceRegexpAll", _) => Type::String,
        ("length" | "cityHash64" | "sipHash64", _) => Type::UInt(64),
        ("equals" | "notEquals" | "less" | "lessOrEquals" | "greater" | "greaterOrEquals" | "like", _) => Type::UInt(8),
        ("toDate" | "toMonday" | "toStartOfMonth", _) => Type::Date,
        ("toYYYYMM" | "toYYYYMMDD", _) => Type::UInt(32),
        _ if Grain::cut_by(expr).is_some() => match (first?, args.last()?.as_str()) {
            (_, Some(zone)) => Type::DateTime(Some(zone)),
            (Type::DateTime(zone) | Type::DateTime64(_, zone), None) => Type::DateTime(zone),
            _ => return None,
        },
        _ => match Type::parse(arena, name.strip_prefix("to")?) {
            number @ (Type::UInt(_) | Type::Int(_) | Type::Float(_)) => number,
            _ => return None,
        },
    };
    let ty = if nullable { Type::Nullable(arena.alloc(bare)) } else { bare };
    // A function of one dictionary-encoded column is run on the dictionary.
    Some(if matches!(inputs[..], [Type::LowCardinality(_)]) { Type::LowCardinality(arena.alloc(ty)) } else { ty })
}

/// The type of `sum` over values of type `ty`.
pub(super) fn sum_of(ty: Type<'_>) -> Option<Type<'static>> {
    match ty.bare() {
        Type::UInt(_) | Type::Bool => Some(Type::UInt(64)),
        Type::Int(_) => Some(Type::Int(64)),
        Type::Float(_) => Some(Type::Float(64)),
        Type::Decimal(_, scale) => Some(Type::Decimal(38, scale)),
        _ => None,
    }
}

/// Whether an integer is signed, and its bits. A literal has as few as hold it.
fn integer(expr: Expr<'_>, ty: Option<Type<'_>>) -> Option<(bool, u16)> {
    match (expr.as_int(), ty.map(Type::bare)) {
        (Some(number @ 0..), _) => {
            [8, 16, 32, 64].into_iter().find(|bits| number >> bits == 0).map(|bits| (false, bits))
        }
        (_, Some(Type::UInt(bits))) => Some((false, bits)),
        (_, Some(Type::Int(bits))) => Some((true, bits)),
        _ => None,
    }
}

fn is_arithmetic(ty: Type<'_>) -> bool {
    matches!(ty.bare(), Type::UInt(_) | Type::Int(_) | Type::Float(_))
}

/// Fails where a column is sure to be of the wrong type for the function that it is given to.
pub(super) fn check<'a>(expr: Expr<'a>, lookup: Lookup<'_, 'a>) -> Result<()> {
    expr.try_walk(&mut |node| {
        let Some((name, args @ [first, ..])) = node.call() else { return Ok(()) };
        let is_number = |ty| sum_of(ty).is_some();
        let (checked, fits, wanted): (&[_], &dyn Fn(Type<'a>) -> bool, _) = match name {
            "sum" | "sumIf" | "avg" | "avgIf" => (&[*first], &is_number, "a number"),
            "multiply" | "divide" | "intDiv" => (args, &|ty| is_number(ty) || ty.item().is_some(), "numbers"),
            "plus" | "minus" => (args, &|ty| ty.bare() != Type::String, "numbers or times"),
            "lower" | "upper" => (args, &|ty| matches!(ty.bare(), Type::String | Type::FixedString(_)), "text"),
            // `toDate` also converts text and numbers.
            _ if name != "toDate" && Grain::constant_in(node).is_some() => (&[*first], &Type::is_time, "a time"),
            _ => return Ok(()),
        };
        match checked
            .iter()
            .find_map(|arg| Some(*arg).zip(lookup(*arg).filter(|ty| !fits(*ty) && !matches!(ty, Type::State(..)))))
        {
            Some((arg, ty)) => Err(Error::new(format!("`{name}` takes {wanted}, and this is {ty}")).near(arg)),
            None => Ok(()),
        }
    })
}

/// Whether the types differ in more than width, nullability and encoding.
pub(super) fn differ_in_kind<'a>(a: Type<'a>, b: Type<'a>) -> bool {
    let kind = |ty: Type<'a>| match ty.bare() {
        Type::FixedString(_) | Type::Enum(..) => std::mem::discriminant(&Type::String),
        time if time.is_time() => std::mem::discriminant(&Type::Date),
        number if sum_of(number).is_some() => std::mem::discriminant(&Type::Bool),
        other => std::mem::discriminant(&other),
    };
    kind(a) != kind(b)
}

/// Whether one type holds the values of both, as ClickHouse needs of the keys of a join.
pub(super) fn can_join<'a>(a: Type<'a>, b: Type<'a>) -> bool {
    let clash = |a: Type<'a>, b: Type<'a>| {
        matches!(
            (a.bare(), b.bare()),
            (Type::UInt(64), Type::Int(_)) | (Type::UInt(64) | Type::Int(64), Type::Float(_))
        )
    };
    !differ_in_kind(a, b) && !clash(a, b) && !clash(b, a)
}
