//! Accepts connections, times out slow clients, and stops in bounded time.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, lookup_host};
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::Api;
use super::stall::Impatient;
use crate::runtime::{self, Stop};
use crate::{access, config};

const MAX_HEADER_BYTES: usize = 64 << 10;
/// How long requests in progress get to finish when the server stops.
const GRACE: Duration = Duration::from_secs(30);

pub(crate) async fn listen(address: &str) -> Result<TcpListener> {
    let bind = async {
        let addresses: Vec<_> = lookup_host(address).await?.collect();
        addresses.iter().try_for_each(|address| access::policy().check_address(*address))?;
        anyhow::Ok(TcpListener::bind(&addresses[..]).await?)
    };
    bind.await.with_context(|| format!("cannot listen on {address}"))
}

pub(crate) async fn serve(listener: TcpListener, api: Api, stop: Stop) -> Result<()> {
    runtime::let_senders_finish();
    let api = Arc::new(api);
    let service = service_fn(move |request: hyper::Request<_>| {
        let (api, (head, body)) = (api.clone(), request.into_parts());
        async move { Ok::<_, Infallible>(api.respond(&head, body).await) }
    });
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    let limits = &config::get().limits;
    http.timer(TokioTimer::new()).header_read_timeout(limits.idle_time()).max_buf_size(MAX_HEADER_BYTES);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = stop.requested() => break,
        };
        match accepted.and_then(|(socket, _)| socket.set_nodelay(true).map(|()| socket)) {
            Ok(socket) => {
                let socket = TokioIo::new(Impatient::new(socket, limits.stall_time()));
                tokio::spawn(connections.watch(http.serve_connection(socket, service.clone())));
            }
            // Most likely the process is out of file descriptors, until some connection ends.
            Err(error) => {
                warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    timeout(GRACE, connections.shutdown()).await.context("some requests did not finish")
}
