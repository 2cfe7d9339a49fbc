//! Holds a query to the quotas of its tenant and its referrer.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use nitrox_planner::catalog::Quota;

use super::ledger::{Ledger, Usage};
use super::{Applicant, Key, clock};
use crate::config;
use crate::runtime::lock;

/// By [`Party`]. They are apart so that made-up referrers cannot push out a tenant's account.
static LEDGERS: LazyLock<Mutex<[Ledger; 2]>> = LazyLock::new(|| {
    let window = config::seconds(config::get().quotas.window_seconds, 600);
    Mutex::new([window; 2].map(Ledger::new))
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Party {
    Tenant,
    Referrer,
}

/// A query's place in the accounts, which it gives up when it is dropped.
pub(super) struct Charge {
    accounts: [Option<(Party, Key, Quota)>; 2],
    /// When it began to run.
    pub(super) started: Option<Duration>,
    /// What it read, if ClickHouse said.
    pub(super) bytes: Option<u64>,
}

impl Charge {
    /// Adds each limit that applies to `usages`. Fails with the time until none of them refuses.
    pub(super) fn open(applicant: &Applicant<'_>, usages: &mut Vec<(Party, Usage)>) -> Result<Option<Self>, Duration> {
        let config::Quotas { tenant, referrer, tenants, referrers, .. } = &config::get().quotas;
        let quota = |named: &HashMap<_, _>, name: &str, all: &Option<_>, default| {
            let given = [all.as_ref(), named.get(name)].into_iter().flatten();
            let quota = given.fold(default, |wider, own: &nitrox_model::Quota| Quota::from(*own).or(wider));
            Some(quota).filter(|quota| *quota != Quota::default())
        };
        let Applicant { defaults, .. } = applicant;
        let accounts = [
            quota(tenants, applicant.tenant, tenant, defaults.tenant)
                .map(|quota| (Party::Tenant, applicant.tenant_key(), quota)),
            quota(referrers, applicant.referrer, referrer, defaults.referrer)
                .map(|quota| (Party::Referrer, applicant.referrer_key(), quota)),
        ];
        if accounts == [None; 2] {
            return Ok(None);
        }
        let (mut ledgers, now, mut wait) = (lock(&LEDGERS), clock(), None);
        for (party, key, quota) in accounts.into_iter().flatten() {
            let ledger = &mut ledgers[party as usize];
            for usage in ledger.usage(key, quota, now) {
                wait = wait.max(usage.refuses().then(|| ledger.wait(key, usage, now)));
                usages.push((party, usage));
            }
        }
        wait.map_or(Ok(()), Err)?;
        accounts.into_iter().flatten().for_each(|(party, key, _)| ledgers[party as usize].open(key, now));
        Ok(Some(Self { accounts, started: None, bytes: None }))
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let (mut ledgers, now) = (lock(&LEDGERS), clock());
        let time = now.saturating_sub(self.started.unwrap_or(now));
        for (party, key, quota) in self.accounts.into_iter().flatten() {
            let ledger = &mut ledgers[party as usize];
            // Failing or leaving must not be a way to read for nothing.
            let bytes = self.bytes.unwrap_or_else(|| ledger.share(quota.bytes_scanned.unwrap_or(0), time));
            ledger.close(key, bytes, now);
        }
    }
}
