//! Subscriptions as lines of JSON, to move them between installations without losing a window.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, ensure};
use nitrox_language::time;
use nitrox_planner::Flags;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition::iso;
use super::evaluator::Trials;
use super::store::{Record, Store};
use super::{Definition, Target};
use crate::clusters::Clusters;
use crate::{Datasets, files, runtime};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    id: Option<String>,
    dataset: String,
    entity: String,
    request: Value,
    /// Where it goes on. Without this, it starts now.
    next_window: Option<String>,
}

pub(crate) async fn export(store: Store<'_>) -> Result<String> {
    let mut text = String::new();
    for (record, state) in store.list(None).await? {
        let (request, next_window) = (record.request(), Some(iso(state.next)));
        let line = Line { id: Some(record.id), dataset: record.dataset, entity: record.entity, request, next_window };
        text += &(serde_json::to_string(&line)? + "\n");
    }
    Ok(text)
}

/// Stores nothing if any line is invalid. Returns how many were new, and how many had a known id.
pub(crate) async fn import(datasets: &Datasets, clusters: &Clusters, text: &str) -> Result<(usize, usize)> {
    let (store, mut trials) = (Store(clusters.home()), Trials::new(datasets.catalog, clusters));
    let mut known: HashSet<_> = store.list(None).await?.into_iter().map(|(record, _)| record.id).collect();
    let (mut records, mut existed) = (Vec::new(), 0);
    for (line, number) in files::numbered_lines(text) {
        let record = read(datasets, line).with_context(|| format!("line {number}"))?;
        if !known.insert(record.id.clone()) {
            existed += 1;
            continue;
        }
        let definition = record.definition(datasets).map_err(|invalid| anyhow!(invalid.message))?;
        trials.run(&definition).await.map_err(|failure| anyhow!("line {number}: {failure}"))?;
        records.push(record);
    }
    // One that takes a deleted one's id must not get its place, or show its results.
    store.sweep().await?;
    store.put(&records).await?;
    Ok((records.len(), existed))
}

fn read(datasets: &Datasets, line: &str) -> Result<Record> {
    let line: Line = serde_json::from_str(line)?;
    let target = Target::find(datasets, &line.dataset, &line.entity).map_err(|invalid| anyhow!(invalid.message))?;
    let mut record = checked(datasets, target, line.id, &line.request)?;
    if let Some(text) = line.next_window {
        record.starts = time::parse_seconds(&text).filter(|time| *time > 0).context("`next_window` must be a time")?;
    }
    Ok(record)
}

/// The record of a request that can run. Without an id, it gets a new one.
pub(crate) fn checked(datasets: &Datasets, target: Target, id: Option<String>, request: &Value) -> Result<Record> {
    let definition = Definition::parse(target, request).map_err(|invalid| anyhow!(invalid.message))?;
    definition.alone(datasets.catalog, runtime::now(), Flags::default()).context("`query`")?;

    let mut record = Record::new(target, request);
    if let Some(id) = id {
        let is_key = |key: &str| key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_id = id.split_once('/').is_some_and(|(partition, key)| partition.parse::<u32>().is_ok() && is_key(key));
        ensure!(is_id, "`id` must be a number, a slash and 32 hexadecimal digits");
        record.id = id;
    }
    Ok(record)
}
