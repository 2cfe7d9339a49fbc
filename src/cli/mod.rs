//! The command line.

mod bootstrap;
mod completions;
mod consumer;
mod dead_letters;
mod definitions;
mod dev;
mod explain;
mod migrate;
mod replacer;
mod roles;
mod scheduler;
mod serve;
mod snuba;
mod subscriptions;
mod token;
mod upkeep;

use std::io::stderr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand, ValueEnum};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::authoring::project::Project;
use crate::authoring::{cases, new, watch};
use crate::clickhouse::embedded;
use crate::{Datasets, access, client, clusters, config, retention, runtime, snuba_redis};

const AFTER_HELP: &str = "Start with `nitrox dev --demo`, and see `nitrox help COMMAND` for more.
The exit status is 0 for success, 1 for a failure, and 2 for a wrong command line.";

/// A time-series store on ClickHouse and Kafka that speaks Snuba's protocols.
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP, next_help_heading = "Options of every command")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// A YAML file of what variables cannot say
    #[arg(long, global = true, env = "NITROX_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// One of error, warning, info and debug
    #[arg(long, global = true, env = "LOG_LEVEL", default_value = "info", value_parser = log_level)]
    log_level: LevelFilter,
    /// The form of the log's lines
    #[arg(long, global = true, env = "NITROX_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[command(flatten)]
    ceiling: retention::Ceiling,
    #[command(flatten)]
    access: access::Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    /// Run everything on an embedded ClickHouse, with ingestion over HTTP
    Dev(dev::Dev),
    /// Run the API and every consumer in one process
    Serve(serve::Serve),
    /// Run the HTTP API alone
    Api(serve::ApiAlone),
    /// Run one storage's Kafka consumer
    #[command(visible_alias = "rust-consumer")]
    Consumer(consumer::Consumer),
    /// Apply one storage's replacements
    Replacer(replacer::Replacer),
    /// Run the subscriptions of some entities
    SubscriptionsSchedulerExecutor(scheduler::Scheduler),
    /// List, export and import subscriptions
    Subscriptions(subscriptions::Subscriptions),
    /// Delete the rows that are past their retention
    Cleanup(upkeep::Cleanup),
    /// Merge past partitions, which removes replaced and deleted rows from the disk
    Optimize(upkeep::Optimize),
    /// Show each table's rows, bytes, oldest row and retention
    Tables(upkeep::Tables),
    /// Bring ClickHouse to the schema of the definitions
    Migrate(migrate::Migrate),
    /// Create the missing topics, and migrate. Tables that are there are adopted as they are
    Bootstrap(bootstrap::Bootstrap),
    /// Run the embedded ClickHouse alone, for the login in CLICKHOUSE_USER and CLICKHOUSE_PASSWORD
    Clickhouse(dev::ClickHouseAlone),
    /// Run a query on a server, and print its rows as a table, JSON lines or CSV
    Query(client::Query),
    /// Show how a query would be answered: each rule that changes it, its storage, and its SQL
    Explain(explain::Explain),
    /// Load files of JSON lines or CSV into a storage of a running server
    Ingest(client::Load),
    /// List, show, replay and purge the messages that were set aside as invalid
    DeadLetters(dead_letters::DeadLetters),
    /// Move subscriptions and replacement flags from Snuba's Redis, or back
    Redis(snuba_redis::SnubaRedis),
    /// Send a file of queries to two servers, and report where their answers differ
    Compare(client::Compare),
    /// Fail unless a running process is healthy
    Health(client::Health),
    /// Print a token, signed with NITROX_TOKEN_SECRET
    Token(token::Token),
    /// Write a dataset from a sample of its messages, and a crate around it unless this folder is one
    New(new::New),
    /// Build the definitions, and run their tests on an embedded ClickHouse
    Test(cases::Test),
    /// Check definitions without building them
    Check {
        /// The folder of the definitions
        #[arg(env = "NITROX_DATASETS", default_value = "datasets")]
        folder: PathBuf,
    },
    /// Write the JSON Schemas and the reference of the definitions and of the config file
    Schema {
        /// The folder to write them into
        #[arg(default_value = "schemas")]
        folder: PathBuf,
    },
    /// Print a script with which a shell completes these commands
    Completions(completions::Completions),
    #[command(name = embedded::COMMAND, hide = true)]
    Embedded {
        library: PathBuf,
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

/// Runs the command that the process was started with.
pub fn run(datasets: &'static Datasets) -> ExitCode {
    let Cli { command, config, log_level, log_format, ceiling, access } = Cli::parse();
    // Other crates' spans would be formatted for every query.
    let log = tracing_subscriber::fmt::layer().with_writer(stderr).with_target(false);
    let log = match log_format {
        LogFormat::Text => log.boxed(),
        LogFormat::Json => log.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(log).with(Targets::new().with_target("nitrox", log_level)).init();
    let outcome = hand_over(datasets, &command).unwrap_or_else(|| {
        config::install(config.as_deref())?;
        snuba::check_settings(config.is_some())?;
        config::check_topics(datasets)?;
        config::check_quotas(datasets.catalog)?;
        ceiling.install();
        clusters::install(datasets)?;
        crate::clickhouse::zone::watch(datasets.catalog);
        access.install()?;
        runtime::block_on(|| execute(datasets, command))?
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Runs a command in a build of the crate in the current folder, if it belongs there. In a user's crate, any that
/// needs definitions means theirs, and not those that Nitrox ships.
fn hand_over(datasets: &Datasets, command: &Command) -> Option<Result<()>> {
    match command {
        Command::Dev(dev) if dev.watch => Some(runtime::block_on(watch::run).unwrap_or_else(|error| Err(error.into()))),
        Command::Test(test) => test.hand_over(),
        Command::New(_) | Command::Check { .. } | Command::Schema { .. } | Command::Completions(_) => None,
        Command::Ingest(_) | Command::Query(_) | Command::Compare(_) | Command::Health(_) => None,
        Command::Clickhouse(_) | Command::Embedded { .. } => None,
        _ if datasets.package != env!("CARGO_PKG_NAME") => None,
        _ => Project::here().filter(|project| !project.is_nitrox).map(|project| project.hand_over(&[])),
    }
}

async fn execute(datasets: &'static Datasets, command: Command) -> Result<()> {
    match command {
        Command::Dev(dev) => dev.run(datasets).await,
        Command::Serve(serve) => serve.run(datasets).await,
        Command::Api(api) => api.run(datasets).await,
        Command::Consumer(consumer) => consumer.run(datasets).await,
        Command::Replacer(replacer) => replacer.run(datasets).await,
        Command::SubscriptionsSchedulerExecutor(scheduler) => scheduler.run(datasets).await,
        Command::Subscriptions(subscriptions) => subscriptions.run(datasets).await,
        Command::Cleanup(cleanup) => cleanup.run(datasets).await,
        Command::Optimize(optimize) => optimize.run(datasets).await,
        Command::Tables(tables) => tables.report(datasets).await,
        Command::Clickhouse(server) => server.run().await,
        Command::Query(query) => query.run().await,
        Command::Completions(completions) => completions.run(),
        Command::Explain(explain) => explain.run(datasets),
        Command::Ingest(load) => load.run().await,
        Command::DeadLetters(letters) => letters.run(datasets).await,
        Command::Redis(redis) => redis.run(datasets).await,
        Command::Compare(compare) => compare.run().await,
        Command::Health(health) => health.run().await,
        Command::Token(token) => token.run(datasets),
        Command::New(new) => new.run(),
        Command::Test(test) => test.run(datasets).await,
        Command::Check { folder } => definitions::check(&folder),
        Command::Schema { folder } => definitions::write_schemas(&folder),
        Command::Migrate(migrate) => migrate.run(datasets).await,
        Command::Bootstrap(bootstrap) => bootstrap.run(datasets).await,
        Command::Embedded { library, arguments } => embedded::run_child(&library, &arguments),
    }
}

/// Takes Python's names too, as Snuba's `LOG_LEVEL` does.
fn log_level(name: &str) -> Result<LevelFilter> {
    Ok(match name.to_ascii_lowercase().as_str() {
        // A variable that is set to nothing would otherwise hide the warnings.
        "" => LevelFilter::INFO,
        "warning" => LevelFilter::WARN,
        "critical" => LevelFilter::ERROR,
        name => name.parse()?,
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    fn without_help(command: &clap::Command) -> Vec<String> {
        let arguments =
            command.get_arguments().filter(|argument| !argument.is_hide_set() && argument.get_help().is_none());
        let inner = command.get_subcommands().filter(|inner| !inner.is_hide_set()).flat_map(without_help);
        let names = arguments.map(|argument| argument.get_id().to_string()).chain(inner);
        let own = command.get_about().is_none().then(String::new);
        own.into_iter().chain(names).map(|name| format!("{} {name}", command.get_name())).collect()
    }

    #[test]
    fn every_command_and_argument_has_help() {
        super::Cli::command().debug_assert();
        assert_eq!(without_help(&super::Cli::command()), [""; 0]);
    }
}
