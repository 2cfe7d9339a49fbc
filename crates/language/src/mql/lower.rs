//! A formula as a query: one read where its series share an entity and their keys, and else a join of a
//! subquery for each. Either way, a bucket that any series lacks is not in the result.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::context::Context;
use super::{Formula, SERIES, Schema, Series};
use crate::functions::{self, Kind};
use crate::{Arena, Call, Clauses, Error, Expr, Order, Output, Query, Result, Source, Table, did_you_mean};

const VALUE: &str = "aggregate_value";
const TIME: &str = "time";

/// The aggregates that have a `_weighted` form, which makes up for sampling.
const EXTRAPOLATED: [&str; 4] = ["avg", "sum", "count", "quantiles"];

pub(super) fn lower<'a>(
    arena: &'a Arena,
    mut formula: Formula<'a>,
    context: &Context<'a>,
    schema: &Schema<'a>,
) -> Result<Query<'a>> {
    for series in formula.series.iter_mut().filter(|series| series.by.len() > 1) {
        let mut seen = HashSet::default();
        series.by.retain(|key| seen.insert(*key));
    }
    check_groupings(&formula.series)?;
    if let Some(outer) = formula.expr.find(&|node| functions::is(node, Kind::Aggregate)) {
        return Err(Error::new("an aggregate takes one metric and nothing else").near(outer));
    }
    let lowering = Lowering { arena, context, schema };
    let parts = formula.series.iter().map(|series| lowering.series(series)).collect::<Result<Vec<_>>>()?;

    let is_alike = |part: &Part<'a>| {
        part.query.source == parts[0].query.source
            && part.query.clauses.group_by.len() == parts[0].query.clauses.group_by.len()
    };
    // Only ClickHouse's own aggregates are sure to take a condition.
    let is_builtin =
        |series: &Series<'_>| series.aggregate.is_some_and(|call| functions::kind(call.name) == Some(Kind::Aggregate));
    let is_one_read = parts.len() == 1 || parts.iter().all(is_alike) && formula.series.iter().all(is_builtin);
    let (mut query, values) = if is_one_read { as_one_read(arena, parts)? } else { as_join(arena, parts) };

    let mut values = values.into_iter();
    let expr = formula.expr.transform_down(arena, &mut |node| Ok(if node == SERIES { values.next() } else { None }))?;
    let clauses = &mut query.clauses;
    clauses.select[0] = Output { name: VALUE, expr };
    let by_time = context.interval.and(clauses.select.last()).map(|time| Order { expr: time.expr, descending: false });
    clauses.order_by.extend(by_time.or(context.descending.map(|descending| Order { expr, descending })));
    (clauses.limit, clauses.offset) = (context.limit, context.offset);
    Ok(query)
}

/// The query for one series, and apart from it the conditions that pick that series.
struct Part<'a> {
    query: Query<'a>,
    own: Vec<Expr<'a>>,
}

/// With the value of each series in it.
fn as_one_read<'a>(arena: &'a Arena, mut parts: Vec<Part<'a>>) -> Result<(Query<'a>, Vec<Expr<'a>>)> {
    let mut values: Vec<_> = parts.iter().map(|part| part.query.clauses.select[0].expr).collect();
    let all = |own: &[Expr<'a>]| if let [only] = own { *only } else { arena.call("and", own) };
    let mut conditions: Vec<_> = parts.iter().map(|part| all(&part.own)).collect();
    let mut query = parts.swap_remove(0).query;
    if conditions.iter().all(|condition| *condition == conditions[0]) {
        query.clauses.filter.push(conditions[0]);
        return Ok((query, values));
    }
    for (value, condition) in values.iter_mut().zip(&conditions) {
        *value = value.transform_down(arena, &mut |node| match node {
            Expr::Call(call @ &Call { args: &[column @ Expr::Column(_)], .. }) => {
                Ok(Some(arena.curried(arena.concat(&[call.name, "If"]), call.parameters, &[column, *condition])))
            }
            _ => Ok(None),
        })?;
    }
    conditions.dedup();
    query.clauses.filter.push(arena.call("or", &conditions));
    if !query.clauses.group_by.is_empty() {
        let has_rows =
            |condition: &Expr<'a>| arena.call("greater", &[arena.call("countIf", &[*condition]), Expr::int(0)]);
        query.clauses.having = conditions.iter().map(has_rows).collect();
    }
    Ok((query, values))
}

/// With the value of each series in it.
fn as_join<'a>(arena: &'a Arena, parts: Vec<Part<'a>>) -> (Query<'a>, Vec<Expr<'a>>) {
    let (mut queries, mut values) = (Vec::new(), Vec::new());
    for (index, Part { mut query, own }) in parts.into_iter().enumerate() {
        // No tag has a name with a space.
        let name = arena.text(&format!("series {index}"));
        query.clauses.select[0].name = name;
        query.clauses.filter.extend(own);
        queries.push(query);
        values.push(Expr::Column(name));
    }
    // One with every key comes first, since the others are matched with it.
    queries.sort_by_key(|query| Reverse(query.clauses.group_by.len()));
    let select =
        queries[0].clauses.select.iter().map(|key| Output { name: key.name, expr: Expr::Column(key.name) }).collect();
    (Query { source: Source::Combination(queries), clauses: Clauses { select, ..Clauses::default() } }, values)
}

fn check_groupings<'a>(all: &[Series<'a>]) -> Result<()> {
    let mut grouped = all.iter().filter(|series| !series.by.is_empty());
    let Some(first) = grouped.next() else { return Ok(()) };
    let keys = |series: &Series<'a>| series.by.iter().copied().collect::<HashSet<_>>();
    match grouped.find(|series| series.by != first.by && keys(series) != keys(first)) {
        Some(other) => {
            Err(Error::new("the terms of a formula that have a `by` must all have the same").at(other.by[0]))
        }
        None => Ok(()),
    }
}

struct Lowering<'l, 'a> {
    arena: &'a Arena,
    context: &'l Context<'a>,
    schema: &'l Schema<'a>,
}

impl<'a> Lowering<'_, 'a> {
    /// A query that selects the series' value, its keys, and its time if there is an interval.
    fn series(&self, series: &Series<'a>) -> Result<Part<'a>> {
        let Self { arena, context, schema } = *self;
        let metric = series.metric;
        let prefix = metric.split(':').next().unwrap_or(metric);
        let kind = schema.kinds.iter().find(|kind| kind.prefix == prefix).ok_or_else(|| {
            let hint = did_you_mean(prefix, schema.kinds.iter().map(|kind| kind.prefix));
            Error::new("a metric is `type:namespace/name@unit`, and this dataset has no such type")
                .at(prefix)
                .hint(hint)
        })?;
        if !kind.granularities.contains(&context.granularity) {
            return Err(Error::new(format!(
                "`mql_context.rollup.granularity` must be one of {:?}",
                kind.granularities
            )));
        }
        let unmapped = || Error::new("`indexer_mappings` has no number for this metric").at(metric);
        let number = Expr::int(context.number(metric).ok_or_else(unmapped)?);

        let time = Expr::Column(kind.time_column);
        let (mut filter, mut own) = (Vec::new(), vec![arena.call("equals", &[Expr::Column(schema.metric), number])]);
        filter.extend(context.scope.iter().map(|(column, values)| arena.restrict(column, values)));
        filter.extend(arena.within(time, context.range.clone()));
        for condition in &series.filter {
            own.push(condition.transform_down(arena, &mut |node| self.comparison(node))?);
        }

        let mut select = vec![Output { name: VALUE, expr: self.aggregate(series)? }];
        select.extend(series.by.iter().map(|&name| Output { name, expr: self.tag(name) }));
        select.extend(
            context.interval.map(|seconds| Output { name: TIME, expr: arena.start_of_interval(time, seconds) }),
        );
        let group_by: Vec<_> = select[1..].iter().map(|output| output.expr).collect();
        let (totals, granularity) = (context.totals && !group_by.is_empty(), Some(context.granularity));
        let clauses = Clauses { select, group_by, filter, granularity, totals, ..Clauses::default() };
        Ok(Part { query: Query { source: Source::Entity(Table { name: kind.entity, sample: None }), clauses }, own })
    }

    fn aggregate(&self, series: &Series<'a>) -> Result<Expr<'a>> {
        let Some(Call { name, parameters, .. }) = series.aggregate else {
            return Err(Error::new("a metric needs an aggregate around it, such as `sum(...)`").at(series.metric));
        };
        let is_weighted = self.context.extrapolate && EXTRAPOLATED.contains(&name);
        let function = if is_weighted { self.arena.concat(&[name, "_weighted"]) } else { name };
        let call = self.arena.curried(function, parameters, &[Expr::Column(self.schema.value)]);
        Ok(match (name, parameters) {
            ("quantiles", Some([_])) => self.arena.call("arrayElement", &[call, Expr::int(1)]),
            _ => call,
        })
    }

    /// A name without a mapping is a column's.
    fn tag(&self, name: &'a str) -> Expr<'a> {
        match self.context.number(name) {
            Some(number) => self.arena.subscript(self.schema.tags, self.arena.text(itoa::Buffer::new().format(number))),
            None => Expr::Column(name),
        }
    }

    fn comparison(&self, node: Expr<'a>) -> Result<Option<Expr<'a>>> {
        let Some((operator, &[Expr::Column(name), mut value])) = node.call() else { return Ok(None) };
        let tag = self.tag(name);
        if self.schema.numbered_values && matches!(tag, Expr::Subscript(_)) {
            value = value.map_strings(self.arena, &|text| {
                let unmapped =
                    || Error::new(format!("`indexer_mappings` has no number for the value `{text}`")).at(text).at(name);
                self.context.number(text).or(text.parse().ok()).map(Expr::int).ok_or_else(unmapped)
            })?;
        }
        Ok(Some(self.arena.call(operator, &[tag, value])))
    }
}
