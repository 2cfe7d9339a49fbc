//! What generated decoders are made of. A message's bytes become a [`Value`] that holds only the
//! parts some column reads, and each column's buffer converts its part to ClickHouse's Native
//! encoding. The rule for each kind of value is written once, in [`scalars`].
//!
//! Nothing here does I/O or reads a clock: the same message and [`Context`] give the same rows.

pub mod columns;
mod context;
mod convert;
mod decoder;
mod field;
pub mod functions;
mod invalid;
pub mod json;
pub mod pairs;
mod replacement;
mod rows;
pub mod scalars;
mod style;
mod value;

pub use context::{Context, Headers, Origin};
pub use convert::{FromValue, IntoValue};
pub use decoder::{Columns, Decoder, Fate, write_block};
pub use field::{Field, FieldKind};
pub use invalid::{Invalid, Result};
pub use replacement::{Change, ColumnName, Match, Replacement, column};
pub use rows::RowCount;
pub use style::Style;
pub use value::Value;
