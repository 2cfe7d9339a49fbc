//! What a load has stored and rejected, and how that is told.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;

use super::chunks::Chunk;
use super::position::{Position, Run};
use crate::files::{Place, name};
use crate::ingest::{Counts, Receipt, Rejects};
use crate::terminal::{printable, report};

/// How many lines are named for each reason.
const MOST_PLACES: usize = 10;

pub(super) struct Summary<'a> {
    files: &'a [PathBuf],
    pub(super) position: Position,
    /// The last record that is done with in the position's file, if this run has read it.
    last: Option<Place>,
    counts: Counts,
    /// Of each file.
    rejects: Vec<Rejects<Place>>,
    kept: Option<(&'a Path, File)>,
}

fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count as u64), if count == 1 { "" } else { "s" })
}

impl<'a> Summary<'a> {
    /// The rejected records are added to the file `kept`.
    pub(super) fn new(files: &'a [PathBuf], position: Position, kept: Option<&'a Path>) -> Result<Self> {
        let open = |path: &'a Path| {
            let real = path.canonicalize().ok();
            let is_read = real.is_some() && files.iter().any(|file| file.canonicalize().ok() == real);
            ensure!(!is_read, "{} is being loaded, so `--rejects` needs another file", path.display());
            let file = File::options().create(true).append(true).open(path);
            Ok((path, file.with_context(|| format!("cannot write {}", path.display()))?))
        };
        let (rejects, kept) = (vec![Rejects::default(); files.len()], kept.map(open).transpose()?);
        Ok(Self { files, position, last: None, counts: Counts::default(), rejects, kept })
    }

    /// For a chunk that the server has answered. It counts even if its rejects cannot be written.
    pub(super) fn add(&mut self, chunk: &Chunk, receipt: Receipt) -> Result<()> {
        self.counts += receipt.counts;
        self.position = chunk.end;
        self.last = chunk.span.map(|(_, last)| last).or(self.last).filter(|_| !chunk.ends_file());

        let mut rejected: Vec<_> =
            chunk.flawed.iter().map(|(place, why, text)| (*place, &why[..], &text[..])).collect();
        if !receipt.rejects.is_empty() {
            let texts: Vec<_> = chunk.body.split(|byte| *byte == b'\n').zip(&chunk.places).collect();
            for group in receipt.rejects.groups() {
                let found = group.lines.iter().filter_map(|line| texts.get(line.checked_sub(1)?));
                rejected.extend(found.map(|(text, place)| (**place, &group.reason[..], *text)));
            }
        }
        rejected.sort_by_key(|(place, ..)| (place.line, place.item));
        let rejects = &mut self.rejects[chunk.start.file];
        rejected.iter().for_each(|(place, reason, _)| rejects.add(*place, reason, MOST_PLACES));
        let Some((path, file)) = &mut self.kept else { return Ok(()) };
        let lines: Vec<_> = rejected.iter().flat_map(|(.., text)| [text, &b"\n"[..]]).collect();
        file.write_all(&lines.concat()).with_context(|| format!("cannot write {}", path.display()))
    }

    fn rejected(&self) -> usize {
        self.rejects.iter().flat_map(Rejects::groups).map(|group| group.count).sum()
    }

    pub(super) fn brief(&self) -> String {
        format!("{}, {}", counted(self.counts.rows, "row"), counted(self.rejected(), "reject"))
    }

    pub(super) fn print(&self, storage: &str) {
        for (path, rejects) in self.files.iter().zip(&self.rejects) {
            for group in rejects.groups() {
                let Some((first, others)) = group.lines.split_first() else { continue };
                eprintln!("{}:{first}: {}", name(path), printable(&group.reason));
                if !others.is_empty() {
                    let places: Vec<_> = others.iter().map(Place::to_string).collect();
                    let more = if group.count > group.lines.len() { ", ..." } else { "" };
                    eprintln!("  and {} like it: {}{more}", counted(group.count - 1, "line"), places.join(", "));
                }
            }
        }
        let Counts { rows, skipped, replacements, .. } = self.counts;
        let others = [(replacements, "replacement"), (skipped, "skipped message"), (self.rejected(), "reject")];
        let others =
            others.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| format!(", {}", counted(*count, noun)));
        report(format!("{} stored in {storage}{}", counted(rows, "row"), others.collect::<String>()));
    }

    /// For a load that has read all of its files.
    pub(super) fn verdict(&self) -> Result<()> {
        let remedy = match &self.kept {
            Some((path, _)) => format!("the rejects are in {}", path.display()),
            None => "put the rejects right and load those alone".to_owned(),
        };
        ensure!(self.rejected() == 0, "some records were rejected, and all others are stored: {remedy}");
        Ok(())
    }

    /// For a load that has stopped early, perhaps with a chunk that was sent and not answered.
    pub(super) fn how_to_go_on(&self, doubted: Option<&Chunk>, run: &Run) -> String {
        let Position { file, records } = self.position;
        let span = doubted.and_then(|chunk| chunk.span);
        if self.position == Position::default() && span.is_none() {
            return "Nothing was stored.".to_owned();
        }
        let current = name(&self.files[file]);
        let mut done: Vec<_> = self.files[..file].iter().map(|path| format!("all of {}", name(path))).collect();
        match self.last {
            Some(last) => done.push(format!("{current} up to and including line {last}")),
            None if records > 0 => done.push(format!("the first {} of {current}", counted(records as usize, "record"))),
            None => {}
        }
        let mut lines = Vec::new();
        if !done.is_empty() {
            lines.push(format!("Stored, but for any rejects: {}.", done.join(", ")));
        }
        if let Some((first, last)) = span {
            lines.push(format!("Sent but not confirmed: lines {first} to {last} of {current}. Leave those unchanged."));
        }
        lines.push(
            "Nothing else was stored. To go on, storing nothing twice, run the same command on the same input with"
                .to_owned(),
        );
        let until = doubted.map(|chunk| format!("-{}", records + chunk.records() as u64)).unwrap_or_default();
        lines.push(format!("  --resume {}{until}", run.spell(self.position)));
        lines.join("\n")
    }
}
