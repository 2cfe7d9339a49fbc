//! What generated decoders are made of. A message's bytes become a [`Value`] that holds only the
//! parts some column reads, and each column's buffer converts its part to ClickHouse's Native
//! encoding. The rule for each kind of value is written once, in [`scalars`].
//!
//! Nothing here does I/O or reads a clock: the same message and [`Origin`] give the same row.

pub mod columns;
mod convert;
mod decoder;
pub mod functions;
mod invalid;
pub mod json;
pub mod pairs;
pub mod scalars;
mod value;

pub use convert::{FromValue, IntoValue};
pub use decoder::{Columns, Context, Decoder, Fate, Origin, write_block};
pub use invalid::{Invalid, Result};
pub use value::Value;

/// The text of [`functions`]. Definitions are checked against its signatures, as against a hook's.
pub const FUNCTIONS_SOURCE: &str = include_str!("functions.rs");
