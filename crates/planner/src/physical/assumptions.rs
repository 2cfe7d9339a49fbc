//! Drops the conditions that hold for every row of the storage.

use nitrox_language::Result;

use crate::catalog::Storage;
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(_: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    draft.clauses.filter.retain(|condition| !storage.assumptions.contains(condition));
    Ok(())
}
