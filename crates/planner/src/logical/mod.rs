//! Logical rules: they give a query its meaning, and leave it in the terms of the entity's own
//! storage. Whichever storage serves the query must give the answer that this one would.

mod array_comparisons;
mod definitions;
mod presentation;
mod promoted_keys;
mod time_literals;

use nitrox_language::Result;

pub(crate) use self::array_comparisons::is_joined;
pub use self::definitions::substitute;
pub use self::promoted_keys::promote_keys;
use crate::catalog::Storage;
use crate::context::Planner;
use crate::validate::{Draft, Validated};

pub(crate) struct Logical<'a>(Draft<'a>);

impl<'a> Logical<'a> {
    pub(crate) fn into_draft(self) -> Draft<'a> {
        self.0
    }
}

/// A rewrite of a read, given the storage whose columns it names or is about to.
pub(crate) type Rule = for<'a> fn(&Planner<'a>, &Storage<'a>, &mut Draft<'a>) -> Result<()>;

/// The first two need the entity's types. `definitions` then trades its names for the storage's.
const RULES: [Rule; 5] =
    [time_literals::apply, array_comparisons::apply, definitions::apply, promoted_keys::apply, presentation::apply];

pub(crate) fn rewrite<'a>(planner: &Planner<'a>, validated: Validated<'a>) -> Result<Logical<'a>> {
    let mut draft = validated.into_draft();
    let storage = &planner.catalog.storages[draft.entity.storage];
    RULES.iter().try_for_each(|rule| rule(planner, storage, &mut draft))?;
    Ok(Logical(draft))
}
