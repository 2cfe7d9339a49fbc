//! The one printer of SQL. Every name and string is quoted here, and nowhere else.

pub mod alter;
pub mod ddl;
mod printer;
mod select;

pub use printer::Printer;
pub(crate) use select::{describe, statement};
