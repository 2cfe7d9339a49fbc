//! The commands that look after tables: `cleanup`, `optimize` and `tables`.

use anyhow::{Context, Result};
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};

use crate::clickhouse::ClickHouse;
use crate::clickhouse::embedded::Reach;
use crate::clusters::Clusters;
use crate::retention::{self, Kept};
use crate::{Datasets, runtime};

#[derive(Args)]
pub(super) struct Tables {
    /// Only this storage's table
    #[arg(long)]
    storage: Option<String>,
    /// Accepted as Snuba's: Nitrox uses the HTTP port
    #[arg(long, hide = true)]
    clickhouse_port: Option<u16>,
    #[command(flatten)]
    reach: Reach,
}

impl Tables {
    fn open(&self, datasets: &Datasets) -> Result<(Clusters, Vec<Kept>)> {
        let mut tables = Kept::all(datasets);
        if let Some(name) = &self.storage {
            let hint = nitrox_language::did_you_mean(name, tables.iter().map(|kept| kept.name));
            tables.retain(|kept| kept.name == name);
            let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
            anyhow::ensure!(!tables.is_empty(), "no storage called '{name}' has rows of its own{hint}");
        }
        Ok((Clusters::new(&self.reach.connection()?)?, tables))
    }

    pub(super) async fn report(self, datasets: &Datasets) -> Result<()> {
        let (clusters, tables) = self.open(datasets)?;
        print!("{}", retention::report(&clusters, &tables).await?);
        Ok(())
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
            println!("{}: {count} {counted}", kept.table.name);
        }
        total += count;
    }
    if total == 0 {
        println!("nothing to do");
    }
    Ok(())
}
