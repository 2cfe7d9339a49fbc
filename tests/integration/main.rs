//! Tests of the built binary, on the embedded ClickHouse.

mod fixtures;
mod snql;
