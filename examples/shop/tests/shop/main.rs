//! Tests of the built server, on the embedded ClickHouse.

mod deletes;
mod generate;
mod ingestion;
mod migrations;
mod relationships;
mod rollups;
mod tokens;

use nitrox_testkit::Nitrox;

static SHOP: Nitrox = Nitrox::at(env!("CARGO_BIN_EXE_shop"));
