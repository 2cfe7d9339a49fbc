//! Deletes rows from a storage and its rollups.
//!
//! Each table gets a mutation, which ClickHouse has on disk before it answers and finishes by itself,
//! through restarts. Until then queries apply it as they read.

use std::collections::HashSet;

use nitrox_decode::{Value, scalars};
use nitrox_language::{Arena, Expr, did_you_mean};
use nitrox_planner::Choices;
use nitrox_planner::catalog::{Deletable, Storage, Table};
use nitrox_planner::sql::Printer;
use tracing::info;

use crate::clickhouse;
use crate::clusters::Shard;
use crate::retention;

pub(crate) struct Delete {
    max_rows: Option<u64>,
    /// The storage's own table comes first.
    tables: Vec<Statements>,
    /// Selects the partitions that must be merged first, if there can be any.
    unmerged: Option<String>,
}

struct Statements {
    table: &'static str,
    count: String,
    delete: String,
}

pub(crate) enum Error {
    /// The request's fault.
    Refused(String),
    /// It goes beyond the caller's token.
    Forbidden(String),
    ClickHouse(clickhouse::Error),
}

impl From<clickhouse::Error> for Error {
    fn from(error: clickhouse::Error) -> Self {
        Self::ClickHouse(error)
    }
}

impl Delete {
    /// For the rows in which each of `columns` has one of the values in its list, and so has each of `own`,
    /// which are the caller's tenants if it is confined.
    pub(crate) fn new<'a>(
        arena: &'a Arena,
        storage: &Storage<'_>,
        allowed: &Deletable<'static>,
        columns: &[(&'a str, Value<'a>)],
        own: &Choices<'a>,
    ) -> Result<Self, Error> {
        let is_named = |column: &str| {
            columns.iter().map(|(name, _)| name).chain(own.iter().map(|(name, _)| name)).any(|name| *name == column)
        };
        if let Some(missing) = allowed.tenant_columns.iter().find(|column| !is_named(column)) {
            return Err(Error::Refused(format!("a delete from `{}` must name `{missing}`", storage.name)));
        }
        if columns.is_empty() {
            return Err(Error::Refused("a delete must name a column".to_owned()));
        }
        let choices = columns.iter().map(|&(name, values)| choice(arena, storage, allowed, name, values));
        let mut choices = choices.collect::<Result<Vec<_>, _>>().map_err(Error::Refused)?;
        confine(storage, allowed, &mut choices, own).map_err(Error::Forbidden)?;
        let statements = |&(table, names): &(&'static str, &[&'static str])| {
            let print = |start| {
                let mut sql = Printer::new(start);
                let conditions =
                    choices.iter().map(|(index, values)| arena.one_of(Expr::Column(names[*index]), values));
                sql.name(table).list(" WHERE ", " AND ", conditions, Printer::expr).finish()
            };
            Statements { table, count: print("SELECT count() FROM "), delete: print("DELETE FROM ") }
        };
        let own = choices.iter().map(|(index, values)| (Expr::Column(allowed.columns[*index]), values));
        let may_differ = own.clone().any(|(column, _)| !storage.table.order_by.contains(&column));
        let rows: Vec<_> = own.map(|(column, values)| arena.one_of(column, values)).collect();
        let unmerged = (storage.table.engine.keeps_versions() && may_differ).then(|| unmerged(&storage.table, &rows));
        Ok(Self { max_rows: allowed.max_rows, tables: allowed.tables.iter().map(statements).collect(), unmerged })
    }

    /// Returns how many rows each table had to delete. After a failure, running it again finishes the job.
    pub(crate) async fn run(self, shards: &[&Shard], dry_run: bool) -> Result<Vec<(&'static str, u64)>, Error> {
        let (mut counts, mut work) = (Vec::new(), Vec::new());
        for statements in &self.tables {
            let mut total = 0;
            for shard in shards {
                shard.catch_up(shard.writer(), statements.table).await?;
                let found = shard.writer().scan::<(u64,)>(&statements.count).await?;
                if let [(rows @ 1..,)] = found[..] {
                    work.push((shard.writer(), statements, rows));
                    total += rows;
                }
            }
            counts.push((statements.table, total));
        }
        if let (Some(&(_, rows)), Some(most)) = (counts.first(), self.max_rows)
            && rows > most
        {
            return Err(Error::Refused(format!("too many rows to delete: {rows} match, and the limit is {most}")));
        }
        if dry_run {
            return Ok(counts);
        }
        for (clickhouse, Statements { table, delete, .. }, rows) in work {
            if let Some(select) = &self.unmerged
                && *table == self.tables[0].table
            {
                for (partition,) in clickhouse.scan::<(String,)>(select).await? {
                    retention::merge_partition(clickhouse, table, &partition, &[("optimize_throw_if_noop", "1")])
                        .await?;
                }
            }
            clickhouse.execute_long(delete, &[("lightweight_deletes_sync", "0")]).await?;
            info!(table, rows, "deleted rows on request");
        }
        Ok(counts)
    }
}

/// Selects the partitions in which only some versions of a row match. Deleting the latest would bring an older one back.
fn unmerged(table: &Table<'_>, rows: &[Expr<'_>]) -> String {
    let key = || table.order_by.iter().copied();
    let mut sql = Printer::new("SELECT DISTINCT _partition_id FROM ");
    sql.name(table.name).list(" WHERE (", ", ", key(), Printer::expr).list(") IN (SELECT ", ", ", key(), Printer::expr);
    sql.sql(" FROM ").name(table.name).list(" WHERE ", " AND ", rows.iter().copied(), Printer::expr);
    sql.sql(") GROUP BY _partition_id").list(", ", ", ", key(), Printer::expr);
    sql.list(" HAVING count() > countIf(", " AND ", rows.iter().copied(), Printer::expr).sql(")").finish()
}

/// Adds the caller's tenants to `choices`, which may name no others, and no private column.
fn confine<'a>(
    storage: &Storage<'_>,
    allowed: &Deletable<'_>,
    choices: &mut Vec<(usize, Vec<Expr<'a>>)>,
    own: &Choices<'a>,
) -> Result<(), String> {
    let is_hidden = |name: &str| storage.reads_private(Expr::Column(name)) && !allowed.tenant_columns.contains(&name);
    if !own.is_empty() && choices.iter().any(|(index, _)| is_hidden(allowed.columns[*index])) {
        return Err("a tenant's token cannot delete by a private column".to_owned());
    }
    for (name, values) in own {
        let index = allowed.columns.iter().position(|known| known == name);
        let index = index.ok_or_else(|| format!("a delete cannot be confined by `{name}`"))?;
        let own: HashSet<_> = values.iter().collect();
        if choices.iter().any(|(named, values)| *named == index && !values.iter().all(|value| own.contains(value))) {
            return Err(format!("the token does not cover every `{name}` that the delete names"));
        }
        choices.push((index, values.clone()));
    }
    Ok(())
}

/// The column's place among those that are allowed, and its values.
fn choice<'a>(
    arena: &'a Arena,
    storage: &Storage<'_>,
    allowed: &Deletable<'_>,
    name: &str,
    values: Value<'a>,
) -> Result<(usize, Vec<Expr<'a>>), String> {
    let Some((index, column)) = allowed.columns.iter().position(|known| *known == name).zip(storage.column(name))
    else {
        let hint = did_you_mean(name, allowed.columns.iter().copied());
        let hint = hint.unwrap_or_else(|| format!("it allows `{}`", allowed.columns.join("`, `")));
        return Err(format!("`{}` does not allow deletes by `{name}`; {hint}", storage.name));
    };
    match values {
        Value::List(values @ [_, ..]) if !values.iter().any(|value| value.is_null()) => {
            let literals = values.iter().map(|value| scalars::literal(arena, column.ty, column.hex, *value));
            Ok((index, literals.collect::<Result<_, _>>().map_err(|invalid| format!("`{name}`: {invalid}"))?))
        }
        _ => Err(format!("`{name}` must be a list of one or more values, none of them null")),
    }
}
