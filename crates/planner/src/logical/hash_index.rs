//! On a column with `hash_index`, `tags[k] = 'v'` in a filter asks whether the row has that pair, and
//! `!=` whether it lacks it. The indexed hashes then answer alone, and no tag need be read.
//!
//! That differs from comparing the look-up only where a row repeats a key.

use nitrox_language::{Arena, Expr, Result};

use crate::Optimization;
use crate::catalog::Storage;
use crate::conditions::{Comparison, looked_up};
use crate::context::Planner;
use crate::physical::lookups::array;
use crate::validate::Draft;

/// Each value is a call for ClickHouse to analyse, and is compared with every hash of a row.
const MOST_HASHES: usize = 50;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    if !storage.properties.hash_index {
        return Ok(());
    }
    let (arena, by_hash) = (planner.arena, planner.allows(Optimization::HashIndex));
    draft.clauses.map_filter(|condition| {
        condition.transform_down(arena, &mut |node| Ok(on_pairs(arena, storage, node, by_hash)))
    })
}

fn on_pairs<'a>(arena: &'a Arena, storage: &Storage<'a>, node: Expr<'a>, by_hash: bool) -> Option<Expr<'a>> {
    let comparison = Comparison::of(node)
        .filter(|found| found.is_membership() || matches!(found.operator, "equals" | "notEquals"))?;
    let (subscript, values) = (looked_up(comparison.left)?, comparison.operands());
    let hashes = Expr::Column(storage.column(subscript.column).filter(|column| !column.absent_is_null)?.hash_index?);
    // The empty string is also what an absent key reads as.
    if values.is_empty() || !values.iter().all(|value| value.as_str().is_some_and(|text| !text.is_empty())) {
        return None;
    }
    // A key in brackets holds neither `=` nor `\`, the two that the stored hashes escape.
    let hash = |value: &Expr<'a>| {
        let pair = arena.concat(&[subscript.key, "=", value.as_str().unwrap_or_default()]);
        arena.call("cityHash64", &[Expr::string(pair)])
    };
    let has_pair = match values {
        [value] if by_hash => arena.call("has", &[hashes, hash(value)]),
        _ if by_hash && values.len() <= MOST_HASHES => {
            arena.call("hasAny", &[hashes, arena.call("array", arena.alloc_slice_fill_iter(values.iter().map(hash)))])
        }
        _ => {
            let is_key = arena.call("equals", &[Expr::Variable(KEY), Expr::string(subscript.key)]);
            let matches =
                arena.lambda(&[KEY, VALUE], arena.call("and", &[is_key, arena.one_of(Expr::Variable(VALUE), values)]));
            arena.call(
                "arrayExists",
                &[matches, array(arena, subscript.column, "key"), array(arena, subscript.column, "value")],
            )
        }
    };
    Some(if comparison.is_negated() { arena.call("not", &[has_pair]) } else { has_pair })
}

const KEY: &str = "`key";
const VALUE: &str = "`value";
