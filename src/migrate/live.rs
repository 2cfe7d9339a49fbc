//! The schema that the database has now.

use crate::clickhouse::{ClickHouse, Error};

pub(super) struct Live {
    /// Name, comment, row count and engine. Views are tables too.
    tables: Vec<(String, String, u64, String)>,
    /// Table, name and type.
    columns: Vec<(String, String, String)>,
    /// Table and name.
    indexes: Vec<(String, String)>,
}

impl Live {
    pub(super) async fn read(clickhouse: &ClickHouse) -> Result<Self, Error> {
        let from = |columns, table| format!("SELECT {columns} FROM system.{table} WHERE database = currentDatabase()");
        Ok(Self {
            tables: clickhouse.rows(&from("name, comment, ifNull(total_rows, 0), engine_full", "tables")).await?,
            columns: clickhouse.rows(&from("table, name, type", "columns")).await?,
            indexes: clickhouse.rows(&from("table, name", "data_skipping_indices")).await?,
        })
    }

    /// `None` if there is no such table.
    pub(super) fn comment(&self, table: &str) -> Option<&str> {
        self.tables.iter().find(|(name, ..)| name == table).map(|(_, comment, ..)| comment.as_str())
    }

    /// With its keys and settings.
    pub(super) fn engine(&self, table: &str) -> &str {
        self.tables.iter().find(|(name, ..)| name == table).map_or("", |(.., engine)| engine)
    }

    pub(super) fn has_rows(&self, table: &str) -> bool {
        self.tables.iter().any(|(name, _, rows, _)| name == table && *rows > 0)
    }

    pub(super) fn column_type(&self, table: &str, column: &str) -> Option<&str> {
        self.columns.iter().find(|found| found.0 == table && found.1 == column).map(|(.., ty)| ty.as_str())
    }

    pub(super) fn has_index(&self, table: &str, index: &str) -> bool {
        self.indexes.iter().any(|found| found.0 == table && found.1 == index)
    }
}
