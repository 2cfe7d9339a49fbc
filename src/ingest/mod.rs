//! The one ingestion path: bytes, a storage's decoder, column buffers, a Native block.
//! Kafka, HTTP bodies, replayed dead letters and the demo only feed a [`Batch`].

mod batch;
mod block;
mod counts;
pub(crate) mod dead_letters;
pub(crate) mod demo;
mod fence;
pub(crate) mod kafka;
pub(crate) mod lines;
mod message;
mod pool;
pub(crate) mod post;
mod probe;
mod receipt;
mod sealed;
mod set_aside;
mod slices;
mod ticket;

use nitrox_planner::catalog::Table;

pub(crate) use self::batch::{Batch, Rejection};
pub(crate) use self::counts::Counts;
pub(crate) use self::fence::Fence;
pub(crate) use self::message::{Extras, Message};
pub(crate) use self::pool::Pool;
pub(crate) use self::receipt::{Receipt, Rejects};
pub(crate) use self::sealed::{Outcome, Refused, Sealed, Stored};
pub(crate) use self::set_aside::{DEAD_LETTERS, REPLACEMENTS};

/// The tables that ingestion needs beside the storages'.
pub(crate) static TABLES: [&Table<'static>; 3] = [&DEAD_LETTERS, &REPLACEMENTS, &post::POSTS];
