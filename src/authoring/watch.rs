//! `dev --watch`: keeps a `dev` running as a child, and replaces it whenever a change has been built.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tracing::{info, warn};

use super::project::Project;
use crate::runtime::{self, Stop};

/// Looking needs no support from the file system, which a container's mounts often lack.
const LOOK_EVERY: Duration = Duration::from_millis(150);
const RUST: [&str; 3] = ["Cargo.toml", "build.rs", "src"];
/// The files that a server is made of, and not those that an editor keeps beside them.
const SOURCES: [&str; 6] = ["yaml", "yml", "rs", "toml", "jsonl", "snql"];

/// When each file was last written, and its length.
type Snapshot = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

pub(crate) async fn run() -> Result<()> {
    let project = Project::here().context("`--watch` works in the folder of a crate, such as `nitrox new` writes")?;
    let (stop, mut server) = (Stop::on_signal()?, Server(None));
    let (mut seen, mut built) = (snapshot(&project), None);
    loop {
        // A file that is being written is left to settle.
        let before = std::mem::replace(&mut seen, snapshot(&project));
        if before == seen && built.as_ref() != Some(&seen) {
            built = Some(before);
            let outcome = tokio::select! {
                outcome = server.replace(&project) => outcome,
                () = stop.requested() => return Ok(()),
            };
            if let Err(error) = outcome {
                eprintln!("error: {error:#}\n");
                info!("{}waiting for a change", if server.0.is_some() { "the old server keeps running; " } else { "" });
            }
        }
        if !stop.sleep(LOOK_EVERY).await {
            return Ok(());
        }
        if server.0.take_if(|child| !matches!(child.try_wait(), Ok(None))).is_some() {
            warn!("the server has stopped; waiting for a change");
        }
    }
}

/// Dropping it stops the server, and waits until it has.
struct Server(Option<Child>);

impl Server {
    async fn replace(&mut self, project: &Project) -> Result<()> {
        let project = project.clone();
        let program = runtime::blocking(move || project.build()).await?;
        if self.0.is_some() {
            let mut trial = dev(&program, "--try-migration");
            ensure!(runtime::blocking(move || trial.status()).await?.success(), "the stored data cannot be migrated");
            info!("restarting");
        }
        *self = Self(None);
        self.0 = Some(dev(&program, "--watched").stdin(Stdio::piped()).spawn().context("cannot start the server")?);
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its standard input first, as any other end of this process would.
        self.0.as_mut().map(Child::wait);
    }
}

/// This process's command line, with `flag` for `--watch`.
fn dev(program: &Path, flag: &str) -> Command {
    let mut command = Command::new(program);
    command.args(env::args_os().skip(1).map(|argument| if argument == "--watch" { flag.into() } else { argument }));
    command
}

fn snapshot(project: &Project) -> Snapshot {
    let (mut files, mut pending) = (Snapshot::new(), RUST.map(PathBuf::from).to_vec());
    pending.push(project.definitions.clone());
    while let Some(path) = pending.pop() {
        let Ok(found) = fs::metadata(&path) else { continue };
        if found.is_dir() {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let shown = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
            pending.extend(shown.map(|entry| entry.path()).filter(|path| !path.ends_with("tests")));
        } else if path.extension().is_some_and(|extension| SOURCES.iter().any(|source| extension == *source)) {
            files.insert(path, (found.modified().ok(), found.len()));
        }
    }
    files
}
