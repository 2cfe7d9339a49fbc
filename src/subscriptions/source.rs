//! A scheduler's side of Kafka: whether it leads, how far ingestion has come, and the result topic.

use rdkafka::error::KafkaResult;

use super::Target;
use super::pool::Outcome;
use super::watermark::{Progress, Watermark};
use crate::ingest::kafka::{self, Election, Follower, Publisher, Standing, Subscription};
use crate::{config, runtime};

/// A scheduler's part in Kafka. With none at all, it always leads and follows the clock.
#[derive(Clone)]
pub(crate) struct Streams {
    pub(crate) options: kafka::Options,
    /// The consumers to wait for.
    pub(crate) followed: Option<Subscription>,
    /// The start of the name of the group in which schedulers elect one. Without it, this is the only
    /// one, and it produces nothing.
    pub(crate) group: Option<String>,
}

pub(super) struct Source {
    election: Option<Election>,
    followed: Option<(Follower, Watermark, String)>,
    publisher: Option<Publisher>,
}

impl Source {
    pub(super) fn connect(target: Target, Streams { options, followed, group }: &Streams) -> KafkaResult<Self> {
        let followed = followed.as_ref().filter(|followed| !followed.topics.is_empty());
        let result_topic = target.rules.result_topic.filter(|_| group.is_some()).map(config::topic);
        let ballot = followed.and_then(|followed| followed.topics.first()).map(String::as_str).or(result_topic);
        // Each entity has a group of its own, so that instances need not run the same ones.
        let join = |(group, topic)| Election::join(&format!("{group}.{}", target.entity.name), topic, options);
        let follow = |followed: &Subscription| {
            let watermark = Watermark::new(followed.group.clone(), target.rules.grace);
            Follower::new(followed.clone(), options).map(|follower| (follower, watermark, followed.topics.join(", ")))
        };
        Ok(Self {
            election: group.as_ref().zip(ballot).map(join).transpose()?,
            followed: followed.map(follow).transpose()?,
            publisher: result_topic.map(|topic| Publisher::new(topic, options)).transpose()?,
        })
    }

    /// A result that the topic does not take becomes a failure.
    pub(super) async fn publish(&self, outcomes: &mut [Outcome]) {
        let Some(publisher) = &self.publisher else { return };
        let send = |(task, result): &Outcome| {
            Some(publisher.send(&task.id, &task.definition.message(&task.id, task.end, result.as_ref().ok()?)))
        };
        let deliveries: Vec<_> = outcomes.iter().map(send).collect();
        for ((_, result), delivery) in outcomes.iter_mut().zip(deliveries) {
            if let Some(delivery) = delivery
                && let Err(error) = delivery.await
            {
                *result = Err(format!("its result cannot be produced to {}: {error}", publisher.topic));
            }
        }
    }

    /// Blocks. A standby looks too, so that it has no grace period to wait out when it takes over.
    pub(super) fn look(&mut self) -> (Standing, Progress) {
        let now = runtime::now();
        let progress = match &mut self.followed {
            None => Progress::at(now),
            Some((follower, watermark, topics)) => match follower.look() {
                Ok(sightings) if sightings.is_empty() => Progress::held(format!("Kafka has no topic {topics}")),
                Ok(sightings) => watermark.advance(now, &sightings),
                Err(error) => Progress::held(format!("Kafka does not answer: {error}")),
            },
        };
        (self.election.as_ref().map_or(Standing::StillLeading, Election::standing), progress)
    }
}
