//! The bodies of responses to a query that was planned.

use hyper::StatusCode;
use serde_json::{Value, json};

use super::compact::Statistics;
use super::execute::Results;
use super::timing::Timing;
use super::{Planned, allowance, rows};
use crate::admission::Refusal;
use crate::clickhouse;
use crate::http::ApiError;

/// ClickHouse's codes that are the query's fault: an illegal type, a type mismatch, too much memory.
const CLIENT_ERRORS: [i32; 3] = [43, 53, 241];

pub(super) fn dry_run(query: &Planned, timing: &Timing) -> Vec<u8> {
    finish(query, timing, br#"{"data":[],"meta":[],"quota_allowance":{}"#.to_vec(), Vec::new)
}

/// ClickHouse has answered, and the request may still be refused.
pub(super) fn success(
    query: &Planned,
    timing: &Timing,
    results: &Results,
) -> Result<(Result<Vec<u8>, ApiError>, Statistics), clickhouse::Error> {
    let mut body = Vec::with_capacity(results.bytes() * 2 + 1024);
    body.push(b'{');
    let (rows, statistics) = rows::write(&mut body, results, &query.plan, query.request.dataset.bare_non_finite)
        .map_err(|error| clickhouse::Error::unreadable(&error))?;
    let rows = match rows {
        Ok(rows) => rows,
        Err(excess) => {
            return Ok((Err(super::invalid("", &nitrox_language::Error::new(excess.to_string()))), statistics));
        }
    };
    // What was read takes in the rows of other tenants that lie beside the caller's.
    if query.request.caller.tenants().is_none() {
        rows::write_profile(&mut body, &statistics);
    }
    body.extend_from_slice(br#","trace_output":"","quota_allowance":"#);
    query.report().write(&mut body);
    let body = finish(query, timing, body, || {
        let split = results.split.map(|by| ("split", json!({ "by": by, "steps": results.parts.len() })));
        [("result_rows", json!(rows)), ("result_cols", json!(query.plan.columns.len()))]
            .into_iter()
            .chain(split)
            .collect()
    });
    Ok((Ok(body), statistics))
}

pub(super) fn failure(query: &Planned, timing: &Timing, error: &clickhouse::Error) -> ApiError {
    let status =
        if CLIENT_ERRORS.contains(&error.code) { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR };
    let always = [("timing", json!(timing)), ("quota_allowance", json!({}))];
    let failure = ApiError::new(status, "clickhouse", error.to_string()).with_detail("code", error.code);
    always.into_iter().chain(debugging(query, vec![("error_code", json!(error.code))])).fold(failure, ApiError::beside)
}

pub(super) fn refused(query: &Planned, timing: &Timing, refusal: &Refusal) -> ApiError {
    let refused = allowance::refused(refusal, &query.applicant(), query.storage());
    let keys =
        [("timing", json!(timing)), ("stats", stats(query)), ("sql", json!("no sql run")), ("experiments", json!({}))];
    keys.into_iter().fold(refused, ApiError::beside)
}

/// `figures` are further keys of `stats`.
fn finish(
    query: &Planned,
    timing: &Timing,
    mut body: Vec<u8>,
    figures: impl FnOnce() -> Vec<(&'static str, Value)>,
) -> Vec<u8> {
    rows::write_field(&mut body, "timing", timing);
    if query.request.flag("debug") && query.request.caller.tenants().is_none() {
        debugging(query, figures()).iter().for_each(|(key, value)| rows::write_field(&mut body, key, value));
    }
    body.push(b'}');
    body
}

fn debugging(query: &Planned, figures: Vec<(&str, Value)>) -> [(&'static str, Value); 3] {
    let mut stats = stats(query);
    figures.into_iter().for_each(|(name, figure)| stats[name] = figure);
    [("stats", stats), ("sql", json!(query.plan.sql)), ("experiments", json!({}))]
}

pub(super) fn stats(query: &Planned) -> Value {
    let reads = &query.plan.reads;
    let mut tables: Vec<_> = reads.iter().map(|read| read.table(query.catalog)).collect();
    tables.sort_unstable();
    tables.dedup();
    let mut stats = json!({
        "clickhouse_table": tables.join(","),
        "final": reads.iter().any(|read| read.r#final),
        "sample": reads.iter().find_map(|read| read.sample),
        "referrer": query.request.referrer,
        "consistent": query.request.flag("consistent"),
    });
    for (name, value) in &query.settings {
        stats[*name] = value.parse::<i64>().map_or_else(|_| json!(value), Value::from);
    }
    stats
}
