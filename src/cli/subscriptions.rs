//! `nitrox subscriptions`

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use crate::Datasets;
use crate::access::Caller;
use crate::clickhouse::embedded::Reach;
use crate::clusters::Clusters;
use crate::subscriptions::status::{self, Status};
use crate::subscriptions::store::Store;
use crate::subscriptions::transfer;

#[derive(Args)]
pub(super) struct Subscriptions {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    reach: Reach,
}

#[derive(Subcommand)]
enum Action {
    /// Show each with its last result, its next run, and why it is not running. This is the default
    List,
    /// Print each as a line of JSON, with the window at which it goes on
    Export,
    /// Add those in the lines of an export. Ids that exist are left alone
    Import {
        /// Without it, standard input is read
        file: Option<PathBuf>,
    },
}

impl Subscriptions {
    pub(super) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        let clusters = Clusters::new(&self.reach.connection()?)?;
        let store = Store(clusters.home());
        let text = match self.action.unwrap_or(Action::List) {
            Action::List => match status::list(datasets, store, Caller::Trusted).await? {
                statuses if statuses.is_empty() => "there are no subscriptions\n".to_owned(),
                statuses => statuses.iter().map(describe).collect::<Vec<_>>().join("\n"),
            },
            Action::Export => transfer::export(store).await?,
            Action::Import { file } => {
                let read = |file: PathBuf| {
                    std::fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))
                };
                let text = file.map_or_else(|| Ok(io::read_to_string(io::stdin())?), read)?;
                let (added, known) = transfer::import(datasets, &clusters, &text).await?;
                format!("imported {added}; {known} existed already\n")
            }
        };
        super::print(&text)
    }
}

fn describe(status: &Status) -> String {
    let last = status.last_result.as_ref().map(|last| {
        let silence = if last.rests_on_silence { " (rests on silence)" } else { "" };
        format!("{}{silence} {}", last.timestamp, last.result.get("data").unwrap_or(&last.result))
    });
    let lines = [
        ("request", Some(status.request.to_string())),
        ("last result", Some(last.unwrap_or_else(|| "none yet".to_owned()))),
        ("next run", status.next_run.as_ref().map(|time| format!("once ingestion has passed {time}"))),
        ("skipped", Some(status.skipped_as_stale).filter(|count| *count > 0).map(|count| format!("{count} as stale"))),
        ("not running", status.problem.clone()),
    ];
    let lines = lines.into_iter().filter_map(|(name, value)| Some(format!("  {name:<12} {}\n", value?)));
    format!("{} on {}\n{}", status.id, status.entity, lines.collect::<String>())
}
