//! Every read of an entity with a time column bounds it on both sides.

use nitrox_language::{Error, Expr, Result, time};

use crate::conditions::Comparison;

/// The start of the tightest range that `filter` sets on `column`.
pub(super) fn start(column: &str, filter: &[Expr<'_>]) -> Result<i64> {
    let (mut start, mut end, mut earliest_listed, mut mention) = (None, None::<i64>, None, Expr::NULL);
    for comparison in filter.iter().filter_map(|condition| Comparison::of(*condition)) {
        if comparison.left != Expr::Column(column) {
            continue;
        }
        mention = comparison.left;
        let times: Option<Vec<_>> = comparison.operands().iter().map(|t| t.as_datetime()).collect();
        let Some(earliest) = times.into_iter().flatten().min() else { continue };
        match comparison.operator {
            "greaterOrEquals" => start = start.max(Some(earliest)),
            "less" => end = Some(end.map_or(earliest, |end| end.min(earliest))),
            "equals" | "in" => earliest_listed = Some(earliest),
            _ => {}
        }
    }
    let missing = |sign: &str| {
        Error::new(format!("Missing {sign} condition with a datetime literal on column {column}"))
            .near(mention)
            .hint(format!("add `AND {column} {sign} toDateTime('2024-01-02T03:04:05')` to WHERE"))
    };
    match (earliest_listed, start, end) {
        (Some(earliest), ..) => Ok(earliest),
        (_, None, _) => Err(missing(">=")),
        (_, _, None) => Err(missing("<")),
        (_, Some(start), Some(end)) if start > end => {
            let (start, end) = (time::display(start), time::display(end));
            Err(Error::new(format!("the time range starts at {start}, after its end at {end}")).near(mention))
        }
        (_, Some(start), _) => Ok(start),
    }
}
