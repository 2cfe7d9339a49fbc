//! Keeps web pages, other than the playground, from using a server that their visitor can reach.
//!
//! A browser names the page's origin in every request to another origin, and in every one but a GET to its own.
//! That leaves a GET by a page whose own host name has been pointed at the server, which the `Host` header shows.

use std::net::IpAddr;

use hyper::Uri;
use hyper::http::uri::Authority;

use super::Policy;

/// No one can register a name under these.
const PRIVATE_DOMAINS: [&str; 4] = ["localhost", "local", "internal", "svc"];

#[derive(Default, clap::Args)]
pub(super) struct Browsers {
    /// Take requests from the pages of these origins, such as https://app.example.com
    #[arg(long, global = true, env = "NITROX_ALLOW_ORIGIN", value_name = "ORIGIN")]
    #[arg(value_delimiter = ',', value_parser = origin)]
    allow_origin: Vec<String>,
    /// Answer to these public host names, such as nitrox.example.com
    #[arg(long, global = true, env = "NITROX_ALLOW_HOST", value_name = "NAME")]
    #[arg(value_delimiter = ',', value_parser = host)]
    allow_host: Vec<String>,
}

impl Policy {
    /// `host` is the header's value.
    pub(crate) fn check_origin(&self, origin: &[u8], host: Option<&[u8]>) -> Result<(), String> {
        let is_listed = |allowed: &String| !allowed.is_empty() && allowed.as_bytes() == origin;
        if self.browsers.allow_origin.iter().any(is_listed) || host.is_some_and(|host| self.is_own(origin, host)) {
            return Ok(());
        }
        Err(format!("requests from pages of `{}` are refused; --allow-origin lists those that are not", text(origin)))
    }

    /// Whether the page came from this server. A name that a neighbour on the network could claim proves that only
    /// where tokens are needed, which such a page would not have.
    fn is_own(&self, origin: &[u8], host: &[u8]) -> bool {
        let is_certain = |authority: Authority| {
            let name = authority.host().trim_end_matches('.');
            is_address(name) || name.rsplit('.').next() == Some("localhost") || self.lists_host(name)
        };
        origin.strip_prefix(b"http://").or(origin.strip_prefix(b"https://")) == Some(host)
            && (self.tokens.is_some() || Authority::try_from(host).is_ok_and(is_certain))
    }

    fn lists_host(&self, name: &str) -> bool {
        self.browsers.allow_host.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    }

    /// `host` is the header's value. A trusted network's clients may know the server by any name, so there only
    /// a GET is checked.
    pub(crate) fn check_host(&self, host: &[u8], is_get: bool) -> Result<(), String> {
        let is_known = |authority: Authority| {
            let name = authority.host().trim_end_matches('.');
            !can_be_rebound(name) || self.lists_host(name)
        };
        if self.trusts_network && !is_get || Authority::try_from(host).is_ok_and(is_known) {
            return Ok(());
        }
        Err(format!("`{}` could be a web page's own name; if it is this server's, add it to --allow-host", text(host)))
    }
}

fn text(header: &[u8]) -> impl std::fmt::Display {
    header.escape_ascii()
}

fn is_address(name: &str) -> bool {
    name.starts_with('[') || name.parse::<IpAddr>().is_ok()
}

fn can_be_rebound(name: &str) -> bool {
    let is_public = |(_, top): (_, &str)| !PRIVATE_DOMAINS.iter().any(|private| private.eq_ignore_ascii_case(top));
    !is_address(name) && name.rsplit_once('.').is_some_and(is_public)
}

/// As a browser writes it. An empty variable allows nothing.
fn origin(written: &str) -> Result<String, &'static str> {
    let origin = written.trim().trim_end_matches('/').to_ascii_lowercase();
    let uri = origin.parse::<Uri>().unwrap_or_default();
    match (uri.scheme_str(), uri.authority()) {
        _ if origin.is_empty() => Ok(origin),
        (Some(scheme), Some(at)) if origin == format!("{scheme}://{at}") && !origin.contains(['*', '@']) => {
            let is_usual = matches!((scheme, at.port_u16()), ("http", Some(80)) | ("https", Some(443)));
            Ok(if is_usual { format!("{scheme}://{}", at.host()) } else { origin })
        }
        _ => Err("expected a scheme and a host, with no path or wildcard, such as http://localhost:3000"),
    }
}

fn host(written: &str) -> Result<String, &'static str> {
    let name = written.trim().trim_end_matches('.');
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_'));
    is_name.then(|| name.to_owned()).ok_or("expected a name with no scheme, port or wildcard")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_anyone_could_own_are_refused() {
        let passes = |host: &str| Policy::default().check_host(host.as_bytes(), true).is_ok();
        for host in ["localhost:1218", "LOCALHOST.", "a.localhost", "127.0.0.1", "[::1]:80", "api:1218", "api.ns.svc"] {
            assert!(passes(host), "{host}");
        }
        for host in ["page.example", "page.example.:1218", "localhost.example", "127.0.0.1.example", "a b", ""] {
            assert!(!passes(host), "{host}");
        }
    }

    #[test]
    fn a_page_is_the_servers_own_only_under_a_name_that_no_one_else_can_have() {
        let passes =
            |origin: &str, host: &str| Policy::default().check_origin(origin.as_bytes(), Some(host.as_bytes())).is_ok();
        for host in ["127.0.0.1:1218", "[::1]:1218", "localhost:1218", "a.localhost"] {
            assert!(passes(&format!("http://{host}"), host), "{host}");
            assert!(!passes("http://localhost:3000", host) && !passes("null", host), "{host}");
        }
        for host in ["page.example", "printer.local:1218", "api:1218", "localhost.example"] {
            assert!(!passes(&format!("http://{host}"), host), "{host}");
        }
    }

    #[test]
    fn origins_are_kept_as_browsers_write_them() {
        assert_eq!(origin(" HTTPS://App.example:443/").unwrap(), "https://app.example");
        assert_eq!(origin("http://localhost:3000").unwrap(), "http://localhost:3000");
        for wrong in ["*", "null", "app.example", "https://*.example", "https://app.example/page"] {
            assert!(origin(wrong).is_err(), "{wrong}");
        }
    }
}
