//! The ClickHouse functions that an expression may call, and what is known about each.

use std::sync::LazyLock;

use foldhash::{HashMap, HashMapExt};

use crate::{Error, Expr, Result, closest, operators};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The result depends on the arguments alone.
    Scalar,
    /// The result differs from row to row, like that of `rand()`.
    PerRow,
    Aggregate,
    /// Reads something other than its arguments: files, the network, other tables or the server.
    Refused,
}

/// Suffixes that make one aggregate from another. One that ends another stands before it.
const COMBINATORS: [&str; 14] = [
    "If",
    "Array",
    "Map",
    "SimpleState",
    "State",
    "Merge",
    "ForEach",
    "Distinct",
    "OrDefault",
    "OrNull",
    "Resample",
    "ArgMin",
    "ArgMax",
    "Tuple",
];

/// How many combinators one name may stack.
const MOST_COMBINATORS: usize = 8;

struct Registry {
    kinds: HashMap<&'static str, Kind>,
    /// The functions that ClickHouse accepts in any case.
    caseless: Vec<&'static str>,
}

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry { kinds: HashMap::with_capacity(2048), caseless: Vec::new() };
    let mut kind = Kind::Refused;
    let lines = include_str!("functions.txt").lines().filter(|line| !line.starts_with('#'));
    for word in lines.flat_map(str::split_whitespace) {
        match word {
            "[scalar]" => kind = Kind::Scalar,
            "[per_row]" => kind = Kind::PerRow,
            "[aggregate]" => kind = Kind::Aggregate,
            "[refused]" => kind = Kind::Refused,
            _ => {
                registry.caseless.extend(word.strip_suffix('*'));
                registry.kinds.insert(word.trim_end_matches('*'), kind);
            }
        }
    }
    registry
});

/// What kind of function ClickHouse knows by exactly this name.
pub fn kind(name: &str) -> Option<Kind> {
    // Most calls are these, and the table is too large to stay in the processor's cache.
    if operators::sign(name).is_some() || matches!(name, "and" | "or" | "tuple" | "array" | "ifNull") {
        return Some(Kind::Scalar);
    }
    let mut base = name;
    for _ in 0..=MOST_COMBINATORS {
        match REGISTRY.kinds.get(base) {
            Some(&kind) if base.len() == name.len() || kind == Kind::Aggregate => {
                return Some(kind);
            }
            _ => base = COMBINATORS.iter().find_map(|suffix| base.strip_suffix(suffix))?,
        }
    }
    None
}

/// The functions of one kind, without combinators and in no order.
pub fn names(wanted: Kind) -> impl Iterator<Item = &'static str> {
    REGISTRY.kinds.iter().filter(move |(_, kind)| **kind == wanted).map(|(name, _)| *name)
}

/// The spelling by which rules know the function `name`, if expressions may call it.
/// `others` are further names to suggest for a mistaken one.
pub fn resolve<'a, 'o>(name: &'a str, others: impl IntoIterator<Item = &'o str>) -> Result<&'a str> {
    let known = |name: &'a str| Some(name).zip(kind(name));
    let caseless = || REGISTRY.caseless.iter().find(|known| known.eq_ignore_ascii_case(name));
    match known(name).or_else(|| known(caseless()?)) {
        Some((_, Kind::Refused)) => {
            Err(Error::new(format!("the function `{name}` is not allowed: it reads more than its arguments")).at(name))
        }
        Some((spelling, _)) => Ok(spelling),
        None => Err(Error::new(format!("there is no function `{name}`"))
            .at(name)
            .hint(suggestion(name, others).map(|name| format!("did you mean `{name}`?")))),
    }
}

fn suggestion<'o>(name: &str, others: impl IntoIterator<Item = &'o str>) -> Option<String> {
    let conditional: Vec<_> = names(Kind::Aggregate).map(|name| format!("{name}If")).collect();
    let mut known: Vec<&str> = conditional.iter().map(String::as_str).collect();
    known
        .extend([Kind::Scalar, Kind::PerRow, Kind::Aggregate].into_iter().flat_map(names).map(|name| -> &str { name }));
    known.extend(others.into_iter().map(|name| -> &str { name }));
    closest(name, known).map(str::to_owned)
}

/// Whether `expr` is itself a call of this kind.
pub fn is(expr: Expr<'_>, wanted: Kind) -> bool {
    matches!(expr, Expr::Call(call) if kind(call.name) == Some(wanted))
}

/// Whether `expr` calls an aggregate anywhere.
pub fn aggregates(expr: Expr<'_>) -> bool {
    expr.any(&|node| is(node, Kind::Aggregate))
}

/// Whether `expr` gives one value for a row, and the same value for every row with equal columns.
pub fn is_plain(expr: Expr<'_>) -> bool {
    !expr.any(&|node| match node {
        Expr::Call(call) => call.name == "arrayJoin" || kind(call.name) != Some(Kind::Scalar),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn combinators_extend_only_aggregates() {
        for name in ["sumIf", "uniqArrayIf", "quantileMergeState", "groupArray", "sumMapOrNull"] {
            assert_eq!(kind(name), Some(Kind::Aggregate), "{name}");
        }
        assert_eq!(kind("nullIf"), Some(Kind::Scalar));
        assert_eq!(kind("lowerIf"), None);
        assert_eq!(kind("fileIf"), None);
    }

    #[test]
    fn the_short_cut_agrees_with_the_table() {
        assert!(REGISTRY.kinds.iter().all(|(name, listed)| kind(name) == Some(*listed)));
    }

    #[test]
    fn case_is_free_only_where_clickhouse_allows_it() {
        assert_eq!(resolve("COUNT", []).unwrap(), "count");
        let error = resolve("tostring", []).unwrap_err().to_string();
        assert_eq!(error, "there is no function `tostring`; did you mean `toString`?");
    }

    #[test]
    fn functions_that_reach_outside_are_refused() {
        for name in ["file", "dictGet", "joinGet", "hostName", "HOSTNAME", "getSetting", "sleep"] {
            assert!(resolve(name, []).is_err(), "{name}");
        }
    }
}
