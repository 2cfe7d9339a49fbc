//! The commands that only talk to a running server. They need no definitions and no ClickHouse, so any
//! build can run them against any other.

mod compare;
mod health;
mod load;
mod non_finite;
mod query;
mod remote;

use anyhow::{Context, Result};
use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;

pub(crate) use self::compare::Compare;
pub(crate) use self::health::Health;
pub(crate) use self::load::Load;
pub(crate) use self::query::{Query, Request};
pub(crate) use self::remote::Remote;

const DEFAULT_URL: &str = "http://127.0.0.1:1218";

/// Which server to ask, and as whom.
#[derive(clap::Args)]
struct ServerOptions {
    /// The server to ask
    #[arg(long, env = "NITROX_URL", default_value = DEFAULT_URL, hide_env_values = true)]
    url: String,
    /// A token, if the server needs one. Other users can see a flag, so prefer the variable
    #[arg(long, env = "NITROX_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl ServerOptions {
    /// The server, and the headers that each request to it has.
    fn open(&self) -> Result<(Remote, HeaderMap)> {
        let mut headers = HeaderMap::new();
        if let Some(token) = self.token.as_deref().map(str::trim).filter(|token| !token.is_empty()) {
            let value = format!("Bearer {token}").parse().context("the token has a character that no token has")?;
            headers.insert(AUTHORIZATION, value);
        }
        Ok((Remote::new(&self.url)?, headers))
    }
}
