//! A planned query asks for admission, and takes the threads that it is given.

use nitrox_planner::Plan;
use nitrox_planner::catalog::{Catalog, Dataset};

use super::allowance::{self, Report};
use super::timing::{Stage, Timing};
use super::{Planned, response};
use crate::access::Caller;
use crate::admission::{self, Applicant, Pass};
use crate::clickhouse::MAX_THREADS;
use crate::clusters::{Clusters, Reader};
use crate::http::ApiError;

/// As settings spell them.
const THREADS: [&str; MAX_THREADS as usize] = ["1", "2", "3", "4", "5", "6", "7", "8", "9", "10"];

/// A tenant's token answers for its queries, whichever of its tenants they name.
pub(super) fn attribute(plan: &mut Plan, caller: &Caller) {
    if let Some(tenants) = caller.tenants() {
        plan.tenant = tenants.to_string();
    }
}

/// For the run that tries a new subscription, which is a query like any other.
pub(crate) async fn admit_trial(
    catalog: &Catalog<'static>,
    clusters: &Clusters,
    caller: &Caller,
    dataset: &Dataset<'_>,
    mut plan: Plan,
) -> Result<Pass, ApiError> {
    attribute(&mut plan, caller);
    let applicant = Applicant {
        tenant: &plan.tenant,
        referrer: "subscription_trial",
        is_trusted: caller.tenants().is_none(),
        defaults: dataset.quotas,
        bytes: plan.sql.len(),
    };
    let admitted = admission::admit(&applicant, clusters.reader(&plan, true)).await;
    admitted.map(|(pass, _)| pass).map_err(|refusal| allowance::refused(&refusal, &applicant, storage(catalog, &plan)))
}

/// The first that the plan reads.
fn storage(catalog: &Catalog<'static>, plan: &Plan) -> &'static str {
    plan.reads.first().map_or("", |read| catalog.storages[read.storage].name)
}

impl Planned {
    pub(super) async fn admit(&mut self, clickhouse: Reader<'_>, timing: &mut Timing) -> Result<Pass, ApiError> {
        let admitted = admission::admit(&self.applicant(), clickhouse).await;
        timing.end(Stage::Admit);
        let (pass, allowance) = admitted.map_err(|refusal| response::refused(self, timing, &refusal))?;
        let has_fewer = |threads| {
            let own = self.settings.iter().rfind(|(name, _)| *name == "max_threads");
            own.and_then(|(_, own)| own.parse().ok()).is_some_and(|own| (1..=threads).contains(&own))
        };
        if let Some(threads) = allowance.threads().filter(|threads| !has_fewer(*threads)) {
            self.settings.push(("max_threads", THREADS[threads - 1]));
        }
        self.allowance = allowance;
        Ok(pass)
    }

    pub(super) fn applicant(&self) -> Applicant<'_> {
        // What is parsed from the rest of a large body is counted with the body.
        let parsed = 32 * self.request.bytes().min(64 << 10);
        Applicant {
            tenant: &self.plan.tenant,
            referrer: &self.request.referrer,
            is_trusted: self.request.caller.tenants().is_none(),
            defaults: self.request.dataset.quotas,
            bytes: parsed + self.plan.sql.len(),
        }
    }

    pub(super) fn report(&self) -> Report<'_> {
        Report { allowance: &self.allowance, storage: self.storage(), shows_bytes: self.applicant().is_trusted }
    }

    pub(super) fn storage(&self) -> &'static str {
        storage(self.catalog, &self.plan)
    }
}
