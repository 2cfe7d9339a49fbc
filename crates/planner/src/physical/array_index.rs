//! A condition that needs an indexed array to hold some value also says so as `has(array, value)`,
//! which is the form that ClickHouse looks up in a Bloom filter.

use nitrox_language::{Arena, Expr, Result};

use super::lookups;
use crate::catalog::Storage;
use crate::conditions::{Comparison, looked_up};
use crate::context::Planner;
use crate::validate::Draft;

/// A filter of many values passes most granules.
const MOST_VALUES: usize = 50;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let is_indexed = |array| storage.table.has_bloom_filter(array);
    let (arena, mut probes) = (planner.arena, Vec::new());
    for condition in &mut draft.clauses.filter {
        let Some(comparison) = Comparison::of(*condition) else { continue };
        match comparison.left.call() {
            Some(("has" | "hasAny", &[array, _]))
                if is_indexed(array) && comparison.choices_for(comparison.left) == Some(&[Expr::int(1)]) =>
            {
                *condition = comparison.left;
            }
            _ => probes.extend(needed(arena, storage, comparison).filter(|(array, _)| is_indexed(*array))),
        }
    }
    let test = |(array, values): (Expr<'a>, Vec<Expr<'a>>)| match values[..] {
        [value] => arena.call("has", &[array, value]),
        _ => arena.call("hasAny", &[array, arena.call("array", &values)]),
    };
    draft.clauses.filter.splice(..0, probes.into_iter().map(test));
    Ok(())
}

/// An array, and values of which it holds one in every row that passes `comparison`.
fn needed<'a>(
    arena: &'a Arena,
    storage: &Storage<'a>,
    comparison: Comparison<'a>,
) -> Option<(Expr<'a>, Vec<Expr<'a>>)> {
    if let Some(("arrayJoin", &[array])) = comparison.left.call() {
        // `=` would convert a literal of another type, and `has` would not.
        let is_number = storage.column_of(array)?.ty.item()?.is_integer();
        let fits = |value: &Expr<'a>| {
            if is_number { value.as_int().is_some_and(|number| number >= 0) } else { value.as_str().is_some() }
        };
        let values = comparison.choices_for(comparison.left)?;
        return ((1..=MOST_VALUES).contains(&values.len()) && values.iter().all(fits))
            .then(|| (array, values.to_vec()));
    }
    // A key that is absent reads as the empty string.
    let subscript = looked_up(comparison.left)
        .filter(|_| comparison.operator == "notEquals" && comparison.right == Expr::string(""))?;
    let key = lookups::key(storage.column(subscript.column)?.ty, subscript).ok()?;
    Some((lookups::array(arena, subscript.column, "key"), vec![key]))
}
