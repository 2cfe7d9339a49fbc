//! Each subscription with its last result, its next run, and why it is not running.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use super::Definition;
use super::definition::{Invalid, iso};
use super::state::State;
use super::store::{Answer, Heartbeat, Store};
use crate::access::Caller;
use crate::clickhouse::Error;
use crate::{Datasets, runtime};

/// Three heartbeats.
const PRESUMED_DEAD_AFTER: i64 = 45;

#[derive(Serialize)]
pub(crate) struct Status {
    pub(crate) id: String,
    dataset: String,
    pub(crate) entity: String,
    pub(crate) request: Value,
    pub(crate) last_result: Option<LastResult>,
    /// The end of the next window.
    pub(crate) next_window: Option<String>,
    /// The time that ingestion must pass for that window to run.
    pub(crate) next_run: Option<String>,
    pub(crate) skipped_as_stale: u64,
    /// Why it is not running.
    pub(crate) problem: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct LastResult {
    pub(crate) timestamp: String,
    pub(crate) rests_on_silence: bool,
    pub(crate) result: Value,
}

pub(crate) async fn list(datasets: &'static Datasets, store: Store<'_>, caller: Caller) -> Result<Vec<Status>, Error> {
    let (listed, answers, heartbeats) = tokio::try_join!(store.list(None), store.last_answers(), store.heartbeats())?;
    let describe = move || {
        let mut answers: HashMap<_, _> = answers.into_iter().map(|answer| (answer.id.clone(), answer)).collect();
        let visible = listed.into_iter().filter(|(record, _)| record.is_visible(datasets, caller.reach()));
        let statuses = visible.map(|(record, state)| {
            let definition = record.definition(datasets);
            let next = definition.as_ref().ok().map(|known| (known.first_end_from(state.next), known));
            Status {
                request: record.request(),
                last_result: answers.remove(&record.id).map(LastResult::of),
                next_window: next.map(|(end, _)| iso(end)),
                next_run: next.map(|(end, known)| iso(known.due_at(end))),
                skipped_as_stale: state.skipped,
                problem: problem(&definition, state, &heartbeats, caller.tenants().is_none()),
                id: record.id,
                dataset: record.dataset,
                entity: record.entity,
            }
        });
        statuses.collect()
    };
    Ok(runtime::blocking(describe).await)
}

impl LastResult {
    /// A result with a bare `NaN` is given as text, so that the list is always JSON.
    fn of(Answer { time, silent, result, .. }: Answer) -> Self {
        let result = serde_json::from_str(&result).unwrap_or(Value::String(result));
        Self { timestamp: iso(time), rests_on_silence: silent, result }
    }
}

/// Only if it `tells_why` are ClickHouse and Kafka quoted.
fn problem(
    definition: &Result<Definition, Invalid>,
    state: State,
    heartbeats: &[Heartbeat],
    tells_why: bool,
) -> Option<String> {
    let (entity, due) = match definition {
        Ok(known) => (known.target.entity.name, known.due_at(known.first_end_from(state.next))),
        Err(invalid) => return Some(format!("it no longer fits the definitions: {}", invalid.message)),
    };
    let is_live = |beat: &&Heartbeat| beat.entity == entity && runtime::now() - beat.seen < PRESUMED_DEAD_AFTER;
    match heartbeats.iter().filter(is_live).max_by_key(|beat| beat.leads) {
        None => Some(format!("no scheduler is running for `{entity}`")),
        Some(_) if !state.error.is_empty() => Some(if tells_why { state.error } else { "its query fails".to_owned() }),
        Some(beat) if !beat.hold.is_empty() && beat.passed < due => {
            Some(if tells_why { &beat.hold } else { "it waits for ingestion" }.to_owned())
        }
        Some(beat) => (!beat.leads).then(|| format!("no scheduler for `{entity}` has been elected yet")),
    }
}
