//! Standing in for Snuba.

mod command_lines;
mod compare;
