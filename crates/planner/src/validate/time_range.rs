//! Every read of an entity with a time column bounds it on both sides.

use std::ops::Range;

use nitrox_language::{Error, Expr, Result, time};

use crate::catalog::Entity;
use crate::conditions::Comparison;

/// The tightest range that `filter` sets on `column`, by that name or another.
pub(super) fn find(entity: &Entity<'_>, column: &str, filter: &[Expr<'_>]) -> Result<Range<i64>> {
    let (mut start, mut end, mut listed) = (None, None::<i64>, None);
    let is_column = |expr: &Expr<'_>| matches!(*expr, Expr::Column(name) if name == column || entity.stored_as(name) == entity.stored_as(column));
    let comparisons = || filter.iter().filter_map(|condition| Comparison::of(*condition));
    for comparison in comparisons() {
        let Some((earliest, latest)) = extremes(comparison.operands()).filter(|_| is_column(&comparison.left)) else {
            continue;
        };
        match comparison.operator {
            "greaterOrEquals" => start = start.max(Some(earliest)),
            "less" => end = Some(end.map_or(earliest, |end| end.min(earliest))),
            "equals" | "in" => listed = Some(earliest..latest + 1),
            _ => {}
        }
    }
    let mention = || comparisons().map(|comparison| comparison.left).rfind(is_column).unwrap_or(Expr::NULL);
    let missing = |sign: &str| {
        Error::new(format!("Missing {sign} condition with a datetime literal on column {column}"))
            .near(mention())
            .hint(format!("add `AND {column} {sign} toDateTime('2024-01-02T03:04:05')` to WHERE"))
    };
    match (listed, start, end) {
        (Some(listed), ..) => Ok(listed),
        (_, None, _) => Err(missing(">=")),
        (_, _, None) => Err(missing("<")),
        (_, Some(start), Some(end)) if start > end => {
            let (start, end) = (time::display(start), time::display(end));
            Err(Error::new(format!("the time range starts at {start}, after its end at {end}")).near(mention()))
        }
        (_, Some(start), Some(end)) => Ok(start..end),
    }
}

/// The earliest and the latest of `times`, if each is a literal.
fn extremes(times: &[Expr<'_>]) -> Option<(i64, i64)> {
    let first = times.first()?.as_datetime()?;
    times.iter().try_fold((first, first), |(earliest, latest), time| {
        time.as_datetime().map(|time| (earliest.min(time), latest.max(time)))
    })
}
