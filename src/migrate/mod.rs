//! Brings one server's database to the compiled schema.
//!
//! `compare` is a pure function of the `live` schema and the tables that are [`Wanted`], and gives
//! steps. Progress is kept nowhere but in that schema, with Nitrox's `mark` in its comments, so after
//! any statement the same comparison gives the steps that remain.

mod compare;
mod deduplication;
mod fill;
mod live;
mod mark;
mod nodes;
mod pause;
mod readiness;
mod session;
mod shape;
mod step;
mod syntax;

use anyhow::{Context, Error, Result, ensure};
use nitrox_planner::catalog::{Catalog, Storage, Table};
use tracing::{info, warn};

use self::live::Live;
pub(crate) use self::nodes::Nodes;
pub(crate) use self::pause::lift_abandoned_pause;
pub(crate) use self::readiness::Readiness;
use self::session::Session;
pub(crate) use self::step::Allowed;
use self::step::{Action, Step, Verdict};
use crate::clickhouse::ClickHouse;
use crate::runtime::Stop;
use crate::{ingest, replacements, subscriptions};

/// A table that a server is to have.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub(crate) table: Table<'a>,
    /// The storage whose rows it keeps. If that is a rollup, its view is wanted too.
    pub(crate) storage: Option<&'a Storage<'a>>,
}

impl Wanted<'_> {
    /// One that the engine keeps its own state in.
    pub(crate) fn own(table: &'static Table<'static>) -> Self {
        Self { table: *table, storage: None }
    }
}

/// One server, and what it is to have.
pub(crate) struct Node<'a> {
    pub(crate) catalog: &'a Catalog<'a>,
    pub(crate) clickhouse: &'a ClickHouse,
    /// Each after the tables that it reads.
    pub(crate) tables: Vec<Wanted<'a>>,
    /// Whether it is a replica of a server that is migrated before it, and so gets its rollups' rows from there.
    pub(crate) follows: bool,
}

/// The tables that the engine keeps its own state in.
pub(crate) fn own_tables() -> impl Iterator<Item = &'static Table<'static>> {
    ingest::TABLES.into_iter().chain([&replacements::FLAGS]).chain(subscriptions::store::TABLES)
}

impl<'a> Node<'a> {
    /// A server that has every table.
    pub(crate) fn alone(catalog: &'a Catalog<'a>, clickhouse: &'a ClickHouse) -> Self {
        let storages = catalog.storages.iter().filter(|storage| storage.owns_table);
        let tables = storages.map(|storage| Wanted { table: storage.table, storage: Some(storage) });
        let own = own_tables().map(Wanted::own);
        Self { catalog, clickhouse, tables: tables.chain(own).collect(), follows: false }
    }

    /// The steps that a migration would consider now. It changes nothing.
    pub(crate) async fn plan(&self) -> Result<Vec<Step<'a>>> {
        self.clickhouse.server().await?.check_version().map_err(Error::msg)?;
        compare::steps(self, &Live::read(self.clickhouse).await?)
    }

    /// The steps to take. Fails if one is needed that is not allowed or not possible.
    pub(crate) async fn check(&self, allowed: &Allowed) -> Result<Vec<Step<'a>>> {
        self.choose(self.plan().await?, allowed)
    }

    fn choose(&self, mut steps: Vec<Step<'a>>, allowed: &Allowed) -> Result<Vec<Step<'a>>> {
        let refused = steps.iter().filter(|step| step.verdict(allowed) == Verdict::Refuse);
        let refused: String = refused.map(Step::to_string).collect();
        let database = self.clickhouse.database();
        ensure!(
            refused.is_empty(),
            "nothing was changed in the database `{database}`, because of:\n{}",
            refused.trim_end()
        );
        steps.retain(|step| step.verdict(allowed) == Verdict::Take);
        Ok(steps)
    }

    /// Calls `done` after each step.
    pub(crate) async fn migrate(&self, allowed: &Allowed, stop: &Stop, done: impl FnMut(&str)) -> Result<()> {
        let steps = self.plan().await?;
        let left = steps.iter().filter(|step| step.verdict(allowed) == Verdict::Leave).count();
        if left > 0 {
            info!(
                differences = left,
                "adopted tables are left as they are; `nitrox migrate --plan` lists how they differ"
            );
        }
        if self.choose(steps, allowed)?.is_empty() {
            return Ok(());
        }
        self.clickhouse.create_database().await?;
        self.take(self.check(allowed), stop, done).await
    }

    /// Takes Nitrox's settings off the storages' tables, so that other writers find them as they were.
    pub(crate) async fn undo(&self, stop: &Stop, done: impl FnMut(&str)) -> Result<()> {
        let steps = async { Ok(compare::undoing(self, &Live::read(self.clickhouse).await?)) };
        self.take(steps, stop, done).await
    }

    /// `steps` are worked out under the lock.
    async fn take(
        &self,
        steps: impl Future<Output = Result<Vec<Step<'a>>>>,
        stop: &Stop,
        done: impl FnMut(&str),
    ) -> Result<()> {
        let session = Session::new(self.clickhouse);
        let work = async {
            let mut owed = None;
            let all = async { perform_all(&session, &steps.await?, &mut owed, done).await };
            let outcome = session::unless_stopped(stop, all).await;
            // A rollup that was not finished serves no query and is filled anew, so its source need not wait for it.
            if let Some(resume) = owed
                && let Err(error) = self.clickhouse.execute(&resume).await
            {
                warn!("the writers could not be resumed, and will do that themselves: {error}");
            }
            outcome
        };
        session.exclusively(stop, work).await
    }
}

/// Every step's trial comes first, so that one which fails changes nothing.
async fn perform_all(
    session: &Session<'_>,
    steps: &[Step<'_>],
    owed: &mut Option<String>,
    mut done: impl FnMut(&str),
) -> Result<()> {
    for step in steps {
        let Some(trial) = &step.trial else { continue };
        let refusal = || format!("nothing was changed, because stored values do not let it {}", step.what);
        session.clickhouse.scan::<(u64,)>(trial).await.with_context(refusal)?;
    }
    for step in steps {
        perform(session, &step.action, owed).await.with_context(|| format!("cannot {}", step.what))?;
        done(&step.what);
    }
    Ok(())
}

/// `owed` is the statement that resumes the writers which are paused, if any are.
async fn perform(session: &Session<'_>, action: &Action<'_>, owed: &mut Option<String>) -> Result<()> {
    match action {
        Action::Execute(statements) => {
            for sql in statements {
                session.execute(sql).await?;
            }
        }
        Action::Outlast => replacements::outlast().await,
        Action::Pause { table, resume } => {
            *owed = Some(resume.clone());
            session.execute(&pause::pause(table)).await?;
            pause::drain(session, table).await?;
        }
        Action::Fill(fill) => fill.run(session).await?,
        Action::Resume(sql) => {
            session.execute(sql).await?;
            *owed = None;
        }
    }
    Ok(())
}
