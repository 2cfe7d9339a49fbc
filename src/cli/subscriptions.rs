//! `nitrox subscriptions`

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::access::Caller;
use crate::clickhouse::embedded::ServerChoice;
use crate::clusters::Clusters;
use crate::subscriptions::status::{self, Status};
use crate::subscriptions::store::Store;
use crate::subscriptions::transfer;
use crate::terminal::{print, printable};
use crate::{Datasets, files};

#[derive(Args)]
pub(super) struct Subscriptions {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    server: ServerChoice,
}

#[derive(Subcommand)]
enum Action {
    /// Show each with its last result, its next run, and why it is not running. This is the default
    List,
    /// Print each as a line of JSON, with the window at which it goes on
    Export,
    /// Add those in the lines of an export. Ids that exist are left alone
    Import {
        /// The export, or - for standard input
        #[arg(default_value = "-")]
        file: PathBuf,
    },
}

impl Subscriptions {
    pub(super) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        let clusters = Clusters::new(&self.server.connection()?)?;
        let store = Store(clusters.home());
        let text = match self.action.unwrap_or(Action::List) {
            Action::List => match status::list(datasets, store, Caller::Trusted).await? {
                statuses if statuses.is_empty() => "there are no subscriptions\n".to_owned(),
                statuses => statuses.iter().map(describe).collect::<Vec<_>>().join("\n"),
            },
            Action::Export => transfer::export(store).await?,
            Action::Import { file } => {
                let text = files::read_text(&file)?;
                let (added, known) = transfer::import(datasets, &clusters, &text).await?;
                format!("imported {added}; {known} existed already\n")
            }
        };
        print(text)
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
    let lines = lines.into_iter().filter_map(|(name, value)| Some(format!("  {name:<12} {}\n", printable(value?))));
    format!("{} on {}\n{}", status.id, status.entity, lines.collect::<String>())
}
