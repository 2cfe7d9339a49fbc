//! What a consumer reads and how, under Snuba's flags and variables.

use std::path::PathBuf;

use clap::ValueEnum;

use crate::{Writer, clusters, config};

#[derive(Clone)]
pub(crate) struct Subscription {
    pub(crate) writer: &'static Writer,
    pub(crate) topics: Vec<String>,
    /// The slice that the topics belong to, if they belong to one.
    pub(crate) slice: Option<usize>,
    pub(crate) group: String,
    pub(crate) commit_log: Option<String>,
    pub(crate) dead_letter_topic: Option<String>,
}

impl Subscription {
    /// The topics and the group that the storage's definition names, after the topic map. It has every slice's topics.
    pub(crate) fn of(writer: &'static Writer) -> Self {
        let mapped = |topic: &str| config::topic(topic).to_owned();
        let own = own_topics(writer);
        Self {
            writer,
            topics: if own.is_empty() { writer.topics.iter().copied().map(mapped).collect() } else { own.concat() },
            slice: None,
            group: writer.consumer_group.to_owned(),
            commit_log: writer.commit_log.map(mapped),
            dead_letter_topic: writer.dead_letter_topic.map(mapped),
        }
    }

    /// One for each slice, if the slices have topics of their own, and otherwise just this one.
    pub(crate) fn by_slice(self) -> Vec<Self> {
        let own = own_topics(self.writer).into_iter().enumerate();
        let sliced: Vec<_> = own.map(|(slice, topics)| Self { topics, slice: Some(slice), ..self.clone() }).collect();
        if sliced.is_empty() { vec![self] } else { sliced }
    }

    /// One that reads in `group` and produces nothing, so that no one else notices it.
    pub(crate) fn aside(writer: &'static Writer, group: String) -> Self {
        Self { group, commit_log: None, dead_letter_topic: None, ..Self::of(writer) }
    }
}

/// Those of each slice, unless all slices share the definition's.
fn own_topics(writer: &Writer) -> Vec<Vec<String>> {
    let slices = clusters::slices(writer.storage.set);
    let is_renamed = |topic: &&str| slices.iter().any(|slice| slice.topic(topic) != *topic);
    let of = |slice: &&config::Slice| {
        writer.topics.iter().map(|topic| config::topic(slice.topic(topic)).to_owned()).collect()
    };
    if writer.topics.iter().any(is_renamed) { slices.iter().map(of).collect() } else { Vec::new() }
}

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
