//! Where a ClickHouse server is, and how to reach it.

use std::ffi::OsStr;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Once;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::ArgAction;
use clap::builder::TypedValueParser;
use clickhouse::{Client, Compression};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tracing::warn;

use crate::tls::{self, Trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Below ClickHouse's shortest default for keeping a connection open, which is 3 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// Where ClickHouse is, in Snuba's variables.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "ClickHouse")]
pub(crate) struct Connection {
    /// The server's name or address
    #[arg(long = "clickhouse-host", env = "CLICKHOUSE_HOST", default_value = "127.0.0.1", value_parser = Host)]
    #[arg(hide_env_values = true)]
    pub(crate) host: String,
    /// The port of its HTTP interface
    #[arg(long = "clickhouse-http-port", env = "CLICKHOUSE_HTTP_PORT", default_value_t = 8123)]
    pub(crate) port: u16,
    /// The database that holds the tables
    #[arg(long = "clickhouse-database", env = "CLICKHOUSE_DATABASE", default_value = "default")]
    pub(crate) database: String,
    #[command(flatten)]
    pub(crate) login: Login,
    #[command(flatten)]
    tls: Tls,
}

#[derive(Clone, Default, clap::Args)]
struct Tls {
    /// Use TLS
    #[arg(long = "clickhouse-secure", env = "CLICKHOUSE_SECURE", default_value = "false", value_parser = switch::<false>)]
    #[arg(action = ArgAction::Set)]
    secure: bool,
    /// The certificates to trust, in PEM, if not the system's
    #[arg(long = "clickhouse-ca-certs", env = "CLICKHOUSE_CA_CERTS", value_name = "FILE", value_parser = authorities)]
    authorities: Option<Authorities>,
    /// Whether the server must prove who it is
    #[arg(long = "clickhouse-verify", env = "CLICKHOUSE_VERIFY", default_value = "true", value_parser = switch::<true>)]
    #[arg(action = ArgAction::Set)]
    verify: bool,
}

/// `None` for a variable that is set to nothing.
#[derive(Clone)]
struct Authorities(Option<Trust>);

impl Tls {
    fn trust(&self) -> Option<Trust> {
        static WARNING: Once = Once::new();
        self.secure.then(|| match self.authorities.clone().and_then(|given| given.0) {
            _ if !self.verify => {
                WARNING.call_once(|| warn!("CLICKHOUSE_VERIFY is off, so anyone on the way can pose as ClickHouse"));
                Trust::Anyone
            }
            given => given.unwrap_or_else(Trust::system),
        })
    }
}

impl Connection {
    pub(super) fn loopback(port: u16, login: Login) -> Self {
        Self { host: "127.0.0.1".to_owned(), port, database: "default".to_owned(), login, tls: Tls::default() }
    }

    pub(super) fn address(&self) -> String {
        let Self { host, port, .. } = self;
        if host.parse::<Ipv6Addr>().is_ok() { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    pub(super) fn is_local(&self) -> bool {
        self.host == "localhost" || self.host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }

    pub(super) fn url(&self) -> String {
        format!("{}://{}", if self.tls.secure { "https" } else { "http" }, self.address())
    }

    pub(super) fn connector(&self) -> HttpsConnector<HttpConnector> {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        connector.set_keepalive(Some(Duration::from_secs(60)));
        tls::connector(connector, self.tls.trust())
    }

    /// A client with a pool of its own, which names no database.
    pub(super) fn client(&self) -> Client {
        let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_timer(TokioTimer::new())
            .build(self.connector());
        let client = Client::with_http_client(http).with_url(self.url()).with_compression(Compression::None);
        self.login.headers().into_iter().fold(client, |client, (name, value)| client.with_header(name, value))
    }
}

#[derive(Clone, clap::Args)]
pub(crate) struct Login {
    /// The user to log in as
    #[arg(long = "clickhouse-user", env = "CLICKHOUSE_USER", default_value = "default")]
    pub(crate) user: String,
    /// That user's password
    #[arg(long = "clickhouse-password", env = "CLICKHOUSE_PASSWORD", default_value = "", hide_env_values = true)]
    pub(crate) password: String,
}

impl Login {
    /// Whether a header can hold it as it is.
    pub(super) fn is_plain(&self) -> bool {
        let is_plain = |text: &str| text == text.trim() && text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        is_plain(&self.user) && is_plain(&self.password)
    }

    /// ClickHouse's own where they will do, since the embedded server knows no others.
    pub(super) fn headers(&self) -> Vec<(&'static str, String)> {
        let Self { user, password } = self;
        if self.is_plain() {
            return vec![("x-clickhouse-user", user.clone()), ("x-clickhouse-key", password.clone())];
        }
        vec![("authorization", format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))]
    }

    /// For an embedded server that only Nitrox talks to.
    pub(crate) fn made_up() -> Self {
        Self { user: "nitrox".to_owned(), password: uuid::Uuid::new_v4().to_string() }
    }
}

/// A guess could send the password in the clear, so an unknown word is refused.
fn switch<const IF_EMPTY: bool>(value: &str) -> Result<bool, &'static str> {
    match &*value.trim().to_ascii_lowercase() {
        "" => Ok(IF_EMPTY),
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("it must be `true` or `false`"),
    }
}

fn authorities(path: &str) -> anyhow::Result<Authorities> {
    Ok(Authorities(Some(path).filter(|path| !path.is_empty()).map(Trust::read).transpose()?))
}

/// Refuses a URL without quoting it, since it may hold a password.
#[derive(Clone)]
struct Host;

impl TypedValueParser for Host {
    type Value = String;

    fn parse_ref(&self, _: &clap::Command, _: Option<&clap::Arg>, value: &OsStr) -> Result<String, clap::Error> {
        let message = "CLICKHOUSE_HOST must be a host's name or address alone, with no scheme or login\n";
        let host = value.to_str().filter(|host| !host.contains(['@', '/', '?']));
        host.map(str::to_owned).ok_or_else(|| clap::Error::raw(clap::error::ErrorKind::InvalidValue, message))
    }
}
