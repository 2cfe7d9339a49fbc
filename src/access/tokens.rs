//! Signs and verifies tokens: JWTs with the algorithm HS256.

use std::collections::HashMap;
use std::env;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use super::Grant;
use crate::runtime::lock;

pub(crate) const SECRET: &str = "NITROX_TOKEN_SECRET";
const PREVIOUS_SECRET: &str = "NITROX_TOKEN_SECRET_PREVIOUS";
/// What RFC 7518 demands. Whoever holds a token can try secrets against it at leisure.
const SHORTEST_SECRET: usize = 32;
/// Room for some 2,000 tenants.
const LONGEST_TOKEN: usize = 32 << 10;
/// The bytes of verified tokens that are remembered, so that few requests pay for verifying one.
const REMEMBERED_BYTES: usize = 1 << 20;

type Key = Hmac<Sha256>;

pub(crate) struct Tokens {
    key: Key,
    previous_key: Option<Key>,
    verified: Mutex<Verified>,
}

#[derive(Default)]
struct Verified {
    grants: HashMap<String, Arc<Grant>>,
    bytes: usize,
}

impl Tokens {
    /// `None` if no secret is set. An empty one is a mistake, and does not turn tokens off.
    pub(super) fn from_environment() -> Result<Option<Self>> {
        let key = |name| env::var_os(name).map(|secret| key(name, secret.as_encoded_bytes())).transpose();
        let has_previous = env::var_os(PREVIOUS_SECRET).is_some_and(|secret| !secret.is_empty());
        let (current, previous) = (key(SECRET)?, if has_previous { key(PREVIOUS_SECRET)? } else { None });
        ensure!(current.is_some() || !has_previous, "{PREVIOUS_SECRET} is set, and {SECRET} is not");
        Ok(current.map(|key| Self { key, previous_key: previous, verified: Mutex::default() }))
    }

    pub(crate) fn sign(&self, grant: &Grant) -> String {
        let parts = [r#"{"alg":"HS256","typ":"JWT"}"#, &grant.to_claims().to_string()].map(|part| BASE64.encode(part));
        let signed = parts.join(".");
        let signature = self.key.clone().chain_update(&signed).finalize().into_bytes();
        format!("{signed}.{}", BASE64.encode(signature))
    }

    /// What `token` grants at these Unix seconds, or why it is refused.
    pub(crate) fn verify(&self, token: &str, now: i64) -> Result<Arc<Grant>, String> {
        let mut verified = lock(&self.verified);
        let grant = match verified.grants.get(token) {
            Some(grant) => grant.clone(),
            None => verified.remember(token, self.read(token)?),
        };
        match grant {
            _ if now >= grant.expires => Err("it has expired".to_owned()),
            _ if now < grant.starts => Err("it is not valid yet".to_owned()),
            grant => Ok(grant),
        }
    }

    /// Nothing in a token is parsed before its signature is found good.
    fn read(&self, token: &str) -> Result<Grant, String> {
        if token.len() > LONGEST_TOKEN {
            return Err(format!("it is longer than the limit of {} KiB", LONGEST_TOKEN >> 10));
        }
        let not_a_jwt = "it is not a JWT";
        let (signed, signature) = token.rsplit_once('.').ok_or(not_a_jwt)?;
        let signature = BASE64.decode(signature).map_err(|_| not_a_jwt)?;
        let has_signed = |key: &Key| key.clone().chain_update(signed).verify_slice(&signature).is_ok();
        if !has_signed(&self.key) && !self.previous_key.as_ref().is_some_and(has_signed) {
            return Err("it was not signed with HS256 and this server's secret".to_owned());
        }
        let parse = |part| serde_json::from_slice::<Value>(&BASE64.decode(part).ok()?).ok();
        let parts = signed.split_once('.').and_then(|(header, claims)| parse(header).zip(parse(claims)));
        let (header, claims) = parts.ok_or(not_a_jwt)?;
        if header["alg"] != "HS256" || !header["crit"].is_null() {
            return Err("its header must name HS256, and no extension".to_owned());
        }
        Grant::from_claims(&claims)
    }
}

impl Verified {
    fn remember(&mut self, token: &str, grant: Grant) -> Arc<Grant> {
        if self.bytes + token.len() > REMEMBERED_BYTES {
            *self = Self::default();
        }
        self.bytes += token.len();
        self.grants.entry(token.to_owned()).or_insert(Arc::new(grant)).clone()
    }
}

fn key(name: &str, secret: &[u8]) -> Result<Key> {
    ensure!(
        secret.len() >= SHORTEST_SECRET,
        "{name} must have at least {SHORTEST_SECRET} bytes, and has {}; `openssl rand -hex 32` makes one",
        secret.len()
    );
    Ok(Key::new_from_slice(secret)?)
}

#[cfg(test)]
mod tests {
    use nitrox_planner::Reach;

    use super::*;
    use crate::access::Scope;

    fn tokens() -> Tokens {
        Tokens { key: key("", &[7; 32]).unwrap(), previous_key: None, verified: Mutex::default() }
    }

    fn until(tokens: &Tokens, expires: i64) -> String {
        tokens.sign(&Grant { scopes: vec![Scope::Query], reach: Reach::ALL.clone(), starts: 0, expires })
    }

    #[test]
    fn a_remembered_token_expires_all_the_same() {
        let tokens = tokens();
        let token = until(&tokens, 100);
        assert!(tokens.verify(&token, 99).is_ok());
        assert_eq!(tokens.verify(&token, 100).unwrap_err(), "it has expired");
    }

    #[test]
    fn no_change_to_a_token_goes_unnoticed() {
        let tokens = tokens();
        let token = until(&tokens, 100);
        assert!(tokens.verify(&token, 0).is_ok());
        for at in 0..token.len() {
            let (before, after) = (&token[..at], &token[at + 1..]);
            let changed = ["", "A", "B", ".", "é"].map(|other| [before, other, after].concat());
            for changed in changed.iter().filter(|changed| **changed != token) {
                assert!(tokens.verify(changed, 0).is_err(), "{changed}");
            }
            assert!(tokens.verify(before, 0).is_err(), "{before}");
        }
    }

    #[test]
    fn what_is_remembered_has_a_bound() {
        let (tokens, mut verified) = (tokens(), Verified::default());
        for number in 0..100 {
            verified.remember(&number.to_string().repeat(LONGEST_TOKEN / 2), tokens.read(&until(&tokens, 1)).unwrap());
            assert!(verified.grants.keys().map(String::len).sum::<usize>() <= REMEMBERED_BYTES);
        }
    }
}
