//! `tags[k] = 'v'` first asks the indexed array of hashes for that pair, which lets ClickHouse skip
//! granules without reading their tags.
//!
//! The condition itself stays. The hashes also match a later pair of a repeated key, while the
//! subscript means the first.

use nitrox_language::{Arena, Expr, Result};

use crate::catalog::Storage;
use crate::conditions::{Comparison, looked_up};
use crate::context::Planner;
use crate::validate::Draft;

/// Each value is a call for ClickHouse to analyse, and a filter of many passes most granules.
const MOST_VALUES: usize = 50;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let filter = &mut draft.clauses.filter;
    let probes: Vec<_> = filter.iter().filter_map(|c| implied(planner.arena, storage, *c)).collect();
    filter.splice(..0, probes);
    Ok(())
}

/// A test of hashes that holds whenever `condition` does.
fn implied<'a>(arena: &'a Arena, storage: &Storage<'a>, condition: Expr<'a>) -> Option<Expr<'a>> {
    if let Some(("or", branches)) = condition.call() {
        let probes: Option<Vec<_>> = branches.iter().map(|b| implied(arena, storage, *b)).collect();
        return probes.filter(|probes| probes.len() <= MOST_VALUES).map(|probes| arena.call("or", &probes));
    }
    let comparison = Comparison::of(condition)?;
    let values = comparison.choices_for(comparison.left)?;
    let subscript = looked_up(comparison.left)?;
    let index = Expr::Column(storage.column(subscript.column)?.hash_index?);
    // A key in brackets holds neither `=` nor `\`, the two that the stored hashes escape.
    let hash = |value: &Expr<'a>| {
        // An absent key also reads as the empty string.
        let value = value.as_str().filter(|value| !value.is_empty())?;
        let pair = arena.text(&format!("{}={value}", subscript.key));
        Some(arena.call("cityHash64", &[Expr::string(pair)]))
    };
    match values {
        [value] => Some(arena.call("has", &[index, hash(value)?])),
        [_, ..] if values.len() <= MOST_VALUES => {
            let hashes = values.iter().map(hash).collect::<Option<Vec<_>>>()?;
            Some(arena.call("hasAny", &[index, arena.call("array", &hashes)]))
        }
        _ => None,
    }
}
