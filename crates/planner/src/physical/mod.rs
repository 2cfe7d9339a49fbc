//! Physical rules: they fit a query to the table that serves it.

mod array_index;
mod array_pairs;
mod assumptions;
mod casts;
pub(crate) mod lookups;
pub(crate) mod precise_times;
mod prewhere;
mod select;
mod slice_first;

use nitrox_language::{Clauses, Result};

pub(crate) use self::select::{From, Input, JoinKind, Select, TableRead};
use crate::confine::shield;
use crate::context::Planner;
use crate::logical::Rule;
use crate::plan::Read;
use crate::selection::Routed;
use crate::{Optimization, flags, placement};

/// The later ones replace what the earlier ones look for: casts, `arrayJoin` and subscripts.
const RULES: [(&str, Option<Optimization>, Rule); 8] = [
    ("double_casts", None, casts::merge),
    ("casts", Some(Optimization::Casts), casts::apply),
    ("assumptions", Some(Optimization::Assumptions), assumptions::apply),
    ("slice_first", Some(Optimization::SliceFirst), slice_first::apply),
    ("array_index", Some(Optimization::ArrayIndex), array_index::apply),
    ("array_pairs", None, array_pairs::apply),
    ("precise_times", None, precise_times::apply),
    ("lookups", None, lookups::apply),
];

pub(crate) fn rewrite<'a>(planner: &Planner<'a>, routed: Routed<'a>) -> Result<Select<'a>> {
    let (index, mut draft) = routed.into_parts();
    let storage = &planner.catalog.storages[index];
    let site = placement::locate(planner, index, &draft)?;
    for (name, optimization, rule) in RULES {
        if optimization.is_none_or(|optimization| planner.allows(optimization)) {
            rule(planner, storage, &mut draft)?;
            planner.observe(name, &draft);
        }
    }
    draft.clauses.filter.extend(storage.filter);

    let r#final = storage.r#final || planner.context.consistent && storage.table.engine.keeps_versions();
    let r#final = flags::apply(planner, storage, &mut draft, r#final);
    if draft.tenants.confines() {
        shield::read(planner.arena, storage, &mut draft.clauses)?;
    }
    // PREWHERE runs before FINAL, where it could let the old version of a row through.
    let early = !r#final && !draft.tenants.confines() && planner.allows(Optimization::Prewhere);
    let prewhere = if early { prewhere::take(storage, &mut draft.clauses) } else { Vec::new() };
    let Clauses { select, group_by, .. } = &draft.clauses;
    let only_counts =
        group_by.is_empty() && select.iter().all(|output| matches!(output.expr.call(), Some(("count", _))));
    let read = Read { storage: index, site, sample: draft.sample, r#final, only_counts };
    Ok(Select::of_table(read.table(planner.catalog), read, prewhere, draft))
}
