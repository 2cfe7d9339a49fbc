//! Makes a message of each row of CSV.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};
use nitrox_decode::Field;

use super::cells::Spelling;
use super::header::{self, Keys, Names, Part};
use super::rows::Rows;
use super::{Options, Place, Record, Text, without_bom};
use crate::ingest::lines::MAX_LINE_BYTES;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is among this many rows, after any titles and comments.
const HEADER_WITHIN: usize = 30;
/// The rows that show which the delimiter is.
const SAMPLE_ROWS: usize = 100;
const MOST_COLUMNS: usize = 4096;
const NOT_UTF_8: &str = "not UTF-8: name the file's encoding, as in `--encoding windows-1252`";

pub(super) struct Table {
    rows: Rows<Text>,
    headers: Vec<String>,
    keys: Keys,
    spelling: Spelling,
}

impl Table {
    /// `head` is the start of `text`.
    pub(super) fn new(
        text: Text,
        head: &[u8],
        options: &Options,
        fields: Option<&[Field]>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut first_line = head.iter().take_while(|byte| !b"\r\n".contains(byte));
        ensure!(first_line.all(|byte| *byte != 0), "it is not text, or is UTF-16 that needs `--encoding utf-16le`");
        let names = fields.map(Names::new);
        let (delimiter, titles) = layout(head, names.as_ref());
        let mut rows = Rows::new(text, head, delimiter);
        let mut line = 0;
        for _ in 0..=titles {
            line = rows.next()?.context("it has no header")?;
        }
        if titles > 0 {
            notes.push(format!("the header is on line {line}, and what is above it is left out"));
        }
        let cells = rows.cells().with_context(|| format!("the header on line {line} is {NOT_UTF_8}"))?;
        ensure!(cells.len() <= MOST_COLUMNS, "it has more than {MOST_COLUMNS} columns");
        let headers: Vec<_> = cells.iter().map(|cell| cell.trim().to_owned()).collect();
        let targets = header::targets(&headers, names.as_ref())?;

        let unread = headers.iter().zip(&targets).filter(|(header, target)| target.is_none() && !header.is_empty());
        let unread = quoted(unread.map(|(header, _)| header.clone()));
        let read = || quoted(fields.unwrap_or_default().iter().map(|field| field.path.join(".")));
        ensure!(
            fields.is_none() || targets.iter().any(Option::is_some),
            "as CSV, its header on line {line} has {unread}, and the storage reads none of those, but {}",
            read()
        );
        if !unread.is_empty() {
            notes.push(format!("the storage does not read {unread}"));
        }

        let is_padded = cells.len() > 1 && cells[1..].iter().all(|cell| cell.starts_with(' '));
        let sample = sample(head, delimiter, usize::MAX);
        let cells = sample.iter().skip(titles + 1).flat_map(|row| row.iter().zip(&targets));
        let cells = cells.filter_map(|(cell, target)| Some((cell.trim(), target.as_ref()?.kind)));
        let spelling = Spelling::new(cells, options, delimiter, is_padded);
        Ok(Self { rows, headers, keys: Keys::new(&targets), spelling })
    }

    pub(super) fn next(&mut self, out: &mut Vec<u8>) -> Result<Option<Record>> {
        while let Some(line) = self.rows.next()? {
            let (start, cells) = (out.len(), self.rows.cells());
            if cells.as_ref().is_some_and(|cells| self.is_filler(cells)) {
                continue;
            }
            let flaw = cells.ok_or_else(|| NOT_UTF_8.to_owned()).and_then(|cells| self.write(&cells, out)).err();
            if flaw.is_some() {
                out.truncate(start);
                out.extend(self.rows.raw.iter().map(|byte| if b"\r\n".contains(byte) { b' ' } else { *byte }));
            }
            return Ok(Some(Record { place: Place { line, item: None }, flaw }));
        }
        Ok(None)
    }

    /// Spreadsheets save rows of empty cells, and files that were joined have the header again.
    fn is_filler(&self, cells: &[&str]) -> bool {
        cells.iter().all(|cell| cell.trim().is_empty())
            || cells.len() > 1 && cells.iter().map(|cell| without_bom(cell).trim()).eq(&self.headers)
    }

    fn write(&self, cells: &[&str], out: &mut Vec<u8>) -> Result<(), String> {
        let (start, width) = (out.len(), self.headers.len());
        let named = self.headers.iter().rposition(|header| !header.is_empty()).map_or(0, |last| last + 1);
        if self.rows.has_stray_quote(cells) {
            return Err("a stray quote joins this line to the ones after it".to_owned());
        }
        if cells.len() < named || cells.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            return Err(format!("expected the header's {width} cells, found {}", cells.len()));
        }
        self.write_object(&self.keys, cells, out)?;
        if out.len() - start >= MAX_LINE_BYTES {
            return Err(format!("as a message it is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20));
        }
        Ok(())
    }

    fn write_object(&self, keys: &Keys, cells: &[&str], out: &mut Vec<u8>) -> Result<(), String> {
        out.push(b'{');
        for (index, (key, part)) in keys.0.iter().enumerate() {
            out.extend_from_slice(if index > 0 { b"," } else { b"" });
            out.extend_from_slice(key.as_bytes());
            match *part {
                Part::Object(ref keys) => self.write_object(keys, cells, out)?,
                Part::Cell { column, kind } => (self.spelling.write(cells[column], kind, out))
                    .map_err(|doubt| format!("`{}`: {doubt}, found {:?}", self.headers[column], cells[column]))?,
            }
        }
        out.push(b'}');
        Ok(())
    }
}

/// The first few, for a sentence.
fn quoted(names: impl Iterator<Item = String>) -> String {
    const MOST: usize = 20;
    let mut names: Vec<_> =
        names.take(MOST + 1).map(|name| format!("`{:.60}`", name.replace(char::is_control, " "))).collect();
    names.iter_mut().skip(MOST).for_each(|name| *name = "...".to_owned());
    names.join(", ")
}

fn sample(head: &[u8], delimiter: u8, most: usize) -> Vec<Vec<String>> {
    // The head may end in the middle of a cell.
    let whole = head.iter().rposition(|byte| b"\r\n".contains(byte)).filter(|_| head.len() as u64 == super::HEAD_BYTES);
    let text = String::from_utf8_lossy(&head[..whole.unwrap_or(head.len())]);
    let (mut rows, mut sample) = (Rows::new(text.as_bytes(), head, delimiter), Vec::new());
    while sample.len() < most && matches!(rows.next(), Ok(Some(_))) {
        sample.push(rows.cells().unwrap_or_default().into_iter().map(str::to_owned).collect());
    }
    sample
}

/// The delimiter, and how many rows stand above the header. That is the row that names the most fields, or else
/// the first that is as wide as most rows are.
fn layout(head: &[u8], names: Option<&Names<'_>>) -> (u8, usize) {
    let mut candidates = Vec::new();
    for (preference, delimiter) in DELIMITERS.into_iter().enumerate() {
        let rows = sample(head, delimiter, SAMPLE_ROWS);
        for (index, row) in rows.iter().enumerate().take(HEADER_WITHIN) {
            let filled = row.iter().filter(|cell| !cell.trim().is_empty()).count();
            // A spreadsheet pads a title with empty cells.
            if filled == 0 || filled == 1 && row.len() > 1 && !row[0].trim().is_empty() {
                continue;
            }
            let found = row.iter().take(MOST_COLUMNS).filter_map(|cell| Some(names?.find(cell.trim())?.0));
            let named = found.collect::<std::collections::HashSet<_>>().len();
            let alike = rows[index..].iter().filter(|other| other.len() == row.len()).count();
            let is_table = row.len() > 1 && (index == 0 || alike > 1) && 2 * alike > rows.len() - index;
            let shape = is_table.then_some((alike, row.len()));
            candidates.push(((named, shape, Reverse((index, preference))), (delimiter, index)));
        }
    }
    candidates.into_iter().max().map_or((b',', 0), |(_, layout)| layout)
}
