//! Runs a Nitrox binary as its users do, on free ports and in temporary folders.
//!
//! ```text
//! static NITROX: Nitrox = Nitrox::at(env!("CARGO_BIN_EXE_nitrox"));
//!
//! let database = NITROX.database().migrated();
//! let api = database.api();
//! api.ingest("page_views", [message]);
//! assert_eq!(api.rows("web", "MATCH (page_views) SELECT count() WHERE ..."), json!([[1]]));
//! assert_eq!(database.rows("SELECT count() FROM page_views_local"), json!([[1]]));
//! ```
//!
//! Whatever goes wrong is a panic, and a failing test prints the logs of its processes. No process
//! outlives the tests, so one may be kept in a `static`.

mod api;
mod clickhouse;
mod cluster;
mod http;
mod kafka;
mod nitrox;
mod process;
mod relay;

use std::thread;
use std::time::{Duration, Instant};

pub use self::api::{Api, lines};
pub use self::clickhouse::{ClickHouse, Database, PASSWORD, USER};
pub use self::cluster::{Layout, Pair, named_cluster};
pub use self::http::{Response, request};
pub use self::kafka::{Kafka, unique};
pub use self::nitrox::Nitrox;
pub use self::process::{Ended, Launch, Process, signal};
pub use self::relay::{Fault, Relay, Trigger, is_insert};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `condition` holds.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    poll(what, PATIENCE, || condition().then_some(()));
}

#[track_caller]
fn poll<T>(what: &str, patience: Duration, mut attempt: impl FnMut() -> Option<T>) -> T {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(2));
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(started.elapsed() < patience, "gave up waiting until {what}");
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}
