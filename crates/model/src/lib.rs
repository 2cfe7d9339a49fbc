//! Dataset definitions: the YAML as types, every check on it, and the diagnostics.
//!
//! [`Sources::read`] finds the files and checks their structure, and [`check`] checks their meaning
//! and makes the [`Model`]. Both go on after a mistake, so that one run reports them all. The
//! `datasets!` macro and `nitrox check` are the two callers.

mod check;
pub mod decoder;
mod source;
mod spec;

use std::path::Path;

pub use check::check;
use nitrox_planner::catalog::Catalog;
pub use source::{Report, Sources, read_yaml};
pub use spec::{Quota, json_schemas};

/// Definitions that have passed every check.
pub struct Model<'a> {
    pub catalog: Catalog<'a>,
    /// One for each storage that takes messages.
    pub decoders: Vec<decoder::Decoder<'a>>,
    /// The files named `hooks.rs`. [`decoder::Callee::Hook`] holds an index into these.
    pub hook_files: Vec<&'a Path>,
    /// The queries that `dev --demo` suggests.
    pub demo_queries: Vec<&'a Path>,
}
