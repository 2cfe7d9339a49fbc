//! The topics that a consumer reads and writes, and its group.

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
