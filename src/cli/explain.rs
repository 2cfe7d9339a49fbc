//! `nitrox explain`

use anyhow::{Result, anyhow};
use clap::Args;

use crate::Datasets;
use crate::access::Caller;
use crate::query::{self, Route};

#[derive(Args)]
pub(super) struct Explain {
    #[command(flatten)]
    request: super::query::Request,
}

impl Explain {
    pub(super) fn run(self, datasets: &Datasets) -> Result<()> {
        let route = Route { caller: Caller::Trusted, dataset: None, language: None, referer: None };
        let explanation = query::explain(datasets, route, self.request.body()?.as_bytes());
        super::print(&format!("{}\n", explanation.map_err(|error| anyhow!("{}", error.message()))?))
    }
}
