//! Snuba's replacement flags. For each storage and tenant, one key says that queries need `FINAL`, and another
//! holds the values to leave out, scored by the time at which they were added.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use nitrox_planner::TenantFlags;
use redis::Commands;

use super::keys;
use crate::clusters::Clusters;
use crate::replacements::Ledger;
use crate::terminal::report;
use crate::{Datasets, Writer, runtime};

/// For how many seconds Snuba heeds a flag.
const LIFETIME: i64 = 12 * 3600;
/// Snuba trims a set to one more than this, so a larger one may lack values.
const MOST_COMPLETE: usize = 512;

fn prefixes(writer: &Writer) -> [String; 2] {
    ["project_needs_final", "project_exclude_groups"].map(|kind| format!("{kind}:{}:", writer.storage.name))
}

pub(super) async fn import(redis: &mut redis::Connection, datasets: &Datasets, clusters: &Clusters) -> Result<()> {
    for writer in datasets.writers {
        let Some(ledger) = Ledger::of(writer, clusters) else { continue };
        let ([needs_final, excluded], mut tenants) = (prefixes(writer), BTreeMap::<u64, TenantFlags>::new());
        // The keys that do not end in a number only say what kind of replacement it was.
        for tenant in keys(redis, &needs_final)?.into_iter().filter_map(|(_, tenant)| tenant.parse().ok()) {
            tenants.entry(tenant).or_default().needs_final = true;
        }
        for (key, tenant) in keys(redis, &excluded)? {
            let Ok(tenant) = tenant.parse() else { continue };
            let values: Vec<u64> = redis.zrangebyscore(&key, runtime::now() - LIFETIME, "+inf").context(key)?;
            let flags = tenants.entry(tenant).or_default();
            flags.needs_final |= values.len() > MOST_COMPLETE;
            // The set does not say which of its values have had their rows replaced.
            (flags.retired, flags.hidden) = (values.clone(), values);
        }
        tenants.retain(|_, flags| *flags != TenantFlags::default());
        for (tenant, flags) in &tenants {
            ledger.adopt(*tenant, flags).await?;
        }
        report(format!("{}: flags of {} tenants", writer.storage.name, tenants.len()));
    }
    Ok(())
}

pub(super) async fn export(redis: &mut redis::Connection, datasets: &Datasets, clusters: &Clusters) -> Result<()> {
    for writer in datasets.writers {
        let Some(ledger) = Ledger::of(writer, clusters) else { continue };
        // Their offsets are committed, so Snuba will not see them.
        ledger.apply_all().await?;
        let (tenants, now, mut writes) = (ledger.flags().await?, runtime::now(), redis::pipe());
        for (tenant, flags) in &tenants {
            let [needs_final, excluded] = prefixes(writer).map(|prefix| prefix + tenant);
            if flags.needs_final || !flags.retired.is_empty() {
                writes.set_ex(needs_final, now, LIFETIME as u64);
            }
            for value in &flags.hidden {
                writes.zadd(&excluded, value, now).expire(&excluded, LIFETIME);
            }
        }
        super::send(redis, &writes)?;
        report(format!("{}: flags of {} tenants", writer.storage.name, tenants.len()));
    }
    Ok(())
}
