//! For how long ClickHouse's memory of deduplication tokens can be trusted.
//!
//! ClickHouse records a token before it moves the rows into place. If it dies or its disk fails
//! between the two, it answers a retry with success and stores nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ClickHouse, Error};

const ACCESS_DENIED: i32 = 497;

/// The errors are those of space, writing, renaming and the standard library's file system calls.
const QUERY: &str = "SELECT toInt64(now()), toInt64(uptime()), toUInt64(sum(value)) FROM system.errors \
    WHERE code IN (75, 76, 243, 425, 521, 1001) AND NOT remote";
const QUERY_WITHOUT_ERRORS: &str = "SELECT toInt64(now()), toInt64(uptime()), toUInt64(0)";

/// A stretch of time in which none of some servers restarted or had a disk error. Its figures are their sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Epoch {
    started: i64,
    disk_errors: u64,
    #[serde(default)]
    further_servers: u16,
}

impl Epoch {
    pub(crate) async fn of(servers: &[&ClickHouse]) -> Result<Self, Error> {
        let mut sum = Self { further_servers: servers.len().saturating_sub(1) as u16, ..Self::default() };
        // The restart of a server that is this old shows, however the other readings waver.
        let settled = 2 * sum.wavering() as i64 + 1;
        for server in servers {
            let (started, disk_errors) = server.start_and_disk_errors(settled).await?;
            (sum.started, sum.disk_errors) = (sum.started + started, sum.disk_errors + disk_errors);
        }
        Ok(sum)
    }

    /// Two readings of one start differ by a second at most.
    fn wavering(self) -> u64 {
        1 + u64::from(self.further_servers)
    }

    pub(crate) fn restarted_since(self, earlier: Self) -> bool {
        self.started.abs_diff(earlier.started) > self.wavering()
    }

    pub(crate) fn disk_failed_since(self, earlier: Self) -> bool {
        self.disk_errors != earlier.disk_errors
    }
}

impl ClickHouse {
    /// Waits until the server is `settled` seconds old.
    async fn start_and_disk_errors(&self, settled: i64) -> Result<(i64, u64), Error> {
        loop {
            let mut rows: Vec<(i64, i64, u64)> = match self.rows(QUERY).await {
                Err(error) if error.code == ACCESS_DENIED => self.rows(QUERY_WITHOUT_ERRORS).await?,
                rows => rows?,
            };
            let (now, uptime, disk_errors) = rows.pop().ok_or_else(|| Error::unreadable(&"it has no rows"))?;
            if uptime >= settled {
                return Ok((now.saturating_sub(uptime), disk_errors));
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }
}
