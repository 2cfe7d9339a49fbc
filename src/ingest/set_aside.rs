//! Messages that are kept whole, in tables of the engine's own: dead letters and replacements.

use nitrox_decode::Columns;
use nitrox_decode::columns::{Array, Column, Fixed, Text};
use nitrox_decode::scalars::{DateTime, Integer};
use nitrox_language::{Call, Expr, Type};
use nitrox_planner::catalog::{Table, TableColumn};

use super::block::Block;
use super::{Extras, Message};
use crate::replacements::JOURNAL_COLUMNS;

const NAME: Type<'static> = Type::LowCardinality(&Type::String);
const TEXTS: Type<'static> = Type::Array(&Type::String);

/// All but the last are inserted.
const COLUMNS: [TableColumn<'static>; 13] = [
    TableColumn::new("time", Type::DateTime(None)),
    TableColumn::new("storage", NAME),
    TableColumn::new("topic", NAME),
    TableColumn::new("partition", Type::Int(32)),
    TableColumn::new("offset", Type::Int(64)),
    TableColumn::new("message_time", Type::DateTime(None)),
    TableColumn::new("key", Type::String),
    TableColumn::new("headers.key", TEXTS),
    TableColumn::new("headers.value", TEXTS),
    TableColumn::new("payload", Type::String),
    TableColumn::new("reason", Type::String),
    TableColumn::new("id", Type::String),
    // The ticket of the replay that has claimed a dead letter.
    TableColumn::new("replay", Type::String),
];
const INSERTED: usize = COLUMNS.len() - 1;

const JOURNAL: [TableColumn<'static>; INSERTED + JOURNAL_COLUMNS.len()] = {
    let mut columns = [COLUMNS[0]; _];
    let (inserted, computed) = columns.split_at_mut(INSERTED);
    inserted.copy_from_slice(COLUMNS.split_at(INSERTED).0);
    computed.copy_from_slice(&JOURNAL_COLUMNS);
    columns
};

const ORDER: [Expr<'static>; 4] =
    [Expr::Column("storage"), Expr::Column("time"), Expr::Column("partition"), Expr::Column("offset")];
const MONTH: [Expr<'static>; 1] =
    [Expr::Call(&Call { name: "toYYYYMM", parameters: None, args: &[Expr::Column("time")] })];

pub(crate) static DEAD_LETTERS: Table<'static> =
    Table { partition_by: &MONTH, ..Table::new("nitrox_dead_letters", &COLUMNS, &ORDER) };
/// Its `reason` is empty.
pub(crate) static REPLACEMENTS: Table<'static> =
    Table { partition_by: &MONTH, ..Table::new("nitrox_replacements", &JOURNAL, &ORDER) };

pub(super) struct SetAside {
    time: Fixed<DateTime>,
    storage: Text,
    topic: Text,
    partition: Fixed<Integer<true, 32>>,
    offset: Fixed<Integer<true, 64>>,
    message_time: Fixed<DateTime>,
    key: Text,
    header_keys: Array<Text>,
    header_values: Array<Text>,
    payload: Text,
    reason: Text,
    id: Text,
}

impl Default for SetAside {
    fn default() -> Self {
        Self {
            time: Fixed::new(DateTime),
            storage: Text::default(),
            topic: Text::default(),
            partition: Fixed::new(Integer),
            offset: Fixed::new(Integer),
            message_time: Fixed::new(DateTime),
            key: Text::default(),
            header_keys: Array::new(Text::default()),
            header_values: Array::new(Text::default()),
            payload: Text::default(),
            reason: Text::default(),
            id: Text::default(),
        }
    }
}

impl SetAside {
    pub(super) fn push(&mut self, clock: i64, storage: &str, message: &Message<'_>, extras: &Extras<'_>, reason: &str) {
        self.time.push_or_zero(clock);
        self.storage.push_bytes(storage.as_bytes());
        self.topic.push_bytes(message.topic.as_bytes());
        self.partition.push_or_zero(message.origin.partition.into());
        self.offset.push_or_zero(message.origin.offset);
        self.message_time.push_or_zero(message.origin.time);
        self.key.push_bytes(extras.key);
        for header in extras.headers() {
            self.header_keys.items.push_bytes(header.key.as_bytes());
            self.header_values.items.push_bytes(header.value.unwrap_or_default());
        }
        self.header_keys.end_row();
        self.header_values.end_row();
        self.payload.push_bytes(message.payload);
        self.reason.push_bytes(reason.as_bytes());
        self.id.push_bytes(format!("{:016x}", message.id).as_bytes());
    }

    pub(super) fn take(&mut self, table: &'static Table<'static>) -> Block {
        let rows = self.id.rows();
        Block::take(table, self, rows)
    }
}

impl Columns for SetAside {
    fn visit(&mut self, visit: &mut dyn FnMut(&'static str, &'static str, &mut dyn Column)) {
        let buffers: [(_, &mut dyn Column); INSERTED] = [
            ("DateTime", &mut self.time),
            ("String", &mut self.storage),
            ("String", &mut self.topic),
            ("Int32", &mut self.partition),
            ("Int64", &mut self.offset),
            ("DateTime", &mut self.message_time),
            ("String", &mut self.key),
            ("Array(String)", &mut self.header_keys),
            ("Array(String)", &mut self.header_values),
            ("String", &mut self.payload),
            ("String", &mut self.reason),
            ("String", &mut self.id),
        ];
        COLUMNS.iter().zip(buffers).for_each(|(column, (sent_as, buffer))| visit(column.name, sent_as, buffer));
    }
}
