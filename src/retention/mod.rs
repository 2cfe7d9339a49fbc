//! How long rows are kept, and the upkeep of the tables that keep them.
//!
//! A table's TTL does the everyday work. The operator's ceiling caps the retention that new rows are
//! given, and a sweep deletes the events that are past it all the same.

mod ceiling;
mod cleanup;
mod optimize;
mod report;

use nitrox_language::Expr;
use nitrox_planner::catalog::Table;
use nitrox_planner::sql::Printer;

pub(crate) use self::ceiling::{Ceiling, ceiling, enforce};
pub(crate) use self::cleanup::cleanup;
pub(crate) use self::optimize::{merge_partition, optimize};
pub(crate) use self::report::report;
use crate::clusters::OWN_SET;
use crate::ingest::DEAD_LETTERS;
use crate::subscriptions::store::RESULTS;
use crate::{Datasets, Writer};

/// A table that holds rows of its own.
#[derive(Clone, Copy)]
pub(crate) struct Kept {
    /// Its storage's name, or for one of the engine's tables its own.
    pub(crate) name: &'static str,
    pub(crate) set: &'static str,
    pub(crate) table: &'static Table<'static>,
    /// The column that gives a row's age: the first time in its TTL or, failing that, in its keys.
    time: Option<&'static str>,
    /// Whether its rows are single events, to which the ceiling applies.
    has_events: bool,
}

impl Kept {
    /// Those of every storage, the dead letters, and the results of subscriptions.
    pub(crate) fn all(datasets: &Datasets) -> Vec<Self> {
        let rollups = datasets.catalog.storages.iter().filter(|storage| storage.rollup.is_some());
        let mut all = Self::written_by(&datasets.writers.iter().collect::<Vec<_>>());
        all.extend(rollups.map(|storage| Self::new(storage.name, storage.set, &storage.table, false)));
        all.sort_by_key(|kept| kept.table.name);
        all
    }

    /// Those that the messages of `writers` end in.
    pub(crate) fn written_by(writers: &[&Writer]) -> Vec<Self> {
        let own = |writer: &&Writer| {
            Self::new(writer.storage.name, writer.storage.set, &writer.storage.table, !writer.outlives_ceiling)
        };
        let copies = [&DEAD_LETTERS, &RESULTS].map(|table| Self::new(table.name, OWN_SET, table, true));
        writers.iter().map(own).chain(copies).collect()
    }

    fn new(name: &'static str, set: &'static str, table: &'static Table<'static>, has_events: bool) -> Self {
        let kept = Self { name, set, table, time: None, has_events };
        let mut exprs = table.ttl.iter().chain(table.partition_by).chain(table.order_by);
        Self { time: exprs.find_map(|expr| expr.find(&|node| kept.is_time(node))?.column()), ..kept }
    }

    fn is_time(self, node: Expr<'_>) -> bool {
        self.table.columns.iter().any(|column| node == Expr::Column(column.name) && column.ty.is_time())
    }

    /// The column that gives a row's age and the most days for it, if the ceiling applies.
    fn ceiling(self) -> Option<(&'static str, u16)> {
        self.time.filter(|_| self.has_events).zip(ceiling())
    }
}

/// Prints from `FROM` on, for a query about the parts that the table now consists of.
pub(crate) fn print_parts<'p>(sql: &'p mut Printer, table: &str) -> &'p mut Printer {
    sql.sql(" FROM system.parts WHERE active AND database = currentDatabase() AND table = ").string(table)
}
