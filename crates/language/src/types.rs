//! ClickHouse's data types, as definitions spell them and as results report them.

use std::fmt;

use crate::{Arena, Error, Result, did_you_mean};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type<'a> {
    /// Numbers hold their width in bits.
    UInt(u16),
    Int(u16),
    Float(u16),
    /// Digits in all, and digits after the point.
    Decimal(u8, u8),
    Bool,
    String,
    FixedString(u32),
    Uuid,
    Date,
    Date32,
    /// With its time zone.
    DateTime(Option<&'a str>),
    /// With its digits after the second, and its time zone.
    DateTime64(u8, Option<&'a str>),
    IPv4,
    IPv6,
    /// The width in bits, and each name with its number.
    Enum(u16, &'a [(&'a str, i16)]),
    Nullable(&'a Self),
    LowCardinality(&'a Self),
    Array(&'a Self),
    Map(&'a Self, &'a Self),
    Tuple(&'a [Self]),
    Nested(&'a [(&'a str, Self)]),
    /// The state of an aggregate: its name with any parameters, and the types of its arguments.
    State(&'a str, &'a [Self]),
    /// Any other type, as it was spelled.
    Other(&'a str),
}

const PLAIN: [(&str, Type<'static>); 18] = [
    ("UInt8", Type::UInt(8)),
    ("UInt16", Type::UInt(16)),
    ("UInt32", Type::UInt(32)),
    ("UInt64", Type::UInt(64)),
    ("Int8", Type::Int(8)),
    ("Int16", Type::Int(16)),
    ("Int32", Type::Int(32)),
    ("Int64", Type::Int(64)),
    ("Float32", Type::Float(32)),
    ("Float64", Type::Float(64)),
    ("Bool", Type::Bool),
    ("String", Type::String),
    ("UUID", Type::Uuid),
    ("Date", Type::Date),
    ("Date32", Type::Date32),
    ("DateTime", Type::DateTime(None)),
    ("IPv4", Type::IPv4),
    ("IPv6", Type::IPv6),
];

/// The types that take arguments, each with a use of it.
const COMPOUND: [(&str, &str); 11] = [
    ("Nullable", "Nullable(String)"),
    ("LowCardinality", "LowCardinality(String)"),
    ("Array", "Array(String)"),
    ("Map", "Map(String, UInt64)"),
    ("Nested", "Nested(key String, value String)"),
    ("FixedString", "FixedString(2)"),
    ("Decimal", "Decimal(18, 4)"),
    ("DateTime", "DateTime('UTC')"),
    ("DateTime64", "DateTime64(3)"),
    ("Enum8", "Enum8('ok' = 1, 'failed' = 2)"),
    ("Enum16", "Enum16('ok' = 1, 'failed' = 2)"),
];

impl<'a> Type<'a> {
    /// Reads a type. What is not understood, at any depth, becomes [`Type::Other`].
    pub fn parse(arena: &'a Arena, text: &'a str) -> Self {
        let plain = PLAIN.iter().find(|(name, _)| *name == text).map(|(_, plain)| *plain);
        plain.or_else(|| grammar::whole(text, arena).ok()).unwrap_or(Self::Other(text))
    }

    /// Fails on the first part that [`Type::parse`] did not understand.
    pub fn known(self) -> Result<Self> {
        match self {
            Self::Other(text) => Err(unknown(text)),
            Self::Nullable(inner) | Self::LowCardinality(inner) | Self::Array(inner) => inner.known().and(Ok(self)),
            Self::Map(key, value) => key.known().and(value.known()).and(Ok(self)),
            Self::Tuple(items) | Self::State(_, items) => {
                items.iter().try_fold(self, |_, item| item.known().and(Ok(self)))
            }
            Self::Nested(fields) => fields.iter().try_fold(self, |_, f| f.1.known().and(Ok(self))),
            _ => Ok(self),
        }
    }

    /// The type without `Nullable` and `LowCardinality` around it.
    pub fn bare(self) -> Self {
        match self {
            Self::Nullable(inner) | Self::LowCardinality(inner) => inner.bare(),
            other => other,
        }
    }

    /// The type without `LowCardinality` around it, which changes no value.
    pub fn decoded(self) -> Self {
        match self {
            Self::LowCardinality(inner) => *inner,
            other => other,
        }
    }

    pub fn is_nullable(self) -> bool {
        matches!(self.decoded(), Self::Nullable(_))
    }

    pub fn is_integer(self) -> bool {
        matches!(self.bare(), Self::UInt(_) | Self::Int(_))
    }

    pub fn is_time(self) -> bool {
        matches!(self.bare(), Self::Date | Self::Date32 | Self::DateTime(_) | Self::DateTime64(..))
    }

    /// The types of the keys and the values, if the type can be subscripted.
    pub fn keyed(self) -> Option<(Self, Self)> {
        match self {
            Self::Map(&key, &value) | Self::Nested(&[("key", key), ("value", value)]) => Some((key, value)),
            _ => None,
        }
    }

    pub fn keyed_value(self) -> Option<Self> {
        self.keyed().map(|(_, value)| value)
    }

    /// The type of an array's items.
    pub fn item(self) -> Option<Self> {
        match self {
            Self::Array(item) => Some(*item),
            _ => None,
        }
    }
}

fn unknown(text: &str) -> Error {
    let name = text.split('(').next().unwrap_or(text).trim();
    match COMPOUND.iter().find(|(known, _)| *known == name) {
        Some((_, example)) => Error::new(format!("`{text}` is not a well-formed `{name}`"))
            .at(text)
            .hint(format!("write it like `{example}`")),
        None => {
            let names = PLAIN.iter().map(|plain| plain.0).chain(COMPOUND.map(|(name, _)| name));
            Error::new(format!("there is no type `{name}`")).at(name).hint(did_you_mean(name, names))
        }
    }
}

peg::parser! {
    grammar grammar(arena: &'input Arena) for str {
        pub rule whole() -> Type<'input> = _ t:any() _ { t }

        rule any() -> Type<'input>
            = "Nullable" t:args(<any()>) { Type::Nullable(arena.alloc(t)) }
            / "LowCardinality" t:args(<any()>) { Type::LowCardinality(arena.alloc(t)) }
            / "Array" t:args(<any()>) { Type::Array(arena.alloc(t)) }
            / "Map" t:args(<k:any() comma() v:any() { Type::Map(arena.alloc(k), arena.alloc(v)) }>) { t }
            / "Tuple" t:args(<(label()? t:any() { t }) ** comma()>) { Type::Tuple(arena.slice(&t)) }
            / "Nested" t:args(<(n:label() t:any() { (n, t) }) ++ comma()>) { Type::Nested(arena.slice(&t)) }
            / "FixedString" n:args(<number()>) { Type::FixedString(n) }
            / "Decimal" t:args(<p:number() comma() s:number() { Type::Decimal(p, s) }>) { t }
            / "DateTime64" t:args(<p:number() z:(comma() z:quoted() { z })? { Type::DateTime64(p, z) }>) { t }
            / "DateTime" z:args(<quoted()>) { Type::DateTime(Some(z)) }
            / "Enum" bits:number() v:args(<(n:quoted() _ "=" _ v:number() { (n, v) }) ++ comma()>) {
                let mut values = v;
                values.sort_by_key(|(_, number)| *number);
                Type::Enum(bits, arena.slice(&values))
            }
            / "AggregateFunction" t:args(<f:$(name() group()?) a:(comma() t:any() { t })* { Type::State(f, arena.slice(&a)) }>) { t }
            / "SimpleAggregateFunction" t:args(<name() comma() t:any() { t }>) { t }
            / text:$(name() (_ group())?) {
                PLAIN.iter().find(|(name, _)| *name == text).map_or(Type::Other(text), |plain| plain.1)
            }

        rule args<T>(inner: rule<T>) -> T = _ "(" _ t:inner() _ ")" { t }
        rule label() -> &'input str = n:(name() / "`" n:$([^ '`']*) "`" { n }) blank()+ &name() { n }
        rule group() = "(" (group() / "'" ("\\" [_] / [^ '\''])* "'" / [^ '(' | ')'])* ")"
        rule quoted() -> &'input str = "'" text:$([^ '\'' | '\\']*) "'" { text }
        rule name() -> &'input str = $(['a'..='z' | 'A'..='Z' | '_'] ['a'..='z' | 'A'..='Z' | '0'..='9' | '_']*)
        rule number<T: (std::str::FromStr)>() -> T = n:$("-"? ['0'..='9']+) {? n.parse().or(Err("a number")) }
        rule comma() = _ "," _
        rule blank() = [' ' | '\n' | '\t']
        rule _ = blank()*
    }
}

/// Spelled as ClickHouse reports it in `system.columns`.
impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
            items.iter().map(show).collect::<Vec<_>>().join(", ")
        }
        match *self {
            Self::Decimal(digits, scale) => write!(f, "Decimal({digits}, {scale})"),
            Self::FixedString(length) => write!(f, "FixedString({length})"),
            Self::DateTime(Some(zone)) => write!(f, "DateTime('{zone}')"),
            Self::DateTime64(digits, None) => write!(f, "DateTime64({digits})"),
            Self::DateTime64(digits, Some(zone)) => write!(f, "DateTime64({digits}, '{zone}')"),
            Self::Enum(bits, values) => {
                write!(f, "Enum{bits}({})", list(values, |(name, n)| format!("'{name}' = {n}")))
            }
            Self::Nullable(inner) => write!(f, "Nullable({inner})"),
            Self::LowCardinality(inner) => write!(f, "LowCardinality({inner})"),
            Self::Array(inner) => write!(f, "Array({inner})"),
            Self::Map(key, value) => write!(f, "Map({key}, {value})"),
            Self::Tuple(items) => write!(f, "Tuple({})", list(items, Self::to_string)),
            Self::Nested(fields) => {
                write!(f, "Nested({})", list(fields, |(name, ty)| format!("{name} {ty}")))
            }
            Self::State(function, args) => {
                write!(
                    f,
                    "AggregateFunction({function}{})",
                    args.iter().map(|arg| format!(", {arg}")).collect::<String>()
                )
            }
            Self::Other(text) => f.write_str(text),
            plain => f.write_str(PLAIN.iter().find(|known| known.1 == plain).ok_or(fmt::Error)?.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_print_as_they_are_read() {
        let arena = Arena::default();
        for text in [
            "UInt64",
            "LowCardinality(Nullable(String))",
            "Array(Tuple(DateTime('Universal'), Float64))",
            "Map(String, Array(Decimal(18, 4)))",
            "Nested(key String, value Nullable(DateTime64(3, 'UTC')))",
            "AggregateFunction(quantiles(0.5, 0.9), Float64)",
            "Enum8('a b' = -1, 'c' = 2)",
        ] {
            assert_eq!(Type::parse(&arena, text).known().unwrap().to_string(), text);
        }
    }

    #[test]
    fn an_unknown_part_leaves_the_rest_readable() {
        let arena = Arena::default();
        let parsed = Type::parse(&arena, "Tuple(a Variant(String, Array(UInt8)), b Date)");
        let variant = Type::Other("Variant(String, Array(UInt8))");
        assert_eq!(parsed, Type::Tuple(&[variant, Type::Date]));
    }
}
