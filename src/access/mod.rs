//! Who may use the HTTP API: from which addresses and web pages, and with which tokens.

mod browsers;
mod caller;
mod claims;
mod tokens;

use std::env;
use std::net::SocketAddr;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use clap::builder::BoolishValueParser;

use self::browsers::Browsers;
pub(crate) use self::caller::{Caller, Grant, Scope};
pub(crate) use self::claims::EVERY;
pub(crate) use self::tokens::SECRET;
use self::tokens::Tokens;

static POLICY: OnceLock<Policy> = OnceLock::new();

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
#[group(id = "access")]
pub(crate) struct Options {
    /// Without NITROX_TOKEN_SECRET, listen beyond loopback and trust whoever can connect. SNUBA_SETTINGS implies it
    #[arg(long, global = true, env = "NITROX_TRUST_NETWORK", value_parser = BoolishValueParser::new())]
    trust_network: bool,
    #[command(flatten)]
    browsers: Browsers,
}

#[derive(Default)]
pub(crate) struct Policy {
    trusts_network: bool,
    browsers: Browsers,
    tokens: Option<Tokens>,
}

impl Options {
    /// Makes these the process's policy.
    pub(crate) fn install(self) -> Result<()> {
        let has_profile = env::var_os("SNUBA_SETTINGS").is_some_and(|profile| !profile.is_empty());
        let (trusts_network, tokens) = (self.trust_network || has_profile, Tokens::from_environment()?);
        POLICY.get_or_init(|| Policy { trusts_network, browsers: self.browsers, tokens });
        Ok(())
    }
}

pub(crate) fn policy() -> &'static Policy {
    POLICY.get_or_init(Policy::default)
}

impl Policy {
    /// `None` where callers are trusted.
    pub(crate) fn tokens(&self) -> Option<&Tokens> {
        self.tokens.as_ref()
    }

    pub(crate) fn check_address(&self, address: SocketAddr) -> Result<()> {
        ensure!(
            address.ip().to_canonical().is_loopback() || self.trusts_network || self.tokens.is_some(),
            "whoever can reach {address} could read and change every tenant's data; set {SECRET} to demand \
             tokens, or pass --trust-network if every caller on the network is trusted"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_needs_no_trust() {
        let listens = |policy: &Policy, address: &str| policy.check_address(address.parse().unwrap()).is_ok();
        let trusting = Policy { trusts_network: true, ..Policy::default() };
        for address in ["127.0.0.1:1", "127.8.9.10:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            assert!(listens(&Policy::default(), address), "{address}");
        }
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
            assert!(!listens(&Policy::default(), address) && listens(&trusting, address), "{address}");
        }
    }
}
