//! The process that owns the data folder: its service, its listeners, and how it ends.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use axum::Router;
use axum::middleware::from_fn_with_state;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use ymem_config::{AuthMode, Config};
use ymem_service::{DataDir, Owner, Role, Service, Setup};

use crate::app::App;
use crate::{client, guard, local, rest, socket};

/// How long requests in flight get to finish when the server stops.
const DRAIN: Duration = Duration::from_secs(2);
/// How long a client may take over a request's head, or keep an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a background server outlives its last client, and waits for its first.
const LINGER: Duration = Duration::from_secs(2);
const TAKE_OVER: Duration = Duration::from_secs(15);

pub struct Host {
    app: Arc<App>,
    serving: JoinHandle<()>,
}

/// The address to listen on, if listening there is safe or was chosen knowingly.
pub async fn listen(
    config: &Config,
    host: Option<&str>,
    port: Option<u16>,
    no_auth: bool,
) -> anyhow::Result<SocketAddr> {
    let host = host.unwrap_or(&config.host).trim_matches(['[', ']']);
    let found = tokio::net::lookup_host((host, port.unwrap_or(config.port))).await;
    let address = found.ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    let address = address.with_context(|| format!("host {host:?} is not an address of this machine; use 127.0.0.1"))?;
    if !address.ip().to_canonical().is_loopback() && !no_auth && config.auth_mode != Some(AuthMode::None) {
        bail!(
            "host {host} is open to the network, and this version has no tokens, so anyone who can reach it could read every source \
             and write to the writable ones. Choose one:\n  \
             - keep it on this machine: set \"host\": \"127.0.0.1\" (or pass --host 127.0.0.1)\n  \
             - trust the network: pass --no-auth (or set \"auth\": {{\"mode\": \"none\"}})"
        );
    }
    Ok(address)
}

pub(crate) fn claim(data_dir: &Path) -> anyhow::Result<Option<DataDir>> {
    DataDir::claim(data_dir).with_context(|| {
        format!("cannot use the data folder {}; check its permissions, or set data_dir", data_dir.display())
    })
}

impl Host {
    /// `ymem serve`: takes the data folder from a background server, but not from another `ymem serve`. Gives the URL.
    pub async fn serve(setup: Setup, address: SocketAddr) -> anyhow::Result<(Self, String)> {
        let (path, deadline) = (setup.config.data_dir.clone(), Instant::now() + TAKE_OVER);
        let data_dir = loop {
            if let Some(data_dir) = claim(&path)? {
                break data_dir;
            }
            let (role, owner) = (client::ask_to_yield(&path).await, DataDir::owner(&path));
            if role == Some(Role::Server) || Instant::now() > deadline {
                let holder = owner.map_or_else(
                    || "another process".to_owned(),
                    |owner| match owner.url {
                        Some(url) => format!("another ymem server (pid {}, at {url})", owner.pid),
                        None => format!("a ymem command (pid {})", owner.pid),
                    },
                );
                bail!(
                    "the data folder {} is held by {holder}; use that one, stop it, or set another data_dir",
                    path.display()
                );
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        };
        let port = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; choose another with --port or --host"))?;
        let mut shown = port.local_addr()?;
        if shown.ip().is_unspecified() {
            shown.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        let url = format!("http://{shown}");
        Ok((Self::start(setup, data_dir, Role::Server, Some((port, url.clone())))?, url))
    }

    /// The server behind `ymem stdio`, unless another process was quicker.
    pub fn background(setup: Setup) -> anyhow::Result<Option<Self>> {
        claim(&setup.config.data_dir)?.map(|data_dir| Self::start(setup, data_dir, Role::Background, None)).transpose()
    }

    pub(crate) fn start(
        setup: Setup,
        data_dir: DataDir,
        role: Role,
        port: Option<(TcpListener, String)>,
    ) -> anyhow::Result<Self> {
        let (port, url) = port.unzip();
        let socket = socket::Listener::bind(data_dir.path()).context("cannot open the local socket")?;
        // A full disk must not stop the server from answering; only other processes' look-up suffers.
        if let Err(error) =
            data_dir.announce(&Owner { pid: std::process::id(), role, socket: socket.address.clone(), url })
        {
            tracing::warn!(%error, "cannot write owner.json");
        }
        let app = App::new(Service::open(setup, data_dir, role).map_err(|error| anyhow!(error))?, role);
        let serving = tokio::spawn(accept(app.clone(), socket, port));
        app.service.begin();
        Ok(Self { app, serving })
    }

    pub fn service(&self) -> &Service {
        &self.app.service
    }

    /// Resolves when the host wants to end: it has yielded, or has no clients left.
    pub async fn finished(&self) {
        self.app.stop.cancelled().await;
    }

    /// Lets requests in flight finish, briefly, then ends every scan and worker.
    pub async fn shut_down(self) {
        self.app.stop.cancel();
        let _ = self.serving.await;
        let _ = tokio::task::spawn_blocking(move || self.app.service.stop()).await;
    }
}

async fn accept(app: Arc<App>, mut socket: socket::Listener, port: Option<TcpListener>) {
    let routes = rest::routes(&app);
    let network = routes.clone().layer(from_fn_with_state(app.clone(), guard::network)).with_state(app.clone());
    let local =
        routes.merge(local::routes()).layer(from_fn_with_state(app.clone(), guard::local)).with_state(app.clone());
    let (connections, mut last_client) = (GracefulShutdown::new(), Instant::now());
    loop {
        let from_network = async {
            let Some(port) = &port else { return std::future::pending().await };
            port.accept().await
        };
        let accepted = tokio::select! {
            () = app.stop.cancelled() => break,
            stream = socket.accept() => stream.map(|stream| serve(&connections, stream, &local, None)),
            stream = from_network => stream.map(|(stream, _)| {
                let _ = stream.set_nodelay(true);
                serve(&connections, stream, &network, Some(HEAD_TIMEOUT));
            }),
            () = tokio::time::sleep(LINGER / 8), if app.role == Role::Background => {
                if connections.count() == 0 && last_client.elapsed() > LINGER {
                    app.stop.cancel();
                }
                Ok(())
            }
        };
        if connections.count() > 0 {
            last_client = Instant::now();
        }
        if let Err(error) = accepted {
            tracing::warn!(%error, "cannot accept a connection");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
    drop((socket, port));
    let _ = tokio::time::timeout(DRAIN, connections.shutdown()).await;
}

fn serve(
    connections: &GracefulShutdown,
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: &Router,
    timeout: Option<Duration>,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(timeout);
    tokio::spawn(
        connections.watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()))),
    );
}
