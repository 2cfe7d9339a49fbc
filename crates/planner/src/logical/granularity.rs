//! A rollup with several granularities holds everything several times, so a query reads just one:
//! the longest that divides what it asks for, in `GRANULARITY` or as `granularity = n`.

use nitrox_language::{Error, Expr, Result};

use crate::catalog::{Granularities, Storage};
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let stored = storage.rollup.as_ref().and_then(|rollup| rollup.granularities);
    let Some(stored) = stored.filter(|_| draft.entity.picks_granularity) else { return Ok(()) };
    let (arena, clauses) = (planner.arena, &mut draft.clauses);
    let mut named = None;
    clauses.map_filter(|condition| {
        condition.transform_down(arena, &mut |node| match node.call() {
            Some(("equals", &[column, asked]))
                if column == Expr::Column(stored.column)
                    && let Some(asked) = asked.as_int() =>
            {
                named = Some(column);
                Ok(Some(stored.only(arena, code(stored, asked)?)))
            }
            _ => Ok(None),
        })
    })?;
    match (named, clauses.granularity) {
        (Some(column), Some(_)) => {
            return Err(Error::new("the granularity is given both in WHERE and in GRANULARITY").near(column));
        }
        (Some(_), None) => {}
        (None, asked) => clauses.filter.push(stored.only(arena, code(stored, asked.unwrap_or(stored.default).into())?)),
    }
    Ok(())
}

/// The column's value for a request, which is in seconds or is such a value already.
fn code(stored: Granularities<'_>, asked: i128) -> Result<u32> {
    let levels = || stored.levels.iter();
    let level = levels().find(|(_, code)| asked == (*code).into());
    let level = level.or_else(|| levels().find(|(seconds, _)| asked > 0 && asked % i128::from(*seconds) == 0));
    level.map(|(_, code)| *code).ok_or_else(|| {
        let seconds: Vec<_> = levels().rev().map(|(seconds, _)| seconds).collect();
        Error::new(format!("the granularity must be a multiple of one of {seconds:?}"))
    })
}
