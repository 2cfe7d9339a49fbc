//! The commands that run the embedded ClickHouse.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;
use tracing::{debug, info};
use uuid::Uuid;

use super::roles::Roles;
use super::serve::Bind;
use crate::clickhouse::embedded::{self, Embedded};
use crate::clickhouse::{ClickHouse, Login};
use crate::ingest::demo;
use crate::ingest::kafka::{self, Subscription};
use crate::runtime::Stop;
use crate::subscriptions::{self, Streams, Target};
use crate::terminal::report;
use crate::{Datasets, Writer, config, http, migrate, query, replacements};

#[derive(Args)]
pub(super) struct Dev {
    /// Store generated data for the last 24 hours
    #[arg(long)]
    demo: bool,
    /// Check, rebuild, migrate and restart whenever a definition is saved
    #[arg(long)]
    pub(super) watch: bool,
    /// For `--watch`: stop when standard input closes
    #[arg(long, hide = true)]
    watched: bool,
    /// For `--watch`: only fail if the running server's data cannot be migrated
    #[arg(long, hide = true)]
    try_migration: bool,
    /// Where the data is kept
    #[arg(long, default_value = ".nitrox")]
    data_dir: PathBuf,
    #[command(flatten)]
    bind: Bind,
    #[command(flatten)]
    allowed: migrate::Allowed,
    #[command(flatten)]
    queries: query::Options,
    #[command(flatten)]
    stand_in: http::StandIn,
    #[command(flatten)]
    replacements: replacements::Options,
    #[command(flatten)]
    subscriptions: subscriptions::Options,
    /// Without a password, the embedded ClickHouse gets a random one
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    kafka: kafka::Options,
}

impl Dev {
    pub(super) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        ensure!(config::get().clusters.is_empty(), "`dev` runs one embedded ClickHouse: use `serve` for `clusters`");
        if self.try_migration {
            let clickhouse = ClickHouse::new(&embedded::running_on(&self.data_dir, &self.login)?);
            return migrate::Node::alone(datasets.catalog, &clickhouse).check(&self.allowed).await.map(drop);
        }
        let listener = self.bind.listen().await?;
        let address = listener.local_addr()?;
        let login = Some(self.login).filter(|login| login.user != "default" && !login.password.is_empty());
        let mut server = start(&self.data_dir, 0, login, "UTC").await?;
        let mut roles = Roles::new(datasets, &server.connection)?;
        if self.watched {
            let stop = roles.stop.clone();
            thread::spawn(move || (io::copy(&mut io::stdin(), &mut io::sink()), stop.request()));
        }
        let node = migrate::Node::alone(datasets.catalog, roles.clusters.home());
        node.migrate(&self.allowed, &roles.stop, |step| debug!("migrated: {step}")).await?;
        if self.demo {
            demo::load(datasets, &roles.clusters, &self.data_dir).await?;
        }
        let mut consumed = Vec::new();
        if self.kafka.names_brokers() {
            let id = folder_id(&self.data_dir)?;
            let aside = |writer: &'static Writer| {
                Subscription::aside(writer, format!("nitrox-dev-{id}-{}", writer.storage.name))
            };
            let writers = datasets.writers.iter().filter(|writer| !writer.topics.is_empty());
            consumed.extend(writers.map(aside));
        }
        let follow = |target: Target| {
            let followed = consumed.iter().find(|stream| stream.writer.storage.name == target.fed_by(datasets));
            (target, Streams { options: self.kafka.clone(), followed: followed.cloned(), group: None })
        };
        roles.schedule(Target::all(datasets).map(follow).collect(), &self.subscriptions);
        roles.consume(consumed, &self.kafka);
        let written: Vec<_> = datasets.writers.iter().collect();
        roles.replace(&written, self.replacements);
        roles.enforce_ceiling(&written);
        roles.serve(listener, &self.queries, &self.stand_in, true)?;
        if self.demo {
            suggest_queries(datasets, address);
        }
        let outcome = tokio::select! {
            outcome = roles.finish() => outcome,
            failure = server.failure() => Err(failure),
        };
        drop(roles);
        server.stop().await;
        outcome
    }
}

/// Without a login, it makes one up.
async fn start(folder: &Path, port: u16, login: Option<Login>, zone: &str) -> Result<Embedded> {
    let is_made_up = login.is_none();
    let login = login.unwrap_or_else(Login::made_up);
    let server = Embedded::start(folder, port, login, zone).await?;
    embedded::share_login(folder, is_made_up.then_some(&server.connection.login))?;
    info!("ClickHouse is at http://127.0.0.1:{}, with its data in {}", server.connection.port, folder.display());
    Ok(server)
}

/// Names the consumer groups of a data folder. They then take no partitions from a real consumer,
/// and their offsets match the rows in that folder.
fn folder_id(folder: &Path) -> Result<String> {
    let path = folder.join("id");
    if !path.exists() {
        fs::write(&path, &Uuid::new_v4().simple().to_string()[..12])?;
    }
    Ok(fs::read_to_string(path)?)
}

fn suggest_queries(datasets: &Datasets, address: SocketAddr) {
    for query in demo::queries(datasets) {
        // Between double quotes a shell leaves the query's own single quotes alone.
        let body = json!({ "query": query }).to_string();
        let escape = |c: char| "\"\\$`".contains(c).then_some('\\').into_iter().chain([c]);
        let body = body.chars().flat_map(escape).collect::<String>().replace('!', "\"'!'\"");
        report(format!("\nTry:\n  curl -s http://{address}/query -d \"{body}\""));
    }
}

#[derive(Args)]
pub(super) struct ClickHouseAlone {
    /// Where the data is kept
    #[arg(long)]
    data_dir: PathBuf,
    /// The port on 127.0.0.1. 0 picks a free one
    #[arg(long, env = "CLICKHOUSE_HTTP_PORT", default_value_t = 8123)]
    http_port: u16,
    /// For tests of servers in other zones
    #[arg(long, default_value = "UTC", hide = true)]
    time_zone: String,
    #[command(flatten)]
    login: Login,
}

impl ClickHouseAlone {
    pub(super) async fn run(self) -> Result<()> {
        let mut server = start(&self.data_dir, self.http_port, Some(self.login), &self.time_zone).await?;
        let stop = Stop::on_signal()?;
        tokio::select! {
            () = stop.requested() => Ok(()),
            failure = server.failure() => Err(failure),
        }
    }
}
