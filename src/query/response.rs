//! The bodies of responses to a query that was planned.

use std::time::Instant;

use nitrox_planner::Plan;
use nitrox_planner::catalog::{Catalog, Dataset};
use serde::Serialize;
use serde::ser::Serializer;
use serde_json::{Map, Value, json};
use warp::http::StatusCode;

use super::request::Request;
use super::rows;
use crate::clickhouse::{self, MAX_THREADS};
use crate::http::ApiError;
use crate::runtime;

/// ClickHouse's codes that are the query's fault: an illegal type, a type mismatch, too much memory.
const CLIENT_ERRORS: [i32; 3] = [43, 53, 241];

/// Snuba's account of a query that no quota applied to. Its clients expect every key.
const NO_QUOTA: &str = concat!(
    r#"{"details":{"PassthroughPolicy":{"can_run":true,"max_threads":10,"max_bytes_to_read":0,"#,
    r#""explanation":{"storage_key":"default.no_storage_key"},"is_throttled":false,"#,
    r#""throttle_threshold":1000000000000,"rejection_threshold":1000000000000,"quota_used":0,"#,
    r#""quota_unit":"no_units","suggestion":"no_suggestion"}},"summary":{"threads_used":10,"#,
    r#""is_successful":true,"is_rejected":false,"is_throttled":false,"rejection_storage_key":null,"#,
    r#""throttle_storage_key":null,"rejected_by":{},"throttled_by":{}}}"#,
);
const _: () = assert!(MAX_THREADS == 10, "NO_QUOTA states it");

/// When a request arrived, and how long each step of it took.
pub(super) struct Execution {
    /// Unix seconds.
    pub(super) started_at: i64,
    start: Instant,
    /// Each step with the milliseconds from the start to its end.
    marks: Vec<(&'static str, u128)>,
}

impl Execution {
    pub(super) fn start() -> Self {
        Self { started_at: runtime::now(), start: Instant::now(), marks: Vec::with_capacity(3) }
    }

    pub(super) fn mark(&mut self, step: &'static str) {
        self.marks.push((step, self.start.elapsed().as_millis()));
    }

    pub(super) fn of(
        self,
        catalog: &'static Catalog<'static>,
        dataset: &'static Dataset<'static>,
        request: Request,
        plan: Plan,
    ) -> Planned {
        let mut settings: Vec<_> =
            plan.reads.iter().flat_map(|read| catalog.storages[read.storage].query_settings).copied().collect();
        if request.consistent {
            settings.extend([("load_balancing", "in_order"), ("max_threads", "1")]);
        }
        Planned { execution: self, catalog, dataset, request, plan, settings }
    }
}

impl Serialize for Execution {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Timing<'e> {
            timestamp: i64,
            duration_ms: u64,
            #[serde(serialize_with = "steps")]
            marks_ms: &'e [(&'static str, u128)],
            tags: Map<String, Value>,
        }
        fn steps<S: Serializer>(marks: &&[(&'static str, u128)], out: S) -> Result<S::Ok, S::Error> {
            let starts = [0].into_iter().chain(marks.iter().map(|(_, end)| *end));
            out.collect_map(marks.iter().zip(starts).map(|((step, end), start)| (step, (end - start) as u64)))
        }
        let duration_ms = self.start.elapsed().as_millis() as u64;
        Timing { timestamp: self.started_at, duration_ms, marks_ms: &self.marks, tags: Map::new() }.serialize(out)
    }
}

pub(super) struct Planned {
    pub(super) execution: Execution,
    catalog: &'static Catalog<'static>,
    dataset: &'static Dataset<'static>,
    pub(super) request: Request,
    pub(super) plan: Plan,
    /// What this query sends to ClickHouse beyond what every query does.
    pub(super) settings: Vec<(&'static str, &'static str)>,
}

impl Planned {
    pub(super) fn dry_run(&self) -> Vec<u8> {
        self.finish(br#"{"data":[],"meta":[],"quota_allowance":{}"#.to_vec(), &[])
    }

    /// `result` is ClickHouse's answer.
    pub(super) fn success(&self, result: &[u8]) -> Result<Vec<u8>, clickhouse::Error> {
        let mut body = Vec::with_capacity(result.len() * 2 + 1024);
        body.push(b'{');
        let rows = rows::write(&mut body, result, &self.plan.columns, self.dataset.bare_non_finite)
            .map_err(|error| clickhouse::Error::unreadable(&error))?;
        body.extend_from_slice(br#","trace_output":"","quota_allowance":"#);
        body.extend_from_slice(NO_QUOTA.as_bytes());
        Ok(self.finish(body, &[("result_rows", rows as i64), ("result_cols", self.plan.columns.len() as i64)]))
    }

    pub(super) fn failure(&self, error: &clickhouse::Error) -> ApiError {
        let status = if CLIENT_ERRORS.contains(&error.code) {
            StatusCode::BAD_REQUEST
        } else {
            StatusCode::INTERNAL_SERVER_ERROR
        };
        let always = [("timing", json!(self.execution)), ("quota_allowance", json!({}))];
        let failure = ApiError::new(status, "clickhouse", error.to_string()).with_detail("code", error.code);
        always.into_iter().chain(self.debugging(&[("error_code", error.code.into())])).fold(failure, ApiError::beside)
    }

    fn finish(&self, mut body: Vec<u8>, figures: &[(&str, i64)]) -> Vec<u8> {
        rows::write_field(&mut body, "timing", &self.execution);
        if self.request.debug {
            self.debugging(figures).iter().for_each(|(key, value)| rows::write_field(&mut body, key, value));
        }
        body.push(b'}');
        body
    }

    fn debugging(&self, figures: &[(&str, i64)]) -> [(&'static str, Value); 3] {
        let reads = &self.plan.reads;
        let mut tables: Vec<_> = reads.iter().map(|read| self.catalog.storages[read.storage].table.name).collect();
        tables.sort_unstable();
        tables.dedup();
        let mut stats = json!({
            "clickhouse_table": tables.join(","),
            "final": reads.iter().any(|read| read.r#final),
            "sample": reads.iter().find_map(|read| read.sample),
            "referrer": self.request.referrer,
            "consistent": self.request.consistent,
        });
        for (name, value) in &self.settings {
            stats[*name] = value.parse::<i64>().map_or_else(|_| json!(value), Value::from);
        }
        figures.iter().for_each(|(name, figure)| stats[*name] = json!(figure));
        [("stats", stats), ("sql", json!(self.plan.sql)), ("experiments", json!({}))]
    }
}
