//! One window of each subscription that has one due: evaluated, and produced to the result topic.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;

use super::Options;
use super::evaluator::{Evaluator, Job, Task};
use crate::ingest::kafka::Publisher;
use crate::metrics::Counter;
use crate::runtime::{self, Stop};

static BROKEN_GROUPS: Counter = Counter::new(
    "nitrox_subscription_failed_groups_total",
    "Shared queries that failed, so that each member ran alone.",
);

/// No query starts after this long, so that slow ones cannot hold up the next windows or an election.
const LONGEST: Duration = Duration::from_secs(20);

/// A result that the topic has, or why there is none.
pub(super) type Outcome = (Task, Result<String, String>);

pub(super) struct Round {
    evaluator: Arc<Evaluator>,
    publisher: Option<Arc<Publisher>>,
    waiting: VecDeque<Job>,
    /// A job ends with its outcomes, or with its tasks to be run alone.
    running: JoinSet<Result<Vec<Outcome>, Vec<Task>>>,
    concurrency: usize,
    ends: Instant,
}

impl Round {
    pub(super) async fn plan(
        evaluator: Evaluator,
        publisher: Option<Arc<Publisher>>,
        tasks: Vec<Task>,
        options: &Options,
    ) -> Self {
        let (evaluator, largest) = (Arc::new(evaluator), options.subscriptions_per_query.into());
        let planner = evaluator.clone();
        Self {
            waiting: runtime::blocking(move || planner.jobs(tasks, largest)).await.into(),
            evaluator,
            publisher,
            running: JoinSet::new(),
            concurrency: options.total_concurrent_queries.into(),
            ends: Instant::now() + LONGEST,
        }
    }

    /// The outcomes of the next job to end. Tasks that get none are still due afterwards.
    pub(super) async fn next(&mut self, stop: &Stop) -> Option<Vec<Outcome>> {
        loop {
            while self.running.len() < self.concurrency
                && Instant::now() < self.ends
                && !stop.is_requested()
                && let Some(job) = self.waiting.pop_front()
            {
                self.running.spawn(run(self.evaluator.clone(), self.publisher.clone(), job));
            }
            match self.running.join_next().await?.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
            {
                Ok(outcomes) => return Some(outcomes),
                Err(tasks) => self.waiting.extend(tasks.into_iter().map(Job::Alone)),
            }
        }
    }
}

async fn run(
    evaluator: Arc<Evaluator>,
    publisher: Option<Arc<Publisher>>,
    job: Job,
) -> Result<Vec<Outcome>, Vec<Task>> {
    let mut outcomes: Vec<Outcome> = match job {
        Job::Alone(task) => {
            let result = evaluator.alone(&task).await.map_err(|failure| failure.to_string());
            vec![(task, result)]
        }
        Job::Together(blank, tasks) => match evaluator.together(&blank, &tasks).await {
            Ok(results) => tasks.into_iter().zip(results.into_iter().map(Ok)).collect(),
            Err(_) => {
                BROKEN_GROUPS.add(&[], 1);
                return Err(tasks);
            }
        },
    };
    let Some(publisher) = publisher else { return Ok(outcomes) };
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
    Ok(outcomes)
}
