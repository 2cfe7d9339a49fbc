//! Values as SQL literals, for statements about rows that are already stored.

use nitrox_language::{Arena, Expr, Literal, Type, time};

use super::{Hex, Scalar, boolean, check, integer, microseconds};
use crate::{Invalid, Result, Value};

/// Whether [`literal`] takes values for a column of this type.
pub fn has_literals(ty: Type<'_>) -> bool {
    use Type::{Bool, Date, DateTime, Enum, FixedString, IPv4, IPv6, String, Uuid};
    let is_text = matches!(ty.bare(), String | FixedString(_) | Uuid | IPv4 | IPv6 | Enum(..));
    is_text || ty.is_integer() || matches!(ty.bare(), Bool | Date | DateTime(_))
}

/// What equals `value` once a column of type `ty` has stored it. `hex` is as for [`check`].
pub fn literal<'a>(arena: &'a Arena, ty: Type<'_>, hex: bool, value: Value<'a>) -> Result<Expr<'a>> {
    check(ty, hex, value)?;
    let seconds = || microseconds(value).map(|micros| micros.div_euclid(1_000_000));
    Ok(match (ty.bare(), value) {
        _ if !has_literals(ty) => return Err(Invalid::new(format!("a column of type {ty} cannot be used here"))),
        (_, Value::Absent | Value::Null) => Expr::NULL,
        (Type::UInt(bits), _) if hex => {
            let mut bytes = Vec::new();
            Hex(bits).encode(value, &mut bytes)?;
            Expr::int(bytes.iter().rfold(0, |number: i128, byte| number << 8 | i128::from(*byte)))
        }
        (Type::UInt(_) | Type::Int(_), _) | (Type::Enum(..), Value::UInt(_) | Value::Int(_)) => {
            Expr::int(integer(value, i64::MIN.into(), u64::MAX.into())?)
        }
        (Type::Bool, _) => Expr::Literal(Literal::Bool(boolean(value)?)),
        (Type::Date, _) => Expr::string(arena.text(&time::display(seconds()?).to_string()[..10])),
        (Type::DateTime(_), _) => Expr::datetime(seconds()?),
        (Type::Uuid, Value::Text(text)) if let Ok(id) = uuid::Uuid::try_parse(text) => {
            Expr::string(arena.text(&id.to_string()))
        }
        (_, Value::Text(text)) => Expr::string(text),
        _ => return Err(Invalid::expected("text", value)),
    })
}
