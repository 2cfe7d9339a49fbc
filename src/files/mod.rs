//! Files as people have them, read as messages in bounded memory: JSON lines, a JSON list or CSV, compressed or not.

mod cells;
mod csv;
mod header;
mod json;
mod rows;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use encoding_rs::Encoding;
use nitrox_decode::Field;

pub(crate) use self::cells::means_nothing;
use self::cells::{DateOrder, DecimalMark};
pub(crate) use self::text::{name, numbered_lines, open, read_text, without_bom, without_bom_bytes};

/// How much of a file's start its form is told from.
const HEAD_BYTES: u64 = 256 << 10;

/// What a file cannot always say of itself.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Reading files")]
#[group(id = "reading")]
pub(crate) struct Options {
    /// The form of the files, if their names and first lines mislead
    #[arg(long)]
    format: Option<Format>,
    /// Such as windows-1252, for files that are not UTF-8 and have no byte order mark
    #[arg(long, value_parser = |label: &str| Encoding::for_label_no_replacement(label.as_bytes()).ok_or("no such encoding"))]
    encoding: Option<&'static Encoding>,
    /// What 01/02/2024 means in CSV, if the first rows do not show it
    #[arg(long)]
    date_order: Option<DateOrder>,
    /// What stands before a number's fraction in CSV, if the first rows do not show it
    #[arg(long)]
    decimal_mark: Option<DecimalMark>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A message on each line
    Jsonl,
    /// A list of messages, or messages that span lines
    Json,
    /// A header, and cells between commas, semicolons, tabs or bars
    Csv,
}

/// Where a record starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Place {
    /// From 1.
    pub(crate) line: u64,
    /// Which item of a JSON list it is, from 1, since a whole list may be on one line.
    pub(crate) item: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.line)?;
        self.item.map_or(Ok(()), |item| write!(f, " (item {item})"))
    }
}

pub(crate) struct Record {
    pub(crate) place: Place,
    /// Why it is no message, if it is none. The records after it are sound.
    pub(crate) flaw: Option<String>,
}

/// The records of one file.
pub(crate) struct Records {
    reader: Reader,
    /// What was passed over, for the user to know.
    pub(crate) notes: Vec<String>,
}

enum Reader {
    Lines(json::Lines),
    Values(json::Values),
    Csv(Box<csv::Table>),
}

type Text = BufReader<Box<dyn Read + Send>>;

impl Records {
    /// `name` hints at the form. With a storage's `fields`, each CSV cell goes to the field that its header names,
    /// as that field's kind. Without them the headers are the keys, and each cell is what it looks like.
    pub(crate) fn new(
        bytes: impl Read + Send + 'static,
        name: &Path,
        options: &Options,
        fields: Option<&[Field]>,
    ) -> Result<Self> {
        let mut text = text::decode(bytes, options.encoding)?;
        let mut head = Vec::new();
        // A file that is cut short still gives what it has, and fails where it ends.
        let failure = text.by_ref().take(HEAD_BYTES).read_to_end(&mut head).err();
        let rest = match failure {
            Some(error) if head.is_empty() => return Err(error).context("cannot read it"),
            Some(error) => Box::new(text::Failed(error)),
            None => text,
        };
        let text: Text = BufReader::with_capacity(256 << 10, Box::new(Cursor::new(head.clone()).chain(rest)));
        let mut notes = Vec::new();
        let reader = match options.format.unwrap_or_else(|| format(name, &head)) {
            _ if head.trim_ascii().is_empty() => Reader::Lines(json::Lines::new(text)),
            Format::Jsonl => Reader::Lines(json::Lines::new(text)),
            Format::Json => Reader::Values(json::Values::new(text)),
            Format::Csv => Reader::Csv(Box::new(csv::Table::new(text, &head, options, fields, &mut notes)?)),
        };
        Ok(Self { reader, notes })
    }

    /// Appends the next record to `out`, on one line with no line end. JSON is not checked, and a flawed record is
    /// appended as the file has it. After an error, which ends the file, `out` may have a part of a record.
    pub(crate) fn next(&mut self, out: &mut Vec<u8>) -> Result<Option<Record>> {
        match &mut self.reader {
            Reader::Lines(lines) => lines.next(out),
            Reader::Values(values) => values.next(out),
            Reader::Csv(table) => table.next(out),
        }
    }
}

fn format(name: &Path, head: &[u8]) -> Format {
    let name = name.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extension = name.rsplit('.').find(|part| !["gz", "zst", "zstd"].contains(part)).unwrap_or_default();
    let head = head.trim_ascii_start();
    let second = head.get(1..).unwrap_or_default();
    let stands_alone = matches!(second.iter().find(|byte| !b" \t".contains(byte)), Some(b'\r' | b'\n'));
    match (head.first(), second.trim_ascii_start().first()) {
        (Some(b'{' | b'['), _) if stands_alone => Format::Json,
        (Some(b'['), Some(b'{' | b']')) => Format::Json,
        (Some(b'{'), Some(b'"')) => Format::Jsonl,
        _ if ["csv", "tsv"].contains(&extension) => Format::Csv,
        _ if ["json", "jsonl", "ndjson"].contains(&extension) => Format::Jsonl,
        (Some(b'{' | b'['), _) => Format::Jsonl,
        _ => Format::Csv,
    }
}
