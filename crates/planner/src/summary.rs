//! What a planned query reads, for the query log and for quotas.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use nitrox_language::{Expr, Literal, Type};
use serde_json::Value;

use crate::catalog::Catalog;
use crate::conditions::Comparison;
use crate::physical::{From, Select};

/// Columns are named `table.column`.
#[derive(Debug, Default)]
pub struct Summary {
    /// Each tenant column, with the values that the query names for it.
    pub tenants: BTreeMap<String, Vec<Value>>,
    /// The longest time range, in Unix seconds.
    pub range: Option<Range<i64>>,
    pub columns: BTreeSet<String>,
    pub filter_columns: BTreeSet<String>,
    /// Those of `filter_columns` that hold the keys or the values of a key/value column.
    pub filter_pairs: BTreeSet<String>,
    pub group_columns: BTreeSet<String>,
    pub joined_arrays: BTreeSet<String>,
    pub has_or: bool,
}

/// The last tenant column, which is the finest, of the first table that has any, with its values.
pub(crate) fn tenant(select: &Select<'_>) -> Option<String> {
    const MOST_VALUES: usize = 16;
    let table = match select.from() {
        From::Table(table) => table,
        From::Subqueries(inputs) => return inputs.iter().find_map(|input| tenant(&input.select)),
    };
    let column = *table.entity.tenant_columns.last()?;
    let mut comparisons = table.tenants.conditions().iter().filter_map(|condition| Comparison::of(*condition));
    let comparison = comparisons.find(|comparison| comparison.left == Expr::Column(column))?;
    let mut name = String::with_capacity(64) + column;
    for (index, value) in comparison.operands().iter().take(MOST_VALUES).enumerate() {
        name.push(if index == 0 { '=' } else { ',' });
        match value {
            Expr::Literal(Literal::Int(number)) => name += itoa::Buffer::new().format(*number),
            other => name += other.as_str().unwrap_or_default(),
        }
    }
    Some(name)
}

impl Summary {
    pub(crate) fn add(&mut self, catalog: &Catalog<'_>, select: &Select<'_>) {
        let (table, clauses) = match select.from() {
            From::Table(table) => (table, select.clauses()),
            From::Subqueries(inputs) => return inputs.iter().for_each(|input| self.add(catalog, &input.select)),
        };
        for comparison in table.tenants.conditions().iter().filter_map(|condition| Comparison::of(*condition)) {
            let values = comparison.operands().iter().map(|value| match value {
                Expr::Literal(Literal::Int(number)) => serde_json::Number::from_i128(*number).into(),
                other => Value::from(other.as_str()),
            });
            self.tenants
                .entry(comparison.left.column().unwrap_or_default().to_owned())
                .or_insert_with(|| values.collect());
        }
        self.range =
            self.range.take().into_iter().chain(table.range.clone()).max_by_key(|range| range.end - range.start);

        let conditions = || table.tenants.conditions().iter().chain(&table.prewhere).chain(&clauses.filter).copied();
        let named = |column: Expr<'_>| format!("{}.{}", table.name, column.column().unwrap_or_default());
        let is_of_pairs = |column: &Expr<'_>| {
            let group =
                column.column().and_then(|name| catalog.storages[table.read.storage].column(name.split_once('.')?.0));
            group.is_some_and(|group| matches!(group.ty, Type::Nested([("key", _), ..])))
        };
        let joins = clauses.exprs().flat_map(Expr::walk).filter(|node| matches!(node.call(), Some(("arrayJoin", _))));
        self.columns.extend(conditions().chain(clauses.exprs()).flat_map(Expr::columns).map(named));
        self.filter_columns.extend(conditions().flat_map(Expr::columns).map(named));
        self.filter_pairs.extend(conditions().flat_map(Expr::columns).filter(is_of_pairs).map(named));
        self.group_columns.extend(clauses.group_by.iter().copied().flat_map(Expr::columns).map(named));
        self.joined_arrays.extend(joins.chain(clauses.array_join.iter().copied()).flat_map(Expr::columns).map(named));
        self.has_or |= conditions().any(|condition| condition.any(&|node| matches!(node.call(), Some(("or", _)))));
    }
}
