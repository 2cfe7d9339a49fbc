//! A body of messages, one to a line, made into one batch.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use nitrox_decode::{Invalid, Origin};
use rdkafka::message::OwnedHeaders;

use super::{Batch, Extras, Fence, Message, Receipt, Refused, Rejection, Rejects, Sealed};
use crate::{Writer, clickhouse};

/// The most that a body may hold once it is decompressed, and the most that its rows may take.
pub(crate) const MAX_BYTES: usize = 128 << 20;
/// Parsing a line can take forty times its size.
pub(crate) const MAX_LINE_BYTES: usize = 8 << 20;
/// Beyond this ClickHouse may split an insert, and store only a part of it.
pub(crate) const MAX_LINES: usize = 1_000_000;
/// A smaller body shares an insert with others.
const SMALL_BYTES: usize = 64 << 10;
/// The rows are measured each time that this much more has been read.
const MEASURE_EVERY: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnInvalid {
    /// Store nothing.
    Refuse,
    DeadLetter,
    /// Store the other lines, and name these in the answer.
    Report,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Plain,
    Gzip,
    Zstd,
}

pub(crate) enum Error {
    /// With the line's number, counted from 1.
    Invalid(usize, Invalid),
    /// The same for a line whose row ClickHouse refuses, which it may do after it has stored others.
    Refused(usize, Invalid),
    /// The same for a line that its sender may not post.
    Forbidden(usize, Invalid),
    TooLarge,
    LongLine(usize),
    Unreadable(io::Error),
    ClickHouse(clickhouse::Error),
    /// The task that was to store it has ended without a word.
    Abandoned,
}

impl From<clickhouse::Error> for Error {
    fn from(error: clickhouse::Error) -> Self {
        Self::ClickHouse(error)
    }
}

#[derive(Clone)]
pub(crate) struct Body {
    pub(super) writer: &'static Writer,
    pub(super) bytes: Bytes,
    pub(super) on_invalid: OnInvalid,
    pub(super) fence: Option<Arc<Fence>>,
    encoding: Encoding,
    longest_line: usize,
    /// The ids of its messages count from here.
    first_id: u64,
}

impl Body {
    pub(crate) fn new(writer: &'static Writer, bytes: Bytes, encoding: Encoding, on_invalid: OnInvalid) -> Self {
        let (longest_line, first_id) = (MAX_LINE_BYTES, fastrand::u64(..));
        Self { writer, bytes, on_invalid, fence: None, encoding, longest_line, first_id }
    }

    /// Messages that this process wrote, whose lines can be of any length.
    pub(crate) fn own(writer: &'static Writer, bytes: Bytes) -> Self {
        Self { longest_line: MAX_BYTES, ..Self::new(writer, bytes, Encoding::Plain, OnInvalid::DeadLetter) }
    }

    pub(crate) fn behind(self, fence: Option<Fence>) -> Self {
        Self { fence: fence.map(Arc::new), ..self }
    }

    /// Once it is decompressed.
    pub(super) fn most_bytes(&self) -> usize {
        if self.encoding == Encoding::Plain { self.bytes.len() } else { MAX_BYTES }
    }

    /// The same body, decompressed, if it is small enough to share an insert.
    pub(crate) fn small(&self) -> Option<Self> {
        if self.bytes.len() >= SMALL_BYTES || self.encoding == Encoding::Plain {
            return (self.bytes.len() < SMALL_BYTES).then(|| self.clone());
        }
        let mut plain = Vec::new();
        self.reader().ok()?.take(SMALL_BYTES as u64).read_to_end(&mut plain).ok()?;
        Self { bytes: plain.into(), encoding: Encoding::Plain, ..self.clone() }.small()
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    fn reader(&self) -> io::Result<Box<dyn BufRead>> {
        const BUFFER: usize = 32 << 10;
        let bytes = self.bytes.clone().reader();
        Ok(match self.encoding {
            Encoding::Plain => Box::new(bytes),
            Encoding::Gzip => Box::new(BufReader::with_capacity(BUFFER, flate2::bufread::MultiGzDecoder::new(bytes))),
            Encoding::Zstd => Box::new(BufReader::with_capacity(BUFFER, zstd::Decoder::with_buffer(bytes)?)),
        })
    }

    pub(super) fn decode(&self, clock: i64, refused: Refused) -> Result<(Sealed, Receipt), Error> {
        let mut batch = Batch::new(self.writer, clock).without(refused);
        let receipt = self.add_to(&mut batch)?;
        Ok((batch.seal(), receipt))
    }

    /// After an error, the batch may hold some of the lines.
    pub(super) fn add_to(&self, batch: &mut Batch) -> Result<Receipt, Error> {
        let (rejects, counts) = batch.counting(|batch| self.add_lines(batch));
        Ok(Receipt { counts, rejects: rejects? })
    }

    fn add_lines(&self, batch: &mut Batch) -> Result<Rejects<usize>, Error> {
        let mut reader = self.reader().map_err(Error::Unreadable)?.take(MAX_BYTES as u64 + 1);
        let (mut rejects, mut line, mut messages) = (Rejects::default(), Vec::new(), 0);
        let headers = self.fence.as_deref().map(Fence::headers);
        let kept = Extras { key: &[], headers: headers.as_ref().map(OwnedHeaders::as_borrowed) };
        let mut unmeasured = 0;
        for number in 1.. {
            line.clear();
            let length = reader
                .by_ref()
                .take(self.longest_line as u64 + 1)
                .read_until(b'\n', &mut line)
                .map_err(Error::Unreadable)?;
            if reader.limit() == 0 {
                return Err(Error::TooLarge);
            }
            if length == 0 {
                break;
            }
            if length > self.longest_line {
                return Err(Error::LongLine(number));
            }
            unmeasured += length;
            if number > MAX_LINES || unmeasured >= MEASURE_EVERY && batch.bytes() > MAX_BYTES {
                return Err(Error::TooLarge);
            }
            unmeasured %= MEASURE_EVERY;
            let payload = payload(&line);
            if payload.is_empty() {
                continue;
            }
            messages += 1;
            let origin = Origin { partition: 0, offset: number as i64, time: batch.clock() };
            let message = Message { id: self.first_id.wrapping_add(number as u64), payload, origin, topic: "" };
            match (batch.add_behind(self.fence.as_deref(), &message, Extras::default), self.on_invalid) {
                (Ok(_), _) => {}
                (Err(Rejection::Forbidden(invalid)), _) => return Err(Error::Forbidden(number, invalid)),
                (Err(rejection), OnInvalid::DeadLetter) => batch.add_dead_letter(&message, &kept, &rejection),
                (Err(rejection), OnInvalid::Report) => {
                    let reason = rejection.to_string();
                    // ClickHouse's words follow the colon, and can quote any row.
                    let is_secret = self.fence.is_some() && matches!(rejection, Rejection::Refused(_));
                    let told = reason.split_once(':').filter(|_| is_secret).map_or(&*reason, |(told, _)| told);
                    rejects.add(number, told, MAX_LINES);
                }
                (Err(Rejection::Refused(invalid)), OnInvalid::Refuse) => return Err(Error::Refused(number, invalid)),
                (Err(Rejection::Invalid(invalid)), OnInvalid::Refuse) => {
                    let advice = advice(payload).filter(|_| messages == 1);
                    let advised = advice.map(|advice| Invalid::new(format!("{invalid}; {advice}")));
                    return Err(Error::Invalid(number, advised.unwrap_or(invalid)));
                }
            }
        }
        Ok(rejects)
    }
}

/// The message on a line. Files that were joined together have a byte order mark at the start of each.
pub(crate) fn payload(line: &[u8]) -> &[u8] {
    crate::files::without_bom_bytes(line).trim_ascii_end()
}

/// What to do about an invalid first line that shows the whole body to be in another form.
fn advice(line: &[u8]) -> Option<&'static str> {
    match line {
        [0x1f, 0x8b, ..] => Some("send gzip with `Content-Encoding: gzip`"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("send zstd with `Content-Encoding: zstd`"),
        [b'[' | b'{'] | [b'[', b'{', ..] => Some("send one whole message on each line, with no list around them"),
        _ => line.contains(&b'\r').then_some("end lines with LF or CRLF"),
    }
}
