//! What a hook returns, as a statement that inserts new versions of rows.

use nitrox_decode::{Change, ColumnName, Invalid, Match, Replacement, Result, Value, scalars};
use nitrox_language::{Arena, Expr};
use nitrox_planner::catalog::{Column, Computed, Replaceable, Storage};
use nitrox_planner::sql::Printer;

use super::flag::Flag;
use crate::retention;

pub(super) struct Rewrite {
    /// `INSERT ... SELECT ... WHERE ...`, to which further conditions can be added.
    pub(super) insert: Printer,
    /// Selects, as `(partition, block)`, what [`Flag::unmerged`] holds.
    pub(super) unmerged: String,
}

/// The replacement's first flag, without an id, and its statements if it changes any rows.
pub(super) fn plan<'a>(
    arena: &'a Arena,
    storage: &'a Storage<'a>,
    of: Replaceable<'a>,
    replacement: Replacement<'a>,
) -> Result<(Flag, Option<Rewrite>)> {
    let terms = Terms { arena, storage };
    let tenant = terms.value(of.tenant, replacement.tenant)?;
    let mut rows = vec![arena.call("equals", &[Expr::Column(of.tenant), tenant])];
    for condition in &replacement.rows {
        rows.push(terms.condition(condition)?);
    }
    rows.extend(storage.filter);
    let rows = if let [only] = rows[..] { only } else { arena.call("and", &rows) };

    let mut changed = Vec::new();
    for change in &replacement.changes {
        changed.extend(terms.change(change)?);
    }
    if let Some((column, _)) = changed.iter().find(|(column, _)| terms.is_in_key(column)) {
        return Err(Invalid::new(format!("`{column}` is part of a key of the table, so it cannot be changed")));
    }
    let new_value = |name: &str| changed.iter().find(|(column, _)| *column == name).map(|(_, value)| *value);
    let flag = Flag {
        tenant: tenant.as_str().map(str::to_owned).or(tenant.as_int().map(|id| id.to_string())).unwrap_or_default(),
        rewrites: !replacement.changes.is_empty(),
        retires: replacement.retires,
        assigns: of.retire.and_then(|column| new_value(column)?.as_int()?.try_into().ok()),
        ..Flag::default()
    };

    let erases = replacement.changes.iter().any(|change| matches!(change, Change::Erase));
    let is_needed = |name: &str| {
        terms.is_in_key(name)
            || mentions(storage.table.ttl.as_slice(), name)
            || [Some(of.tenant), of.retire].contains(&Some(name))
    };
    let columns: Vec<_> = (storage.table.columns.iter())
        .filter(|column| !matches!(column.computed, Some(Computed::Materialized(_))))
        .filter_map(|column| {
            let copy = (!erases || is_needed(column.name)).then_some(Expr::Column(column.name));
            Some((column.name, new_value(column.name).or(copy)?))
        })
        .collect();
    let rewrite = flag.rewrites.then(|| print(of.table, &columns, rows));
    Ok((flag, rewrite))
}

fn print(table: &str, columns: &[(&str, Expr<'_>)], rows: Expr<'_>) -> Rewrite {
    let mut insert = Printer::new("INSERT INTO ");
    insert.name(table).list(" (", ", ", columns, |sql, (name, _)| sql.name(name));
    insert.list(") SELECT ", ", ", columns, |sql, (_, value)| sql.expr(*value));
    // With FINAL, a row that an earlier attempt has changed is read as it is now.
    insert.sql(" FROM ").name(table).sql(" FINAL WHERE ").expr(rows);

    let mut unmerged = Printer::new("SELECT partition_id, max(max_block_number)");
    retention::print_parts(&mut unmerged, table);
    unmerged.sql(" AND partition_id IN (SELECT _partition_id FROM ").name(table).sql(" WHERE ").expr(rows);
    Rewrite { insert, unmerged: unmerged.sql(") GROUP BY partition_id").finish() }
}

fn mentions(exprs: &[Expr<'_>], column: &str) -> bool {
    exprs.iter().any(|expr| expr.any(&|node| node == Expr::Column(column)))
}

/// Turns the parts of a replacement into expressions over a storage.
#[derive(Clone, Copy)]
struct Terms<'a> {
    arena: &'a Arena,
    storage: &'a Storage<'a>,
}

impl<'a> Terms<'a> {
    fn condition(self, condition: &Match<'a>) -> Result<Expr<'a>> {
        let compare = |operator, column: ColumnName, value| {
            Ok(self.arena.call(operator, &[Expr::Column(column.as_str()), self.value(column.as_str(), value)?]))
        };
        match *condition {
            Match::OneOf(_, []) => Ok(Expr::int(0)),
            Match::OneOf(column, values) => {
                let values = values.iter().map(|value| self.value(column.as_str(), *value));
                Ok(self.arena.one_of(Expr::Column(column.as_str()), &values.collect::<Result<Vec<_>>>()?))
            }
            Match::AtLeast(column, value) => compare("greaterOrEquals", column, value),
            Match::AtMost(column, value) => compare("lessOrEquals", column, value),
            Match::HasKey(column, key) => {
                let [keys, _] = self.arrays(column)?;
                Ok(self.arena.call("has", &[Expr::Column(keys), Expr::string(key)]))
            }
        }
    }

    /// The columns that it changes, with their new values.
    fn change(self, change: &Change<'a>) -> Result<Vec<(&'a str, Expr<'a>)>> {
        let (column, key) = match *change {
            Change::Erase => return Ok(Vec::new()),
            Change::Set(column, value) => return Ok(vec![(column.as_str(), self.value(column.as_str(), value)?)]),
            Change::RemoveKey(column, key) => (column, key),
        };
        let (arena, arrays @ [keys, _]) = (self.arena, self.arrays(column)?);
        let is_other =
            arena.lambda(&["item", "key"], arena.call("notEquals", &[Expr::Variable("key"), Expr::string(key)]));
        let others = |array| arena.call("arrayFilter", &[is_other, Expr::Column(array), Expr::Column(keys)]);
        let mut changed = arrays.map(|array| (array, others(array))).to_vec();
        for promotion in self.column(column.as_str())?.promotions.iter().filter(|promotion| promotion.key == key) {
            changed
                .push((promotion.column, arena.call("defaultValueOfArgumentType", &[Expr::Column(promotion.column)])));
        }
        Ok(changed)
    }

    fn is_in_key(self, column: &str) -> bool {
        mentions(self.storage.table.order_by, column) || mentions(self.storage.table.partition_by, column)
    }

    fn value(self, name: &'a str, value: Value<'a>) -> Result<Expr<'a>> {
        let column = self.column(name)?;
        let literal = scalars::literal(self.arena, column.ty, column.hex, value);
        literal.map_err(|invalid| Invalid::new(format!("`{name}`: {invalid}")))
    }

    /// The keys and the values of a nested column.
    fn arrays(self, column: ColumnName) -> Result<[&'a str; 2]> {
        let array = |part| self.column(&format!("{}.{part}", column.as_str())).map(|array| array.name);
        Ok([array("key")?, array("value")?])
    }

    fn column(self, name: &str) -> Result<&'a Column<'a>> {
        self.storage.column(name).ok_or_else(|| Invalid::new(format!("`{}` has no column `{name}`", self.storage.name)))
    }
}
