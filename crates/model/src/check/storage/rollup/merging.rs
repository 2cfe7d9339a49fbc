//! Whether a rollup's table keeps what its view gives it.

use nitrox_language::{Error, Expr};
use nitrox_planner::catalog::{Engine, Rollup, Table};

use crate::source::Definition;
use crate::spec;

/// Checks that the table merges rows as the view groups them, and works out how long it keeps them.
pub(in crate::check) fn fit_to_table<'a>(
    definition: &Definition<spec::Storage>,
    rollup: Rollup<'a>,
    table: &Table<'a>,
) -> Rollup<'a> {
    let at = definition.at().key("table");
    let written = definition.spec.table.as_ref().map_or(0, |table| spec::OneOrMany::items(Some(&table.order_by)).len());
    match table.engine {
        Engine::Replacing(_) => at.key("engine").report(
            Error::new("this engine would keep one partial sum and drop the others")
                .hint("use `SummingMergeTree`".to_owned()),
        ),
        Engine::Summing | Engine::Aggregating if written == table.order_by.len() && !table.mixes_dimensions() => {
            for dimension in
                rollup.dimensions.iter().filter(|dimension| !table.order_by.contains(&Expr::Column(dimension.column)))
            {
                at.key("order_by").report(
                    Error::new(format!("merges would mix up rows that differ in `{}`", dimension.column))
                        .hint("add it to `order_by`".to_owned()),
                );
            }
        }
        _ => {}
    }
    for (key, parts) in [("order_by", table.order_by), ("partition_by", table.partition_by)] {
        for measure in rollup.measures {
            if let Some(index) = parts.iter().position(|part| part.any(&|node| node == Expr::Column(measure.column))) {
                at.key(key)
                    .item(index)
                    .fail(format!("`{}` is an aggregate, so it cannot be part of a key", measure.column));
            }
        }
    }
    for column in table.columns.iter().filter(|column| column.ttl.is_some()) {
        let at = definition.at().key("columns").key(column.name).key("ttl").name();
        at.fail("a rollup's columns cannot expire before its rows; give the table a `ttl`");
    }
    Rollup { retention: table.ttl.and_then(|ttl| retention(&rollup, ttl)), ..rollup }
}

/// The fewest seconds after the start of its bucket that a row lives, if the TTL says so plainly.
fn retention(rollup: &Rollup<'_>, ttl: Expr<'_>) -> Option<i64> {
    let ("plus", &[start, interval]) = ttl.call()? else { return None };
    let (unit, &[count]) = interval.call()? else { return None };
    rollup.buckets.iter().find(|bucket| start == Expr::Column(bucket.column))?;
    let hours = match unit {
        "toIntervalHour" => 1,
        "toIntervalDay" => 24,
        "toIntervalWeek" => 24 * 7,
        "toIntervalMonth" => 24 * 28,
        "toIntervalYear" => 24 * 365,
        _ => return None,
    };
    Some(i64::from(u32::try_from(count.as_int()?).ok()?) * hours * 3600)
}
