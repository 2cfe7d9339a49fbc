//! The one ingestion path: bytes, a storage's decoder, column buffers, a Native block.
//! Kafka, HTTP bodies and the demo only feed a [`Batch`].

mod batch;
pub(crate) mod demo;
pub(crate) mod kafka;
pub(crate) mod lines;
mod set_aside;

pub(crate) use self::batch::{Batch, Extras, Message, Sealed, Stored};
pub(crate) use self::set_aside::TABLES as SET_ASIDE_TABLES;
