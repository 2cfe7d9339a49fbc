//! The server that tests run on, and what each kind of step does to it.

use std::path::{self, Path};
use std::sync::Arc;

use anyhow::{Error, Result, bail, ensure};
use nitrox_decode::json::{self, Shape};
use nitrox_decode::{Context, Fate, Origin, Style};
use nitrox_language::Arena;
use nitrox_planner::sql::Printer;
use serde_json::json;
use tempfile::TempDir;
use uuid::Uuid;

use super::script::{Action, Step};
use crate::access::Caller;
use crate::clickhouse::Login;
use crate::clickhouse::embedded::Embedded;
use crate::clusters::Clusters;
use crate::ingest::{Batch, Extras, Message, Outcome};
use crate::query::{self, Queries, Route};
use crate::replacements::Ledger;
use crate::runtime::{self, Stop};
use crate::{Datasets, Writer, config, migrate};

const FILLED_TABLES: &str =
    "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree' AND total_rows > 0";

pub(super) struct TestServer {
    datasets: &'static Datasets,
    clusters: Arc<Clusters>,
    /// Unix seconds.
    clock: i64,
    /// The dataset that the file's folder is named after.
    dataset: Option<&'static str>,
    clickhouse: Embedded,
    _folder: TempDir,
}

impl TestServer {
    pub(super) async fn start(datasets: &'static Datasets) -> Result<Self> {
        ensure!(config::get().clusters.is_empty(), "`test` runs one embedded ClickHouse, and takes no `clusters`");
        let folder = tempfile::Builder::new().prefix("nitrox-").tempdir()?;
        let clickhouse = Embedded::start(folder.path(), 0, Login::made_up(), "UTC").await?;
        let clusters = Arc::new(Clusters::new(&clickhouse.connection)?);
        let node = migrate::Node::alone(datasets.catalog, clusters.home());
        node.migrate(&migrate::Allowed::default(), &Stop::on_signal()?, |_| ()).await?;
        // A merge would expire or replace rows at a moment of its own choosing.
        clusters.home().execute("SYSTEM STOP MERGES").await?;
        Ok(Self { datasets, clusters, clock: 0, dataset: None, clickhouse, _folder: folder })
    }

    pub(super) async fn stop(self) {
        drop(self.clusters);
        self.clickhouse.stop().await;
    }

    /// Empties every table, for the steps of `file`.
    pub(super) async fn reset(&mut self, file: &Path) -> Result<()> {
        let clickhouse = self.clusters.home();
        for (table,) in clickhouse.rows::<(String,)>(FILLED_TABLES).await? {
            clickhouse.execute(&Printer::new("TRUNCATE TABLE ").name(&table).finish()).await?;
        }
        let file = path::absolute(file)?;
        let owner =
            file.ancestors().find(|folder| folder.ends_with("tests")).and_then(|tests| tests.parent()?.file_name());
        self.dataset = owner.and_then(|name| self.datasets.catalog.dataset(name.to_str()?)).map(|dataset| dataset.name);
        self.clock = runtime::now();
        Ok(())
    }

    /// Returns the lines that the step gives.
    pub(super) async fn perform(&mut self, step: &Step<'_>) -> Result<Vec<String>> {
        match step.action {
            Action::Now(clock) => {
                self.clock = clock;
                Ok(Vec::new())
            }
            Action::Ingest { storage } => self.ingest(self.datasets.writer(storage).map_err(Error::msg)?, step).await,
            Action::Query { dataset } => self.query(dataset.or(self.dataset), step).await,
        }
    }

    /// Stores the valid messages, and gives a line for each that is skipped or invalid.
    async fn ingest(&self, writer: &'static Writer, step: &Step<'_>) -> Result<Vec<String>> {
        let (mut batch, mut remarks) = (Batch::new(writer, self.clock), Vec::new());
        for (number, line) in (1..).zip(&step.input) {
            let origin = Origin { partition: 0, offset: number, time: self.clock };
            let message = Message { id: fastrand::u64(..), payload: line.as_bytes(), origin, topic: "" };
            match batch.add(&message, Extras::default) {
                Ok(Fate::Skipped) => remarks.push(format!("message {number} is skipped")),
                Ok(_) => {}
                Err(invalid) => remarks.push(first_line(&format!("message {number} is invalid: {invalid}"))),
            }
        }
        if let Outcome::Refused(refused) = batch.seal().store(&self.clusters, &Uuid::new_v4().to_string()).await? {
            bail!("{}", refused.into_values().next().unwrap_or_default());
        }
        if let Some(ledger) = Ledger::of(writer, &self.clusters) {
            ledger.apply_all().await?;
        }
        Ok(remarks)
    }

    /// Gives a line for each row, or one for the error.
    async fn query(&self, dataset: Option<&str>, step: &Step<'_>) -> Result<Vec<String>> {
        let queries = Queries::new(self.datasets, self.clusters.clone(), query::Options::UNSPLIT, None).at(self.clock);
        queries.lease.renew().await?;
        let text = step.input.join("\n");
        let body = if text.starts_with('{') { text } else { json!({ "query": text }).to_string() };
        let route =
            Route { caller: Caller::Trusted, dataset: dataset.map(str::to_owned), language: None, referer: None };
        match queries.answer(route, body.into()).await {
            Ok(answer) => rows(&answer, step.is_ordered()).map_err(|invalid| Error::msg(invalid.to_string())),
            Err(error) => Ok(vec![first_line(&format!("error: {}", error.message()))]),
        }
    }
}

fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().trim_end().to_owned()
}

/// Each row as the response spells it, and then the totals. serde would refuse a dataset's bare `NaN`.
fn rows(answer: &[u8], is_ordered: bool) -> nitrox_decode::Result<Vec<String>> {
    static ROWS: Shape = Shape::Parts { key: |_| None, keys: 0, item: |_| Some(&Shape::Raw) };
    fn part(key: &str) -> Option<&'static Shape> {
        match key {
            "data" => Some(&ROWS),
            "totals" => Some(&Shape::Raw),
            _ => None,
        }
    }
    let arena = Arena::default();
    let cx = Context { style: Style::Python, ..Context::new(&arena, Origin::default(), 0) };
    let answer = json::parse(&cx, answer, &Shape::Parts { key: part, keys: 2, item: |_| None })?;
    let mut rows: Vec<_> =
        answer.get("data")?.items()?.iter().filter_map(|row| row.to_text(&cx)).map(str::to_owned).collect();
    if !is_ordered {
        rows.sort();
    }
    rows.extend(answer.get("totals")?.to_text(&cx).map(|totals| format!("totals: {totals}")));
    Ok(rows)
}
