//! For how long ClickHouse's memory of deduplication tokens can be trusted.
//!
//! ClickHouse records a token before it moves the rows into place. If it dies or its disk fails
//! between the two, it answers a retry with success and stores nothing.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use nitrox_planner::sql::Printer;
use serde::{Deserialize, Serialize};

use super::{ClickHouse, Error};

/// Those of space, writing, renaming and the standard library's file system calls.
const DISK_ERRORS: [i32; 6] = [75, 76, 243, 425, 521, 1001];
const QUERY_WITHOUT_ERRORS: &str = "SELECT toInt64(now()), toInt64(uptime()), toUInt64(0)";

/// Stands in for the server's count of disk errors where the login may not read it: this process's inserts
/// that may have met one. It starts anywhere, since nothing is known of another process's.
static DOUBTS: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(fastrand::u64(..1 << 40)));

/// Counts a doubt unless `insert` ends with an answer that rules a disk error out.
pub(super) async fn watch(insert: impl Future<Output = Result<(), Error>>) -> Result<(), Error> {
    struct Watch {
        is_clear: bool,
    }
    // The insert may also be dropped while it waits.
    impl Drop for Watch {
        fn drop(&mut self) {
            DOUBTS.fetch_add(u64::from(!self.is_clear), Ordering::Relaxed);
        }
    }
    let mut watch = Watch { is_clear: false };
    let outcome = insert.await;
    watch.is_clear = outcome.as_ref().err().is_none_or(|error| error.is_answer() && !DISK_ERRORS.contains(&error.code));
    outcome
}

/// A stretch of time in which none of some servers restarted or had a disk error. Its figures are their sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Epoch {
    started: i64,
    disk_errors: u64,
    #[serde(default)]
    further_servers: u16,
    /// Whether `disk_errors` has [`DOUBTS`] in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_guess: bool,
}

impl Epoch {
    pub(crate) async fn of(servers: &[&ClickHouse]) -> Result<Self, Error> {
        let mut sum = Self { further_servers: servers.len().saturating_sub(1) as u16, ..Self::default() };
        // The restart of a server that is this old shows, however the other readings waver.
        let settled = 2 * sum.wavering() as i64 + 1;
        for server in servers {
            let (started, disk_errors) = server.start_and_disk_errors(settled).await?;
            sum.started += started;
            sum.is_guess |= disk_errors.is_none();
            sum.disk_errors += disk_errors.unwrap_or_else(|| DOUBTS.load(Ordering::Relaxed));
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
    /// Waits until the server is `settled` seconds old. The errors are `None` if the login may not read them.
    async fn start_and_disk_errors(&self, settled: i64) -> Result<(i64, Option<u64>), Error> {
        let mut query =
            Printer::new("SELECT toInt64(now()), toInt64(uptime()), toUInt64(sum(value)) FROM system.errors");
        let query = query.list(" WHERE code IN (", ", ", DISK_ERRORS, Printer::number).sql(") AND NOT remote").finish();
        loop {
            let (mut rows, is_guess): (Vec<(i64, i64, u64)>, _) = match self.rows(&query).await {
                Err(error) if error.is_denial() => (self.rows(QUERY_WITHOUT_ERRORS).await?, true),
                rows => (rows?, false),
            };
            let (now, uptime, disk_errors) = rows.pop().ok_or_else(|| Error::unreadable(&"it has no rows"))?;
            if uptime >= settled {
                return Ok((now.saturating_sub(uptime), (!is_guess).then_some(disk_errors)));
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }
}
