//! The commands that look after tables: `cleanup`, `optimize` and `tables`.

use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use nitrox_language::{Error, did_you_mean};

use crate::clickhouse::ClickHouse;
use crate::clickhouse::embedded::ServerChoice;
use crate::clusters::Clusters;
use crate::retention::{self, Kept};
use crate::{Datasets, runtime, terminal};

#[derive(Args)]
pub(super) struct Tables {
    /// Only this storage's table
    #[arg(long)]
    storage: Option<String>,
    /// Accepted as Snuba's: Nitrox uses the HTTP port
    #[arg(long, hide = true)]
    clickhouse_port: Option<u16>,
    #[command(flatten)]
    server: ServerChoice,
}

impl Tables {
    fn open(&self, datasets: &Datasets) -> Result<(Clusters, Vec<Kept>)> {
        let mut tables = Kept::all(datasets);
        if let Some(name) = &self.storage {
            let hint = did_you_mean(name, tables.iter().map(|kept| kept.name));
            tables.retain(|kept| kept.name == name);
            ensure!(
                !tables.is_empty(),
                Error::new(format!("no storage called '{name}' has rows of its own")).hint(hint)
            );
        }
        Ok((Clusters::new(&self.server.connection()?)?, tables))
    }

    pub(super) async fn report(self, datasets: &Datasets) -> Result<()> {
        let (clusters, tables) = self.open(datasets)?;
        terminal::print(retention::report(&clusters, &tables).await?)
    }
}

#[derive(Args)]
pub(super) struct Cleanup {
    /// Only count the rows
    #[arg(long, default_value = "true", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    dry_run: bool,
    #[command(flatten)]
    tables: Tables,
}

impl Cleanup {
    pub(super) async fn run(self, datasets: &Datasets) -> Result<()> {
        let (clusters, tables) = self.tables.open(datasets)?;
        let done = if self.dry_run { "would be deleted with `--dry-run false`" } else { "deleted" };
        each(&clusters, &tables, &format!("expired rows {done}"), |node, kept| {
            retention::cleanup(node, kept, runtime::now(), self.dry_run)
        })
        .await
    }
}

#[derive(Args)]
pub(super) struct Optimize {
    /// Also merge the partitions that are still being written to
    #[arg(long)]
    all: bool,
    /// Accepted as Snuba's: partitions are merged one at a time
    #[arg(long, hide = true)]
    parallel: Option<u8>,
    /// Accepted as Snuba's: every run takes every partition
    #[arg(long, hide = true)]
    divide_partitions: Option<u8>,
    #[command(flatten)]
    tables: Tables,
}

impl Optimize {
    pub(super) async fn run(self, datasets: &Datasets) -> Result<()> {
        let (clusters, tables) = self.tables.open(datasets)?;
        each(&clusters, &tables, "partitions merged", |node, kept| {
            retention::optimize(node, kept, runtime::now(), self.all)
        })
        .await
    }
}

/// Prints what `work` counted in each table, over the writers of its shards.
async fn each<'a, F>(
    clusters: &'a Clusters,
    tables: &[Kept],
    counted: &str,
    work: impl Fn(&'a ClickHouse, Kept) -> F,
) -> Result<()>
where
    F: Future<Output = Result<usize, crate::clickhouse::Error>>,
{
    let mut total = 0;
    for &kept in tables {
        let mut count = 0;
        for node in clusters.shards(kept.set).into_iter().map(|shard| shard.writer()) {
            count += work(node, kept).await.with_context(|| format!("in `{}` at {}", kept.table.name, node.name()))?;
        }
        if count > 0 {
            terminal::report(format!("{}: {count} {counted}", kept.table.name));
        }
        total += count;
    }
    if total == 0 {
        terminal::report("nothing to do");
    }
    Ok(())
}
