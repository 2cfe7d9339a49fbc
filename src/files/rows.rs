//! The rows of CSV, each with its line. The `csv` crate's own reader has no bound on a row, and does not tell of a
//! quote that is never closed, so this drives that crate's parser.

use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};
use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::ingest::lines::MAX_LINE_BYTES;

pub(super) struct Rows<R> {
    text: R,
    parser: Reader,
    /// The byte by which lines are counted.
    line_end: u8,
    line: u64,
    /// The last row as the file has it.
    pub(super) raw: Vec<u8>,
    cells: Vec<u8>,
    ends: Vec<usize>,
    width: usize,
}

impl<R: BufRead> Rows<R> {
    /// `head` is the start of `text`.
    pub(super) fn new(text: R, head: &[u8], delimiter: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(delimiter).build();
        let line_end = if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' };
        Self { text, parser, line_end, line: 1, raw: Vec::new(), cells: vec![0; 1024], ends: vec![0; 64], width: 0 }
    }

    /// Reads a row, and returns the line on which it starts.
    pub(super) fn next(&mut self) -> Result<Option<u64>> {
        let mut filled = 0;
        self.width = 0;
        self.raw.clear();
        let mut has_ended = false;
        loop {
            let input = self.text.fill_buf().with_context(|| format!("cannot read line {}", self.line))?;
            match input.first() {
                None if self.raw.is_empty() => return Ok(None),
                None if has_ended => bail!("a quote in the row at line {} is never closed", self.line),
                None => has_ended = true,
                Some(&byte @ (b'\r' | b'\n')) if self.raw.is_empty() => {
                    self.line += u64::from(byte == self.line_end);
                    self.text.consume(1);
                    continue;
                }
                Some(_) => {}
            }
            // A line end finishes the last row, unless a quote is open. It then needs room for one byte and one cell.
            self.cells.resize(self.cells.len().max(2 * filled + 1), 0);
            self.ends.resize(self.ends.len().max(2 * self.width + 1), 0);
            let input = if has_ended { b"\n" } else { input };
            let (outcome, read, written, ended) =
                self.parser.read_record(input, &mut self.cells[filled..], &mut self.ends[self.width..]);
            self.raw.extend_from_slice(&input[..read]);
            self.text.consume(if has_ended { 0 } else { read });
            (filled, self.width) = (filled + written, self.width + ended);
            ensure!(self.raw.len() < MAX_LINE_BYTES, "the row at line {} has no end: is a quote left open?", self.line);
            if outcome == ReadRecordResult::Record {
                let start = self.line;
                self.line += self.raw.iter().filter(|byte| **byte == self.line_end).count() as u64;
                self.raw.pop();
                return Ok(Some(start));
            }
        }
    }

    /// Those of the last row, or `None` if it is not UTF-8.
    pub(super) fn cells(&self) -> Option<Vec<&str>> {
        let ends = &self.ends[..self.width];
        let text = str::from_utf8(&self.cells[..ends.last().copied().unwrap_or(0)]).ok()?;
        [0].iter().chain(ends).zip(ends).map(|(start, end)| text.get(*start..*end)).collect()
    }

    /// Whether a quote that was meant as text has swallowed line ends, up to some later quote.
    pub(super) fn has_stray_quote(&self, cells: &[&str]) -> bool {
        let is_quoted =
            |cell: &&str| String::from_utf8_lossy(&self.raw).contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        // Each costs a search of the row.
        let mut suspects = cells.iter().filter(|cell| cell.contains(char::from(self.line_end))).take(16);
        self.raw.contains(&self.line_end) && !suspects.all(is_quoted)
    }
}
