//! Physical rules: they fit a query to the table that serves it.

mod array_pairs;
mod assumptions;
mod hash_index;
mod lookups;
mod prewhere;
mod select;

use nitrox_language::Result;

pub(crate) use self::lookups::lower_lookups;
pub(crate) use self::select::{From, Select, TableRead};
use crate::catalog::Engine;
use crate::context::Planner;
use crate::logical::Rule;
use crate::plan::Read;
use crate::selection::Routed;

/// `lookups` is last because the others look for the subscripts that it removes.
const RULES: [Rule; 4] = [assumptions::apply, array_pairs::apply, hash_index::apply, lookups::apply];

pub(crate) fn rewrite<'a>(planner: &Planner<'a>, routed: Routed<'a>) -> Result<Select<'a>> {
    let (index, mut draft) = routed.into_parts();
    let storage = &planner.catalog.storages[index];
    RULES.iter().try_for_each(|rule| rule(planner, storage, &mut draft))?;
    draft.clauses.filter.extend(storage.filter);

    let r#final = storage.r#final || planner.context.consistent && matches!(storage.table.engine, Engine::Replacing(_));
    // PREWHERE runs before FINAL, where it could let the old version of a row through.
    let prewhere = if r#final { Vec::new() } else { prewhere::take(storage, &mut draft.clauses) };
    let read = Read { storage: index, sample: draft.sample, r#final };
    let table = TableRead { name: storage.table.name, read, tenants: draft.tenants, prewhere };
    Ok(Select::of_table(table, draft.clauses))
}
