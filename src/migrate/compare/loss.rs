//! Tells the changes that keep every value from those that may not.

use nitrox_language::{Expr, Type};

/// Whether every value of `old` is a value of `new`.
pub(super) fn widens(old: Type<'_>, new: Type<'_>) -> bool {
    use Type::*;
    match (old.decoded(), new.decoded()) {
        (old, new) if old == new => true,
        (Nullable(old), Nullable(new)) | (Array(old), Array(new)) => widens(*old, *new),
        (old, Nullable(new)) => widens(old, *new),
        (Map(old_key, old), Map(new_key, new)) => widens(*old_key, *new_key) && widens(*old, *new),
        (UInt(old), UInt(new)) | (Int(old), Int(new)) | (Float(old), Float(new)) | (UInt(old), Int(new)) => new > old,
        (UInt(old) | Int(old), Float(new)) => new > old,
        (Decimal(old, old_scale), Decimal(new, scale)) => {
            scale >= old_scale && new.saturating_sub(scale) >= old.saturating_sub(old_scale)
        }
        // Nanoseconds end in the year 2262, before coarser times do.
        (DateTime64(old, _), DateTime64(new, _)) => new == old || new > old && new < 9,
        (Enum(_, old), Enum(_, new)) => old.iter().all(|value| new.contains(value)),
        (Bool, UInt(_) | Int(_)) | (FixedString(_) | Enum(..), String) => true,
        (Date, Date32) | (DateTime(_), DateTime(_) | DateTime64(..)) => true,
        _ => false,
    }
}

/// A TTL that is a fixed time after something.
#[derive(Clone, Copy)]
pub(super) struct Life<'a> {
    pub(super) from: Expr<'a>,
    count: i128,
    /// The fewest and the most seconds in each.
    unit: (i128, i128),
}

impl<'a> Life<'a> {
    pub(super) fn of(ttl: Expr<'a>) -> Option<Self> {
        const DAY: i128 = 86_400;
        let (from, unit, count) = match ttl.call()? {
            ("plus", [from, interval]) => match interval.call()? {
                (name, [count]) => (*from, name.strip_prefix("tointerval")?, count),
                _ => return None,
            },
            (name, [from, count]) => (*from, name.strip_prefix("add")?.strip_suffix('s')?, count),
            _ => return None,
        };
        let (times, unit) = match unit {
            "second" => (1, (1, 1)),
            "minute" => (60, (1, 1)),
            "hour" => (3600, (1, 1)),
            "day" => (DAY, (1, 1)),
            "week" => (7 * DAY, (1, 1)),
            "month" => (1, (28 * DAY, 31 * DAY)),
            "quarter" => (3, (28 * DAY, 31 * DAY)),
            "year" => (12, (28 * DAY, 31 * DAY)),
            _ => return None,
        };
        Some(Self { from, count: i128::from(u32::try_from(count.as_int()?).ok()?) * times, unit })
    }

    /// Whether no row expires sooner than under `old`.
    pub(super) fn outlasts(self, old: Self) -> bool {
        let is_longer = self.count * self.unit.0 >= old.count * old.unit.1;
        self.from == old.from && (is_longer || self.unit == old.unit && self.count >= old.count)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use nitrox_language::Arena;

    use super::*;
    use crate::migrate::syntax::Reader;

    #[test]
    fn a_type_is_wider_only_one_way() {
        let arena = Arena::default();
        let wider = |old, new| widens(Type::parse(&arena, old), Type::parse(&arena, new));
        for (old, new) in [
            ("UInt8", "UInt64"),
            ("UInt32", "Int64"),
            ("Int32", "Float64"),
            ("LowCardinality(String)", "Nullable(String)"),
            ("Map(String, Array(Float32))", "Map(String, Array(Nullable(Float64)))"),
            ("Decimal(9, 2)", "Decimal(18, 4)"),
            ("DateTime", "DateTime64(3)"),
            ("Enum8('a' = 1)", "Enum16('a' = 1, 'b' = 2)"),
        ] {
            assert!(wider(old, new) && !wider(new, old), "{old} and {new}");
        }
        for (one, other) in [
            ("UInt32", "Int32"),
            ("Int8", "UInt64"),
            ("UInt32", "Float32"),
            ("Decimal(9, 2)", "Decimal(9, 4)"),
            ("Date", "DateTime"),
            ("Enum8('a' = 1)", "Enum8('a' = 2)"),
        ] {
            assert!(!wider(one, other) && !wider(other, one), "{one} and {other}");
        }
    }

    #[test]
    fn a_ttl_is_longer_only_if_it_is_for_every_row() {
        let (arena, aliases) = (Arena::default(), HashMap::new());
        let life = |text| {
            Reader { arena: &arena, database: "", aliases: &aliases, renames: &[] }.term(text).tree.and_then(Life::of)
        };
        let outlasts = |new, old| life(new).zip(life(old)).is_some_and(|(new, old)| new.outlasts(old));
        assert!(outlasts("addWeeks(t, 5)", "t + toIntervalMonth(1)"));
        assert!(outlasts("t + toIntervalMonth(13)", "t + toIntervalYear(1)"));
        assert!(!outlasts("t + toIntervalDay(30)", "t + toIntervalMonth(1)"));
        assert!(!outlasts("t + toIntervalMonth(1)", "t + toIntervalDay(30)"));
        assert!(!outlasts("u + toIntervalDay(90)", "t + toIntervalDay(30)"));
        assert!(!outlasts("t + toIntervalDay(90)", "t + toIntervalDay(days)"));
    }
}
