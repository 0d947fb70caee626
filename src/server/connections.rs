//! Accepts connections, with a cap on their number and time limits for slow clients.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::Request;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use crate::api::access::Peer;
use crate::api::{self, App};

/// How long requests in progress get to finish at shutdown.
const DRAIN_TIME: Duration = Duration::from_secs(10);
const MAX_HEAD_BYTES: usize = 128 << 10;
const CONCURRENT_REFUSALS: usize = 64;
const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 42\r\n\r\nthe server is at its limit of connections\n";

pub async fn accept(app: Arc<App>, listener: TcpListener) {
    let router = api::router(&app);
    let connections = TaskTracker::new();
    let places = Arc::new(Semaphore::new(app.settings().server.max_connections));
    let refusal_places = Arc::new(Semaphore::new(CONCURRENT_REFUSALS));
    while let Some(accepted) = app.stop.run_until_cancelled(listener.accept()).await {
        match (accepted, places.clone().try_acquire_owned()) {
            (Ok((stream, address)), Ok(place)) => {
                connections.spawn(serve(
                    app.clone(),
                    router.clone(),
                    stream,
                    Peer { address: address.ip(), _place: Some(Arc::new(place)) },
                ));
            }
            (Ok((stream, _)), Err(_)) => {
                // Each takes a file, so beyond these few a client is closed without a word.
                if let Ok(place) = refusal_places.clone().try_acquire_owned() {
                    connections.spawn(async move {
                        let _place = place;
                        tokio::time::timeout(Duration::from_secs(1), turn_away(stream)).await
                    });
                }
            }
            (Err(error), _) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    if tokio::time::timeout(DRAIN_TIME, connections.wait()).await.is_err() {
        tracing::warn!(connections = connections.len(), "closing connections that are still busy");
    }
}

async fn turn_away(mut stream: TcpStream) -> std::io::Result<u64> {
    tokio::io::AsyncWriteExt::write_all(&mut stream, FULL).await?;
    // Closing with the request unread would reset the connection before the answer is seen.
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
}

async fn serve(app: Arc<App>, router: Router, stream: TcpStream, peer: Peer) {
    let patience = Duration::from_millis(app.settings().server.client_timeout_ms.into());
    // Both only tune the socket: quick small answers, and noticing a peer that vanished.
    let _ = stream.set_nodelay(true);
    let _ = socket2::SockRef::from(&stream)
        .set_tcp_keepalive(&socket2::TcpKeepalive::new().with_time(Duration::from_secs(60)));
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(patience));
    let service = hyper::service::service_fn(move |mut request: Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer.clone());
        router.clone().oneshot(request)
    });
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MAX_HEAD_BYTES);
    let mut connection =
        std::pin::pin!(builder.serve_connection(TokioIo::new(Box::pin(stream)), service).with_upgrades());
    let ended = match app.stop.run_until_cancelled(connection.as_mut()).await {
        Some(ended) => ended,
        None => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!(%error, "a connection ended early");
    }
}
