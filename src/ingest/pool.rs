//! Stores small posts together, since ClickHouse makes a part of each insert and can merge only so many.
//!
//! A post that finds its storage idle is sent at once. Those that come during an insert share the next.

use std::collections::HashMap;
use std::mem::take;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use super::lines::{Body, Error, MAX_LINES};
use super::ticket::new_token;
use super::{Batch, Outcome, Receipt, Refused, Sealed};
use crate::clusters::Clusters;
use crate::{Writer, runtime};

/// The bodies of one insert take about this much, and its rows this much, beyond its last post's.
const MOST_BODY_BYTES: usize = 4 << 20;
const MOST_BLOCK_BYTES: usize = 16 << 20;
/// Clients that were answered together come back together. For this long after a shared insert, the next waits
/// for them, where it would otherwise leave with the first and keep all the others waiting.
const REGROUPING: Duration = Duration::from_millis(10);
/// An insert that takes longer, as the search for a refused row does, has the next start beside it.
const SLOW: Duration = Duration::from_millis(500);
const MOST_INSERTS: usize = 4;

pub(crate) struct Pool {
    clusters: Arc<Clusters>,
    /// Of each storage. What bounds them is the room that each post holds.
    queues: Mutex<HashMap<&'static str, mpsc::UnboundedSender<Waiting>>>,
}

struct Waiting {
    body: Body,
    answer: oneshot::Sender<Result<Receipt, Error>>,
    _room: Box<dyn Send>,
}

impl Pool {
    pub(crate) fn new(clusters: Arc<Clusters>) -> Self {
        Self { clusters, queues: Mutex::default() }
    }

    /// `room` is the body's part of a budget. It is held for as long as the body is, even if the caller leaves.
    pub(crate) async fn store(&self, body: Body, room: impl Send + 'static) -> Result<Receipt, Error> {
        let (writer, (answer, answered)) = (body.writer, oneshot::channel());
        let start = || {
            let (sender, queue) = mpsc::unbounded_channel();
            tokio::spawn(dispatch(writer, self.clusters.clone(), queue));
            sender
        };
        let waiting = Waiting { body, answer, _room: Box::new(room) };
        _ = runtime::lock(&self.queues).entry(writer.storage.name).or_insert_with(start).send(waiting);
        answered.await.unwrap_or(Err(Error::Abandoned))
    }
}

async fn dispatch(writer: &'static Writer, clusters: Arc<Clusters>, mut queue: mpsc::UnboundedReceiver<Waiting>) {
    let inserts = Arc::new(Semaphore::new(MOST_INSERTS));
    let (mut expected, mut until) = (0, Instant::now());
    while let Some(first) = queue.recv().await {
        let turn = inserts.clone().acquire_owned().await;
        let (mut bytes, mut posts) = (first.body.bytes.len(), vec![first]);
        while bytes < MOST_BODY_BYTES {
            let next = match queue.try_recv() {
                Err(_) if posts.len() < expected && Instant::now() < until => {
                    timeout_at(until, queue.recv()).await.ok().flatten()
                }
                next => next.ok(),
            };
            let Some(post) = next else { break };
            bytes += post.body.bytes.len();
            posts.push(post);
        }
        let (count, clusters) = (posts.len(), clusters.clone());
        let insert = tokio::spawn(async move {
            while !posts.is_empty() {
                posts = store(writer, &clusters, posts).await;
            }
            drop(turn);
        });
        _ = timeout(SLOW, insert).await;
        (expected, until) = (if count > 1 { count + queue.len() } else { 0 }, Instant::now() + REGROUPING);
    }
}

/// Answers the posts that fit in one insert, and returns the others.
async fn store(writer: &'static Writer, clusters: &Clusters, mut posts: Vec<Waiting>) -> Vec<Waiting> {
    posts.retain(|post| !post.answer.is_closed());
    let (mut group, token) = (Group { writer, clock: runtime::now(), posts, later: Vec::new() }, new_token());
    let mut refused = None;
    loop {
        let (mut sealed, receipts);
        let bytes = group.posts.iter().map(|post| post.body.bytes.len()).sum();
        (sealed, receipts, group) = runtime::offload(bytes, move || {
            let (sealed, receipts) = group.decode(refused);
            (sealed, receipts, group)
        })
        .await;
        match sealed.store(clusters, &token).await {
            Ok(Outcome::Refused(found)) => {
                refused = Some(found);
                continue;
            }
            Ok(Outcome::Stored(stored)) => {
                sealed.counts.publish(writer, &stored);
                group.posts.into_iter().zip(receipts).for_each(|(post, receipt)| _ = post.answer.send(Ok(receipt)));
            }
            Err(error) => group.posts.into_iter().for_each(|post| _ = post.answer.send(Err(error.clone().into()))),
        }
        return group.later;
    }
}

/// The posts of one insert.
struct Group {
    writer: &'static Writer,
    clock: i64,
    posts: Vec<Waiting>,
    /// Those for which it has no room.
    later: Vec<Waiting>,
}

impl Group {
    /// Answers and drops the posts that fail, and returns a receipt for each of the others. Once the group has been
    /// sent there is `refused`, and no post may move to another insert, since a table may have taken its rows.
    fn decode(&mut self, refused: Option<Refused>) -> (Sealed, Vec<Receipt>) {
        loop {
            let mut batch = Batch::new(self.writer, self.clock).without(refused.clone().unwrap_or_default());
            let (mut receipts, mut is_spoiled) = (Vec::new(), false);
            for post in take(&mut self.posts) {
                if refused.is_none() && (batch.bytes() > MOST_BLOCK_BYTES || batch.rows() > MAX_LINES / 4) {
                    self.later.push(post);
                    continue;
                }
                match post.body.add_to(&mut batch) {
                    Ok(receipt) => {
                        receipts.push(receipt);
                        self.posts.push(post);
                    }
                    Err(error) => {
                        is_spoiled = true;
                        _ = post.answer.send(Err(error));
                    }
                }
            }
            // A post that failed has left its earlier lines in the batch.
            if !is_spoiled {
                return (batch.seal(), receipts);
            }
        }
    }
}
