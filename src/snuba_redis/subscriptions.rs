//! Snuba's subscriptions. The one with the id `<partition>/<field>` is that field of the hash
//! `subscriptions:<entity>:<partition>`, and its value is the request.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, ensure};
use redis::Commands;
use serde_json::Value;
use uuid::Uuid;

use super::keys;
use crate::subscriptions::store::{Record, Store};
use crate::subscriptions::{Target, transfer};
use crate::terminal::report;
use crate::{Datasets, runtime};

const PREFIX: &str = "subscriptions:";

/// One that cannot run does not keep the others out.
pub(super) async fn import(
    redis: &mut redis::Connection,
    datasets: &Datasets,
    store: Store<'_>,
    catch_up: u32,
) -> Result<()> {
    // One that has been deleted here since an earlier import stays deleted.
    let known: HashSet<_> = store.all().await?.into_iter().map(|record| record.id).collect();
    let (mut records, mut existed, mut refused) = (Vec::new(), 0, 0);
    for (key, rest) in keys(redis, PREFIX)? {
        let Some((entity, partition)) = rest.rsplit_once(':') else { continue };
        let fields: BTreeMap<String, Vec<u8>> = redis.hgetall(&key).with_context(|| key.clone())?;
        let Some(target) = Target::all(datasets).find(|target| target.entity.name == entity) else {
            report(format!(
                "{}: {} left to Snuba, since this build has no such entity",
                key.escape_debug(),
                fields.len()
            ));
            continue;
        };
        for (field, value) in fields {
            let id = format!("{partition}/{field}");
            if known.contains(&id) {
                existed += 1;
                continue;
            }
            match read(datasets, target, id.clone(), &value) {
                Ok(mut record) => {
                    record.starts = (runtime::now() - i64::from(catch_up)).max(created(&field).unwrap_or(0));
                    records.push(record);
                }
                Err(error) => {
                    refused += 1;
                    eprintln!("subscription {} on {entity}: {error:#}", id.escape_debug());
                }
            }
        }
    }
    store.put(&records).await?;
    report(format!("subscriptions: imported {}; {existed} known already", records.len()));
    ensure!(refused == 0, "{refused} of the subscriptions could not be imported, and will not run");
    Ok(())
}

fn read(datasets: &Datasets, target: Target, id: String, value: &[u8]) -> Result<Record> {
    transfer::checked(datasets, target, Some(id), &serde_json::from_slice(value).context("it is not JSON")?)
}

/// Snuba's ids hold the time at which they were made.
fn created(field: &str) -> Option<i64> {
    let seconds = Uuid::parse_str(field).ok()?.get_timestamp()?.to_unix().0;
    i64::try_from(seconds).ok().filter(|seconds| *seconds <= runtime::now())
}

pub(super) async fn export(redis: &mut redis::Connection, store: Store<'_>) -> Result<()> {
    let (records, mut writes) = (store.all().await?, redis::pipe());
    for record in &records {
        let (partition, field) = record.id.split_once('/').unwrap_or_default();
        let key = format!("{PREFIX}{}:{partition}", record.entity);
        match record.request() {
            Value::Object(mut request) if !record.deleted => {
                request.insert("subscription_type".to_owned(), "snql".into());
                writes.hset(key, field, Value::Object(request).to_string())
            }
            _ => writes.hdel(key, field),
        };
    }
    super::send(redis, &writes)?;
    let deleted = records.iter().filter(|record| record.deleted).count();
    report(format!("subscriptions: exported {}; {deleted} deleted", records.len() - deleted));
    Ok(())
}
