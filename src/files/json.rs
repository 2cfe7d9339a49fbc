//! Finds where JSON messages start and end. Parsing them is left to whoever takes them.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, ensure};

use super::{Place, Record, Text};
use crate::ingest::lines::{MAX_LINE_BYTES, payload};

pub(super) struct Lines {
    text: Text,
    line: u64,
}

impl Lines {
    pub(super) fn new(text: Text) -> Self {
        Self { text, line: 0 }
    }

    pub(super) fn next(&mut self, out: &mut Vec<u8>) -> Result<Option<Record>> {
        let start = out.len();
        loop {
            self.line += 1;
            let place = Place { line: self.line, item: None };
            let unreadable = || format!("cannot read line {place}");
            let mut limited = self.text.by_ref().take(MAX_LINE_BYTES as u64);
            let length = limited.read_until(b'\n', out).with_context(unreadable)?;
            if length == 0 {
                return Ok(None);
            }
            if length == MAX_LINE_BYTES && !out.ends_with(b"\n") {
                self.text.skip_until(b'\n').with_context(unreadable)?;
                let flaw = format!("the line is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20);
                return Ok(Some(Record { place, flaw: Some(flaw) }));
            }
            if !payload(&out[start..]).is_empty() {
                out.truncate(out.trim_ascii_end().len());
                return Ok(Some(Record { place, flaw: None }));
            }
            out.truncate(start);
        }
    }
}

/// The items of lists, and values that follow one another.
pub(super) struct Values {
    text: Text,
    line: u64,
    /// The items so far of the list that is open.
    items: Option<u64>,
}

impl Values {
    pub(super) fn new(text: Text) -> Self {
        Self { text, line: 1, items: None }
    }

    fn peek(&mut self) -> Result<Option<u8>> {
        Ok(self.text.fill_buf().with_context(|| format!("cannot read line {}", self.line))?.first().copied())
    }

    fn pass(&mut self, byte: u8) {
        self.line += u64::from(byte == b'\n');
        self.text.consume(1);
    }

    pub(super) fn next(&mut self, out: &mut Vec<u8>) -> Result<Option<Record>> {
        while let Some(byte) = self.peek()? {
            match (byte, self.items) {
                (b'[', None) => self.items = Some(0),
                (b']', Some(_)) => self.items = None,
                (b' ' | b'\t' | b'\r' | b'\n' | b',', _) => {}
                _ => return self.value(out).map(Some),
            }
            self.pass(byte);
        }
        ensure!(self.items.is_none(), "it ends on line {} with its list still open", self.line);
        Ok(None)
    }

    fn value(&mut self, out: &mut Vec<u8>) -> Result<Record> {
        self.items = self.items.map(|items| items + 1);
        let (place, start) = (Place { line: self.line, item: self.items }, out.len());
        let (mut depth, mut in_string, mut is_escaped) = (0_usize, false, false);
        while let Some(byte) = self.peek()? {
            if depth == 0 && !in_string && out.len() > start && b",]\n".contains(&byte) {
                break;
            }
            // Nothing after such a mistake can be told from the text in a string.
            ensure!(!in_string || byte != b'\n', "a string on line {} has no end", self.line);
            ensure!(out.len() - start < MAX_LINE_BYTES - 1, "the value at line {place} is too long for a message");
            self.pass(byte);
            out.push(if byte == b'\n' { b' ' } else { byte });
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = in_string,
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'{' | b'[' => depth += 1,
                b'}' | b']' if depth <= 1 => return Ok(Record { place, flaw: None }),
                b'}' | b']' => depth -= 1,
                _ => {}
            }
        }
        ensure!(depth == 0 && !in_string, "it ends in the middle of the value at line {place}");
        Ok(Record { place, flaw: None })
    }
}
