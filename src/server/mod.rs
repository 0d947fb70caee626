//! `serve`: puts the catalogue, the APIs and the background tasks together.

mod connections;
mod tasks;

use std::fs::{File, TryLockError};
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, bail};
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::api::App;
use crate::api::announce::udp;
use crate::catalogue::Catalogue;
use crate::platform::clock::Clock;
use crate::platform::data_folder;
use crate::settings::Settings;

const LISTEN_BACKLOG: u32 = 4096;

/// A running server. Dropping it stops it without waiting.
pub struct Server {
    address: SocketAddr,
    udp_address: Option<SocketAddr>,
    app: Arc<App>,
    accepting: JoinHandle<()>,
    tasks: TaskTracker,
    stop_serving: DropGuard,
    /// The index outlives the requests, which may be waiting for it.
    stop_indexing: DropGuard,
    _only_server: File,
}

fn claim_data_folder(settings: &Settings) -> anyhow::Result<File> {
    let folder = settings.data.display();
    let opened = data_folder::make_private(&settings.data)
        .and_then(|()| File::options().create(true).append(true).open(settings.data.join("serve.lock")));
    let file = opened.with_context(|| format!("cannot use the data folder {folder}"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("another `agentdex serve` is using the data folder {folder}"),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock the data folder {folder}")),
    }
}

async fn listen(address: &str) -> std::io::Result<TcpListener> {
    let address = tokio::net::lookup_host(address).await?.min().ok_or(std::io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(LISTEN_BACKLOG)
}

impl Server {
    pub async fn start(settings: Settings, clock: Clock) -> anyhow::Result<Self> {
        settings.validate()?;
        let only_server = claim_data_folder(&settings)?;
        let listener =
            listen(&settings.listen).await.with_context(|| format!("cannot listen on {}", settings.listen))?;
        let bind_udp =
            |address| udp::bind(address, &settings.registry).with_context(|| format!("cannot listen on UDP {address}"));
        let udp_socket = settings.registry.udp_listen.map(bind_udp).transpose()?.map(Arc::new);
        let catalogue = Catalogue::open(settings, clock).await?;
        let app = Arc::new(App::new(catalogue, listener.local_addr()?)?);
        let ingest_tasks = app.catalogue.prepare_to_serve().await?;

        let stop_indexing = CancellationToken::new();
        let server = Self {
            address: listener.local_addr()?,
            udp_address: udp_socket.as_ref().map(|socket| socket.local_addr()).transpose()?,
            accepting: tokio::spawn(connections::accept(app.clone(), listener)),
            stop_serving: app.stop.clone().drop_guard(),
            stop_indexing: stop_indexing.clone().drop_guard(),
            _only_server: only_server,
            app,
            tasks: TaskTracker::new(),
        };
        let keep_indexing = {
            let app = server.app.clone();
            let stop = stop_indexing.clone();
            move || tasks::keep_indexing(app.clone(), stop.clone())
        };
        server.tasks.spawn(tasks::supervise(server.app.clone(), "index".to_owned(), stop_indexing, keep_indexing));
        for task in ingest_tasks {
            server.spawn(
                &task.name(),
                task,
                |app, task| async move { app.catalogue.keep_running(&task, &app.stop).await },
            );
        }
        server.spawn("listed servers", (), |app, ()| tasks::note_listed_servers(app));
        server.spawn("rate limits", (), |app, ()| tasks::forget_idle_callers(app));
        if let Some(socket) = udp_socket {
            server.spawn("UDP", socket, |app, socket| async move { Ok(udp::serve(&app, &socket).await?) });
        }
        Ok(server)
    }

    fn spawn<T, F>(&self, name: &str, input: T, start: fn(Arc<App>, T) -> F)
    where
        T: Clone + Send + Sync + 'static,
        F: Future<Output = anyhow::Result<()>> + Send + 'static,
    {
        let app = self.app.clone();
        self.tasks.spawn(tasks::supervise(app.clone(), name.to_owned(), app.stop.clone(), move || {
            start(app.clone(), input.clone())
        }));
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn udp_address(&self) -> Option<SocketAddr> {
        self.udp_address
    }

    /// Lets requests in progress finish, gives up leases, and closes the database.
    pub async fn shut_down(self) -> anyhow::Result<()> {
        drop(self.stop_serving);
        self.accepting.await?;
        drop(self.stop_indexing);
        self.tasks.close();
        self.tasks.wait().await;
        self.app.catalogue.close().await
    }
}
