//! How a consumer reads, under Snuba's flags and variables.

use std::path::PathBuf;

use clap::ValueEnum;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Kafka")]
pub(crate) struct Options {
    /// The brokers [default: 127.0.0.1:9092]
    #[arg(long = "bootstrap-server", env = "DEFAULT_BROKERS", value_delimiter = ',', value_name = "HOST:PORT")]
    brokers: Vec<String>,
    /// Where a group that has committed nothing starts
    #[arg(long, default_value = "earliest")]
    auto_offset_reset: Reset,
    /// The most messages in a batch
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub(super) max_batch_size: u32,
    /// How long a batch waits for more messages after its first
    #[arg(long, default_value_t = 2000)]
    pub(super) max_batch_time_ms: u32,
    /// How long a consumer may go without polling before it loses its partitions
    #[arg(long, default_value_t = 300_000, value_parser = clap::value_parser!(u32).range(10_000..))]
    pub(super) max_poll_interval_ms: u32,
    /// How long the partitions of a consumer that has died go unread
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1000..=300_000))]
    pub(super) session_timeout_ms: u32,
    /// The memory that the consumers of this process size their batches and queues for
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u32).range(128..=65_536))]
    pub(super) max_memory_mb: u32,
    /// A file to write every second, as long as every consumer is polling
    #[arg(long, value_name = "PATH")]
    pub(super) health_check_file: Option<PathBuf>,
    /// Accepted as Snuba's: an offset that Kafka no longer has never stops a consumer
    #[arg(long, hide = true)]
    no_strict_offset_reset: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Reset {
    Earliest,
    Latest,
}

impl Options {
    pub(crate) fn names_brokers(&self) -> bool {
        self.brokers.iter().any(|broker| !broker.is_empty())
    }

    pub(super) fn brokers(&self) -> String {
        if self.names_brokers() { self.brokers.join(",") } else { "127.0.0.1:9092".to_owned() }
    }

    pub(super) fn skips_to_latest(&self) -> bool {
        self.auto_offset_reset == Reset::Latest
    }
}
