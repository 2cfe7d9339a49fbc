//! Every route. A request reaches a handler only as one of these.

use warp::http::{Method, StatusCode};

use super::ApiError;
use super::test_routes::TestRoute;
use crate::query::Language;

#[derive(Clone, Copy)]
pub(super) enum Endpoint<'p> {
    Health,
    HealthEnvoy,
    Ready,
    Metrics,
    Query { dataset: Option<&'p str>, language: Option<Language> },
    Explain { dataset: &'p str },
    Ingest { storage: &'p str },
    Delete { storage: &'p str },
    Subscriptions,
    Subscribe { dataset: &'p str, entity: &'p str },
    Unsubscribe { dataset: &'p str, entity: &'p str, id: [&'p str; 2] },
    Results { id: [&'p str; 2] },
    Rpc,
    Test(TestRoute<'p>),
}

impl<'p> Endpoint<'p> {
    pub(super) fn find(method: &Method, path: &'p str) -> Result<Self, ApiError> {
        let segments: Vec<_> = path.trim_matches('/').splitn(6, '/').collect();
        let query = |dataset, language| (Method::POST, Self::Query { dataset, language });
        let (allowed, endpoint) = match segments[..] {
            ["health"] => (Method::GET, Self::Health),
            ["health_envoy"] => (Method::GET, Self::HealthEnvoy),
            ["ready"] => (Method::GET, Self::Ready),
            ["metrics"] => (Method::GET, Self::Metrics),
            ["ingest", storage] => (Method::POST, Self::Ingest { storage }),
            ["subscriptions"] => (Method::GET, Self::Subscriptions),
            ["subscriptions", partition, key, "results"] => (Method::GET, Self::Results { id: [partition, key] }),
            [dataset, entity, "subscriptions"] => (Method::POST, Self::Subscribe { dataset, entity }),
            [dataset, entity, "subscriptions", partition, key] => {
                (Method::DELETE, Self::Unsubscribe { dataset, entity, id: [partition, key] })
            }
            ["rpc", _, _] => (Method::POST, Self::Rpc),
            ["tests", "entities", entity, "insert" | "insert_bytes"] => {
                (Method::POST, Self::Test(TestRoute::Insert { entity }))
            }
            ["tests", entity, "eventstream"] => (Method::POST, Self::Test(TestRoute::Eventstream { entity })),
            ["tests", dataset, "drop"] => (Method::POST, Self::Test(TestRoute::Drop { dataset })),
            ["tests", "error"] => (Method::GET, Self::Test(TestRoute::Error)),
            ["query"] => query(None, None),
            [dataset, "query"] => query(Some(dataset), None),
            [dataset, "snql"] => query(Some(dataset), Some(Language::Snql)),
            [dataset, "mql"] => query(Some(dataset), Some(Language::Mql)),
            [dataset, "explain"] => (Method::POST, Self::Explain { dataset }),
            [storage] if method == Method::DELETE => (Method::DELETE, Self::Delete { storage }),
            _ => return Err(not_found(path)),
        };
        if *method == allowed || *method == Method::HEAD && allowed == Method::GET {
            return Ok(endpoint);
        }
        Err(ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method", format!("{path} takes {allowed}")))
    }
}

pub(super) fn not_found(path: &str) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "not_found", format!("there is nothing at {path}"))
}

pub(super) fn needs_flag(path: &str, flag: &str) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "not_found", format!("there is nothing at {path} without {flag}"))
}
