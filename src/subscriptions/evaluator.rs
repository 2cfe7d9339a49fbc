//! Answers windows: with one query for each, or one for all that differ only in their tenant.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use nitrox_planner::catalog::Catalog;
use nitrox_planner::{Context, Flags, Plan, Reach};

use super::Definition;
use crate::clickhouse;
use crate::clusters::{self, Clusters};
use crate::metrics::Counter;
use crate::replacements::Snapshot;
use crate::{query, runtime};

static QUERIES: Counter = Counter::new("nitrox_subscription_queries_total", "Queries that subscriptions have run.");

const REFERRER: &str = "subscriptions_executor";
/// A group takes two queries, so a smaller one saves none.
const SMALLEST_GROUP: usize = 3;

/// One window of one subscription.
#[derive(Clone)]
pub(super) struct Task {
    pub(super) id: Arc<str>,
    pub(super) definition: Arc<Definition>,
    pub(super) end: i64,
    /// Whether only a quiet partition's grace period let time reach it.
    pub(super) silent: bool,
}

pub(super) enum Job {
    Alone(Task),
    /// With the statement that gives the result of a tenant without rows.
    Together(Arc<str>, Vec<Task>),
}

pub(crate) enum Failure {
    Planning(nitrox_language::Error),
    ClickHouse(clickhouse::Error),
}

/// What the queries of windows that fell due together share.
pub(super) struct Evaluator {
    pub(super) catalog: &'static Catalog<'static>,
    pub(super) clusters: Arc<Clusters>,
    pub(super) replaced: Snapshot,
    pub(super) now: i64,
}

/// Has ClickHouse judge the queries of many subscriptions, with one statement for those that could share one.
pub(super) struct Trials<'a> {
    catalog: &'a Catalog<'static>,
    clusters: &'a Clusters,
    now: i64,
    tried: HashSet<String>,
}

impl<'a> Trials<'a> {
    pub(super) fn new(catalog: &'a Catalog<'static>, clusters: &'a Clusters) -> Self {
        Self { catalog, clusters, now: runtime::now(), tried: HashSet::new() }
    }

    pub(super) async fn run(&mut self, definition: &Definition) -> Result<(), Failure> {
        let (run, context) = (definition.run(self.now), || definition.context(self.now, Flags::default()));
        let blank = run.blank(self.catalog, context()).transpose();
        let plan = blank.unwrap_or_else(|| run.alone(self.catalog, context())).map_err(Failure::Planning)?;
        if self.tried.insert(plan.sql.clone()) {
            fetch(self.catalog, self.clusters, definition, &plan.sql, &plan).await?;
        }
        Ok(())
    }
}

/// The text of an object with `data` and `meta`, for the window that ends at `end`.
pub(crate) async fn evaluate_alone(
    catalog: &Catalog<'static>,
    clusters: &Clusters,
    definition: &Definition,
    end: i64,
    flags: Flags<'_>,
) -> Result<String, Failure> {
    let plan = definition.alone(catalog, end, flags).map_err(Failure::Planning)?;
    query::check_complete(catalog, &plan, flags).map_err(Failure::ClickHouse)?;
    let mut results = fetch(catalog, clusters, definition, &plan.sql, &plan).await?;
    Ok(results.remove(&Vec::new()).unwrap_or_default())
}

impl Definition {
    pub(super) fn alone(&self, catalog: &Catalog<'_>, end: i64, flags: Flags<'_>) -> nitrox_language::Result<Plan> {
        self.run(end).alone(catalog, self.context(runtime::now(), flags))
    }

    /// Fails unless a caller with `reach` could run the query itself, for that tenant.
    pub(crate) fn check_within(&self, catalog: &Catalog<'_>, reach: &Reach) -> nitrox_language::Result<Plan> {
        reach.check_dataset(self.target.dataset.name)?;
        let now = runtime::now();
        self.run(now).alone(catalog, Context { reach, ..self.context(now, Flags::default()) })
    }

    fn context<'a>(&'a self, now: i64, flags: Flags<'a>) -> Context<'a> {
        let (dataset, reach) = (self.target.dataset, &self.reach);
        Context {
            dataset,
            reach,
            now,
            referrer: REFERRER,
            consistent: true,
            turbo: false,
            disabled: &[],
            piece: None,
            flags,
            places: clusters::places(),
        }
    }
}

impl Evaluator {
    /// Plans every task, so it is for another thread. Groups come first, and then the rest in their order.
    pub(super) fn jobs(&self, tasks: Vec<Task>, largest: usize) -> Vec<Job> {
        let (mut groups, mut lone) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for task in tasks {
            let blank = || task.definition.run(task.end).blank(self.catalog, self.context(&task)).ok()?;
            match (largest >= SMALLEST_GROUP).then(blank).flatten() {
                // The statement says nothing of how a result names its columns and spells its values.
                Some(Plan { sql, columns, cluster, .. }) => {
                    groups.entry((sql, columns, cluster, task.definition.target.dataset.name)).or_default().push(task);
                }
                None => lone.push(task),
            }
        }
        let mut jobs = Vec::new();
        for ((sql, ..), tasks) in groups {
            let sql = Arc::<str>::from(sql);
            for chunk in tasks.chunks(largest) {
                match chunk.len() {
                    SMALLEST_GROUP.. => jobs.push(Job::Together(sql.clone(), chunk.to_vec())),
                    _ => lone.extend_from_slice(chunk),
                }
            }
        }
        jobs.extend(lone.into_iter().map(Job::Alone));
        jobs
    }

    pub(super) async fn alone(&self, task: &Task) -> Result<String, Failure> {
        evaluate_alone(self.catalog, &self.clusters, &task.definition, task.end, self.replaced.flags()).await
    }

    /// The result of each task, in order. One that might differ from the task's own is left out.
    pub(super) async fn together(&self, blank: &str, tasks: &[Task]) -> Result<Vec<Option<String>>, Failure> {
        let Some(first) = tasks.first() else { return Ok(Vec::new()) };
        let tenants: Vec<_> = tasks.iter().map(|task| &task.definition.tenant[..]).collect();
        let plan = first.definition.run(first.end).together(self.catalog, self.context(first), &tenants);
        let plan = plan.map_err(Failure::Planning)?;
        query::check_complete(self.catalog, &plan, self.replaced.flags()).map_err(Failure::ClickHouse)?;
        // This also fails where the query is valid only because the tenant has joined its `BY`.
        let fetch = |sql| fetch(self.catalog, &self.clusters, &first.definition, sql, &plan);
        let empty = fetch(blank).await?.remove(&Vec::new()).unwrap_or_default();
        let mut results: HashMap<_, _> = tenants.iter().map(|tenant| (tenant.to_vec(), Some(empty.clone()))).collect();
        for (mut tenant, rows) in fetch(&plan.sql).await? {
            let is_exact = tenant.pop().is_some_and(|proof| proof == "1");
            let stranger = || clickhouse::Error::unreadable(&format!("no subscription spells its tenant {tenant:?}"));
            let result = results.get_mut(&tenant).ok_or_else(|| Failure::ClickHouse(stranger()))?;
            *result = result.take().filter(|_| is_exact).map(|_| rows);
        }
        Ok(tenants.iter().map(|tenant| results[*tenant].clone()).collect())
    }

    fn context<'a>(&'a self, task: &'a Task) -> Context<'a> {
        task.definition.context(self.now, self.replaced.flags())
    }
}

/// Runs `sql`, which reads what `plan` does. The results are by the values that follow the plan's columns.
async fn fetch(
    catalog: &Catalog<'static>,
    clusters: &Clusters,
    definition: &Definition,
    sql: &str,
    plan: &Plan,
) -> Result<HashMap<Vec<String>, String>, Failure> {
    QUERIES.add(&[("entity", definition.target.entity.name)], 1);
    let body = clusters
        .reader(plan, true)
        .query(sql, &query::settings(catalog, plan, true))
        .await
        .map_err(Failure::ClickHouse)?;
    let (names, bare_non_finite) = (plan.columns.clone(), definition.target.dataset.bare_non_finite);
    let render = move |body: Vec<u8>| {
        query::by_key(&body, &names, bare_non_finite).map_err(|error| clickhouse::Error::unreadable(&error))
    };
    runtime::offload(body.len(), move || render(body)).await.map_err(Failure::ClickHouse)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Planning(error) => write!(f, "its query no longer fits the definitions: {error}"),
            Self::ClickHouse(error) => write!(f, "its query fails: {error}"),
        }
    }
}
