//! Finds the rows of a block that ClickHouse refuses, by halving.
//!
//! An insert that fails may have stored a part of its rows, so the halves are not tried on the real
//! table. They go to a scratch copy of it, with its constraints, computed columns, keys and views.

use nitrox_planner::sql::Printer;

use super::block::Block;
use super::ticket::new_token;
use crate::clickhouse::{ClickHouse, Error};

const PREFIX: &str = "nitrox_probe_";

/// Of each view that reads a table, its query and the table that it fills, if it names one. The name and `)` follow.
const VIEWS: &str = r"SELECT as_select, extract(create_table_query, '^CREATE MATERIALIZED VIEW \\S+ TO (\\S+\\.\\w+) ')
    FROM system.tables WHERE (database, name) IN (
    SELECT arrayJoin(arrayZip(dependencies_database, dependencies_table)) FROM system.tables
    WHERE database = currentDatabase() AND name = ";

#[derive(Default)]
pub(super) struct Findings {
    /// The position of each refused row, with ClickHouse's reason. There are none if the rows are not to blame.
    pub(super) rows: Vec<(usize, String)>,
    /// Whether only views refuse them. The table then keeps the whole block, though its insert fails.
    pub(super) only_views: bool,
}

pub(super) async fn refused_rows(clickhouse: &ClickHouse, block: &Block) -> Result<Findings, Error> {
    let copy = format!("{PREFIX}{}", new_token());
    let probe = Probe { clickhouse, block, staged: format!("{copy}_rows"), copy };
    let found = probe.search().await;
    probe.clean_up().await.and(found)
}

struct Probe<'a> {
    clickhouse: &'a ClickHouse,
    block: &'a Block,
    /// Starts the name of each of its tables.
    copy: String,
    /// Holds the block, so that it is sent only once.
    staged: String,
}

impl Probe<'_> {
    async fn search(&self) -> Result<Findings, Error> {
        self.set_up().await?;
        let only_views = self.refusal(0, self.block.rows).await?.is_none();
        self.copy_views().await?;
        if self.refusal(0, 0).await?.is_some() {
            return Ok(Findings::default());
        }
        let (mut suspects, mut found) = (vec![(0, self.block.rows)], Vec::new());
        while let Some((start, count)) = suspects.pop() {
            match self.refusal(start, count).await? {
                Some(error) if count == 1 => {
                    found.push((start, error.to_string().replace(&self.copy, self.block.table.name)))
                }
                Some(_) => suspects.extend([(start + count / 2, count - count / 2), (start, count / 2)]),
                None => {}
            }
        }
        Ok(Findings { rows: found, only_views })
    }

    async fn set_up(&self) -> Result<(), Error> {
        let Self { clickhouse, block, copy, staged } = self;
        let mut create = Printer::new("CREATE TABLE ");
        create.name(staged).list(" (", ", ", &block.columns, |out, (name, ty)| out.name(name).sql(" ").sql(ty));
        clickhouse.execute(&create.sql(") ENGINE = Memory").finish()).await?;
        clickhouse.insert(&block.insert_into(staged).sql("FORMAT Native").finish(), block.bytes.clone(), copy).await?;

        let mut create = Printer::new("CREATE TABLE ");
        clickhouse
            .execute(&create.name(copy).sql(" AS ").name(block.table.name).sql(" ENGINE = MergeTree").finish())
            .await?;
        Ok(())
    }

    /// Copies the table's views and the tables that they fill, and so on from those.
    async fn copy_views(&self) -> Result<(), Error> {
        let (mut sources, mut done) = (vec![(self.block.table.name.to_owned(), self.copy.clone())], 0);
        while let Some((table, copy)) = sources.get(done).cloned() {
            done += 1;
            let mut views = Printer::new(VIEWS);
            let views: Vec<(String, String)> = self.clickhouse.rows(&views.string(&table).sql(")").finish()).await?;
            for (index, (select, target)) in views.iter().enumerate() {
                // Both texts are ClickHouse's own, in which a table's name follows its database's.
                let select = format!("{select} ");
                let moved = [' ', ')'].iter().fold(select.clone(), |select, end| {
                    select.replace(&format!(".{table}{end}"), &format!(".{copy}{end}"))
                });
                if moved == select {
                    continue;
                }
                let (view, sink) = (format!("{copy}_{index}_view"), format!("{copy}_{index}"));
                let mut create = Printer::new("CREATE MATERIALIZED VIEW ");
                if let Some((_, name)) = target.rsplit_once('.') {
                    let like = Printer::new("CREATE TABLE ").name(&sink).sql(" AS ").finish();
                    self.clickhouse.execute(&(like + target + " ENGINE = Null")).await?;
                    create.name(&view).sql(" TO ").name(&sink);
                    if sources.iter().all(|(known, _)| known != name) {
                        sources.push((name.to_owned(), sink));
                    }
                } else {
                    create.name(&view).sql(" ENGINE = Null");
                }
                self.clickhouse.execute(&(create.sql(" AS ").finish() + &moved)).await?;
            }
        }
        Ok(())
    }

    async fn refusal(&self, start: usize, count: usize) -> Result<Option<Error>, Error> {
        let mut insert = self.block.insert_into(&self.copy);
        insert.sql("SELECT * FROM ").name(&self.staged).sql(" LIMIT ").number(start).sql(", ").number(count);
        match self.clickhouse.execute(&insert.sql(" SETTINGS max_threads = 1").finish()).await {
            Err(error) if error.may_be_about_rows() => Ok(Some(error)),
            outcome => outcome.map(|()| None),
        }
    }

    /// Drops its tables, and any that an interrupted search has left.
    async fn clean_up(&self) -> Result<(), Error> {
        let mut tables = Printer::new("SELECT name FROM system.tables WHERE database = currentDatabase() AND (");
        tables.sql("startsWith(name, ").string(&self.copy).sql(") OR startsWith(name, ").string(PREFIX);
        tables.sql(") AND metadata_modification_time < now() - INTERVAL 1 DAY) ORDER BY name DESC");
        for (name,) in self.clickhouse.rows::<(String,)>(&tables.finish()).await? {
            self.clickhouse.execute(&Printer::new("DROP TABLE IF EXISTS ").name(&name).sql(" SYNC").finish()).await?;
        }
        Ok(())
    }
}
