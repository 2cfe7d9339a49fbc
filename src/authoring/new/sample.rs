//! A file of messages, read once.

use std::path::Path;

use anyhow::{Context as _, Result, bail};
use nitrox_decode::json::{self, Shape};
use nitrox_decode::{Context, Invalid, Origin, Value};
use nitrox_language::Arena;

use super::profile::Profile;
use super::times::Spelling;
use crate::files::{self, Record, Records};

/// How many messages are kept to choose a test's from.
const KEPT: usize = 200;

#[derive(Default)]
pub(super) struct Sample {
    pub(super) count: u64,
    pub(super) root: Profile,
    /// As JSON.
    pub(super) first: Vec<String>,
    /// What was passed over.
    pub(super) notes: Vec<String>,
}

impl Sample {
    pub(super) fn read(path: &Path, options: &files::Options, time_format: Option<&str>) -> Result<Self> {
        let records = Records::new(files::open(path)?, path, options, None);
        let sample = records.and_then(|records| Self::of(records, &Spelling::all(time_format)));
        sample.with_context(|| path.display().to_string())
    }

    fn of(mut records: Records, spellings: &[Spelling]) -> Result<Self> {
        let (mut sample, mut arena, mut message) = (Self::default(), Arena::default(), Vec::new());
        let (mut first_flaw, mut flawed) = (None, 0);
        while let Some(Record { place, flaw }) = records.next(&mut message)? {
            match flaw.or_else(|| sample.add(&arena, spellings, &message).err().map(|invalid| invalid.to_string())) {
                // One that a flag would settle is about the whole file, so the other rows would mislead.
                Some(flaw) if flaw.contains("`--") => bail!("line {place}: {flaw}"),
                Some(flaw) => {
                    first_flaw.get_or_insert(format!("line {place}: {flaw}"));
                    flawed += 1;
                }
                None => {}
            }
            message.clear();
            arena.reset();
        }
        sample.notes = records.notes;
        match first_flaw {
            Some(flaw) if flawed >= sample.count => bail!("{flaw}"),
            Some(flaw) => sample.notes.push(format!("left out {flawed} that cannot be read, the first on {flaw}")),
            None if sample.count == 0 => bail!("it holds no message"),
            None => {}
        }
        Ok(sample)
    }

    fn add(&mut self, arena: &Arena, spellings: &[Spelling], message: &[u8]) -> Result<(), Invalid> {
        // Files that were joined together have a byte order mark at the start of each.
        let message = crate::files::without_bom_bytes(message).trim_ascii();
        let cx = Context::new(arena, Origin::default(), 0);
        self.root.add(&cx, spellings, parse(&cx, message)?, 0);
        self.count += 1;
        if self.first.len() < KEPT {
            self.first.push(String::from_utf8_lossy(message).replace('\r', " "));
        }
        Ok(())
    }
}

pub(super) fn parse<'a>(cx: &Context<'a>, message: &'a [u8]) -> Result<Value<'a>, Invalid> {
    match json::parse(cx, message, &Shape::Whole)? {
        object @ Value::Object(_) => Ok(object),
        other => Err(Invalid::new(format!("expected an object, found a JSON {}", other.kind()))),
    }
}
