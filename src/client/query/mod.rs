//! `nitrox query`

mod output;

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::error::ErrorKind;
use clap::{Args, ValueEnum};
use hyper::Method;
use nitrox_planner::DEFAULT_LIMIT;
use serde_json::{Map, Value, json};

use self::output::Answer;
use super::ServerOptions;
use super::non_finite::replace_non_finite;
use crate::files;
use crate::terminal::{print, printable};

const EXAMPLE: &str = "Example:
  nitrox query --dataset web --param site=1 'MATCH (page_views) SELECT count() BY time
    WHERE site_id = $site AND timestamp >= now() - INTERVAL 6 HOUR AND timestamp < now() FILL'";

#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Query {
    #[command(flatten)]
    request: Request,
    /// How the rows are printed
    #[arg(long, short, default_value = "table")]
    format: Format,
    #[command(flatten)]
    server: ServerOptions,
}

#[derive(Args)]
#[group(skip)]
pub(crate) struct Request {
    /// SnQL, or the whole JSON body of a request. Without it, standard input is read
    query: Option<String>,
    /// The dataset that the request names. Without it, the token's only one or the default
    #[arg(long, short)]
    dataset: Option<String>,
    /// The value of `$NAME`: a number, true, false, null, a JSON list or string, or else plain text. Repeatable
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = parameter)]
    param: Vec<(String, Value)>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Aligned columns, for people
    Table,
    /// A JSON object on each line, with every value as it is
    #[value(alias = "json")]
    Jsonl,
    /// For spreadsheets: text that could be taken for a formula gets a leading apostrophe
    Csv,
}

impl Request {
    pub(crate) fn body(self) -> Result<String> {
        if self.query.is_none() && io::stdin().is_terminal() {
            let message = "give a query, as an argument or on standard input\n";
            clap::Error::raw(ErrorKind::MissingRequiredArgument, message).exit();
        }
        let text = match &self.query {
            Some(text) => files::without_bom(text).to_owned(),
            None => files::read_text(Path::new("-"))?,
        };
        let mut body = match text.trim_start().starts_with('{') {
            true => serde_json::from_str(&text).context("the body is not JSON")?,
            false => Map::from_iter([("query".to_owned(), json!(text.trim_end()))]),
        };
        body.extend(self.dataset.map(|dataset| ("dataset".to_owned(), json!(dataset))));
        if !self.param.is_empty() {
            let given = body.entry("parameters").or_insert(json!({})).as_object_mut();
            given.context("`parameters` must be an object")?.extend(self.param);
        }
        Ok(Value::Object(body).to_string())
    }
}

impl Query {
    pub(crate) async fn run(self) -> Result<()> {
        let (server, headers) = self.server.open()?;
        let response = server.send(Method::POST, "/query", headers, self.request.body()?.into()).await?;
        let (status, body) = (response.status(), replace_non_finite(response.body(), |_| "null".to_owned()));
        if !status.is_success() {
            let error = &serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"];
            let message = error["message"].as_str().with_context(|| format!("{server} answers {status}"))?;
            let hint = match error["type"].as_str() {
                Some("unauthorized") => "; give a token in NITROX_TOKEN or with --token",
                Some("schema") if error["path"] == json!(["dataset"]) => "; name one with --dataset",
                _ => "",
            };
            bail!("{}{hint}", message.lines().map(printable).collect::<Vec<_>>().join("\n"));
        }
        let answer: Answer<'_> = serde_json::from_slice(&body).with_context(|| format!("{server} sent no rows"))?;
        print(match self.format {
            Format::Table => answer.table(),
            Format::Jsonl => answer.json_lines(),
            Format::Csv => answer.csv(),
        })?;
        if answer.rows() as u64 == DEFAULT_LIMIT {
            eprintln!("note: there may be more rows, since a query without LIMIT stops at {DEFAULT_LIMIT}");
        }
        Ok(())
    }
}

fn parameter(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=VALUE")?;
    // An id such as `12e4`, or one of 32 digits, would lose its spelling as a float.
    let is_meant = |parsed: &Value| !parsed.is_object() && (!parsed.is_f64() || value.contains('.'));
    Ok((name.to_owned(), serde_json::from_str(value).ok().filter(is_meant).unwrap_or_else(|| json!(value))))
}
