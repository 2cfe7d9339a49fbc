//! Every read of an entity with a time column bounds it on both sides.

use std::ops::Range;

use nitrox_language::{Error, Expr, Result, time};

use crate::catalog::Entity;
use crate::conditions::Comparison;

/// The tightest range that `filter` sets on `column`, by that name or another.
pub(super) fn find(entity: &Entity<'_>, column: &str, filter: &[Expr<'_>]) -> Result<Range<i64>> {
    let (mut start, mut end, mut listed, mut mention) = (None, None::<i64>, None, Expr::NULL);
    let stored = entity.stored_as(column);
    for comparison in filter.iter().filter_map(|condition| Comparison::of(*condition)) {
        if !matches!(comparison.left, Expr::Column(name) if entity.stored_as(name) == stored) {
            continue;
        }
        mention = comparison.left;
        let times: Vec<_> =
            comparison.operands().iter().map(|t| t.as_datetime()).collect::<Option<_>>().unwrap_or_default();
        let Some((&earliest, &latest)) = times.iter().min().zip(times.iter().max()) else { continue };
        match comparison.operator {
            "greaterOrEquals" => start = start.max(Some(earliest)),
            "less" => end = Some(end.map_or(earliest, |end| end.min(earliest))),
            "equals" | "in" => listed = Some(earliest..latest + 1),
            _ => {}
        }
    }
    let missing = |sign: &str| {
        Error::new(format!("Missing {sign} condition with a datetime literal on column {column}"))
            .near(mention)
            .hint(format!("add `AND {column} {sign} toDateTime('2024-01-02T03:04:05')` to WHERE"))
    };
    match (listed, start, end) {
        (Some(listed), ..) => Ok(listed),
        (_, None, _) => Err(missing(">=")),
        (_, _, None) => Err(missing("<")),
        (_, Some(start), Some(end)) if start > end => {
            let (start, end) = (time::display(start), time::display(end));
            Err(Error::new(format!("the time range starts at {start}, after its end at {end}")).near(mention))
        }
        (_, Some(start), Some(end)) => Ok(start..end),
    }
}
