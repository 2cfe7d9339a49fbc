//! A storage's replacement messages, and their flags, in ClickHouse.

use std::collections::HashSet;

use nitrox_language::{Call, Expr, Literal, Type};
use nitrox_planner::catalog::{Computed, Storage, Table, TableColumn};
use nitrox_planner::sql::Printer;
use serde::Serialize;

use super::flag::Flag;
use crate::clickhouse::{ClickHouse, Error, UNLOGGED};
use crate::ingest::REPLACEMENTS;
use crate::ingest::dead_letters::Binary;

/// What ClickHouse adds to a message as it is stored. After a rewind its rows are stored again, so it
/// is a new entry and is applied again.
pub(crate) const JOURNAL_COLUMNS: [TableColumn<'static>; 2] = [
    filled_by("entry", Type::Uuid, &Call { name: "generateUUIDv4", parameters: None, args: &[] }),
    filled_by("stored_at", Type::DateTime64(6, None), &Call { name: "now64", parameters: None, args: &[MICROSECONDS] }),
];
const MICROSECONDS: Expr<'static> = Expr::Literal(Literal::Int(6));

const COLUMNS: [TableColumn<'static>; 10] = [
    TableColumn::new("entry", Type::Uuid),
    TableColumn::new("stage", Type::Enum(8, &[("announced", 1), ("refused", 2), ("applied", 3)])),
    TableColumn::new("tenant", Type::String),
    TableColumn::new("rewrites", Type::Bool),
    TableColumn::new("retires", Type::Array(&Type::UInt(64))),
    TableColumn::new("assigns", Type::Nullable(&Type::UInt(64))),
    TableColumn::new("unmerged", Type::Map(&Type::String, &Type::Int(64))),
    TableColumn::new("reason", Type::String),
    TableColumn::new("storage", Type::LowCardinality(&Type::String)),
    filled_by("since", Type::DateTime(None), &Call { name: "now", parameters: None, args: &[] }),
];

pub(super) const fn filled_by(
    name: &'static str,
    ty: Type<'static>,
    call: &'static Call<'static>,
) -> TableColumn<'static> {
    TableColumn { computed: Some(Computed::Default(Expr::Call(call))), ..TableColumn::new(name, ty) }
}

/// A row for each stage that a replacement has reached. The latest stage counts.
pub(crate) static FLAGS: Table<'static> =
    Table::new("nitrox_replacement_flags", &COLUMNS, &[Expr::Column("storage"), Expr::Column("entry")]);

/// The order in which replacements are applied. Those of one batch have the same `stored_at`.
const IN_ORDER: &str = " ORDER BY stored_at, partition, offset";
/// The most messages, and the most bytes of them after the first, that are in hand at once.
const MOST_MESSAGES: usize = 1000;
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone, Copy)]
pub(super) struct Journal<'a> {
    pub(super) clickhouse: &'a ClickHouse,
    pub(super) storage: &'static Storage<'static>,
}

impl Journal<'_> {
    /// The entries and bytes of the next messages to apply.
    pub(super) async fn pending(self) -> Result<Vec<(String, Binary)>, Error> {
        let mut sql = Printer::new("SELECT entry, length(payload)");
        self.print_pending(&mut sql).sql(IN_ORDER).sql(" LIMIT ").number(MOST_MESSAGES).sql(UNLOGGED);
        let sizes: Vec<(String, usize)> = self.clickhouse.rows(&sql.finish()).await?;
        let mut bytes = 0;
        let fitting = sizes.iter().take_while(|(_, size)| {
            bytes += size;
            bytes - size < MOST_BYTES
        });
        let ids: Vec<_> = fitting.map(|(id, _)| id.as_str()).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut sql = Printer::new("SELECT entry, base64Encode(payload)");
        self.clickhouse.scan(&among(self.print_from(&mut sql, &REPLACEMENTS), &ids).sql(IN_ORDER).finish()).await
    }

    /// The entries of the messages that have a flag and have yet to be applied.
    pub(super) async fn announced(self) -> Result<HashSet<String>, Error> {
        let mut sql = Printer::new("SELECT entry");
        self.print_from(&mut sql, &FLAGS).sql(" GROUP BY entry HAVING max(stage) = 'announced'");
        Ok(self.clickhouse.rows::<(String,)>(&sql.finish()).await?.into_iter().map(|(id,)| id).collect())
    }

    /// Prints a condition that holds while the message `id` has yet to be applied.
    pub(super) fn print_is_pending<'p>(self, sql: &'p mut Printer, id: &str) -> &'p mut Printer {
        among(self.print_pending(sql.sql("(SELECT count()")), &[id]).sql(") > 0")
    }

    pub(super) async fn write(self, flags: impl IntoIterator<Item = &Flag>) -> Result<(), Error> {
        #[derive(Serialize)]
        struct Row<'a> {
            storage: &'a str,
            #[serde(flatten)]
            flag: &'a Flag,
        }
        let rows: Vec<_> = flags.into_iter().map(|flag| Row { storage: self.storage.name, flag }).collect();
        if rows.is_empty() {
            return Ok(());
        }
        self.clickhouse.insert_rows(FLAGS.name, &rows).await
    }

    /// Each message's latest flag, in the order of the messages.
    pub(super) async fn flags(self) -> Result<Vec<Flag>, Error> {
        let mut sql =
            Printer::new("SELECT entry, stage, tenant, rewrites, retires, assigns, unmerged, reason, now() - since");
        self.print_from(sql.sql(" FROM (SELECT *"), &FLAGS).sql(" ORDER BY stage DESC LIMIT 1 BY entry) AS flags");
        self.print_from(sql.sql(" JOIN (SELECT entry, stored_at, partition, offset"), &REPLACEMENTS);
        self.clickhouse.rows(&sql.sql(") AS messages USING entry").sql(IN_ORDER).sql(UNLOGGED).finish()).await
    }

    /// Changes whenever the flags do, and costs much less to read.
    pub(super) async fn version(self) -> Result<Vec<(u64, u64)>, Error> {
        let mut sql = Printer::new("SELECT count(), sum(cityHash64(entry, stage))");
        self.clickhouse.rows(&self.print_from(&mut sql, &FLAGS).sql(UNLOGGED).finish()).await
    }

    /// Deletes these messages, and then every flag whose message is gone. In the other order, a message
    /// would be applied again.
    pub(super) async fn forget(self, ids: &[&str]) -> Result<(), Error> {
        self.delete(&REPLACEMENTS, ids).await?;
        let mut sql = Printer::new("SELECT DISTINCT entry");
        self.print_from(&mut sql, &FLAGS).sql(" AND entry NOT IN (SELECT entry");
        self.print_from(&mut sql, &REPLACEMENTS).sql(")").sql(UNLOGGED);
        let orphans: Vec<(String,)> = self.clickhouse.rows(&sql.finish()).await?;
        self.delete(&FLAGS, &orphans.iter().map(|(id,)| id.as_str()).collect::<Vec<_>>()).await
    }

    async fn delete(self, table: &Table<'_>, ids: &[&str]) -> Result<(), Error> {
        if ids.is_empty() {
            return Ok(());
        }
        let sql = among(self.print_from(&mut Printer::new("DELETE"), table), ids).finish();
        self.clickhouse.execute_long(&sql, &[]).await
    }

    fn print_pending(self, sql: &mut Printer) -> &mut Printer {
        self.print_from(sql, &REPLACEMENTS).sql(" AND entry NOT IN (SELECT entry");
        self.print_from(sql, &FLAGS).sql(" AND stage != 'announced')")
    }

    fn print_from<'p>(self, sql: &'p mut Printer, table: &Table<'_>) -> &'p mut Printer {
        sql.sql(" FROM ").name(table.name).sql(" WHERE storage = ").string(self.storage.name)
    }
}

fn among<'p>(sql: &'p mut Printer, ids: &[&str]) -> &'p mut Printer {
    sql.list(" AND entry IN (", ", ", ids, |sql, id| sql.string(id)).sql(")")
}
