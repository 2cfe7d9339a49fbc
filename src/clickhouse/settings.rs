//! The settings that go with each request. ClickHouse refuses one that it does not know, and its
//! defaults change, so they are chosen by its version.

use nitrox_planner::catalog::Table;

use crate::config;

/// Year and month of a release.
type Version = (u16, u16);

const UTC: [&str; 6] = ["UTC", "UCT", "Universal", "Zulu", "GMT", "Greenwich"];
const OLDEST: Version = (25, 8);

/// The most threads that one query gets.
pub(crate) const MAX_THREADS: u32 = 10;

/// What one query may take, where neither the login nor the config file has a limit.
const MEMORY_BYTES: u64 = 4 << 30;

/// Lets one side of a join drop rows of the other early, which takes them out of that side's totals.
pub(crate) const RUNTIME_FILTERS: &str = "enable_join_runtime_filters";

/// Lets ClickHouse count rows from the primary index. Trying that adds a tenth to a small query that cannot use it.
pub(crate) const COUNT_BY_INDEX: &str = "optimize_use_implicit_projections";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Query,
    Insert,
    /// Schema changes, and the reads that they need.
    Admin,
}

#[derive(Debug)]
pub(crate) struct Server {
    version: Version,
    pub(crate) is_utc: bool,
    /// What a query gets unless told otherwise, which by default is one for each core.
    pub(crate) threads: u32,
    /// The login's limit for a query, or 0.
    memory: u64,
}

impl Server {
    pub(super) const QUERY: &str =
        "SELECT version(), timezone(), toUInt32(getSetting('max_threads')), toUInt64(getSetting('max_memory_usage'))";

    pub(super) fn from_row(row: Option<(String, String, u32, u64)>) -> Self {
        let (version, zone, threads, memory) = row.unwrap_or_default();
        let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
        let version = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        Self { version, is_utc: UTC.contains(&zone.trim_start_matches("Etc/")), threads, memory }
    }

    pub(crate) fn check_version(&self) -> Result<(), String> {
        let ((year, month), (oldest_year, oldest_month)) = (self.version, OLDEST);
        if self.version < OLDEST {
            return Err(format!(
                "ClickHouse {year}.{month} is too old: Nitrox needs {oldest_year}.{oldest_month} or later"
            ));
        }
        Ok(())
    }

    /// An older server lacks some settings, and behaves as if they had the value that Nitrox gives them.
    pub(crate) fn knows(&self, setting: &str) -> bool {
        const SINCE: [(&str, Version); 2] = [(Table::MIXING_SETTING, (26, 7)), (RUNTIME_FILTERS, (25, 10))];
        SINCE.iter().all(|(name, since)| *name != setting || self.version >= *since)
    }

    pub(super) fn settings(&self, purpose: Purpose) -> impl Iterator<Item = (&'static str, String)> {
        let (query, insert, admin) = (purpose == Purpose::Query, purpose == Purpose::Insert, purpose == Purpose::Admin);
        let (threads, limits) = (MAX_THREADS.to_string(), &config::get().limits);
        let memory = limits.query_memory_mib.map_or(MEMORY_BYTES, |mib| u64::from(mib.get()) << 20).to_string();
        let (seconds, result) = (limits.query_time().as_secs().to_string(), limits.result_bytes().to_string());
        let settings = [
            ("session_timezone", "UTC", !self.is_utc),
            // Without these two, an error can arrive in the middle of a result that said 200.
            ("wait_end_of_query", "1", !insert),
            ("http_write_exception_in_output_format", "0", self.version < (25, 11)),
            // Otherwise a result waits in a temporary file, however small it is.
            ("http_response_buffer_size", "4194304", !insert),
            // A delete is answered before ClickHouse has carried it out.
            ("apply_mutations_on_fly", "1", !insert),
            ("readonly", "2", query),
            ("cancel_http_readonly_queries_on_client_close", "1", query),
            ("max_execution_time", &seconds, query),
            ("max_memory_usage", &memory, query && (self.memory == 0 || limits.query_memory_mib.is_some())),
            // ClickHouse holds a whole result before it sends any.
            ("max_result_bytes", &result, query),
            ("max_threads", &threads, query && self.threads > MAX_THREADS),
            (COUNT_BY_INDEX, "0", query),
            // A result has at most 10,000 rows, for which more threads cost more than they save.
            ("output_format_parallel_formatting", "0", query),
            ("date_time_output_format", "iso", query),
            ("output_format_json_quote_64bit_integers", "0", query),
            ("output_format_json_quote_denormals", "1", query),
            ("output_format_json_named_tuples_as_objects", "0", query),
            ("output_format_json_escape_forward_slashes", "0", query),
            // Rows must be stored when the insert returns, and a table of another type must refuse
            // them rather than wrap their numbers.
            ("async_insert", "0", insert),
            ("input_format_native_allow_types_conversion", "0", insert),
            // A view has one block, and so one thread. Splitting its groups 256 ways pays only where they may spill.
            ("group_by_two_level_threshold", "0", insert),
            ("group_by_two_level_threshold_bytes", "536870912", insert),
            // A batch may hold messages of any age.
            ("max_partitions_per_insert_block", "0", insert || admin),
            // A retried insert must be treated alike by a table and its rollups.
            ("deduplicate_blocks_in_dependent_materialized_views", "1", insert && self.version < (26, 2)),
        ];
        let chosen = settings.into_iter().filter(|(.., applies)| *applies);
        chosen.map(|(name, value, _)| (name, value.to_owned())).collect::<Vec<_>>().into_iter()
    }
}

/// Lifts ClickHouse's limits on the size of a statement, for one of `bytes` that could pass them.
/// The planner has limits of its own.
pub(super) fn for_length<'a>(bytes: usize) -> impl Iterator<Item = (&'a str, &'a str)> {
    const HUGE: &str = "1000000000";
    let lifted = [("max_query_size", HUGE), ("max_ast_elements", HUGE), ("max_expanded_ast_elements", HUGE)];
    lifted.into_iter().filter(move |_| bytes > 32 << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(version: &str, zone: &str, purpose: Purpose) -> Vec<&'static str> {
        let server = Server::from_row(Some((version.to_owned(), zone.to_owned(), 2, 0)));
        server.settings(purpose).map(|(name, _)| name).collect()
    }

    #[test]
    fn older_servers_get_what_newer_ones_have_by_default() {
        let extra = |purpose| {
            let newer = names("26.7.2.1", "UTC", purpose);
            let older = names("25.8.16.10001.altinitystable", "Europe/Berlin", purpose);
            older.into_iter().filter(|name| !newer.contains(name)).collect::<Vec<_>>()
        };
        assert_eq!(extra(Purpose::Query), ["session_timezone", "http_write_exception_in_output_format"]);
        assert!(extra(Purpose::Insert).contains(&"deduplicate_blocks_in_dependent_materialized_views"));
    }

    #[test]
    fn versions_compare_as_numbers() {
        let check = |version: &str| Server::from_row(Some((version.to_owned(), String::new(), 1, 0))).check_version();
        assert_eq!(check("25.10.1"), Ok(()));
        assert_eq!(check("25.3.6").unwrap_err(), "ClickHouse 25.3 is too old: Nitrox needs 25.8 or later");
    }
}
