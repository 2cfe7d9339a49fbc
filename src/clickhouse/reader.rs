//! Sends callers' queries to ClickHouse, on hyper's connections.
//!
//! A query finds the processor's caches cold, so it costs as much as the code that it passes through. The
//! `clickhouse` crate builds and parses a URL for each, and its pool does as much work again.

use std::error::Error as StdError;
use std::sync::Mutex;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{HeaderMap, HeaderName};
use hyper::{Method, Request, Response, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use tower_service::Service;

use super::{Connection, Error, check_size};
use crate::config;
use crate::runtime::{lock, reserve};

type Failure = Box<dyn StdError + Send + Sync>;
/// Dropping one closes its connection, at which ClickHouse cancels the query.
type Link = SendRequest<Full<Bytes>>;

pub(super) struct Reader {
    connection: Connection,
    connector: HttpsConnector<HttpConnector>,
    /// `None` if the address cannot be written in a header.
    headers: Option<HeaderMap>,
    /// ClickHouse closes those that it has not heard from for some seconds.
    idle: Mutex<Vec<Link>>,
}

/// `start`, with each of `settings` added to its query string.
pub(super) fn target<'s>(start: &str, settings: impl IntoIterator<Item = (&'s str, impl AsRef<str>)>) -> String {
    let target = String::with_capacity(start.len() + 128) + start;
    form_urlencoded::Serializer::for_suffix(target, 0).extend_pairs(settings).finish()
}

impl Reader {
    pub(super) fn new(connection: &Connection) -> Self {
        let header = |(name, text): (_, String)| Some((HeaderName::from_static(name), text.try_into().ok()?));
        let headers =
            connection.login.headers().into_iter().chain([("host", connection.address())]).map(header).collect();
        Self { connection: connection.clone(), connector: connection.connector(), headers, idle: Mutex::default() }
    }

    /// The body of the answer to `sql`, which may be sent twice.
    pub(super) async fn read(&self, target: String, sql: &str) -> Result<Vec<u8>, Error> {
        let failed = |failure: Failure| Error::failed(&self.connection.address(), &*failure);
        let (link, response) = self.send(target, sql).await.map_err(failed)?;
        let ((head, mut frames), mut body) = (response.into_parts(), Vec::new());
        while let Some(frame) = frames.frame().await {
            let data = frame.map_err(|error| failed(error.into()))?.into_data().unwrap_or_default();
            check_size(body.len() + data.len())?;
            reserve(&mut body, data.len(), config::get().limits.result_bytes());
            body.extend_from_slice(&data);
        }
        lock(&self.idle).push(link);
        if head.status.is_success() && !head.headers.contains_key("x-clickhouse-exception-code") {
            return Ok(body);
        }
        let text = String::from_utf8_lossy(body.trim_ascii());
        Err(Error::coded(&text).unwrap_or_else(|| failed(format!("{} {text}", head.status).into())))
    }

    async fn send(&self, target: String, sql: &str) -> Result<(Link, Response<Incoming>), Failure> {
        let headers = self.headers.as_ref().ok_or("that is no host's name")?;
        let (uri, sql) = (Uri::from_maybe_shared(Bytes::from(target))?, Bytes::copy_from_slice(sql.as_bytes()));
        let mut idle = self.take_idle();
        loop {
            let mut request = Request::new(Full::new(sql.clone()));
            (*request.method_mut(), *request.uri_mut()) = (Method::POST, uri.clone());
            *request.headers_mut() = headers.clone();
            let (is_reused, mut link) = match idle.take() {
                Some(link) => (true, link),
                None => (false, Box::pin(self.connect()).await?),
            };
            match async { link.ready().await.map(|()| link.send_request(request))?.await }.await {
                Ok(response) => return Ok((link, response)),
                // ClickHouse may have been closing it just then.
                Err(_) if is_reused => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn take_idle(&self) -> Option<Link> {
        let mut idle = lock(&self.idle);
        std::iter::from_fn(|| idle.pop()).find(|link| !link.is_closed())
    }

    async fn connect(&self) -> Result<Link, Failure> {
        let mut connector = self.connector.clone();
        std::future::poll_fn(|context| connector.poll_ready(context)).await?;
        let (link, driver) = http1::handshake(connector.call(self.connection.url().parse()?).await?).await?;
        tokio::spawn(driver);
        Ok(link)
    }
}
