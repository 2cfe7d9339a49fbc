//! Which cluster serves a read. A statement runs on one cluster, so all of its reads must agree.

use std::ops::RangeInclusive;

use nitrox_language::{Error, Expr, Result};

use crate::catalog::Storage;
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

/// Where a storage's rows are.
#[derive(Clone, Debug)]
pub enum Place<'a> {
    Whole(Site),
    Sliced {
        /// The column by which rows are sliced as they are ingested.
        by: &'a str,
        /// This storage's name for that column, unless it is a rollup that does not keep it.
        column: Option<&'a str>,
        /// Each with the values that it holds, modulo 256.
        slices: Vec<(RangeInclusive<u8>, Site)>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Site {
    /// A number of the caller's, which comes back in the plan.
    pub cluster: usize,
    /// Whether rows are read through the `Distributed` table.
    pub is_distributed: bool,
}

pub(crate) fn locate<'a>(planner: &Planner<'a>, index: usize, draft: &Draft<'a>) -> Result<Site> {
    let storage = &planner.catalog.storages[index];
    let site = match planner.context.places.get(index) {
        None => Site::default(),
        Some(Place::Whole(site)) => *site,
        Some(Place::Sliced { by, column: Some(column), slices }) => slice(storage, draft, by, column, slices)?,
        Some(Place::Sliced { by, column: None, .. }) => {
            let name = storage.name;
            return Err(Error::new(format!("`{name}` is sliced by `{by}` and does not keep it, so it cannot be read")));
        }
    };
    if planner.cluster.replace(Some(site.cluster)).is_some_and(|earlier| earlier != site.cluster) {
        let message = format!("the query reads `{}` on another cluster or slice than its other parts", storage.name);
        return Err(Error::new(message).hint("ask for each part by itself".to_owned()));
    }
    Ok(site)
}

fn slice<'a>(
    storage: &Storage<'_>,
    draft: &Draft<'a>,
    by: &str,
    column: &str,
    slices: &[(RangeInclusive<u8>, Site)],
) -> Result<Site> {
    let locate = |value: &Expr<'_>| {
        let value = value.as_int()?;
        slices.iter().find(|(held, _)| held.contains(&(value as u8))).map(|(_, site)| (value, *site))
    };
    let mut problem = format!("the query must name its `{column}` with = or IN");
    let conditions = draft.tenants.conditions().iter().chain(&draft.clauses.filter);
    for comparison in conditions.filter_map(|condition| Comparison::of(*condition)) {
        let choices = comparison.choices_for(Expr::Column(column));
        let Some(located) = choices.and_then(|values| values.iter().map(locate).collect::<Option<Vec<_>>>()) else {
            continue;
        };
        // No row meets an empty list, on any slice.
        let Some(&(first, site)) = located.first() else { return Ok(slices[0].1) };
        match located.iter().find(|(_, other)| *other != site) {
            None => return Ok(site),
            Some((other, _)) => problem = format!("{first} and {other} are in different slices"),
        }
    }
    Err(Error::new(format!("`{}` is sliced by `{by}`, and {problem}", storage.name))
        .hint("send one query for each slice".to_owned()))
}
