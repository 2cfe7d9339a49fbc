//! The limits that an operator can change.

use std::num::NonZeroU16;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

/// What one query, one connection and one ClickHouse server may take.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Limits {
    /// A query's time in ClickHouse, if not 25 seconds.
    query_seconds: Option<NonZeroU16>,
    /// A query's memory in ClickHouse. The default is the limit of ClickHouse's login, or else 4096.
    pub(crate) query_memory_mib: Option<NonZeroU16>,
    /// A query's result as ClickHouse sends it, if not 128.
    result_mib: Option<NonZeroU16>,
    /// How long a connection may be idle or take over a request's headers, if not 75 seconds.
    idle_seconds: Option<NonZeroU16>,
    /// How long a client may stall in the middle of a body or a response, if not 30 seconds.
    stall_seconds: Option<NonZeroU16>,
    /// The cores that this process's queries have on a ClickHouse server. The default is its `max_threads`.
    pub(crate) clickhouse_cores: Option<NonZeroU16>,
    /// The queries that run at once on a server. The default is four for each core, from 16 to 80.
    pub(crate) running_queries: Option<NonZeroU16>,
    /// The queries that wait for a server, if not 1000.
    queued_queries: Option<u16>,
    /// How long a query waits for its turn, if not 20 seconds.
    queue_seconds: Option<NonZeroU16>,
}

impl Limits {
    pub(crate) fn query_time(&self) -> Duration {
        seconds(self.query_seconds, 25)
    }

    pub(crate) fn result_bytes(&self) -> usize {
        usize::from(self.result_mib.map_or(128, NonZeroU16::get)) << 20
    }

    pub(crate) fn idle_time(&self) -> Duration {
        // Longer than the minute for which load balancers keep a connection.
        seconds(self.idle_seconds, 75)
    }

    pub(crate) fn stall_time(&self) -> Duration {
        seconds(self.stall_seconds, 30)
    }

    pub(crate) fn queued_queries(&self) -> usize {
        self.queued_queries.unwrap_or(1000).into()
    }

    pub(crate) fn queue_time(&self) -> Duration {
        seconds(self.queue_seconds, 20)
    }
}

pub(crate) fn seconds(given: Option<NonZeroU16>, default: u16) -> Duration {
    Duration::from_secs(given.map_or(default, NonZeroU16::get).into())
}
