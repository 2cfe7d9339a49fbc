//! Expression trees, their one traversal, and the three front ends: SnQL, MQL and JSON bodies.
//!
//! Trees are immutable and borrow from an [`Arena`] and from the query's text. They are therefore
//! `Copy`, share subtrees freely, and can be written as constants by the `datasets!` macro.
//! This crate knows no dataset and does no I/O.

mod arena;
mod error;
mod expr;
pub mod functions;
pub mod json_body;
mod json_field;
pub mod mql;
pub mod operators;
mod query;
mod size;
pub mod snql;
mod suggest;
mod syntax_error;
pub mod time;
mod types;

pub use arena::Arena;
pub use error::{Error, Position, Result};
pub use expr::{Aliased, Call, Expr, Lambda, Literal, Real, Subscript};
pub use query::{Clauses, Edge, LimitBy, Order, Output, Query, Side, Source, Table};
pub use size::MAX_PARTS;
pub use suggest::{closest, did_you_mean};
pub use types::Type;
