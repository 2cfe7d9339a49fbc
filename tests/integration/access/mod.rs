//! Who may use the API, and for what.

mod network;
mod private;
mod reads;
mod tokens;
mod writes;

use std::sync::LazyLock;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use nitrox_testkit::{Api, Database, Response, request};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::fixtures::{API, DATABASE};

const SECRET: &str = "a secret that only these tests use";
const PREVIOUS_SECRET: &str = "the one that they used before that";

/// Serves the rows of [`API`], and demands tokens.
pub(crate) static GUARDED: LazyLock<Api> = LazyLock::new(|| {
    LazyLock::force(&API);
    guarded(&DATABASE, &[])
});

pub(crate) fn guarded(database: &Database, arguments: &[&str]) -> Api {
    let launch = database.command("api").arg("--http-ingest").args(arguments);
    Api::start(launch.env("NITROX_TOKEN_SECRET", SECRET).env("NITROX_TOKEN_SECRET_PREVIOUS", PREVIOUS_SECRET))
}

/// As an application would make it.
fn jwt(header: Value, claims: &Value, secret: &str) -> String {
    let signed = [&header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    let signature = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&signed).finalize();
    format!("{signed}.{}", BASE64.encode(signature.into_bytes()))
}

/// Sends requests with a token.
pub(crate) struct Bearer(pub(crate) String);

impl Bearer {
    /// It is valid for an hour, unless the claims say otherwise.
    pub(crate) fn with(mut claims: Value) -> Self {
        claims.as_object_mut().unwrap().entry("exp").or_insert(json!(Timestamp::now().as_second() + 3600));
        Self(jwt(json!({ "alg": "HS256" }), &claims, SECRET))
    }

    /// With every scope but `admin`.
    pub(crate) fn of(dataset: &str, tenants: Value) -> Self {
        Self::with(json!({ "dataset": dataset, "tenants": tenants, "scope": "query ingest subscribe delete" }))
    }

    pub(crate) fn admin() -> Self {
        Self::with(json!({ "scope": "admin" }))
    }

    /// `route` is a method and a path.
    pub(crate) fn send(&self, api: &Api, route: &str, body: impl ToString) -> Response {
        let ((method, path), header) = (route.split_once(' ').unwrap(), format!("Bearer {}", self.0));
        request(method, &format!("{}{path}", api.url), &[("Authorization", &header)], body.to_string().as_bytes())
    }

    fn query(&self, dataset: &str, query: &str) -> Response {
        self.send(&GUARDED, &format!("POST /{dataset}/snql"), json!({ "query": query, "debug": true }))
    }
}

fn site(id: u64) -> Bearer {
    Bearer::of("web", json!({ "site_id": id }))
}
