//! `nitrox compare`: sends the same queries to two servers, and reports where their answers differ.

mod answer;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use hyper::{HeaderMap, Method};
use serde_json::Value;

use self::answer::{Answer, Rules};
use super::Remote;
use crate::files;
use crate::terminal::report;

#[derive(clap::Args)]
pub(crate) struct Compare {
    /// One request to a line: a query's body, or {"path": ..., "body": ..., "name": ...}
    file: PathBuf,
    /// The server whose answers are expected, as http://HOST:PORT
    first: String,
    /// The server to hold to them
    second: String,
    /// By what share two floats may differ
    #[arg(long, default_value_t = 1e-9)]
    tolerance: f64,
}

struct Request {
    label: String,
    path: String,
    body: Value,
}

struct Server {
    remote: Remote,
    /// Spent on the first try of each request.
    time: Duration,
}

impl Compare {
    pub(crate) async fn run(self) -> Result<()> {
        ensure!((0.0..1.0).contains(&self.tolerance), "--tolerance must be at least 0, and below 1");
        let requests = read(&files::read_text(&self.file)?).with_context(|| self.file.display().to_string())?;
        let server = |url| Remote::new(url).map(|remote| Server { remote, time: Duration::ZERO });
        let mut first = server(&self.first).context("the first server")?;
        let mut second = server(&self.second).context("the second server")?;

        let (mut same, mut refused, mut unsteady, mut different) = (0, 0, 0, 0);
        for request in &requests {
            let rules = Rules { tolerance: self.tolerance, is_ordered: request.is_ordered() };
            let (expected, found) = (first.timed(request).await?, second.timed(request).await?);
            let (count, remark) = match (expected.difference(&found, rules), expected.failure()) {
                (None, None) => (&mut same, None),
                (None, Some(failure)) => (&mut refused, Some(format!("both fail: {failure}"))),
                // Rows may have arrived between the two requests.
                (Some(difference), _) => match expected.difference(&first.ask(request).await?, rules) {
                    Some(_) => (&mut unsteady, Some(format!("the first server's own answer changes: {difference}"))),
                    None => (&mut different, Some(difference)),
                },
            };
            *count += 1;
            if let Some(remark) = remark {
                report(format!("{}: {remark}", request.label));
            }
        }
        report(format!("{same} the same, {different} different, {unsteady} unsteady, {refused} failed on both"));
        report(format!("{} took {:.2?}, and {} took {:.2?}", first.remote, first.time, second.remote, second.time));
        ensure!(different == 0, "the servers answer differently");
        ensure!(same > 0, "no request gave a result to compare");
        Ok(())
    }
}

fn read(text: &str) -> Result<Vec<Request>> {
    let read = |(line, number)| Request::read(line, number).with_context(|| format!("line {number}"));
    files::numbered_lines(text).map(read).collect()
}

impl Request {
    fn read(line: &str, number: usize) -> Result<Self> {
        let mut line: Value = serde_json::from_str(line).context("it is not JSON")?;
        let name = line["name"].as_str().map(|name| format!(" ({})", name.escape_debug()));
        let label = format!("line {number}{}", name.unwrap_or_default());
        let (path, body) = match (line["path"].as_str(), line["dataset"].as_str()) {
            (Some(path), _) => (path.to_owned(), line["body"].take()),
            (None, Some(dataset)) if line["mql_context"].is_object() => (format!("/{dataset}/mql"), line),
            (None, _) if line["query"].is_string() => ("/query".to_owned(), line),
            _ => bail!("it needs `query`, or `path` and `body`"),
        };
        ensure!(body.is_object(), "`body` must be an object");
        // Any other route would change something, twice.
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_query = match path.split('/').collect::<Vec<_>>()[..] {
            ["", "query"] => true,
            ["", dataset, "snql" | "mql" | "query"] => is_name(dataset) && dataset != "ingest",
            _ => false,
        };
        ensure!(is_query, "only queries are compared: `path` must be /query, /<dataset>/snql or /<dataset>/mql");
        Ok(Self { label, path, body })
    }

    fn is_ordered(&self) -> bool {
        let arena = nitrox_language::Arena::default();
        match self.body["query"].as_str().map(|text| nitrox_language::snql::parse_query(&arena, text)) {
            Some(Ok(query)) => !query.clauses.order_by.is_empty(),
            _ => !self.body["orderby"].is_null() || !self.body["mql_context"]["rollup"]["orderby"].is_null(),
        }
    }
}

impl Server {
    async fn timed(&mut self, request: &Request) -> Result<Answer> {
        let started = Instant::now();
        let answer = self.ask(request).await;
        self.time += started.elapsed();
        answer
    }

    async fn ask(&self, Request { label, path, body }: &Request) -> Result<Answer> {
        let sent = self.remote.send(Method::POST, path, HeaderMap::new(), body.to_string().into()).await;
        sent.map(|response| Answer::read(response.status().as_u16(), response.body())).with_context(|| label.clone())
    }
}
