//! `nitrox migrate`

use std::fmt::Display;

use anyhow::Result;
use clap::Args;
use nitrox_language::Arena;

use crate::clickhouse::Connection;
use crate::clusters::Clusters;
use crate::migrate::Allowed;
use crate::runtime::Stop;
use crate::{Datasets, terminal};

#[derive(Args)]
pub(super) struct Migrate {
    /// Print each step with its SQL and its risk, and change nothing
    #[arg(long)]
    plan: bool,
    #[command(flatten)]
    allowed: Allowed,
    #[command(flatten)]
    connection: Connection,
}

impl Migrate {
    pub(super) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        let (clusters, arena) = (Clusters::new(&self.connection)?, Arena::default());
        let (nodes, mut report) = (clusters.wanted(&arena, datasets).await?, Report::default());
        if self.plan {
            nodes.plan(|step| report.line(step)).await?;
        } else {
            nodes.migrate(&self.allowed, &Stop::on_signal()?, |step| report.line(step)).await?;
        }
        report.finish();
        Ok(())
    }
}

/// Prints each step, or that there was none.
#[derive(Default)]
pub(super) struct Report {
    has_lines: bool,
}

impl Report {
    pub(super) fn line(&mut self, text: impl Display) {
        terminal::report(text);
        self.has_lines = true;
    }

    pub(super) fn finish(self) {
        if !self.has_lines {
            terminal::report("nothing to do");
        }
    }
}
