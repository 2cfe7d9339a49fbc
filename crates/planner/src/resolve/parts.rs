//! An entity that is made of parts hands a query to the one part that it is about.

use nitrox_language::Expr;

use super::Expanded;
use crate::catalog::{Entity, Parts};
use crate::conditions::Comparison;
use crate::context::Planner;

/// The entity that answers for `entity`: one of its parts, or itself. Asked through a dataset that
/// does not list it, it always answers itself.
pub(crate) fn part_for<'a>(planner: &Planner<'a>, entity: &'a Entity<'a>, query: &Expanded<'a>) -> &'a Entity<'a> {
    let Some(parts) = entity.parts.filter(|_| planner.context.dataset.entities.contains(&entity.name)) else {
        return entity;
    };
    let entities = planner.catalog.entities;
    let has_every_name =
        |part: &usize| !query.clauses.exprs().any(|expr| expr.any(&|node| entities[*part].absent.covers(node)));
    let all = parts.named.iter().map(|(_, part)| *part).chain([parts.otherwise]);
    let chosen = (by_condition(parts, &query.clauses.filter).map(|part| (part, "the conditions leave no other rows")))
        .or_else(|| {
            the_only(all.filter(has_every_name)).map(|part| (part, "it alone has every column and function used"))
        });
    let Some((part, why)) = chosen else { return entity };
    planner.note(|| format!("`{}` answers for `{}`: {why}", entities[part].name, entity.name));
    &entities[part]
}

fn by_condition(parts: Parts<'_>, filter: &[Expr<'_>]) -> Option<usize> {
    let values = |wanted| {
        filter.iter().filter_map(|condition| Comparison::of(*condition)).filter_map(move |comparison| {
            comparison
                .right
                .as_str()
                .filter(|_| comparison.operator == wanted && comparison.left == Expr::Column(parts.column))
        })
    };
    if parts.named.iter().all(|(value, _)| values("notEquals").any(|excluded| excluded == *value)) {
        return Some(parts.otherwise);
    }
    let part = |value| parts.named.iter().find(|(named, _)| *named == value).map_or(parts.otherwise, |(_, part)| *part);
    the_only(values("equals").map(part))
}

fn the_only(mut parts: impl Iterator<Item = usize>) -> Option<usize> {
    parts.next().filter(|first| parts.all(|other| other == *first))
}
