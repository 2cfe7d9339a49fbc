//! What ClickHouse keeps of subscriptions. In each table, a row replaces the earlier one with its key.

use std::collections::HashMap;

use nitrox_language::{Call, Expr, Literal, Type};
use nitrox_planner::Reach;
use nitrox_planner::catalog::{Engine, Table, TableColumn};
use nitrox_planner::sql::Printer;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::state::State;
use super::{Definition, Invalid, Target};
use crate::clickhouse::{ClickHouse, Error, UNLOGGED};
use crate::{Datasets, runtime};

/// How many results of each subscription are kept.
const RESULTS_KEPT: i64 = 60;
const IDS_PER_DELETE: usize = 2000;

const fn table(
    name: &'static str,
    columns: &'static [TableColumn<'static>],
    key: &'static [Expr<'static>],
) -> Table<'static> {
    Table { engine: Engine::Replacing(None), ..Table::new(name, columns, key) }
}

const ID: TableColumn<'static> = TableColumn::new("id", Type::String);
const ENTITY: TableColumn<'static> = TableColumn::new("entity", Type::LowCardinality(&Type::String));

const SUBSCRIPTIONS: Table<'static> = table(
    "nitrox_subscriptions",
    &[
        ID,
        TableColumn::new("dataset", Type::LowCardinality(&Type::String)),
        ENTITY,
        TableColumn::new("request", Type::String),
        TableColumn::new("starts", Type::Int(64)),
        TableColumn::new("deleted", Type::Bool),
    ],
    &[Expr::Column("id")],
);

/// The furthest state wins, so a scheduler that has lost the lead cannot set a subscription back.
const STATES: Table<'static> = Table {
    engine: Engine::Replacing(Some("next")),
    ..table(
        "nitrox_subscription_states",
        &[
            ID,
            TableColumn::new("next", Type::Int(64)),
            TableColumn::new("skipped", Type::UInt(64)),
            TableColumn::new("error", Type::String),
        ],
        &[Expr::Column("id")],
    )
};

/// A ring of slots for each subscription.
pub(crate) static RESULTS: Table<'static> = Table {
    ttl: Some(Expr::Call(&Call {
        name: "addDays",
        parameters: None,
        args: &[Expr::Column("stored"), Expr::Literal(Literal::Int(30))],
    })),
    ..table(
        "nitrox_subscription_results",
        &[
            ID,
            TableColumn::new("slot", Type::UInt(8)),
            TableColumn::new("stored", Type::DateTime(None)),
            TableColumn::new("time", Type::Int(64)),
            TableColumn::new("silent", Type::Bool),
            TableColumn::new("result", Type::String),
        ],
        &[Expr::Column("id"), Expr::Column("slot")],
    )
};

const SCHEDULERS: Table<'static> = table(
    "nitrox_schedulers",
    &[
        ENTITY,
        TableColumn::new("leads", Type::Bool),
        TableColumn::new("seen", Type::Int(64)),
        TableColumn::new("passed", Type::Int(64)),
        TableColumn::new("hold", Type::String),
    ],
    &[Expr::Column("entity"), Expr::Column("leads")],
);

pub(crate) static TABLES: [&Table<'static>; 4] = [&SUBSCRIPTIONS, &STATES, &RESULTS, &SCHEDULERS];

/// A subscription as it is kept: by names and its request's text, which outlast a change of the definitions.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) id: String,
    pub(super) dataset: String,
    pub(crate) entity: String,
    pub(super) request: String,
    /// Its first window ends at these Unix seconds, or after.
    pub(crate) starts: i64,
    #[serde(default)]
    pub(crate) deleted: bool,
}

/// The result of one window.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    pub(super) id: String,
    /// The window's end.
    pub(crate) time: i64,
    /// Whether only a quiet partition's grace period let time reach it.
    pub(super) silent: bool,
    pub(crate) result: String,
    #[serde(default)]
    slot: i64,
    #[serde(default)]
    stored: i64,
}

/// A scheduler's sign of life.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Heartbeat {
    pub(super) entity: String,
    pub(super) leads: bool,
    /// Unix seconds, or 0 once it has stopped.
    pub(super) seen: i64,
    /// The time that ingestion has passed.
    pub(super) passed: i64,
    /// Why time is not moving, if it is not.
    pub(super) hold: String,
}

/// For each entity, a number that changes with its subscriptions.
pub(super) type Versions = HashMap<String, u64>;

impl Record {
    /// Ids have Snuba's form. Its partition is always 0, since no subscription belongs to one.
    pub(crate) fn new(target: Target, request: &Value) -> Self {
        Self {
            id: format!("0/{}", Uuid::new_v4().simple()),
            dataset: target.dataset.name.to_owned(),
            entity: target.entity.name.to_owned(),
            request: request.to_string(),
            starts: runtime::now() + 1,
            deleted: false,
        }
    }

    pub(crate) fn request(&self) -> Value {
        serde_json::from_str(&self.request).unwrap_or_default()
    }

    /// Its id stays, so that a hand-over from Snuba does not bring it back, and one to Snuba deletes it there.
    pub(crate) fn delete(&mut self) {
        (self.deleted, self.request) = (true, String::new());
    }

    /// To any other caller, it does not exist.
    pub(crate) fn is_visible(&self, datasets: &Datasets, reach: &Reach) -> bool {
        let is_within = |definition: Definition| definition.check_within(datasets.catalog, reach).is_ok();
        reach.is_all() || self.definition(datasets).is_ok_and(is_within)
    }

    pub(crate) fn definition(&self, datasets: &Datasets) -> Result<Definition, Invalid> {
        Definition::parse(Target::find(datasets, &self.dataset, &self.entity)?, &self.request())
    }
}

impl Answer {
    pub(super) fn new(id: String, definition: &Definition, time: i64, silent: bool, result: String) -> Self {
        let slot = (time / definition.resolution).rem_euclid(RESULTS_KEPT);
        Self { id, time, silent, result, slot, stored: runtime::now() }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Store<'a>(pub(crate) &'a ClickHouse);

impl Store<'_> {
    pub(crate) async fn put(self, records: &[Record]) -> Result<(), Error> {
        self.insert(&SUBSCRIPTIONS, records).await
    }

    pub(crate) async fn find(self, id: &str) -> Result<Option<Record>, Error> {
        let mut sql = from("SELECT id, dataset, entity, request, starts", &SUBSCRIPTIONS);
        sql.sql(" WHERE NOT deleted AND id = ").string(id).sql(UNLOGGED);
        Ok(self.0.rows(&sql.finish()).await?.pop())
    }

    /// The deleted ones too.
    pub(crate) async fn all(self) -> Result<Vec<Record>, Error> {
        self.0.rows(&from("SELECT id, dataset, entity, request, starts, deleted", &SUBSCRIPTIONS).finish()).await
    }

    /// Those of one entity, or all, by id. No state is before its record's start.
    pub(super) async fn list(self, entity: Option<&str>) -> Result<Vec<(Record, State)>, Error> {
        let mut sql = Printer::new("SELECT id, dataset, entity, request, starts, next, skipped, error FROM (");
        sql.sql("SELECT * FROM ").name(SUBSCRIPTIONS.name).sql(" FINAL WHERE NOT deleted");
        sql.list(" AND entity = ", "", entity, Printer::string).sql(") AS records LEFT JOIN (");
        sql.sql("SELECT * FROM ").name(STATES.name).sql(" FINAL) AS states USING id ORDER BY id");
        let pair = |(id, dataset, entity, request, starts, next, skipped, error)| {
            let state = State { next: i64::max(next, starts), skipped, error };
            (Record { id, dataset, entity, request, starts, deleted: false }, state)
        };
        Ok(self.0.rows(&sql.finish()).await?.into_iter().map(pair).collect())
    }

    pub(super) async fn versions(self) -> Result<Versions, Error> {
        let mut sql = Printer::new("SELECT entity, sum(cityHash64(id, starts, deleted)) FROM ");
        sql.name(SUBSCRIPTIONS.name).sql(" GROUP BY entity").sql(UNLOGGED);
        Ok(self.0.rows(&sql.finish()).await?.into_iter().collect())
    }

    /// The answers go first: a state that is saved says that its windows need not be run again.
    pub(super) async fn save(self, answers: &[Answer], states: &HashMap<String, State>) -> Result<(), Error> {
        #[derive(Serialize)]
        struct Row<'a> {
            id: &'a str,
            #[serde(flatten)]
            state: &'a State,
        }
        self.insert(&RESULTS, answers).await?;
        self.insert(&STATES, &states.iter().map(|(id, state)| Row { id, state }).collect::<Vec<_>>()).await
    }

    /// Deletes the states and the results of deleted subscriptions.
    pub(super) async fn sweep(self) -> Result<(), Error> {
        for table in [&STATES, &RESULTS] {
            let mut sql = Printer::new("SELECT DISTINCT id FROM ");
            sql.name(table.name).sql(" WHERE id IN (SELECT id FROM ").name(SUBSCRIPTIONS.name);
            let ids: Vec<(String,)> = self.0.rows(&sql.sql(" FINAL WHERE deleted)").finish()).await?;
            for ids in ids.chunks(IDS_PER_DELETE) {
                let mut sql = Printer::new("DELETE FROM ");
                sql.name(table.name).list(" WHERE id IN (", ", ", ids, |sql, (id,)| sql.string(id)).sql(")");
                self.0.execute_long(&sql.finish(), &[]).await?;
            }
        }
        Ok(())
    }

    /// Oldest first.
    pub(crate) async fn answers_after(self, id: &str, time: i64) -> Result<Vec<Answer>, Error> {
        let mut sql = from("SELECT id, time, silent, result", &RESULTS);
        sql.sql(" WHERE id = ").string(id).sql(" AND time > ").number(time).sql(" ORDER BY time").sql(UNLOGGED);
        self.0.rows(&sql.finish()).await
    }

    pub(super) async fn last_answers(self) -> Result<Vec<Answer>, Error> {
        let mut sql = Printer::new("SELECT id, max(time), argMax(silent, time), argMax(result, time) FROM ");
        self.0.rows(&sql.name(RESULTS.name).sql(" GROUP BY id").finish()).await
    }

    pub(super) async fn beat(self, heartbeat: &Heartbeat) -> Result<(), Error> {
        self.insert(&SCHEDULERS, &[heartbeat]).await
    }

    pub(super) async fn heartbeats(self) -> Result<Vec<Heartbeat>, Error> {
        self.0.rows(&from("SELECT entity, leads, seen, passed, hold", &SCHEDULERS).finish()).await
    }

    async fn insert(self, table: &Table<'_>, rows: &[impl Serialize]) -> Result<(), Error> {
        if rows.is_empty() { Ok(()) } else { self.0.insert_rows(table.name, rows).await }
    }
}

fn from(select: &'static str, table: &Table<'_>) -> Printer {
    let mut sql = Printer::new(select);
    sql.sql(" FROM ").name(table.name).sql(" FINAL");
    sql
}
