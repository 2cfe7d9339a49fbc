//! `nitrox ingest`: posts files to a running server.
//!
//! A thread cuts the files into chunks while the one before is posted. Only one is in flight, so the files' order
//! is kept, and all that is stored is what lies before one position.

mod chunks;
mod position;
mod server;
mod summary;

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use self::chunks::Plan;
use self::position::Run;
use self::server::{Failure, Server};
use self::summary::Summary;
use super::ServerOptions;
use crate::files;
use crate::runtime::Stop;

/// How long a post in flight gets to finish after a signal.
const GRACE: Duration = Duration::from_secs(5);

/// How long after its effects a signal may be noticed.
const SIGNAL_LAG: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub(crate) struct Load {
    /// The storage that takes the messages
    storage: String,
    /// JSON lines, a JSON list or CSV, plain or in gzip or zstd. Standard input if it is - or there is none
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    server: ServerOptions,
    /// Add the rejected messages to this file, to be put right and loaded
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    /// Go on from where the same command stopped, with what it printed
    #[arg(long, value_name = "POSITION")]
    resume: Option<String>,
    /// How much is sent at a time
    #[arg(long, value_name = "KIB", default_value_t = 8192, value_parser = clap::value_parser!(u32).range(1..=65536))]
    post_size: u32,
    #[command(flatten)]
    reading: files::Options,
}

impl Load {
    pub(crate) async fn run(mut self) -> Result<()> {
        if self.files.is_empty() {
            ensure!(!stdin().is_terminal(), "name the files to load, or pipe one in");
            self.files.push("-".into());
        }
        let (run, start) = Run::new(&self.storage, &self.files, self.post_size, self.resume.as_deref())?;
        let bar = progress_bar(&self.files[start.file..])?;
        let server = Server::new(&self.server, &self.storage)?;
        let fields = server.fields().await?;
        let mut summary = Summary::new(&self.files, start, self.rejects.as_deref())?;
        let stop = Stop::on_signal()?;
        let (files, bytes) = (self.files.clone(), (self.post_size as usize) << 10);
        let plan = Plan { files, options: self.reading, fields, start, bytes, first_until: run.unconfirmed_until };
        let mut chunks = plan.read();
        let interrupted = || anyhow!("interrupted");
        let (cause, doubted) = loop {
            let next = tokio::select! {
                biased;
                () = stop.requested() => break (interrupted(), None),
                next = chunks.recv() => next,
            };
            let chunk = match next {
                Some(Ok(chunk)) => chunk,
                Some(Err(error)) => break (error, None),
                None if summary.position.file < self.files.len() => break (anyhow!("reading failed"), None),
                None => {
                    bar.finish_and_clear();
                    summary.print(&self.storage);
                    return summary.verdict();
                }
            };
            // Ctrl-C also ends the program that writes to a pipe, and its last line is then not the input's end.
            if chunk.ends_file() && !self.files[chunk.start.file].is_file() && !stop.sleep(SIGNAL_LAG).await {
                break (interrupted(), None);
            }
            let name = files::name(&self.files[chunk.start.file]);
            chunk.notes.iter().for_each(|note| bar.suspend(|| eprintln!("{name}: {note}")));
            let give_up = async {
                stop.requested().await;
                tokio::time::sleep(GRACE).await;
            };
            let key = run.spell(chunk.start);
            let posted = tokio::select! {
                posted = server.post(&chunk, &name, &key, &stop) => posted,
                () = give_up => Err(Failure { cause: interrupted(), may_be_stored: true }),
            };
            match posted.map(|answer| summary.add(&chunk, answer)) {
                Ok(Ok(())) => bar.set_position(chunk.bytes_read),
                Ok(Err(error)) => break (error, None),
                Err(Failure { cause, may_be_stored }) => break (cause, may_be_stored.then_some(chunk)),
            }
            bar.set_message(summary.brief());
        };
        bar.finish_and_clear();
        summary.print(&self.storage);
        if summary.position.file == self.files.len() {
            bail!("{cause:#}\nAll files are stored, but for any rejects.");
        }
        bail!("{cause:#}\n{}", summary.how_to_go_on(doubted.as_ref(), &run))
    }
}

/// It shows only on a terminal. This also finds a misspelled name before anything is stored.
fn progress_bar(files: &[PathBuf]) -> Result<ProgressBar> {
    let mut total = Some(0);
    for path in files {
        let metadata = path.metadata().ok().filter(|_| path != "-");
        // Opening a named pipe would wait for its writer, and closing it would end that.
        if metadata.as_ref().is_none_or(|metadata| metadata.is_file() || metadata.is_dir()) {
            files::open(path)?;
        }
        total = total.zip(metadata.filter(|metadata| metadata.is_file())).map(|(total, file)| total + file.len());
    }
    let (bar, template) = match total {
        Some(total) => {
            (ProgressBar::new(total), "{bar:30} {decimal_bytes} of {decimal_total_bytes}, {eta} left  {msg}")
        }
        None => (ProgressBar::no_length(), "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}  {msg}"),
    };
    let bar = bar.with_style(ProgressStyle::with_template(template)?).with_finish(indicatif::ProgressFinish::AndClear);
    bar.tick();
    Ok(bar)
}
