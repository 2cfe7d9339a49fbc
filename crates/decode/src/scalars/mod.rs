//! The rule for each kind of value that has a fixed width. A value that does not fit is an error:
//! nothing is wrapped or clamped.

mod identifiers;
mod literal;
mod numbers;
mod spelled;
mod times;

use nitrox_language::Type;

pub use self::identifiers::{Enum, FixedText, Ipv4, Ipv6, Uuid};
pub use self::literal::{has_literals, literal};
pub use self::numbers::{Boolean, Decimal, Float, Hex, Integer, boolean, float, integer};
pub use self::times::{Date, Date32, DateTime, DateTime64, microseconds};
use crate::{Invalid, Result, Value};

pub trait Scalar: Send {
    /// Bytes in one value.
    fn width(&self) -> usize;

    /// Appends the value, or nothing if it does not fit.
    fn encode(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<()>;
}

/// Fails unless a column of type `ty` takes `value`. `hex` is whether it is shown as hexadecimal.
pub fn check(ty: Type<'_>, hex: bool, value: Value<'_>) -> Result<()> {
    let out = &mut Vec::new();
    match ty.decoded() {
        Type::Nullable(_) | Type::Array(_) | Type::Map(..) | Type::Nested(_) if value.is_null() => Ok(()),
        Type::Nullable(inner) => check(*inner, hex, value),
        Type::Array(item) => value.items()?.iter().try_for_each(|value| check(*item, hex, *value)),
        Type::String if !value.is_null() => Ok(()),
        Type::UInt(bits) if hex => Hex(bits).encode(value, out),
        Type::UInt(bits) => Integer::check(value, false, bits),
        Type::Int(bits) => Integer::check(value, true, bits),
        Type::Float(32) => Float::<32>.encode(value, out),
        Type::Float(_) => Float::<64>.encode(value, out),
        Type::Decimal(digits, scale) => Decimal(digits, scale).encode(value, out),
        Type::Bool => Boolean.encode(value, out),
        Type::FixedString(length) => FixedText(length).encode(value, out),
        Type::Uuid => Uuid.encode(value, out),
        Type::Date => Date.encode(value, out),
        Type::Date32 => Date32.encode(value, out),
        Type::DateTime(_) => DateTime.encode(value, out),
        Type::DateTime64(digits, _) => DateTime64(digits).encode(value, out),
        Type::IPv4 => Ipv4.encode(value, out),
        Type::IPv6 => Ipv6.encode(value, out),
        Type::Enum(bits, names) => Enum(bits, names).encode(value, out),
        other => Err(Invalid::expected(&format!("a value for {other}"), value)),
    }
}

#[cfg(test)]
mod tests;
