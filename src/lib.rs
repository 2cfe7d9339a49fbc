//! Nitrox: a time-series store on ClickHouse and Kafka that speaks Snuba's protocols.
//!
//! A server is a folder of definitions, a `build.rs` that names it, and this:
//!
//! ```text
//! fn main() -> std::process::ExitCode {
//!     nitrox::run(nitrox::datasets!())
//! }
//! ```

mod access;
mod admission;
mod authoring;
mod chore;
mod cli;
mod clickhouse;
mod client;
mod clusters;
mod config;
mod datasets;
mod deletes;
mod describe;
mod files;
mod http;
mod ingest;
mod metrics;
mod migrate;
mod query;
mod replacements;
mod retention;
mod runtime;
mod snuba_redis;
mod subscriptions;
mod terminal;
mod tls;

pub use nitrox_macros::datasets;

pub use self::cli::run;
pub use self::datasets::{Datasets, Writer};
pub use self::replacements::Replacer;

/// What a `hooks.rs` works with.
pub mod hooks {
    pub use nitrox_decode::{Change, ColumnName, Match, Replacement, column};
    pub use nitrox_decode::{Context, FromValue, IntoValue, Invalid, Origin, Result, Value, functions};
}

/// The names that generated code uses.
#[doc(hidden)]
pub mod generated {
    pub use nitrox_decode::columns::Column as Buffer;
    pub use nitrox_decode::{
        Columns, Context, Decoder, Fate, FromValue, IntoValue, Invalid, Result, RowCount, Style, Value, columns,
        functions, json, pairs, scalars,
    };
    pub use nitrox_language::{Aliased, Call, Expr, Lambda, Literal, Real, Subscript, Type};
    pub use nitrox_planner::catalog::*;
}

/// It keeps freed memory for a while, where the system's faults fresh pages in for every buffer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
