//! A rollup: a storage whose rows sum up those of another.

use nitrox_language::{Arena, Call, Expr};

use super::Grain;

/// How a storage's rows are made from those of another, and how to read them in its place.
#[derive(Clone, Copy, Debug)]
pub struct Rollup<'a> {
    pub source: usize,
    /// The name of the materialized view.
    pub view: &'a str,
    /// The conditions that a row of the source must meet to be counted.
    pub conditions: &'a [Expr<'a>],
    pub dimensions: &'a [Derived<'a>],
    pub measures: &'a [Derived<'a>],
    /// The measures that hold the state of an aggregate, and not a plain sum.
    pub states: &'a [State<'a>],
    pub granularities: Option<Granularities<'a>>,
    pub buckets: &'a [Bucket<'a>],
    /// The measure that counts the rows which were first inserted.
    pub row_count: Option<&'a str>,
    /// For how many seconds rows are sure to be kept, if they expire.
    pub retention: Option<i64>,
}

impl Rollup<'_> {
    /// Whether it has its source's column `name`, unchanged and by that name.
    pub(crate) fn keeps(&self, name: &str) -> bool {
        self.dimensions.iter().any(|kept| kept.column == name && kept.from == Expr::Column(name))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Derived<'a> {
    pub column: &'a str,
    /// The expression over the source that fills the column.
    pub from: Expr<'a>,
    /// The expression over the rollup that gives the value and type of `from`, if one is known.
    pub read: Option<Expr<'a>>,
}

/// A dimension that cuts a time column of the source.
#[derive(Clone, Copy, Debug)]
pub struct Bucket<'a> {
    pub source: &'a str,
    pub column: &'a str,
    /// `None` where it is the row's granularity.
    pub grain: Option<Grain>,
    /// The bucket's start, as a `DateTime`.
    pub start: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct State<'a> {
    pub column: &'a str,
    /// The aggregate over the source.
    pub call: &'a Call<'a>,
    /// Its arguments as the definition names them, which is how an entity over the rollup knows them.
    pub named_args: &'a [Expr<'a>],
}

/// The rollup holds each row of its source once for each of several spans of time.
#[derive(Clone, Copy, Debug)]
pub struct Granularities<'a> {
    /// The column that says which span a row is for.
    pub column: &'a str,
    /// The seconds in each span, with the column's value for it, longest first.
    pub levels: &'a [(u32, u32)],
    /// The seconds for a query that names none.
    pub default: u32,
}

impl<'a> Bucket<'a> {
    /// Puts a time that no bucket can hold into the first or the last, so that it does not wrap around into another.
    pub fn hold(arena: &'a Arena, time: Expr<'a>) -> Expr<'a> {
        arena.call("least", &[arena.call("greatest", &[time, Expr::datetime(0)]), Expr::datetime(u32::MAX.into())])
    }
}

impl<'a> State<'a> {
    /// What `call` is over the column, if the state holds enough for it. The caller has matched the
    /// arguments, and `condition` is any that `call` has besides.
    pub fn merge(&self, arena: &'a Arena, call: &Call<'a>, condition: Option<Expr<'a>>) -> Option<Expr<'a>> {
        let name = if condition.is_some() { call.name.strip_suffix("If")? } else { call.name };
        // The state of quantiles is the same whatever their levels, and however many.
        let as_plural = name.strip_prefix("quantile").filter(|_| self.is_quantile());
        let same_family =
            |rest: &str| self.call.name["quantile".len()..].trim_start_matches('s') == rest.trim_start_matches('s');
        if name != self.call.name && !as_plural.is_some_and(same_family) {
            return None;
        }
        // Over a rollup of a rollup, the call merges already.
        let function = arena.concat(&[name.trim_end_matches("Merge"), "Merge", condition.map_or("", |_| "If")]);
        let parameters = if self.is_quantile() { call.parameters } else { self.call.parameters };
        let column = Expr::Column(self.column);
        Some(match condition {
            Some(condition) => arena.curried(function, parameters, &[column, condition]),
            None => arena.curried(function, parameters, &[column]),
        })
    }

    pub(crate) fn is_quantile(&self) -> bool {
        // The first parameter of the `GK` ones is their accuracy.
        self.call.name.starts_with("quantile") && !self.call.name.contains("GK")
    }

    /// If `call` starts with `args`: the one argument that it has after them, if any.
    pub(crate) fn condition_after(call: &Call<'a>, args: &[Expr<'a>]) -> Option<Option<Expr<'a>>> {
        match call.args.strip_prefix(args)? {
            [] => Some(None),
            &[condition] => Some(Some(condition)),
            _ => None,
        }
    }
}

impl<'a> Granularities<'a> {
    /// The condition that keeps the rows of one level.
    pub(crate) fn only(&self, arena: &'a Arena, code: u32) -> Expr<'a> {
        arena.call("equals", &[Expr::Column(self.column), Expr::int(code)])
    }
}
