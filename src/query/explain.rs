//! How a query would be answered: each rule that changed it, each choice, and the SQL.

use std::fmt;

use nitrox_planner::{Flags, Step};
use serde::Serialize;

use super::request::{Request, Route};
use crate::http::ApiError;
use crate::{Datasets, runtime};

#[derive(Serialize)]
pub(crate) struct Explanation {
    steps: Vec<Line>,
    storages: Vec<&'static str>,
    sql: String,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Line {
    Rule { rule: &'static str, query: String },
    Note { note: String },
}

/// `body` is that of a query request. Nothing is sent to ClickHouse, and no replacement is considered.
pub(crate) fn explain(datasets: &Datasets, route: Route, body: &[u8]) -> Result<Explanation, ApiError> {
    let request = Request::parse(datasets, &route, body)?;
    let context = request.context(runtime::now(), Flags::default());
    let explained = nitrox_planner::explain(datasets.catalog, request.input(), context);
    let (plan, steps) = explained.map_err(|error| super::invalid(request.text(), &error))?;
    let steps = steps.into_iter().map(|step| match step {
        Step::Rule(rule, query) => Line::Rule { rule, query },
        Step::Note(note) => Line::Note { note },
    });
    let storages = plan.reads.iter().map(|read| datasets.catalog.storages[read.storage].name).collect();
    Ok(Explanation { steps: steps.collect(), storages, sql: plan.sql })
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for step in &self.steps {
            match step {
                Line::Rule { rule, query } => writeln!(f, "{rule}:\n  {query}")?,
                Line::Note { note } => writeln!(f, "- {note}")?,
            }
        }
        write!(f, "sql:\n  {}", self.sql)
    }
}
