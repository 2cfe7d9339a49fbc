//! Logical rules: they give a query its meaning, and leave it in the terms of the entity's own
//! storage. Whichever storage serves the query must give the answer that this one would.

mod absent_names;
mod array_comparisons;
mod definitions;
mod granularity;
mod hash_index;
mod presentation;
mod promoted_keys;
mod states;
mod time_literals;
mod time_zone;

use nitrox_language::{Clauses, Result};

pub(crate) use self::array_comparisons::is_joined;
pub use self::definitions::substitute;
pub use self::promoted_keys::promote_keys;
pub(crate) use self::time_literals::{read_times, time_type};
use crate::catalog::Storage;
use crate::confine::private;
use crate::context::Planner;
use crate::validate::{Draft, Validated};

pub(crate) struct Logical<'a>(Draft<'a>);

impl<'a> Logical<'a> {
    pub(crate) fn into_draft(self) -> Draft<'a> {
        self.0
    }

    pub(crate) fn draft(&self) -> &Draft<'a> {
        &self.0
    }

    /// For a join, which takes over what cannot be worked out in one of its sides, and for `FILL`.
    pub(crate) fn clauses_mut(&mut self) -> &mut Clauses<'a> {
        &mut self.0.clauses
    }
}

/// A rewrite of a read, given the storage whose columns it names or is about to.
pub(crate) type Rule = for<'a> fn(&Planner<'a>, &Storage<'a>, &mut Draft<'a>) -> Result<()>;

/// The first four need the entity's names and types. `definitions` trades those for the storage's.
const RULES: [(&str, Rule); 10] = [
    ("absent_names", absent_names::apply),
    ("time_literals", time_literals::apply),
    ("array_comparisons", array_comparisons::apply),
    ("time_zone", time_zone::apply),
    ("definitions", definitions::apply),
    ("states", states::apply),
    ("granularity", granularity::apply),
    ("promoted_keys", promoted_keys::apply),
    ("hash_index", hash_index::apply),
    ("presentation", presentation::apply),
];

pub(crate) fn rewrite<'a>(planner: &Planner<'a>, validated: Validated<'a>) -> Result<Logical<'a>> {
    let mut draft = validated.into_draft();
    let storage = &planner.catalog.storages[draft.entity.storage];
    for (name, rule) in RULES {
        rule(planner, storage, &mut draft)?;
        planner.observe(name, &draft);
    }
    private::check(planner, storage, &draft.clauses)?;
    Ok(Logical(draft))
}
