//! Lists and creates topics.

use anyhow::{Context, Result};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::types::RDKafkaErrorCode;

use super::Options;
use super::client::{self, Quiet, TIMEOUT};
use crate::runtime;

/// Leaves the number of replicas to the broker.
const BROKERS_DEFAULT: i32 = -1;

fn admin(options: &Options) -> Result<AdminClient<Quiet>> {
    Ok(client::config(options).create_with_context(Quiet)?)
}

pub(crate) async fn existing(options: &Options) -> Result<Vec<String>> {
    let admin = admin(options)?;
    let metadata = runtime::blocking(move || admin.inner().fetch_metadata(None, TIMEOUT)).await;
    let metadata = metadata.map_err(|error| anyhow::anyhow!("{}: {error}", options.brokers()))?;
    Ok(metadata.topics().iter().map(|topic| topic.name().to_owned()).collect())
}

/// Each gets one partition, which a commit log must have. A commit log passes on the times of the topic that it
/// follows, so one that is marked as followed takes those from the broker's clock.
pub(crate) async fn create(options: &Options, topics: &[(String, bool)]) -> Result<()> {
    let topics = topics.iter().map(|(name, is_followed)| {
        let topic = NewTopic::new(name, 1, TopicReplication::Fixed(BROKERS_DEFAULT));
        if *is_followed { topic.set("message.timestamp.type", "LogAppendTime") } else { topic }
    });
    let (topics, patience) = (topics.collect::<Vec<_>>(), Some(10 * TIMEOUT));
    let patient = AdminOptions::new().request_timeout(patience).operation_timeout(patience);
    for outcome in admin(options)?.create_topics(&topics, &patient).await.context("cannot create topics")? {
        if let Some((topic, code)) = outcome.err().filter(|(_, code)| *code != RDKafkaErrorCode::TopicAlreadyExists) {
            anyhow::bail!("cannot create the topic `{topic}`: {code}");
        }
    }
    Ok(())
}
