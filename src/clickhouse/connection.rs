//! Where a ClickHouse server is, and how to reach it.

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use clickhouse::{Client, Compression};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Below ClickHouse's shortest default for keeping a connection open, which is 3 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// Where ClickHouse is, in Snuba's variables.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "ClickHouse")]
pub(crate) struct Connection {
    #[arg(long = "clickhouse-host", env = "CLICKHOUSE_HOST", default_value = "127.0.0.1")]
    pub(crate) host: String,
    #[arg(long = "clickhouse-http-port", env = "CLICKHOUSE_HTTP_PORT", default_value_t = 8123)]
    pub(crate) port: u16,
    #[arg(long = "clickhouse-database", env = "CLICKHOUSE_DATABASE", default_value = "default")]
    pub(crate) database: String,
    #[command(flatten)]
    pub(crate) login: Login,
    #[arg(long = "clickhouse-secure", env = "CLICKHOUSE_SECURE", hide = true, default_value = "", value_parser = refuse_tls)]
    _plaintext: Plaintext,
}

/// Proof that TLS was not asked for.
#[derive(Clone)]
struct Plaintext;

impl Connection {
    pub(super) fn loopback(port: u16, login: Login) -> Self {
        Self { host: "127.0.0.1".to_owned(), port, database: "default".to_owned(), login, _plaintext: Plaintext }
    }

    pub(super) fn address(&self) -> String {
        let Self { host, port, .. } = self;
        if host.parse::<Ipv6Addr>().is_ok() { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    pub(super) fn is_local(&self) -> bool {
        self.host == "localhost" || self.host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    pub(super) fn connector(&self) -> HttpConnector {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        connector.set_keepalive(Some(Duration::from_secs(60)));
        connector
    }

    /// A client with a pool of its own, which names no database.
    pub(super) fn client(&self) -> Client {
        let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_timer(TokioTimer::new())
            .build(self.connector());
        Client::with_http_client(http)
            .with_url(self.url())
            .with_user(&self.login.user)
            .with_password(&self.login.password)
            .with_compression(Compression::None)
    }
}

#[derive(Clone, clap::Args)]
pub(crate) struct Login {
    #[arg(long = "clickhouse-user", env = "CLICKHOUSE_USER", default_value = "default")]
    pub(crate) user: String,
    #[arg(long = "clickhouse-password", env = "CLICKHOUSE_PASSWORD", default_value = "", hide_env_values = true)]
    pub(crate) password: String,
}

/// Ignoring the variable would send the password in the clear.
fn refuse_tls(value: &str) -> Result<Plaintext, &'static str> {
    let asked = value == "1" || value.eq_ignore_ascii_case("true");
    if asked { Err("TLS to ClickHouse is not supported") } else { Ok(Plaintext) }
}
