//! Feeds batches from Kafka, so that each message is stored once. [`consumer`] has the protocol.

mod client;
mod commit_log;
mod consumer;
mod election;
mod events;
mod follower;
mod gather;
mod intent;
mod member;
mod memory;
mod offsets;
mod options;
mod outputs;
mod publisher;
mod setback;
mod status;
mod subscription;
mod survey;
mod tail;
pub(crate) mod topics;

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tracing::info;

use self::consumer::Consumer;
pub(crate) use self::election::{Election, Standing};
pub(crate) use self::follower::{Follower, Sighting};
use self::member::Member;
use self::memory::Memory;
pub(crate) use self::options::Options;
pub(crate) use self::publisher::Publisher;
use self::status::Status;
pub(crate) use self::status::problems;
pub(crate) use self::subscription::Subscription;
use crate::clusters::Clusters;
use crate::runtime::{self, Stop};

/// Starts a consumer for each subscription, and the tasks that watch them. When `stop` is
/// requested, each stores and commits what it has read.
pub(crate) fn spawn(
    tasks: &mut JoinSet<Result<()>>,
    subscriptions: Vec<Subscription>,
    options: &Options,
    clusters: &Arc<Clusters>,
    stop: &Stop,
) {
    if subscriptions.is_empty() {
        return;
    }
    let memory = Memory::new(options.max_memory_mb, subscriptions.len());
    for subscription in subscriptions {
        let storage = subscription.writer.storage.name;
        let (status, runtime) = (Status::register(storage), Handle::current());
        let (options, clusters, stop) = (options.clone(), clusters.clone(), stop.clone());
        let run = move || {
            let member = Member::join(&subscription, &options, memory, status, runtime, stop)?;
            info!(storage, topics = %subscription.topics.join(","), group = subscription.group, "consuming");
            Consumer::new(&member, &subscription, &options, memory, &clusters)?.run()
        };
        tasks.spawn(async move {
            runtime::blocking(run).await.with_context(|| format!("the consumer of `{storage}` failed"))
        });
    }
    tasks.spawn(survey::run(options.clone(), stop.clone()));
    keep_health_file(tasks, options, stop);
}

pub(crate) fn keep_health_file(tasks: &mut JoinSet<Result<()>>, options: &Options, stop: &Stop) {
    if let Some(file) = &options.health_check_file {
        tasks.spawn(status::keep_health_file(file.clone(), stop.clone()));
    }
}
