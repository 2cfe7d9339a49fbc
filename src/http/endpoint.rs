//! Every route, and the scope that it needs. A request reaches a handler only as one of these.

use hyper::{Method, StatusCode};

use super::ApiError;
use super::playground::{self, Asset};
use super::test_routes::TestRoute;
use crate::access::Scope;
use crate::query::Language;

pub(super) enum Target<'p> {
    Open(Page),
    Guarded(Endpoint<'p>),
}

/// What anyone may ask for.
#[derive(Clone, Copy)]
pub(super) enum Page {
    Health,
    HealthEnvoy,
    Ready,
    Playground(&'static Asset),
}

#[derive(Clone, Copy)]
pub(super) enum Endpoint<'p> {
    Metrics,
    DeadLetters,
    Datasets,
    OpenApi,
    Query { dataset: Option<&'p str>, language: Option<Language> },
    Explain { dataset: &'p str },
    Ingest { storage: &'p str },
    Fields { storage: &'p str },
    Delete { storage: &'p str },
    Subscriptions,
    Subscribe { dataset: &'p str, entity: &'p str },
    Unsubscribe { dataset: &'p str, entity: &'p str, id: [&'p str; 2] },
    Results { id: [&'p str; 2] },
    Rpc,
    Test(TestRoute<'p>),
}

impl Endpoint<'_> {
    pub(super) fn scope(self) -> Scope {
        match self {
            Self::Metrics | Self::DeadLetters | Self::Rpc | Self::Test(_) => Scope::Admin,
            Self::Datasets | Self::OpenApi | Self::Query { .. } | Self::Explain { .. } => Scope::Query,
            Self::Ingest { .. } | Self::Fields { .. } => Scope::Ingest,
            Self::Delete { .. } => Scope::Delete,
            Self::Subscriptions | Self::Subscribe { .. } | Self::Unsubscribe { .. } | Self::Results { .. } => {
                Scope::Subscribe
            }
        }
    }
}

impl<'p> Target<'p> {
    pub(super) fn find(method: &Method, path: &'p str) -> Result<Self, ApiError> {
        let segments: Vec<_> = path.trim_matches('/').splitn(6, '/').collect();
        let guarded = |method, endpoint| (method, Self::Guarded(endpoint));
        let query = |dataset, language| guarded(Method::POST, Endpoint::Query { dataset, language });
        let (allowed, target) = match segments[..] {
            ["health"] => (Method::GET, Self::Open(Page::Health)),
            ["health_envoy"] => (Method::GET, Self::Open(Page::HealthEnvoy)),
            ["ready"] => (Method::GET, Self::Open(Page::Ready)),
            ["metrics"] => guarded(Method::GET, Endpoint::Metrics),
            ["dead-letters"] => guarded(Method::GET, Endpoint::DeadLetters),
            ["datasets"] if method != Method::DELETE => guarded(Method::GET, Endpoint::Datasets),
            ["openapi.json"] => guarded(Method::GET, Endpoint::OpenApi),
            ["ingest", storage] => guarded(Method::POST, Endpoint::Ingest { storage }),
            ["ingest", storage, "fields"] => guarded(Method::GET, Endpoint::Fields { storage }),
            ["subscriptions"] => guarded(Method::GET, Endpoint::Subscriptions),
            ["subscriptions", partition, key, "results"] => {
                guarded(Method::GET, Endpoint::Results { id: [partition, key] })
            }
            [dataset, entity, "subscriptions"] => guarded(Method::POST, Endpoint::Subscribe { dataset, entity }),
            [dataset, entity, "subscriptions", partition, key] => {
                guarded(Method::DELETE, Endpoint::Unsubscribe { dataset, entity, id: [partition, key] })
            }
            ["rpc", _, _] => guarded(Method::POST, Endpoint::Rpc),
            ["tests", "entities", entity, "insert" | "insert_bytes"] => {
                guarded(Method::POST, Endpoint::Test(TestRoute::Insert { entity }))
            }
            ["tests", entity, "eventstream"] => {
                guarded(Method::POST, Endpoint::Test(TestRoute::Eventstream { entity }))
            }
            ["tests", dataset, "drop"] => guarded(Method::POST, Endpoint::Test(TestRoute::Drop { dataset })),
            ["tests", "error"] => guarded(Method::GET, Endpoint::Test(TestRoute::Error)),
            ["query"] => query(None, None),
            [dataset, "query"] => query(Some(dataset), None),
            [dataset, "snql"] => query(Some(dataset), Some(Language::Snql)),
            [dataset, "mql"] => query(Some(dataset), Some(Language::Mql)),
            [dataset, "explain"] => guarded(Method::POST, Endpoint::Explain { dataset }),
            [storage] if method == Method::DELETE => guarded(Method::DELETE, Endpoint::Delete { storage }),
            _ => (Method::GET, Self::Open(Page::Playground(playground::find(path).ok_or_else(|| not_found(path))?))),
        };
        if *method == allowed || *method == Method::HEAD && allowed == Method::GET {
            return Ok(target);
        }
        Err(ApiError::wrong_method(path, allowed))
    }
}

pub(super) fn not_found(path: &str) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "not_found", format!("there is nothing at {path}"))
}

pub(super) fn needs_flag(path: &str, flag: &str) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "not_found", format!("there is nothing at {path} without {flag}"))
}
