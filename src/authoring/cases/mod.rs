//! `nitrox test`: runs the files in the definitions' `tests` folders on an embedded ClickHouse.

mod script;
mod server;

use std::fs;
use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use similar::{ChangeTag, TextDiff};

use self::script::Step;
use self::server::TestServer;
use super::project::Project;
use crate::Datasets;
use crate::runtime::Stop;
use crate::terminal::print;

#[derive(clap::Args)]
pub(crate) struct Test {
    /// The `.test` files to run, or folders to find them in [default: datasets]
    paths: Vec<PathBuf>,
    /// Write what each step gives into its file, as what it is to give
    #[arg(long)]
    update: bool,
    /// Do not call Cargo: test the definitions that are compiled into this program
    #[arg(long)]
    no_build: bool,
}

impl Test {
    /// Runs the tests in a fresh build of the crate, unless this program is one or is to be taken for one.
    pub(crate) fn hand_over(&self) -> Option<Result<()>> {
        match Project::here() {
            _ if self.no_build => None,
            Some(project) => (!project.is_running()).then(|| project.hand_over(&["--no-build"])),
            None => Some(Err(anyhow!("`test` works in the folder of a crate, such as `nitrox new` writes"))),
        }
    }

    pub(crate) async fn run(mut self, datasets: &'static Datasets) -> Result<()> {
        if self.paths.is_empty() {
            self.paths.push(Project::here().map_or("datasets".into(), |project| project.definitions));
        }
        let mut files = Vec::new();
        for path in &self.paths {
            let before = files.len();
            find(path, &mut files).with_context(|| format!("cannot read {}", path.display()))?;
            ensure!(files.len() > before, "there is no `.test` file in {}", path.display());
        }
        let (stop, mut server) = (Stop::on_signal()?, TestServer::start(datasets).await?);
        let outcome = tokio::select! {
            outcome = self.run_all(&mut server, &files) => outcome,
            () = stop.requested() => Err(anyhow!("the tests were stopped")),
        };
        server.stop().await;
        outcome
    }

    async fn run_all(&self, server: &mut TestServer, files: &[PathBuf]) -> Result<()> {
        let mut failed = 0;
        for file in files {
            let report = self.run_file(server, file).await;
            let (verdict, details) = report.unwrap_or_else(|error| (FAILED, format!("  {error:#}\n")));
            failed += usize::from(verdict == FAILED);
            print(format!("{verdict:<8}{}\n{details}", file.display()))?;
        }
        print(format!("{} passed, {failed} failed\n", files.len() - failed))?;
        ensure!(failed == 0, "some tests failed; where the new result is right, `test --update` keeps it");
        Ok(())
    }

    /// Returns the verdict, and the differences.
    async fn run_file(&self, server: &mut TestServer, file: &Path) -> Result<(&'static str, String)> {
        let text = fs::read_to_string(file)?;
        let steps = script::parse(&text)?;
        server.reset(file).await?;
        let (mut changes, mut details) = (Vec::new(), String::new());
        for step in &steps {
            let found = server.perform(step).await.with_context(|| format!("line {}", step.line))?;
            if !step.is_met_by(&found) {
                details += &difference(file, step, &found);
                changes.push((step, found));
            }
        }
        if changes.is_empty() {
            return Ok(("ok", details));
        }
        if self.update {
            fs::write(file, script::rewrite(&text, &changes))?;
        }
        Ok((if self.update { "updated" } else { FAILED }, details))
    }
}

const FAILED: &str = "FAILED";

fn find(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    if !fs::metadata(path)?.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    entries.retain(|entry| entry.file_name().is_some_and(|name| !name.to_string_lossy().starts_with('.')));
    entries.retain(|entry| entry.is_dir() || entry.extension().is_some_and(|extension| extension == "test"));
    entries.sort();
    entries.iter().try_for_each(|entry| find(entry, files))
}

/// The step, and then what is expected but not found (`-`) and found but not expected (`+`).
fn difference(file: &Path, step: &Step<'_>, found: &[String]) -> String {
    let is_coloured = stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let mut text = format!("  {}:{}: {}\n", file.display(), step.line, step.heading);
    text.extend(step.input.iter().take(8).map(|line| format!("    {line}\n")));
    text += "    ----\n";
    let (expected, found) = step.aligned_with(found);
    let diff = TextDiff::from_slices(&expected, &found);
    for (index, hunk) in diff.grouped_ops(3).iter().enumerate() {
        text += if index > 0 { "    ...\n" } else { "" };
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let (sign, colour) = match change.tag() {
                ChangeTag::Delete => ('-', 31),
                ChangeTag::Insert => ('+', 32),
                ChangeTag::Equal => (' ', 0),
            };
            let line = format!("  {sign} {}", change.value());
            text += &if is_coloured { format!("\x1b[{colour}m{line}\x1b[0m\n") } else { line + "\n" };
        }
    }
    text + "\n"
}
