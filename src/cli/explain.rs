//! `nitrox explain`

use std::io;

use anyhow::{Result, anyhow};
use clap::Args;
use serde_json::json;

use crate::Datasets;
use crate::access::Caller;
use crate::query::{self, Route};

#[derive(Args)]
pub(super) struct Explain {
    /// SnQL, or the whole JSON body of a request. Without it, standard input is read
    query: Option<String>,
    /// The dataset that the request names
    #[arg(long)]
    dataset: Option<String>,
}

impl Explain {
    pub(super) fn run(self, datasets: &Datasets) -> Result<()> {
        let text = self.query.map_or_else(|| io::read_to_string(io::stdin()), Ok)?;
        let text = text.trim_start_matches('\u{feff}');
        let body =
            if text.trim_start().starts_with('{') { text.to_owned() } else { json!({ "query": text }).to_string() };
        let route = Route { caller: Caller::Trusted, dataset: self.dataset, language: None, referer: None };
        let explanation =
            query::explain(datasets, route, body.as_bytes()).map_err(|error| anyhow!("{}", error.message()))?;
        println!("{explanation}");
        Ok(())
    }
}
