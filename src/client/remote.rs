//! A client of another server that has this API.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::http::uri::{Authority, Scheme};
use hyper::{HeaderMap, Method, Request, Response, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use crate::tls::{self, Trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Longer than either server gives a query.
const TIMEOUT: Duration = Duration::from_secs(60);
/// Short, so that no request is sent on a connection which the server is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_RESPONSE_BYTES: usize = 256 << 20;

pub(crate) struct Remote {
    scheme: Scheme,
    authority: Authority,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
}

impl Remote {
    /// No error repeats `url`, which may hold a password.
    pub(crate) fn new(url: &str) -> Result<Self> {
        ensure!(!url.contains('@'), "the address cannot hold a login");
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.path() == "/" && uri.query().is_none());
        let parts = uri.map(Uri::into_parts).and_then(|parts| parts.scheme.zip(parts.authority));
        let (scheme, authority) = (parts.filter(|(scheme, _)| [Scheme::HTTP, Scheme::HTTPS].contains(scheme)))
            .context("the address must have the form http://HOST:PORT or https://HOST:PORT")?;
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = tls::connector(connector, (scheme == Scheme::HTTPS).then(Trust::system));
        let mut builder = Client::builder(TokioExecutor::new());
        let client = builder.pool_idle_timeout(IDLE_TIMEOUT).pool_timer(TokioTimer::new()).build(connector);
        Ok(Self { scheme, authority, client })
    }

    /// Any status is an answer.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Bytes>> {
        let exchange = async {
            let uri = Uri::builder().scheme(self.scheme.clone()).authority(self.authority.clone()).path_and_query(path);
            let mut request = Request::builder().method(method).uri(uri.build()?).body(Full::new(body))?;
            *request.headers_mut() = headers;
            let (head, body) = self.client.request(request).await?.into_parts();
            let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await.map_err(anyhow::Error::from_boxed)?;
            anyhow::Ok(Response::from_parts(head, body.to_bytes()))
        };
        let answer = tokio::time::timeout(TIMEOUT, exchange).await;
        let answer = answer.unwrap_or_else(|_| Err(anyhow!("there was no answer within {TIMEOUT:?}")));
        answer.map_err(|error| anyhow!("the request to {self} failed: {}", error.root_cause()))
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme, self.authority)
    }
}
