//! A request's way to its handler: its origin, its route, its caller's scope, and then the endpoint.

use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use serde_json::json;

use super::endpoint::{self, Endpoint, Page, Target};
use super::forward::Snuba;
use super::reply::{self, Response, compressed};
use super::{Api, ApiError, body, cors, delete, gate, ingest, monitoring, results, subscriptions, test_routes, text};
use crate::access::{self, Caller, Scope};
use crate::query::{self, Language, Queries, Route};
use crate::{admission, describe};

/// The largest body of a query. A list of 100,000 UUIDs takes 4 MB.
const MAX_QUERY_BYTES: usize = 16 << 20;

type Outcome = Result<Response, ApiError>;

impl Api {
    pub(super) async fn respond(&self, head: &Parts, body: Incoming) -> Response {
        let origin = head.headers.get(header::ORIGIN);
        let host = || head.headers.get(header::HOST).map(HeaderValue::as_bytes);
        if let Some(Err(why)) = origin.map(|origin| access::policy().check_origin(origin.as_bytes(), host())) {
            return ApiError::forbidden(why).into_response();
        }
        let response = match origin {
            Some(_) if head.method == Method::OPTIONS => cors::preflight(&head.headers),
            _ => self.route(head, body).await.unwrap_or_else(ApiError::into_response),
        };
        origin.into_iter().fold(response, cors::share)
    }

    /// What is not a query is boxed, so that a query's future stays small and its code together.
    async fn route(&self, head: &Parts, body: Incoming) -> Outcome {
        let endpoint = match Target::find(&head.method, head.uri.path())? {
            Target::Open(page) => return Box::pin(self.show(page, head)).await,
            Target::Guarded(endpoint) => endpoint,
        };
        let caller = gate::admit(&head.method, &head.headers, endpoint.scope())?;
        // Snuba confines no one.
        let snuba = self.snuba.as_ref().filter(|_| caller.reach().is_all());
        let outcome = match (endpoint, &self.queries, snuba) {
            (Endpoint::Test(_), ..) if !self.has_test_routes => {
                Err(endpoint::needs_flag(head.uri.path(), "--test-routes"))
            }
            (_, _, Some(snuba)) if snuba.owns(endpoint) => Box::pin(forward(snuba, head, body)).await,
            (Endpoint::Query { dataset, language }, Some(queries), _) => {
                answer(queries, snuba, route(&caller, head, dataset, language), head, body).await
            }
            _ => Box::pin(self.handle(endpoint, &caller, head, body)).await,
        };
        outcome.map_err(|error| if caller.tenants().is_some() { error.for_tenant() } else { error })
    }

    async fn show(&self, page: Page, head: &Parts) -> Outcome {
        Ok(match page {
            Page::Health => reply::json(StatusCode::OK, br#"{"status": "ok"}"#.into()),
            Page::HealthEnvoy => reply::json(StatusCode::OK, b"{}".into()),
            Page::Ready => {
                let tells_why = gate::admit(&head.method, &head.headers, Scope::Admin).is_ok();
                monitoring::ready(&self.clusters, tells_why).await
            }
            Page::Playground(_) if self.queries.is_none() => return Err(endpoint::not_found(head.uri.path())),
            Page::Playground(asset) => asset.response(&head.headers),
        })
    }

    async fn handle(&self, endpoint: Endpoint<'_>, caller: &Caller, head: &Parts, body: Incoming) -> Outcome {
        let (path, headers) = (head.uri.path(), &head.headers);
        match (endpoint, &self.queries) {
            (Endpoint::Metrics, _) => Ok(monitoring::metrics()),
            (_, None) | (Endpoint::Query { .. }, _) => Err(endpoint::not_found(path)),
            (Endpoint::DeadLetters, _) => monitoring::dead_letters(&self.clusters).await,
            (Endpoint::Datasets | Endpoint::OpenApi, _) => {
                let (datasets, caller, ingests) = (self.datasets, caller.clone(), self.ingestion.is_some());
                let is_openapi = matches!(endpoint, Endpoint::OpenApi);
                let write = move || match is_openapi {
                    true => describe::openapi(datasets, &caller, ingests).to_string(),
                    false => describe::catalog(datasets.catalog, caller.reach()).to_string(),
                };
                Ok(compressed(admission::in_turn(write).await.into_bytes(), headers).await)
            }
            (Endpoint::Explain { dataset }, _) => {
                let body = body::read_json(body, headers, MAX_QUERY_BYTES).await?;
                let (bytes, datasets, route) = (body.len(), self.datasets, route(caller, head, Some(dataset), None));
                let explain = move || query::explain(datasets, route, &body).map(|steps| json!(steps).to_string());
                Ok(compressed(admission::parse(bytes, explain).await?.into_bytes(), headers).await)
            }
            (Endpoint::Ingest { storage }, _) => {
                ingest::post(self, caller, storage, head.uri.query().unwrap_or_default(), headers, body).await
            }
            (Endpoint::Fields { storage }, _) => ingest::fields(self, caller, storage),
            (Endpoint::Delete { storage }, _) => {
                delete::delete(self, caller, storage, body::read_json(body, headers, MAX_QUERY_BYTES).await?).await
            }
            (Endpoint::Subscriptions, _) => Ok(compressed(subscriptions::list(self, caller).await?, headers).await),
            (Endpoint::Subscribe { dataset, entity }, Some(queries)) => {
                let body = body::read_json(body, headers, subscriptions::MAX_BYTES).await?;
                subscriptions::create(self, caller, queries, dataset, entity, &body).await
            }
            (Endpoint::Unsubscribe { dataset, entity, id }, _) => {
                subscriptions::delete(self, caller, dataset, entity, &id.join("/")).await
            }
            (Endpoint::Results { id }, _) => results::stream(self, caller, id.join("/"), headers).await,
            (Endpoint::Rpc, _) => Err(endpoint::needs_flag(path, "--forward-to")),
            (Endpoint::Test(route), _) => {
                test_routes::run(self, route, headers, &body::read(body, headers, MAX_QUERY_BYTES).await?).await
            }
        }
    }
}

fn route(caller: &Caller, head: &Parts, dataset: Option<&str>, language: Option<Language>) -> Route {
    let referer = text(&head.headers, &header::REFERER).map(str::to_owned);
    Route { caller: caller.clone(), dataset: dataset.map(str::to_owned), language, referer }
}

async fn answer(queries: &Queries, snuba: Option<&Snuba>, route: Route, head: &Parts, body: Incoming) -> Outcome {
    let body = body::read_json(body, &head.headers, MAX_QUERY_BYTES).await?;
    let kept = snuba.map(|snuba| (snuba, body.clone()));
    match (queries.answer(route, body).await, kept) {
        (Err(_), Some((snuba, body))) if Box::pin(snuba.owns_query(body.clone())).await => {
            Box::pin(snuba.forward(&head.method, head.uri.path(), &head.headers, body)).await
        }
        (answer, _) => Ok(compressed(answer?, &head.headers).await),
    }
}

async fn forward(snuba: &Snuba, head: &Parts, body: Incoming) -> Outcome {
    let body = body::read_json(body, &head.headers, MAX_QUERY_BYTES).await?;
    snuba.forward(&head.method, head.uri.path(), &head.headers, body).await
}
