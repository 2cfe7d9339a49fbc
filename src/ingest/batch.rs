//! Messages that are stored together. Each ends as rows, skipped, a replacement or a dead letter.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use nitrox_decode::{Columns, Context, Decoder, Fate, Invalid, Origin, write_block};
use nitrox_language::Arena;
use nitrox_planner::sql::Printer;
use rdkafka::message::{BorrowedHeaders, Headers};
use uuid::Uuid;

use super::set_aside::{self, SetAside};
use crate::Writer;
use crate::clickhouse::{self, ClickHouse};

pub(crate) struct Message<'a> {
    pub(crate) payload: &'a [u8],
    pub(crate) origin: Origin,
    /// Empty for a message that did not come from Kafka.
    pub(crate) topic: &'a str,
}

/// What else Kafka has of a message. It is looked up only for one that is set aside, or for a rule on a header.
#[derive(Default)]
pub(crate) struct Extras<'a> {
    pub(crate) key: &'a [u8],
    pub(crate) headers: Option<&'a BorrowedHeaders>,
}

impl<'a> Extras<'a> {
    fn header(&self, name: &str) -> Option<&'a [u8]> {
        self.headers?.iter().find(|header| header.key == name)?.value
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Counts {
    pub(crate) rows: usize,
    pub(crate) skipped: usize,
    pub(crate) replacements: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) dead_letters: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Decoding reads no clock, so the same messages and the same `clock` give the same blocks.
pub(crate) struct Batch {
    writer: &'static Writer,
    decoder: Box<dyn Decoder>,
    arena: Arena,
    replacements: SetAside,
    dead_letters: SetAside,
    counts: Counts,
    /// When the batch was opened, in Unix seconds.
    pub(crate) clock: i64,
}

impl Batch {
    pub(crate) fn new(writer: &'static Writer, clock: i64) -> Self {
        Self {
            writer,
            decoder: (writer.new_decoder)(),
            arena: Arena::default(),
            replacements: SetAside::default(),
            dead_letters: SetAside::default(),
            counts: Counts::default(),
            clock,
        }
    }

    /// An invalid message leaves the batch as it was.
    pub(crate) fn add<'m>(&mut self, message: &Message<'_>, extras: impl Fn() -> Extras<'m>) -> Result<(), Invalid> {
        self.arena.reset();
        let header = |name: &str| extras().header(name);
        let cx = Context { headers: &header, ..Context::new(&self.arena, message.origin, self.clock) };
        let decoder = &mut self.decoder;
        // Hooks are users' code, and one message must not stop a stream.
        let decoded = catch_unwind(AssertUnwindSafe(|| decoder.decode(&cx, message.payload)));
        match decoded.unwrap_or_else(|_| Err(Invalid::new("a hook panicked"))) {
            Ok(Fate::Rows(rows)) => self.counts.rows += rows,
            Ok(Fate::Skipped) => self.counts.skipped += 1,
            Ok(Fate::Replacement) => {
                self.replacements.push(self.clock, self.writer.storage.name, message, &extras(), "");
                self.counts.replacements += 1;
            }
            Err(invalid) => {
                self.decoder.visit(&mut |_, _, column| column.truncate(self.counts.rows));
                return Err(invalid);
            }
        }
        Ok(())
    }

    pub(crate) fn add_dead_letter(&mut self, message: &Message<'_>, extras: &Extras<'_>, invalid: &Invalid) {
        self.dead_letters.push(self.clock, self.writer.storage.name, message, extras, &invalid.to_string());
        self.counts.dead_letters += 1;
    }

    /// The size of the blocks so far. This visits every column, so it is not for every message.
    pub(crate) fn bytes(&mut self) -> usize {
        let mut bytes = 0;
        for columns in [&mut *self.decoder as &mut dyn Columns, &mut self.replacements, &mut self.dead_letters] {
            columns.visit(&mut |_, _, column| bytes += column.bytes());
        }
        bytes
    }

    /// Takes the contents. The batch is then empty, and keeps its buffers for the next messages.
    pub(crate) fn seal(&mut self) -> Sealed {
        let counts = std::mem::take(&mut self.counts);
        // Rows come first, so that a replacement is never stored before the rows that it is about.
        let parts: [(_, &mut dyn Columns, _); 3] = [
            (self.writer.storage.table.name, &mut *self.decoder, counts.rows),
            (set_aside::REPLACEMENTS.name, &mut self.replacements, counts.replacements),
            (set_aside::DEAD_LETTERS.name, &mut self.dead_letters, counts.dead_letters),
        ];
        let filled = parts.into_iter().filter(|(.., rows)| *rows > 0);
        let inserts =
            filled.map(|(table, columns, rows)| (statement(table, columns), write_block(columns, rows).into()));
        Sealed { id: Uuid::new_v4(), inserts: inserts.collect(), counts }
    }
}

/// Names the columns, because ClickHouse would otherwise skip any that the table lacks.
fn statement(table: &str, columns: &mut dyn Columns) -> String {
    let mut names = Vec::new();
    columns.visit(&mut |name, _, _| names.push(name));
    Printer::new("INSERT INTO ").name(table).list(" (", ", ", names, Printer::name).sql(") FORMAT Native").finish()
}

/// A batch's blocks, on their way to ClickHouse.
pub(crate) struct Sealed {
    /// The token of every insert. A table that deduplicates then drops a retry, and keeps the equal
    /// rows of another batch.
    id: Uuid,
    inserts: VecDeque<(String, Bytes)>,
    counts: Counts,
}

/// Proof that all of a batch is in ClickHouse. Offsets are committed and requests answered with it.
pub(crate) struct Stored(Counts);

impl Sealed {
    /// After an error, calling it again goes on from the insert that failed.
    pub(crate) async fn store(&mut self, clickhouse: &ClickHouse) -> Result<Stored, clickhouse::Error> {
        while let Some((statement, block)) = self.inserts.front() {
            clickhouse.insert(statement, block.clone(), self.id).await?;
            self.inserts.pop_front();
        }
        Ok(Stored(self.counts))
    }
}

impl Stored {
    pub(crate) fn counts(&self) -> Counts {
        self.0
    }
}
