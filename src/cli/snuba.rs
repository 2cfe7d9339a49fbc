//! Those of Snuba's flags and variables that have no counterpart here.
//!
//! What only tunes Snuba is accepted. What would change the outcome is refused, since ignoring it would mislead.

use std::env;

use anyhow::{Result, ensure};
use clap::{Arg, ArgAction};

pub(super) fn api_flags() -> impl Iterator<Item = Arg> {
    ignored(&["processes", "threads", "backlog"], &["debug"])
}

/// Snuba's containers are given no `--bind`, and are reached from other containers.
pub(super) fn bind_as_profile_does(bind: Arg) -> Arg {
    let is_in_container = env::var("SNUBA_SETTINGS").is_ok_and(|name| ["self_hosted", "docker"].contains(&&*name));
    if is_in_container { bind.default_value("0.0.0.0:1218") } else { bind }
}

pub(super) fn replacer_flags() -> impl Iterator<Item = Arg> {
    ignored(&["queued-max-messages-kbytes", "queued-min-messages"], &[])
}

pub(super) fn consumer_flags() -> impl Iterator<Item = Arg> {
    const WITH_VALUES: [&str; 17] = [
        "batch-write-timeout-ms",
        "clickhouse-concurrency",
        "concurrency",
        "group-instance-id",
        "health-check",
        "input-block-size",
        "join-timeout",
        "join-timeout-ms",
        "max-dlq-buffer-length",
        "max-insert-batch-size",
        "max-insert-batch-time-ms",
        "output-block-size",
        "processes",
        "python-max-queue-depth",
        "quantized-rebalance-consumer-group-delay-secs",
        // Replacements go to ClickHouse, and not back to Kafka.
        "replacement-bootstrap-server",
        "replacements-topic",
    ];
    const SWITCHES: [&str; 6] = [
        "async-inserts",
        "enforce-schema",
        "no-skip-write",
        "use-python-processor",
        "use-row-binary",
        "use-rust-processor",
    ];
    replacer_flags().chain(ignored(&WITH_VALUES, &SWITCHES)).chain([
        refused("commit-log-bootstrap-server", "Nitrox keeps the commit log on the brokers that it reads"),
        refused("skip-write", "Nitrox commits no offset without storing its message"),
        refused("stop-at-timestamp", "a consumer of Nitrox runs until it is stopped"),
    ])
}

fn ignored(with_values: &'static [&str], switches: &'static [&str]) -> impl Iterator<Item = Arg> {
    let with_values = with_values.iter().map(|name| hidden(name).action(ArgAction::Append));
    with_values.chain(switches.iter().map(|name| hidden(name).action(ArgAction::SetTrue)))
}

fn refused(name: &'static str, reason: &'static str) -> Arg {
    hidden(name).num_args(0..=1).default_missing_value("true").value_parser(move |_: &str| Err::<bool, _>(reason))
}

fn hidden(name: &'static str) -> Arg {
    Arg::new(name).long(name).hide(true)
}

/// A file of settings may name other clusters and topics than the variables do.
pub(super) fn check_settings(has_config: bool) -> Result<()> {
    let is_file = env::var("SNUBA_SETTINGS").is_ok_and(|settings| settings.starts_with('/'));
    ensure!(
        has_config || !is_file,
        "SNUBA_SETTINGS names a Python file, which Nitrox cannot read. Put its clusters and topics in a YAML file, \
         and name that in NITROX_CONFIG"
    );
    Ok(())
}
