//! A part of a message that a storage reads, for those who make messages out of a table's cells.

use nitrox_language::Type;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// The keys that lead to it. There are none for the whole message.
    pub path: Vec<String>,
    /// Those that take it as it is.
    pub columns: Vec<String>,
    pub kind: FieldKind,
}

/// Where columns take one field as different kinds, the first of these holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    /// Text that a message must have.
    Text,
    OptionalText,
    Time,
    Number,
    Boolean,
    /// A UUID, an address or hexadecimal digits.
    Identifier,
    /// A list or an object.
    Structure,
    /// Only expressions read it.
    Any,
}

impl FieldKind {
    /// For a column of type `ty`, which may be shown as hexadecimal, and may have a value for `missing`.
    pub fn of(ty: Type<'_>, hex: bool, has_fallback: bool) -> Self {
        match ty.bare() {
            Type::String | Type::FixedString(_) | Type::Enum(..) if has_fallback || ty.is_nullable() => {
                Self::OptionalText
            }
            Type::String | Type::FixedString(_) | Type::Enum(..) => Self::Text,
            Type::Date | Type::Date32 | Type::DateTime(_) | Type::DateTime64(..) => Self::Time,
            Type::UInt(_) if hex => Self::Identifier,
            Type::UInt(_) | Type::Int(_) | Type::Float(_) | Type::Decimal(..) => Self::Number,
            Type::Bool => Self::Boolean,
            Type::Uuid | Type::IPv4 | Type::IPv6 => Self::Identifier,
            _ => Self::Structure,
        }
    }
}
