//! Rows for one table in ClickHouse's Native format, and their insert.

use bytes::Bytes;
use nitrox_decode::{Columns, write_block};
use nitrox_planner::catalog::{Engine, Table};
use nitrox_planner::sql::Printer;

use crate::clickhouse;
use crate::clusters::Cluster;

pub(super) struct Block {
    pub(super) table: &'static Table<'static>,
    /// Each name, with the type in which it is sent.
    pub(super) columns: Vec<(&'static str, &'static str)>,
    pub(super) rows: usize,
    pub(super) bytes: Bytes,
    /// The token under which ClickHouse has confirmed it.
    confirmed: Option<String>,
}

impl Block {
    /// Empties the buffers.
    pub(super) fn take(table: &'static Table<'static>, buffers: &mut dyn Columns, rows: usize) -> Self {
        let mut columns = Vec::new();
        buffers.visit(&mut |name, ty, _| columns.push((name, ty)));
        Self { table, columns, rows, bytes: write_block(buffers, rows).into(), confirmed: None }
    }

    /// Names the columns, because ClickHouse would otherwise skip any that the table lacks.
    pub(super) fn insert_into(&self, table: &str) -> Printer {
        let mut out = Printer::new("INSERT INTO ");
        out.name(table).list(" (", ", ", &self.columns, |out, (name, _)| out.name(name)).sql(") ");
        out
    }

    /// `table` is the name under which `cluster` takes it.
    pub(super) async fn send(&mut self, cluster: &Cluster, table: &str, token: &str) -> Result<(), clickhouse::Error> {
        if self.rows == 0 || self.confirmed.as_deref() == Some(token) {
            return Ok(());
        }
        let mut statement = self.insert_into(table);
        // Such a table has nothing to merge, and the rows of its rollups are grouped already.
        if matches!(self.table.engine, Engine::MergeTree) {
            statement.sql("SETTINGS optimize_on_insert = 0 ");
        }
        cluster.insert(&statement.sql("FORMAT Native").finish(), self.bytes.clone(), token).await?;
        self.confirmed = Some(token.to_owned());
        Ok(())
    }
}
