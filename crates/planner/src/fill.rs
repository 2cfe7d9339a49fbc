//! `FILL`: the statement reads every bucket that has rows, and the plan says how to make up the others.

use foldhash::{HashMap, HashSet};
use jiff::tz::TimeZone;
use nitrox_language::functions::{self, Kind};
use nitrox_language::{Clauses, Error, Expr, Literal, Order, Query, Result, Source};

use crate::buckets::{Buckets, DEFAULT_GRANULARITY};
use crate::catalog::Meaning;
use crate::context::Planner;
use crate::physical::Select;
use crate::plan::{self, MAX_LIMIT};
use crate::resolve::Expanded;

/// A series is the rows that agree in every [`Filler::Key`]. The statement gives the series in order.
#[derive(Clone, Debug)]
pub struct Fill {
    /// The start of each bucket in Unix seconds, in the order of the answer.
    pub starts: Vec<i64>,
    /// What each column holds in an empty bucket.
    pub columns: Vec<Filler>,
    /// Whether the answer goes bucket by bucket, and not series by series.
    pub is_by_time: bool,
    /// These two count filled rows.
    pub offset: u64,
    pub limit: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filler {
    Time,
    Key,
    Zero,
    Null,
}

/// `word` is where the query says `FILL`.
pub(crate) fn plan<'a>(planner: &Planner<'a>, query: Query<'a>, word: &str) -> Result<(Select<'a>, Fill)> {
    let refuse = |why: &str| Error::new(format!("FILL {why}")).at(word);
    let (entity, table) = match query.source {
        Source::Entity(table) => (planner.entity(table.name)?, table),
        Source::Storage(table) => (planner.storage_entity(table.name)?, table),
        _ => return Err(refuse("works on one entity, and not on a join or a subquery")),
    };
    let mut expanded = Expanded::new(planner, query.clauses)?;
    let written = expanded.clauses_mut().clone();
    let mut logical = plan::logical_read(planner, expanded, entity, table.sample)?;
    if !written.having.is_empty() || written.limit_by.is_some() {
        return Err(refuse("cannot go with HAVING or LIMIT BY: a bucket that they drop would look empty"));
    }

    let draft = logical.draft();
    let is_bucket =
        |name: &&str| draft.entity.field(name).is_some_and(|field| matches!(field.meaning, Meaning::Bucket(_)));
    let name = written.group_by.iter().filter_map(|key| key.column()).find(is_bucket);
    let name = name.ok_or_else(|| refuse("needs a column of buckets in BY, such as `time`"))?;
    let (time, zone) = (Expr::Column(name), planner.zone.clone().unwrap_or(TimeZone::UTC));
    let buckets = Buckets::of(
        draft.entity,
        name,
        draft.range.clone(),
        written.granularity.unwrap_or(DEFAULT_GRANULARITY),
        &zone,
    )?;
    let mut starts = buckets.starts().map_err(|error| error.at(word))?;
    starts.retain(|_| !buckets.range.is_empty());

    let keys: HashSet<_> = written.group_by.iter().copied().collect();
    let columns = written.select.iter().zip(&draft.clauses.select).map(|(output, defined)| match output.expr {
        expr if expr == time => Ok(Filler::Time),
        expr if keys.contains(&expr) => Ok(Filler::Key),
        _ if is_zero(defined.expr) => Ok(Filler::Zero),
        _ if functions::aggregates(defined.expr) => Ok(Filler::Null),
        _ => Err(Error::new("with FILL, each column is in BY or is an aggregate").at(output.name)),
    });
    let columns = columns.collect::<Result<_>>()?;

    let (series, is_by_time, descending) = order(&written, time, &keys)?;
    if descending {
        starts.reverse();
    }
    let clauses = logical.clauses_mut();
    let defined: HashMap<_, _> = written.select.iter().zip(&clauses.select).map(|(a, b)| (a.expr, b.expr)).collect();
    if !keys.iter().all(|key| defined.contains_key(key)) {
        return Err(refuse("needs a name of its own for each column of BY"));
    }
    clauses.order_by = series.into_iter().map(|order| Order { expr: defined[&order.expr], ..order }).collect();
    // One row more than can be filled shows that there are too many.
    (clauses.limit, clauses.offset) = (Some(MAX_LIMIT + 1), 0);
    let fill = Fill { starts, columns, is_by_time, offset: written.offset, limit: written.limit.unwrap_or(MAX_LIMIT) };
    Ok((plan::finish(planner, logical)?, fill))
}

/// The order of the series, whether time comes before it, and whether time descends.
fn order<'a>(clauses: &Clauses<'a>, time: Expr<'a>, keys: &HashSet<Expr<'a>>) -> Result<(Vec<Order<'a>>, bool, bool)> {
    let (listed, is_by_time, descending) = match &clauses.order_by[..] {
        [] => (&[][..], true, false),
        [first, rest @ ..] if first.expr == time => (rest, true, first.descending),
        [rest @ .., last] if last.expr == time => (rest, false, last.descending),
        all => (all, false, false),
    };
    let mut unlisted: HashSet<_> = keys.iter().copied().filter(|key| *key != time).collect();
    let stray = listed.iter().find(|order| !unlisted.remove(&order.expr));
    // With keys left over, a time that comes last would still have to go before those.
    let is_between = !is_by_time && listed.len() < clauses.order_by.len() && !unlisted.is_empty();
    if let Some(expr) = stray.map(|order| order.expr).or(is_between.then_some(time)) {
        return Err(
            Error::new("with FILL, ORDER BY takes columns of BY, and `time` before or after all the others").near(expr)
        );
    }
    let others =
        clauses.group_by.iter().filter(|key| unlisted.remove(key)).map(|&expr| Order { expr, descending: false });
    Ok((listed.iter().copied().chain(others).collect(), is_by_time, descending))
}

/// Whether `expr` is surely 0 over no rows, if it is a number.
fn is_zero(expr: Expr<'_>) -> bool {
    let is_factor = |expr| match expr {
        Expr::Literal(Literal::Int(number)) => number != 0,
        Expr::Literal(Literal::Float(number)) => number.0 != 0.0,
        _ => false,
    };
    let Expr::Call(call) = expr else { return false };
    match (call.name, call.args) {
        ("plus" | "minus", &[a, b]) => is_zero(a) && is_zero(b),
        ("multiply", &[a, b]) if is_factor(a) => is_zero(b),
        ("multiply" | "divide" | "intDiv", &[a, b]) => is_zero(a) && is_factor(b),
        ("round" | "ifNull" | "toFloat64" | "toInt64" | "toUInt64", &[a, ..]) => is_zero(a),
        (name, _) => {
            let adds_up = ["count", "sum", "uniq"].iter().any(|family| name.starts_with(family));
            adds_up && !name.contains("OrNull") && functions::is(expr, Kind::Aggregate)
        }
    }
}
