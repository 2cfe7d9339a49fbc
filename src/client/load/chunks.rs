//! Cuts files into bodies to post. From the same position, the same file always gives the same chunk.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{mem, thread};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use nitrox_decode::Field;
use tokio::sync::mpsc;

use super::position::Position;
use crate::files::{self, Place, Record, Records};

/// Bounds what is kept of each record, where they are tiny.
const MOST_RECORDS: usize = 100_000;

pub(super) struct Plan {
    pub(super) files: Vec<PathBuf>,
    pub(super) options: files::Options,
    pub(super) fields: Vec<Field>,
    pub(super) start: Position,
    /// A chunk ends with the record that takes it to this size.
    pub(super) bytes: usize,
    /// The first also ends once this many records of its file are read.
    pub(super) first_until: Option<u64>,
}

/// Records of one file.
#[derive(Default)]
pub(super) struct Chunk {
    pub(super) start: Position,
    pub(super) end: Position,
    pub(super) body: Bytes,
    /// Of each line of the body.
    pub(super) places: Vec<Place>,
    /// The records that are no messages, each with why and with its text.
    pub(super) flawed: Vec<(Place, String, Vec<u8>)>,
    /// Where its first and its last record are.
    pub(super) span: Option<(Place, Place)>,
    pub(super) notes: Vec<String>,
    /// Of all files so far, as they are on the disk.
    pub(super) bytes_read: u64,
}

impl Chunk {
    pub(super) fn records(&self) -> usize {
        self.places.len() + self.flawed.len()
    }

    pub(super) fn ends_file(&self) -> bool {
        self.end.file != self.start.file
    }
}

impl Plan {
    /// An error is the last that is received.
    pub(super) fn read(self) -> mpsc::Receiver<Result<Chunk>> {
        let (sender, receiver) = mpsc::channel(1);
        thread::spawn(move || {
            let (count, mut start) = (Arc::default(), self.start);
            for path in &self.files[start.file..] {
                if let Err(error) = self.read_file(start, &count, &sender).with_context(|| files::name(path)) {
                    return drop(sender.blocking_send(Err(error)));
                }
                start = Position { file: start.file + 1, records: 0 };
            }
        });
        receiver
    }

    fn read_file(&self, start: Position, count: &Arc<AtomicU64>, sender: &mpsc::Sender<Result<Chunk>>) -> Result<()> {
        let path = &self.files[start.file];
        let bytes = Counted { bytes: files::open(path)?, count: count.clone() };
        let mut records = Records::new(bytes, path, &self.options, Some(&self.fields))?;
        let mut passed = Vec::new();
        for _ in 0..start.records {
            passed.clear();
            ensure!(records.next(&mut passed)?.is_some(), "it has fewer records than were loaded from it before");
        }
        let mut position = start;
        while position.file == start.file {
            let notes = mem::take(&mut records.notes);
            let mut chunk = Chunk { start: position, end: position, notes, ..Chunk::default() };
            let outcome = self.fill(&mut chunk, &mut records);
            (position, chunk.bytes_read) = (chunk.end, count.load(Ordering::Relaxed));
            sender.blocking_send(Ok(chunk)).ok().context("the load has stopped")?;
            outcome?;
        }
        Ok(())
    }

    /// After an error, the chunk has the records before it.
    fn fill(&self, chunk: &mut Chunk, records: &mut Records) -> Result<()> {
        let (mut body, mut size, mut outcome) = (Vec::with_capacity(self.bytes + (64 << 10)), 0, Ok(()));
        let until = self.first_until.filter(|until| chunk.start == self.start && *until > chunk.start.records);
        while size < self.bytes && Some(chunk.end.records) != until && chunk.records() < MOST_RECORDS {
            let start = body.len();
            let Record { place, flaw } = match records.next(&mut body) {
                Ok(Some(record)) => record,
                Ok(None) => {
                    chunk.end = Position { file: chunk.end.file + 1, records: 0 };
                    break;
                }
                Err(error) => {
                    body.truncate(start);
                    outcome = Err(error);
                    break;
                }
            };
            size += body.len() - start + 1;
            chunk.end.records += 1;
            chunk.span = Some((chunk.span.map_or(place, |(first, _)| first), place));
            match flaw {
                Some(flaw) => chunk.flawed.push((place, flaw, body.split_off(start))),
                None => {
                    body.push(b'\n');
                    chunk.places.push(place);
                }
            }
        }
        chunk.body = body.into();
        outcome
    }
}

struct Counted {
    bytes: Box<dyn Read + Send>,
    count: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|length| _ = self.count.fetch_add(*length as u64, Ordering::Relaxed))
    }
}
