//! Storage selection: the first of an entity's storages that suits the query serves it.

mod rollup;

use crate::catalog::When;
use crate::context::Planner;
use crate::logical::Logical;
use crate::validate::Draft;

/// A read in the terms of the storage that serves it.
pub(crate) struct Routed<'a> {
    storage: usize,
    draft: Draft<'a>,
}

impl<'a> Routed<'a> {
    pub(crate) fn into_parts(self) -> (usize, Draft<'a>) {
        (self.storage, self.draft)
    }
}

pub(crate) fn choose<'a>(planner: &Planner<'a>, logical: Logical<'a>) -> Routed<'a> {
    let (context, mut draft) = (planner.context, logical.into_draft());
    for alternative in draft.entity.alternatives {
        let suits = match alternative.when {
            When::Eventual => !context.consistent,
            When::OlderThan(age) => draft.start.is_some_and(|start| start < context.now - age),
            When::ReferrerStartsWith(prefix) => context.referrer.starts_with(prefix),
            When::Exact => {
                let translated = rollup::translate(planner, alternative.storage, &draft);
                translated.map(|clauses| draft.clauses = clauses).is_ok()
            }
        };
        if suits {
            return Routed { storage: alternative.storage, draft };
        }
    }
    Routed { storage: draft.entity.storage, draft }
}
