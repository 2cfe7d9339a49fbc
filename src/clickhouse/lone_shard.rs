//! Keeps a process that lacks its config file from taking one shard for the whole.

use nitrox_planner::sql::Printer;

use super::{ClickHouse, Error};

impl ClickHouse {
    /// Has every request fail if the database has a `Distributed` table with one of these names.
    pub(crate) fn refusing_distributed(self, distributed: &'static [&'static str]) -> Self {
        Self { unexpected: distributed, ..self }
    }

    pub(super) async fn refuse_shard(&self) -> Result<(), Error> {
        if self.unexpected.is_empty() {
            return Ok(());
        }
        let mut sql = Printer::new("SELECT name FROM system.tables WHERE database = ");
        sql.string(&self.database).list(" AND name IN (", ", ", self.unexpected, |sql, name| sql.string(name));
        let found = self.rows_of_server::<(String,)>(&sql.sql(") AND engine = 'Distributed' LIMIT 1").finish()).await?;
        let Some((table,)) = found.first() else { return Ok(()) };
        Err(Error::unsuitable(format!(
            "ClickHouse at {} has the Distributed table `{table}`, so it may hold only some of the rows; \
             describe its cluster under `clusters` in the file that NITROX_CONFIG names, or drop that table",
            self.name()
        )))
    }
}
