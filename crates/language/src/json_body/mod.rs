//! The JSON query body that Snuba took before SnQL: a body in, [`Query`] out.

mod expressions;

use serde_json::Value;

use self::expressions::Reader;
use crate::json_field::Field;
use crate::{Arena, Clauses, Expr, LimitBy, Query, Result, Source, Table};

/// What the keys of a body mean in one dataset.
#[derive(Clone, Copy, Debug)]
pub struct Schema<'a> {
    pub entity: &'a str,
    pub time_column: Option<&'a str>,
    /// How far back a body without `from_date` reads.
    pub default_days: u16,
    /// Further keys, each with the column whose values it lists.
    pub filters: &'a [(&'a str, &'a str)],
}

const KEYS: [&str; 15] = [
    "selected_columns",
    "aggregations",
    "groupby",
    "conditions",
    "having",
    "orderby",
    "limit",
    "offset",
    "limitby",
    "arrayjoin",
    "sample",
    "totals",
    "granularity",
    "from_date",
    "to_date",
];

impl<'a> Schema<'a> {
    /// Every key that describes the query.
    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        KEYS.into_iter().chain(self.filters.iter().map(|(key, _)| *key))
    }
}

/// Reads the keys of `body` that [`Schema::keys`] lists. `now` is in Unix seconds.
pub fn parse_query<'a>(arena: &'a Arena, body: &'a Value, schema: &Schema<'a>, now: i64) -> Result<Query<'a>> {
    let (body, reader) = (Field::root("", body), Reader::new(arena));
    let mut select = each(&body.get("groupby"), |item| reader.output(item))?;
    let group_by = select.iter().map(|output| output.expr).collect();
    select.extend(each(&body.get("aggregations"), |item| reader.aggregation(item))?);
    select.extend(each(&body.get("selected_columns"), |item| reader.output(item))?);
    if select.is_empty() {
        return Err(body.get("selected_columns").expected("a column, here or in `aggregations` or `groupby`"));
    }

    let mut filter = each(&body.get("conditions"), |item| reader.condition(item))?;
    for (key, column) in schema.filters {
        if let Some(values) = body.get(key).given() {
            filter.push(arena.one_of(Expr::Column(column), &values.literals()?));
        }
    }
    if let Some(column) = schema.time_column {
        let time = |key, default| body.get(key).given().map_or(Ok(default), |field| field.time());
        let range = time("from_date", now - i64::from(schema.default_days) * 86_400)?..time("to_date", now)?;
        filter.extend(arena.within(Expr::Column(column), range));
    }

    let order_by = body.get("orderby");
    let clauses = Clauses {
        select,
        group_by,
        array_join: each(&body.get("arrayjoin"), |item| item.text().map(Expr::Column))?,
        filter,
        having: each(&body.get("having"), |item| reader.condition(item))?,
        // `["f", ["x"]]` could also be the column `f` and something that is no expression.
        order_by: match order_by.value.get(1).and_then(Value::as_array) {
            Some(second) if !second.get(1).is_some_and(Value::is_array) => vec![reader.order(&order_by)?],
            _ => each(&order_by, |item| reader.order(item))?,
        },
        limit_by: body.get("limitby").given().map(|field| limit_by(&reader, &field)).transpose()?,
        limit: body.get("limit").count(0)?,
        offset: body.get("offset").count(0)?.unwrap_or(0),
        granularity: body.get("granularity").count(1)?,
        totals: body.get("totals").flag()?,
        ..Clauses::default()
    };
    let sample = body.get("sample").given().map(|field| {
        field.value.as_f64().filter(|sample| *sample > 0.0).ok_or_else(|| field.expected("a positive number"))
    });
    Ok(Query { source: Source::Entity(Table { name: schema.entity, sample: sample.transpose()? }), clauses })
}

fn each<'a, T>(list: &Field<'a>, read: impl Fn(&Field<'a>) -> Result<T>) -> Result<Vec<T>> {
    list.items().map(|item| read(&item)).collect()
}

fn limit_by<'a>(reader: &Reader<'a>, field: &Field<'a>) -> Result<LimitBy<'a>> {
    let misshapen = || field.expected("a count and a column");
    let [limit, keys] = &field.items().collect::<Vec<_>>()[..] else { return Err(misshapen()) };
    let keys = each(keys, |key| reader.expression(key))?;
    Ok(LimitBy { limit: limit.count(0)?.filter(|_| !keys.is_empty()).ok_or_else(misshapen)?, keys })
}

#[cfg(test)]
mod tests;
