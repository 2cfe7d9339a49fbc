//! For how long ClickHouse's memory of deduplication tokens can be trusted.
//!
//! ClickHouse records a token before it moves the rows into place. If it dies or its disk fails
//! between the two, it answers a retry with success and stores nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ClickHouse, Error};

/// Two readings of one start differ by a second at most. A server that is this old started more
/// than that before its successor.
const SETTLED_SECONDS: i64 = 3;
const ACCESS_DENIED: i32 = 497;

/// The errors are those of space, writing, renaming and the standard library's file system calls.
const QUERY: &str = "SELECT toInt64(now()), toInt64(uptime()), toUInt64(sum(value)) FROM system.errors \
    WHERE code IN (75, 76, 243, 425, 521, 1001) AND NOT remote";
const QUERY_WITHOUT_ERRORS: &str = "SELECT toInt64(now()), toInt64(uptime()), toUInt64(0)";

/// A stretch of time in which the server neither restarted nor had a disk error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Epoch {
    started: i64,
    disk_errors: u64,
}

impl Epoch {
    pub(crate) fn restarted_since(self, earlier: Self) -> bool {
        self.started.abs_diff(earlier.started) > 1
    }

    pub(crate) fn disk_failed_since(self, earlier: Self) -> bool {
        self.disk_errors != earlier.disk_errors
    }
}

impl ClickHouse {
    pub(crate) async fn epoch(&self) -> Result<Epoch, Error> {
        loop {
            let mut rows: Vec<(i64, i64, u64)> = match self.rows(QUERY).await {
                Err(error) if error.code == ACCESS_DENIED => self.rows(QUERY_WITHOUT_ERRORS).await?,
                rows => rows?,
            };
            let (now, uptime, disk_errors) = rows.pop().ok_or_else(|| Error::unreadable(&"it has no rows"))?;
            if uptime >= SETTLED_SECONDS {
                return Ok(Epoch { started: now.saturating_sub(uptime), disk_errors });
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }
}
