//! `nitrox explain`

use anyhow::{Result, anyhow};
use clap::Args;

use crate::access::Caller;
use crate::query::{self, Route};
use crate::terminal::print;
use crate::{Datasets, client};

#[derive(Args)]
pub(super) struct Explain {
    #[command(flatten)]
    request: client::Request,
}

impl Explain {
    pub(super) fn run(self, datasets: &Datasets) -> Result<()> {
        let route = Route { caller: Caller::Trusted, dataset: None, language: None, referer: None };
        let explanation = query::explain(datasets, route, self.request.body()?.as_bytes());
        print(format!("{}\n", explanation.map_err(|error| anyhow!("{}", error.message()))?))
    }
}
