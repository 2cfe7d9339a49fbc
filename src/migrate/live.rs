//! The schema that one server's database has now.

use std::collections::HashMap;

use nitrox_language::Arena;
use nitrox_planner::sql::Printer;
use serde::Deserialize;

use super::syntax::{Clauses, Reader};
use crate::clickhouse::{ClickHouse, Error, Server};

const UNKNOWN_DATABASE: i32 = 81;
const TABLES: &str = "SELECT database, name, engine, comment, toBool(ifNull(total_rows, 0)), create_table_query, \
    arrayFilter(reader -> reader.1 != database, arrayZip(dependencies_database, dependencies_table)) \
    FROM system.tables WHERE ";
const ALIASES: &str = "SELECT lower(name), lower(alias_to) FROM system.functions WHERE alias_to != ''";

pub(super) struct Live<'c> {
    pub(super) server: &'c Server,
    database: &'c str,
    pub(super) exists: bool,
    /// Views are tables too. Those of other databases are here if they read a table of this one.
    tables: Vec<Found>,
    aliases: HashMap<String, String>,
}

#[derive(Deserialize)]
pub(super) struct Found {
    database: String,
    pub(super) name: String,
    engine: String,
    pub(super) comment: String,
    pub(super) has_rows: bool,
    pub(super) statement: String,
    /// The views of other databases that read it.
    readers: Vec<(String, String)>,
    /// For a view: the table that it feeds, after its database and a dot.
    #[serde(skip)]
    target: String,
}

impl<'c> Live<'c> {
    pub(super) async fn read(clickhouse: &'c ClickHouse) -> Result<Self, Error> {
        let (server, database) = (clickhouse.server().await?, clickhouse.database());
        let mut live = Self { server, database, exists: true, tables: Vec::new(), aliases: HashMap::new() };
        let mut tables: Vec<Found> = match clickhouse.scan(&format!("{TABLES}database = currentDatabase()")).await {
            Err(error) if error.code == UNKNOWN_DATABASE => return Ok(Self { exists: false, ..live }),
            tables => tables?,
        };
        for (database, name) in tables.iter().flat_map(|table| table.readers.clone()).collect::<Vec<_>>() {
            let sql =
                Printer::new(TABLES).sql("database = ").string(&database).sql(" AND name = ").string(&name).finish();
            tables.extend(clickhouse.scan(&sql).await?);
        }
        if !tables.is_empty() {
            live.aliases.extend(clickhouse.scan::<(String, String)>(ALIASES).await?);
        }
        let arena = Arena::default();
        for view in tables.iter_mut().filter(|table| table.is_view()) {
            let target = Clauses::of(&view.statement, &["TO", "AS"]).get("TO");
            view.target = target.and_then(|text| live.reader(&arena).name(text)).unwrap_or_default().0.to_owned();
        }
        Ok(Self { tables, ..live })
    }

    pub(super) fn reader<'a>(&'a self, arena: &'a Arena) -> Reader<'a> {
        Reader { arena, database: self.database, aliases: &self.aliases, renames: &[] }
    }

    pub(super) fn table(&self, name: &str) -> Option<&Found> {
        self.tables.iter().find(|table| table.name == name && self.is_here(table))
    }

    pub(super) fn is_here(&self, table: &Found) -> bool {
        table.database == self.database
    }

    pub(super) fn views(&self) -> impl Iterator<Item = &Found> {
        self.tables.iter().filter(|table| table.is_view())
    }

    /// The views that insert into `table`.
    pub(super) fn feeders(&self, table: &str) -> impl Iterator<Item = &Found> {
        let target = format!("{}.{table}", self.database);
        self.views().filter(move |view| view.target == target)
    }
}

impl Found {
    fn is_view(&self) -> bool {
        self.engine == "MaterializedView"
    }
}
