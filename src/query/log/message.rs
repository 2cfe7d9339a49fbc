//! A request as a message in the format of Snuba's query log, with `tenants` and `tenant_ids` beside.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::query::compact::Statistics;
use crate::query::{Planned, Route, response};

/// ClickHouse's codes for a query that ran out of time, or was bound to.
const TIMEOUTS: [i32; 2] = [159, 160];
/// ClickHouse's code for a quota that is used up, which here stands for any 429.
pub(in crate::query) const RATE_LIMITED: i32 = 201;
/// What an entry takes besides its body and its SQL, about.
const OVERHEAD: usize = 2048;

pub(in crate::query) struct Entry {
    pub(in crate::query) route: Route,
    pub(in crate::query) body: Bytes,
    /// Unix seconds.
    pub(in crate::query) started_at: i64,
    pub(in crate::query) duration_ms: u64,
    /// Unless the request was refused: its plan, and what ClickHouse read or the code of its error.
    pub(in crate::query) run: Option<(Arc<Planned>, Result<Statistics, i32>)>,
}

impl Entry {
    pub(super) fn bytes(&self) -> usize {
        // A plan holds the body a second time, parsed.
        OVERHEAD + 2 * self.body.len() + self.run.as_ref().map_or(0, |(query, _)| query.plan.sql.len())
    }

    pub(super) fn message(&self) -> Value {
        let body = serde_json::from_slice(&self.body).ok().filter(Value::is_object);
        let body = body.unwrap_or_else(|| json!({ "unreadable": String::from_utf8_lossy(&self.body) }));
        let mut message = json!({
            "request": { "id": Uuid::new_v4().simple().to_string(), "referrer": self.route.referrer(&body) },
            "dataset": self.route.dataset(&body).unwrap_or("unknown"),
            "timing": { "timestamp": self.started_at, "duration_ms": self.duration_ms },
            "tenant_ids": body.get("tenant_ids").filter(|ids| ids.is_object()),
            "status": "invalid-request",
            "query_list": [],
        });
        message["request"]["body"] = body;
        let Some((query, outcome)) = &self.run else { return message };

        let status = match outcome {
            Ok(_) => "success",
            Err(code) if TIMEOUTS.contains(code) => "timeout",
            Err(RATE_LIMITED) => "rate-limited",
            Err(_) => "error",
        };
        let mut stats = response::stats(query);
        stats["error_code"] = json!(outcome.as_ref().err());
        let summary =
            nitrox_planner::summarize(query.catalog, query.request.input(), query.context()).unwrap_or_default();
        let statement = json!({
            "sql": query.plan.sql,
            "status": status,
            "stats": stats,
            "result_profile": outcome.as_ref().ok().map(|read| json!({ "elapsed": read.elapsed, "progress_bytes": read.bytes_read })),
            "profile": {
                "time_range": summary.range.map(|range| (range.end - range.start) / 86_400),
                "all_columns": summary.columns,
                "multi_level_condition": summary.has_or,
                "where_profile": { "columns": summary.filter_columns, "mapping_cols": summary.filter_pairs },
                "groupby_cols": summary.group_columns,
                "array_join_cols": summary.joined_arrays,
            },
        });
        message["dataset"] = json!(query.request.dataset.name);
        message["tenants"] = json!(summary.tenants);
        message["status"] = json!(status);
        message["query_list"] = json!([statement]);
        message
    }
}
