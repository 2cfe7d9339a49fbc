//! `nitrox redis`: moves what Snuba keeps in Redis, which is its subscriptions and its replacement flags.

mod flags;
mod subscriptions;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use redis::{Commands, ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo, RedisResult};

use crate::Datasets;
use crate::clickhouse::Connection;
use crate::clusters::Clusters;
use crate::subscriptions::store::Store;
use crate::terminal::report;

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct SnubaRedis {
    #[command(subcommand)]
    direction: Direction,
    #[command(flatten)]
    redis: Redis,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Direction {
    /// Copy them from Redis, once Snuba has stopped. Redis is only read
    Import {
        /// Run the windows of this many past seconds too, so that none falls between Snuba and Nitrox
        #[arg(long, default_value_t = 900, value_name = "SECONDS")]
        catch_up: u32,
    },
    /// Apply the waiting replacements and write both to Redis, once Nitrox has stopped
    Export,
}

/// Where Redis is, in Snuba's variables.
#[derive(clap::Args)]
#[command(next_help_heading = "Redis")]
struct Redis {
    /// The name or address of Snuba's Redis
    #[arg(long, env = "REDIS_HOST", default_value = "127.0.0.1")]
    redis_host: String,
    /// Its port
    #[arg(long, env = "REDIS_PORT", default_value_t = 6379)]
    redis_port: u16,
    /// The number of the database
    #[arg(long, env = "REDIS_DB", default_value_t = 1)]
    redis_db: u32,
    /// Its password, if it has one
    #[arg(long, env = "REDIS_PASSWORD", default_value = "", hide_env_values = true)]
    redis_password: String,
    /// Any text turns TLS on, as in Snuba
    #[arg(long, env = "REDIS_SSL", default_value = "")]
    redis_ssl: String,
}

impl SnubaRedis {
    pub(crate) async fn run(self, datasets: &'static Datasets) -> Result<()> {
        let Redis { redis_host: host, redis_port: port, redis_db: database, .. } = &self.redis;
        ensure!(!host.contains(['@', '/']), "REDIS_HOST must be a host's name or address alone");
        let place = format!("database {database} of Redis at {host}:{port}");
        let redis = &mut self.redis.connect().map_err(|error| anyhow!("cannot open {place}: {error}"))?;
        let clusters = &Clusters::new(&self.connection)?;
        match self.direction {
            Direction::Import { catch_up } => {
                report(format!("from {place}"));
                flags::import(redis, datasets, clusters).await?;
                subscriptions::import(redis, datasets, Store(clusters.home()), catch_up).await
            }
            Direction::Export => {
                report(format!("to {place}"));
                flags::export(redis, datasets, clusters).await?;
                subscriptions::export(redis, Store(clusters.home())).await
            }
        }
    }
}

impl Redis {
    fn connect(&self) -> RedisResult<redis::Connection> {
        let (host, port) = (self.redis_host.clone(), self.redis_port);
        let address = match self.redis_ssl.is_empty() {
            true => ConnectionAddr::Tcp(host, port),
            false => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
        };
        let mut settings = RedisConnectionInfo::default().set_db(self.redis_db.into());
        if !self.redis_password.is_empty() {
            settings = settings.set_password(&self.redis_password);
        }
        let client = redis::Client::open(address.into_connection_info()?.set_redis_settings(settings))?;
        let connection = client.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }
}

/// The keys that start with `prefix`, each once, and what follows it in each.
fn keys(redis: &mut redis::Connection, prefix: &str) -> Result<Vec<(String, String)>> {
    let options = redis::ScanOptions::default().with_pattern(format!("{prefix}*")).with_count(1000);
    let keys =
        redis.scan_options::<String>(options).and_then(Iterator::collect::<RedisResult<std::collections::BTreeSet<_>>>);
    let keys = keys.context("cannot list the keys of Redis")?;
    Ok(keys.into_iter().filter_map(|key| Some((key.clone(), key.strip_prefix(prefix)?.to_owned()))).collect())
}

fn send(redis: &mut redis::Connection, writes: &redis::Pipeline) -> Result<()> {
    if writes.is_empty() { Ok(()) } else { writes.exec(redis).context("cannot write to Redis") }
}
