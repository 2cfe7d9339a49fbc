//! The windows that are being evaluated. A slow one stays here while later windows of others come and go.
//! Nothing is produced from here, so the pool can be dropped at any point.

use std::collections::{HashSet, VecDeque};
use std::panic;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::Instant;

use super::evaluator::{Evaluator, Job, Task};
use super::{Options, POLL};
use crate::metrics::Counter;
use crate::runtime;

static FAILED_GROUPS: Counter = Counter::new(
    "nitrox_subscription_failed_groups_total",
    "Shared queries that failed, so that each member ran alone.",
);

/// How long a result waits for others, with which it is produced and saved.
const LINGER: Duration = Duration::from_millis(300);
/// No more results are collected at once after these.
const MOST_BYTES: usize = 8 << 20;

/// A result, or why there is none.
pub(super) type Outcome = (Task, Result<String, String>);

/// A job's outcomes with the tasks that it could not answer exactly, or those of a failed group. Both then run alone.
type Ending = Result<(Vec<Outcome>, Vec<Task>), Vec<Task>>;

pub(super) struct Pool {
    usual: Lane,
    /// Retries and the members of failed groups, which may all be slow, cannot take the others' places.
    suspect: Lane,
    largest_group: usize,
    ids: HashSet<Arc<str>>,
}

struct Lane {
    width: usize,
    waiting: VecDeque<(Arc<Evaluator>, Job)>,
    running: JoinSet<(Arc<Evaluator>, Ending)>,
}

impl Pool {
    pub(super) fn new(options: &Options) -> Self {
        let lane = |width: u16| Lane { width: width.max(1).into(), waiting: VecDeque::new(), running: JoinSet::new() };
        let (width, largest_group) = (options.total_concurrent_queries, options.subscriptions_per_query.into());
        Self { usual: lane(width - width / 4), suspect: lane(width / 4), largest_group, ids: HashSet::new() }
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub(super) async fn add(&mut self, evaluator: Evaluator, fresh: Vec<Task>, retries: Vec<Task>) {
        let (evaluator, largest) = (Arc::new(evaluator), self.largest_group);
        for (lane, tasks) in [(&mut self.usual, fresh), (&mut self.suspect, retries)] {
            self.ids.extend(tasks.iter().map(|task| task.id.clone()));
            let planner = evaluator.clone();
            let jobs = runtime::blocking(move || planner.jobs(tasks, largest)).await;
            lane.waiting.extend(jobs.into_iter().map(|job| (evaluator.clone(), job)));
        }
    }

    /// What ends within a short time. It returns sooner if nothing is left.
    pub(super) async fn collect(&mut self) -> Vec<Outcome> {
        let (mut deadline, mut outcomes, mut bytes) = (Instant::now() + POLL, Vec::new(), 0);
        while !self.is_empty() && bytes < MOST_BYTES {
            self.usual.fill();
            self.suspect.fill();
            let ended = tokio::select! {
                Some(ended) = self.usual.running.join_next() => ended,
                Some(ended) = self.suspect.running.join_next() => ended,
                () = tokio::time::sleep_until(deadline) => break,
            };
            match ended.unwrap_or_else(|error| panic::resume_unwind(error.into_panic())) {
                (evaluator, Ok((ended, inexact))) => {
                    self.usual.add_alone(&evaluator, inexact);
                    deadline = deadline.min(Instant::now() + LINGER);
                    for (task, result) in ended {
                        self.ids.remove(&task.id);
                        bytes += result.as_ref().map_or(0, String::len);
                        outcomes.push((task, result));
                    }
                }
                (evaluator, Err(tasks)) => {
                    FAILED_GROUPS.add(&[], 1);
                    self.suspect.add_alone(&evaluator, tasks);
                }
            }
        }
        outcomes
    }
}

impl Lane {
    fn add_alone(&mut self, evaluator: &Arc<Evaluator>, tasks: Vec<Task>) {
        self.waiting.extend(tasks.into_iter().map(|task| (evaluator.clone(), Job::Alone(task))));
    }

    fn fill(&mut self) {
        while self.running.len() < self.width
            && let Some((evaluator, job)) = self.waiting.pop_front()
        {
            self.running.spawn(async move {
                let ended = run(&evaluator, job).await;
                (evaluator, ended)
            });
        }
    }
}

async fn run(evaluator: &Evaluator, job: Job) -> Ending {
    match job {
        Job::Alone(task) => {
            let result = evaluator.alone(&task).await.map_err(|failure| failure.to_string());
            Ok((vec![(task, result)], Vec::new()))
        }
        Job::Together(blank, tasks) => match evaluator.together(&blank, &tasks).await {
            Ok(results) => {
                let (mut answered, mut inexact) = (Vec::new(), Vec::new());
                for (task, result) in tasks.into_iter().zip(results) {
                    match result {
                        Some(result) => answered.push((task, Ok(result))),
                        None => inexact.push(task),
                    }
                }
                Ok((answered, inexact))
            }
            Err(_) => Err(tasks),
        },
    }
}
