//! Storage selection: the first of an entity's storages that suits the query serves it.

mod rollup;

use std::fmt;

use nitrox_language::{Error, Result};

use crate::Optimization;
use crate::catalog::{Alternative, When};
use crate::context::Planner;
use crate::logical::Logical;
use crate::validate::{self, Draft};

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

pub(crate) fn choose<'a>(planner: &Planner<'a>, logical: Logical<'a>) -> Result<Routed<'a>> {
    let mut draft = logical.into_draft();
    let (entity, name) = (draft.entity, |storage: usize| planner.catalog.storages[storage].name);
    for &Alternative { storage, when } in entity.alternatives {
        match try_serving(planner, storage, when, &mut draft) {
            Ok(why) => {
                planner.note(|| format!("the storage `{}` serves: {why}", name(storage)));
                planner.observe("rollups", &draft);
                return Ok(Routed { storage, draft });
            }
            Err(why) => planner.note(|| format!("the storage `{}` is passed over: {why}", name(storage))),
        }
    }
    let length = draft.range.as_ref().map_or(0, |range| range.end - range.start);
    if let Some(longest) = entity.longest_range.filter(|longest| length > *longest) {
        let error = Error::new(format!("a query that needs single rows can span {} hours", longest / 3600));
        return Err(validate::in_entity(entity)(
            error.hint("shorten the range, or use a longer GRANULARITY".to_owned()),
        ));
    }
    planner.note(|| format!("the storage `{}` serves: it is the entity's own", name(entity.storage)));
    Ok(Routed { storage: entity.storage, draft })
}

/// Says why the storage can serve, and puts `draft` in its terms, or says why it cannot.
fn try_serving<'a>(
    planner: &Planner<'a>,
    storage: usize,
    when: When<'a>,
    draft: &mut Draft<'a>,
) -> std::result::Result<&'static str, Refusal> {
    let context = &planner.context;
    let is_older = |age: i64| draft.range.as_ref().is_some_and(|range| range.start < context.now - age);
    let why_not = match when {
        When::Eventual if context.consistent => "the query is consistent",
        When::Eventual => return Ok("the query need not see the latest writes"),
        When::OlderThan(age) if is_older(age) => return Ok("the range starts long enough ago"),
        When::OlderThan(_) => "the range starts too recently",
        When::ReferrerStartsWith(prefix) if context.referrer.starts_with(prefix) => {
            return Ok("the referrer asks for it");
        }
        When::ReferrerStartsWith(_) => "the referrer does not ask for it",
        When::Exact if !planner.allows(Optimization::Rollups) => "rollups are disabled",
        When::Exact if context.flags.incomplete_in(&planner.catalog.storages[storage]).is_some() => {
            "it is not complete"
        }
        When::Exact | When::ExactButForRange => {
            let is_exact = when == When::Exact;
            draft.clauses = rollup::translate(planner, storage, draft, is_exact).map_err(Refusal::Query)?;
            return Ok(if is_exact { "it gives exactly the same answer" } else { "it has what the query needs" });
        }
    };
    Err(Refusal::Circumstance(why_not))
}

/// Why a storage is passed over. That is common, so it costs nothing to say unless an explanation is wanted.
enum Refusal {
    Circumstance(&'static str),
    Query(Error),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Circumstance(why) => f.write_str(why),
            Self::Query(error) => error.fmt(f),
        }
    }
}
