//! Picks one process out of several: the member of a group that owns a topic's first partition.
//! Nothing is read from the topic.

use std::time::Duration;

use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaResult;

use super::Options;
use super::client::{self, Client};
use super::events::Events;

pub(crate) struct Election(Client);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    Standby,
    /// Another process may have led since the last call.
    Elected,
    StillLeading,
}

impl Election {
    pub(crate) fn join(group: &str, topic: &str, options: &Options) -> KafkaResult<Self> {
        let client: Client = client::member_config(options, group).create_with_context(Events::default())?;
        client.subscribe(&[topic])?;
        Ok(Self(client))
    }

    /// Blocks briefly. The lead passes on only during this call or when the election is dropped, unless
    /// the process dies or makes no call for the poll interval.
    pub(crate) fn standing(&self) -> Standing {
        while self.0.poll(Duration::from_millis(2)).is_some() {}
        let leads = !self.0.assignment_lost() && self.0.context().owned().iter().any(|partition| partition.1 == 0);
        match (leads, self.0.context().take_rebalanced()) {
            (false, _) => Standing::Standby,
            (true, true) => Standing::Elected,
            (true, false) => Standing::StillLeading,
        }
    }
}
