//! Snuba's `quota_allowance`, whose clients expect every key, and the 429 that goes with it.

use std::collections::BTreeMap;

use hyper::StatusCode;
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::admission::{Allowance, Applicant, Cause, Measure, Party, Refusal, Usage};
use crate::clickhouse::MAX_THREADS;
use crate::config;
use crate::http::ApiError;

/// Of a query that no limit applied to.
const NO_QUOTA: &str = concat!(
    r#"{"details":{"PassthroughPolicy":{"can_run":true,"max_threads":10,"max_bytes_to_read":0,"#,
    r#""explanation":{"storage_key":"default.no_storage_key"},"is_throttled":false,"#,
    r#""throttle_threshold":1000000000000,"rejection_threshold":1000000000000,"quota_used":0,"#,
    r#""quota_unit":"no_units","suggestion":"no_suggestion"}},"summary":{"threads_used":10,"#,
    r#""is_successful":true,"is_rejected":false,"is_throttled":false,"rejection_storage_key":null,"#,
    r#""throttle_storage_key":null,"rejected_by":{},"throttled_by":{}}}"#,
);
const _: () = assert!(MAX_THREADS == 10, "NO_QUOTA states it");

/// An allowance, as one caller may see it.
pub(super) struct Report<'a> {
    pub(super) allowance: &'a Allowance,
    pub(super) storage: &'a str,
    pub(super) shows_bytes: bool,
}

#[derive(Serialize)]
struct Written<'a> {
    details: BTreeMap<&'static str, &'a Policy<'a>>,
    summary: Summary<'a>,
}

#[derive(Serialize)]
struct Policy<'a> {
    #[serde(skip)]
    name: &'static str,
    can_run: bool,
    max_threads: usize,
    max_bytes_to_read: u8,
    explanation: Explanation<'a>,
    is_throttled: bool,
    throttle_threshold: u64,
    rejection_threshold: u64,
    quota_used: Option<u64>,
    quota_unit: &'static str,
    suggestion: &'static str,
}

#[derive(Serialize)]
struct Explanation<'a> {
    storage_key: &'a str,
}

#[derive(Serialize)]
struct Summary<'a> {
    threads_used: usize,
    is_successful: bool,
    is_rejected: bool,
    is_throttled: bool,
    rejection_storage_key: Option<&'a str>,
    throttle_storage_key: Option<&'a str>,
    #[serde(serialize_with = "blame")]
    rejected_by: Option<&'a Policy<'a>>,
    #[serde(serialize_with = "blame")]
    throttled_by: Option<&'a Policy<'a>>,
}

impl Report<'_> {
    /// Of a query that ran.
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        if self.allowance.usages.is_empty() && self.allowance.fair_threads.is_none() {
            return out.extend_from_slice(NO_QUOTA.as_bytes());
        }
        // A `Vec` takes any bytes, and these values have no keys but text.
        let _ = serde_json::to_writer(out, &self.written(&self.policies(false)));
    }

    fn written<'p>(&'p self, policies: &'p [Policy<'p>]) -> Written<'p> {
        let rejected_by = policies.iter().find(|policy| !policy.can_run);
        let throttled_by = policies.iter().filter(|policy| policy.is_throttled).min_by_key(|policy| policy.max_threads);
        let summary = Summary {
            threads_used: policies.iter().map(|policy| policy.max_threads).min().unwrap_or_default(),
            is_successful: rejected_by.or(throttled_by).is_none(),
            is_rejected: rejected_by.is_some(),
            is_throttled: throttled_by.is_some(),
            rejection_storage_key: rejected_by.map(|_| self.storage),
            throttle_storage_key: throttled_by.map(|_| self.storage),
            rejected_by,
            throttled_by,
        };
        Written { details: policies.iter().map(|policy| (policy.name, policy)).collect(), summary }
    }

    fn policies(&self, lost_its_turn: bool) -> Vec<Policy<'_>> {
        let policy = |name, can_run: bool, threads: Option<usize>| Policy {
            name,
            can_run,
            max_threads: if can_run { threads.unwrap_or(MAX_THREADS as usize) } else { 0 },
            max_bytes_to_read: 0,
            explanation: Explanation { storage_key: self.storage },
            is_throttled: threads.is_some(),
            throttle_threshold: 0,
            rejection_threshold: 0,
            quota_used: Some(0),
            quota_unit: "no_units",
            suggestion: if can_run && threads.is_none() { "no_suggestion" } else { "send fewer or smaller queries" },
        };
        let Allowance { usages, quota_threads, fair_threads } = self.allowance;
        let quotas = usages.iter().map(|(party, usage)| Policy {
            throttle_threshold: usage.throttle_threshold(),
            rejection_threshold: usage.limit,
            quota_used: (self.shows_bytes || usage.measure != Measure::BytesScanned).then_some(usage.used),
            quota_unit: unit(usage),
            ..policy(name(*party, usage), !usage.refuses(), quota_threads.filter(|_| usage.throttles()))
        });
        let fair_share =
            (lost_its_turn || fair_threads.is_some()).then(|| policy("FairSharePolicy", !lost_its_turn, *fair_threads));
        quotas.chain(fair_share).collect()
    }
}

/// The 429 for a query of `storage`.
pub(crate) fn refused(refusal: &Refusal, applicant: &Applicant<'_>, storage: &str) -> ApiError {
    let Refusal { cause, allowance, retry_after } = refusal;
    let message = match allowance.usages.iter().find(|(_, usage)| usage.refuses()) {
        Some((party, usage)) => {
            let (kind, name) =
                if *party == Party::Tenant { ("tenant", applicant.tenant) } else { ("referrer", applicant.referrer) };
            let what = match usage.measure {
                Measure::ConcurrentQueries => "concurrent queries",
                Measure::QueriesPerSecond => "queries a second",
                Measure::BytesScanned => "bytes scanned",
            };
            format!("the {kind} `{name:.200}` has reached its quota of {} {what}", usage.limit)
        }
        None if *cause == Cause::QueueFull => "ClickHouse is busy, and its queue is full".to_owned(),
        None => format!("ClickHouse is busy, and the query waited {:?} for it", config::get().limits.queue_time()),
    };
    let report = Report { allowance, storage, shows_bytes: applicant.is_trusted };
    ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate-limited", message)
        .beside(("quota_allowance", json!(report.written(&report.policies(*cause != Cause::Quota)))))
        .retry_after((retry_after.as_secs_f64().ceil() as u64).max(1))
}

fn blame<S: Serializer>(policy: &Option<&Policy<'_>>, out: S) -> Result<S::Ok, S::Error> {
    let Some(policy) = policy else { return json!({}).serialize(out) };
    let Policy { name, quota_used, quota_unit, suggestion, explanation, .. } = policy;
    let mut blamed = json!({
        "policy": name, "quota_used": quota_used, "quota_unit": quota_unit, "suggestion": suggestion,
        "storage_key": explanation.storage_key,
    });
    if policy.can_run {
        blamed["throttle_threshold"] = policy.throttle_threshold.into();
    } else {
        blamed["rejection_threshold"] = policy.rejection_threshold.into();
    }
    blamed.serialize(out)
}

fn name(party: Party, usage: &Usage) -> &'static str {
    match (party, usage.measure) {
        (Party::Tenant, Measure::ConcurrentQueries) => "TenantConcurrencyPolicy",
        (Party::Tenant, Measure::QueriesPerSecond) => "TenantRatePolicy",
        (Party::Tenant, Measure::BytesScanned) => "TenantBytesPolicy",
        (Party::Referrer, Measure::ConcurrentQueries) => "ReferrerConcurrencyPolicy",
        (Party::Referrer, Measure::QueriesPerSecond) => "ReferrerRatePolicy",
        (Party::Referrer, Measure::BytesScanned) => "ReferrerBytesPolicy",
    }
}

fn unit(usage: &Usage) -> &'static str {
    match usage.measure {
        Measure::ConcurrentQueries => "concurrent_queries",
        Measure::QueriesPerSecond => "queries_per_second",
        Measure::BytesScanned => "bytes",
    }
}
