//! `nitrox dead-letters`

use anyhow::{Context, Error, Result, ensure};
use clap::{Args, Subcommand};

use crate::Datasets;
use crate::clickhouse::ClickHouse;
use crate::clickhouse::embedded::ServerChoice;
use crate::clusters::Clusters;
use crate::ingest::Counts;
use crate::ingest::dead_letters::{self, Filter, Heading};
use crate::terminal::{print, printable};

#[derive(Args)]
pub(super) struct DeadLetters {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    server: ServerChoice,
}

#[derive(Subcommand)]
enum Action {
    /// List them, the newest first
    List {
        #[command(flatten)]
        filter: Filter,
        /// The most to list
        #[arg(long, default_value_t = 50)]
        limit: u32,
    },
    /// Show all that is kept of one
    Show {
        /// Its id, as `list` shows it
        id: String,
        /// Write only its payload, byte for byte
        #[arg(long)]
        payload: bool,
    },
    /// Store and remove those that are valid now
    Replay(Filter),
    /// Remove them
    Purge {
        #[command(flatten)]
        filter: Filter,
        /// Needed in place of a condition
        #[arg(long)]
        all: bool,
    },
}

impl DeadLetters {
    pub(super) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        let clusters = &Clusters::new(&self.server.connection()?)?;
        let clickhouse = clusters.home();
        let output = match self.action {
            Action::List { filter, limit } => list(clickhouse, &filter, limit).await?.into_bytes(),
            Action::Show { id, payload } => show(clickhouse, id, payload).await?,
            Action::Replay(filter) => replay(clusters, datasets, &filter).await?.into_bytes(),
            Action::Purge { filter, all } => {
                ensure!(all || filter != Filter::default(), "say which: give --storage, --reason, --id or --all");
                let count = dead_letters::count(clickhouse, &filter).await?;
                dead_letters::purge(clickhouse, &filter).await?;
                format!("purged {count}\n").into_bytes()
            }
        };
        print(output)
    }
}

async fn list(clickhouse: &ClickHouse, filter: &Filter, limit: u32) -> Result<String> {
    let headings = dead_letters::list(clickhouse, filter, limit).await?;
    let lines = headings.iter().map(|heading @ Heading { id, time, storage, reason, .. }| {
        format!("{id}  {time}  {storage}  {}  {}\n", origin(heading), printable(reason))
    });
    let total = dead_letters::count(clickhouse, filter).await?;
    Ok(lines.chain([format!("{} of {total}\n", headings.len())]).collect())
}

async fn show(clickhouse: &ClickHouse, id: String, only_payload: bool) -> Result<Vec<u8>> {
    let filter = Filter { id: Some(id.clone()), ..Filter::default() };
    let heading = dead_letters::list(clickhouse, &filter, 1).await?.pop();
    let found = heading.zip(dead_letters::read(clickhouse, &filter).await?);
    let (heading, letter) = found.with_context(|| format!("there is no dead letter with the id `{id}`"))?;
    if only_payload {
        return Ok(letter.payload.0);
    }
    let line = |name: &str, value: &[u8]| format!("{name:9}{}\n", printable(value));
    let headers = (letter.header_keys.iter().zip(&letter.header_values))
        .map(|(key, value)| line("header", &[key.as_bytes(), b": ", &value.0].concat()));
    let Heading { time, storage, reason, .. } = &heading;
    let facts = [("id", &id), ("time", time), ("storage", storage), ("origin", &origin(&heading)), ("reason", reason)];
    let lines = facts.iter().map(|(name, value)| line(name, value.as_bytes())).chain([line("key", &letter.key.0)]);
    Ok(lines.chain(headers).chain([line("payload", &letter.payload.0)]).collect::<String>().into_bytes())
}

async fn replay(clusters: &Clusters, datasets: &'static Datasets, filter: &Filter) -> Result<String> {
    let writers = match &filter.storage {
        Some(storage) => std::slice::from_ref(datasets.writer(storage).map_err(Error::msg)?),
        None => datasets.writers,
    };
    let mut counts = Counts::default();
    for writer in writers {
        counts += dead_letters::replay(datasets.catalog, clusters, writer, filter).await?;
    }
    let Counts { stored, skipped, replacements, dead_letters, .. } = counts;
    Ok(format!("stored {}, skipped {skipped}, still invalid {dead_letters}\n", stored + replacements))
}

fn origin(Heading { topic, partition, offset, .. }: &Heading) -> String {
    if topic.is_empty() { format!("posted:{offset}") } else { format!("{topic}:{partition}:{offset}") }
}
