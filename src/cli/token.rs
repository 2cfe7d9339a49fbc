//! `nitrox token`

use anyhow::{Context, Error, Result, anyhow, ensure};
use clap::Args;
use jiff::{Span, SpanRelativeTo, Unit};
use nitrox_language::Arena;
use nitrox_planner::{Reach, Tenants};

use crate::access::{self, EVERY, Grant, SECRET, Scope};
use crate::terminal::print;
use crate::{Datasets, runtime};

#[derive(Args)]
pub(super) struct Token {
    /// The datasets that it covers, or `*` for all
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    dataset: Vec<String>,
    /// A tenant column and a value. Repeat it for further values and columns
    #[arg(long, value_name = "COLUMN=VALUE", value_parser = pair)]
    tenant: Vec<(String, String)>,
    /// Cover every tenant, as a trusted service needs
    #[arg(long, conflicts_with = "tenant")]
    all_tenants: bool,
    /// What it allows
    #[arg(long, value_delimiter = ',', default_value = "query")]
    scope: Vec<Scope>,
    /// How long it is valid, such as 90s, 15m, 1h or 30d
    #[arg(long, default_value = "1h", value_parser = seconds)]
    expires: i64,
}

impl Token {
    pub(super) fn run(self, datasets: &Datasets) -> Result<()> {
        let tokens = access::policy().tokens().with_context(|| format!("set {SECRET} to the server's secret"))?;
        if self.scope.contains(&Scope::Admin) {
            let is_narrowed = !self.tenant.is_empty() || !self.dataset.is_empty() && self.dataset != [EVERY];
            ensure!(!is_narrowed, "the scope `admin` covers everything, so it takes no --dataset or --tenant");
        } else {
            ensure!(!self.dataset.is_empty(), "name a dataset with --dataset");
            ensure!(self.all_tenants || !self.tenant.is_empty(), "pass --tenant COLUMN=VALUE, or --all-tenants");
        }
        let reach = Reach {
            datasets: Some(self.dataset).filter(|names| !names.is_empty() && names != &[EVERY]),
            tenants: Tenants::new(self.tenant),
        };
        for name in reach.datasets.iter().flatten() {
            check_use(datasets, name, reach.tenants.as_ref())?;
        }
        let now = runtime::now();
        let grant = Grant { scopes: self.scope, reach, starts: now, expires: now + self.expires };
        print(tokens.sign(&grant) + "\n")
    }
}

/// Fails if the token could read nothing in the dataset.
fn check_use(datasets: &Datasets, dataset: &str, tenants: Option<&Tenants>) -> Result<()> {
    let (catalog, dataset) = (datasets.catalog, datasets.dataset(dataset).map_err(Error::msg)?);
    let Some(tenants) = tenants else { return Ok(()) };
    let entities = catalog.entities.iter().filter(|entity| dataset.entities.contains(&entity.name));
    let outcomes = entities.map(|entity| tenants.of(&Arena::default(), catalog, entity).map(drop));
    outcomes
        .reduce(|first, other| first.or_else(|error| other.or(Err(error))))
        .unwrap_or(Ok(()))
        .map_err(|error| anyhow!("{error}"))
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (column, value) = text.split_once('=').filter(|(_, value)| !value.is_empty()).ok_or("expected COLUMN=VALUE")?;
    Ok((column.to_owned(), value.to_owned()))
}

fn seconds(text: &str) -> Result<i64, &'static str> {
    let total = text.parse::<Span>().and_then(|span| span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())));
    let seconds = total.ok().map(|seconds| seconds as i64).filter(|seconds| *seconds > 0);
    seconds.ok_or("expected a time such as 90s, 15m, 1h or 30d")
}
