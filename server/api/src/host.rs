//! The process that owns the data folder: its service, its listeners, and how it ends.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use axum::Router;
use axum::middleware::from_fn_with_state;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use ymem_auth::Exposure;
use ymem_client::{Client, InProcessServer, Launch, ask_to_yield, claim, socket};
use ymem_config::Config;
use ymem_model::{DescribeClients, Owner, Role};
use ymem_service::{Service, Setup};
use ymem_store::DataDir;

use crate::app::{App, Site};
use crate::tls::Identity;
use crate::{guard, local, routes};

/// How long requests in flight get to finish when the server stops.
const DRAIN: Duration = Duration::from_secs(2);
/// How long a background server outlives its last client, and waits for its first.
const LINGER: Duration = Duration::from_secs(2);
const UPKEEP_TICK: Duration = Duration::from_secs(2);
/// How long `ymem serve` waits for another process to give up the data folder.
const TAKE_OVER: Duration = Duration::from_secs(15);

pub struct Host {
    app: Arc<App>,
    serving: JoinHandle<()>,
    socket: PathBuf,
}

/// The open port, and how it is served.
struct Port {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    exposure: Exposure,
}

/// The address to listen on.
pub async fn resolve(config: &Config, host: Option<&str>, port: Option<u16>) -> anyhow::Result<SocketAddr> {
    let host = host.unwrap_or(&config.host).trim_matches(['[', ']']);
    let found = tokio::net::lookup_host((host, port.unwrap_or(config.port))).await;
    let address = found.ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    address.with_context(|| format!("host {host:?} is not an address of this machine; use 127.0.0.1"))
}

/// A client of the data folder's owner. If there is none, this process is the owner until the client is closed.
pub fn local_client(setup: Setup) -> anyhow::Result<Client> {
    let data_dir = setup.config.data_dir.clone();
    let start = move |owned| {
        let host = Host::start(read_again(&setup), owned, Role::Command, None)?;
        Ok(InProcessServer { socket: host.socket.clone(), shut_down: Box::pin(host.shut_down()) })
    };
    Client::local(data_dir, Launch::InProcess(Box::new(start)))
}

/// Other commands may have changed the config while this one waited for the data folder, and they now rely on it to
/// know their changes.
fn read_again(setup: &Setup) -> Setup {
    let current = setup.file.as_deref().and_then(|file| Setup::from_file(file).ok().flatten());
    current.filter(|current| current.config.data_dir == setup.config.data_dir).unwrap_or_else(|| setup.clone())
}

impl Host {
    /// `ymem serve`: takes the data folder from a background server, but not from another `ymem serve`. Gives the URL.
    pub async fn serve(
        setup: Setup,
        address: SocketAddr,
        no_auth: bool,
        describe_clients: DescribeClients,
    ) -> anyhow::Result<(Self, String)> {
        let tls = setup.config.tls.as_ref().map(Identity::load).transpose()?;
        let data_dir = take_data_dir(&setup.config.data_dir).await?;
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; choose another with --port or --host"))?;
        let bound = listener.local_addr()?;
        // If the config says port 0, that is reported as the setting in force, not the port that the system chose.
        let port = if address.port() == setup.config.port { address.port() } else { bound.port() };
        let networked = !bound.ip().to_canonical().is_loopback();
        let exposure = Exposure { networked, address: Some(SocketAddr::new(bound.ip(), port)), no_auth };
        let url = own_url(bound, &setup.config.host, tls.as_deref());
        let port = Port { listener, tls: tls.clone().map(Identity::acceptor).transpose()?, exposure };
        let site = Site { url: url.clone(), tls, describe_clients };
        Ok((Self::start(setup, data_dir, Role::Server, Some((port, site)))?, url))
    }

    /// Starts the background server for `ymem stdio`. `None` if another process already owns the data folder.
    pub fn background(setup: Setup) -> anyhow::Result<Option<Self>> {
        claim(&setup.config.data_dir)?.map(|data_dir| Self::start(setup, data_dir, Role::Background, None)).transpose()
    }

    fn start(setup: Setup, data_dir: DataDir, role: Role, network: Option<(Port, Site)>) -> anyhow::Result<Self> {
        let (port, site) = network.unzip();
        let url = site.as_ref().map(|site| site.url.clone());
        let exposure = port.as_ref().map_or_else(|| Exposure::of(&setup.config), |port| port.exposure);
        let socket = socket::Listener::bind(data_dir.path()).context("cannot open the local socket")?;
        let served = setup.config.sources.iter().filter(|_| setup.file.is_none());
        let folders = served.map(|source| source.address.as_path()).collect();
        // A full disk must not stop the server. Without `owner.json`, other processes just cannot look it up.
        if let Err(error) =
            data_dir.announce(&Owner { pid: std::process::id(), role, socket: socket.address.clone(), url, folders })
        {
            tracing::warn!(%error, "cannot write owner.json");
        }
        let service = Service::open(setup, data_dir, role, exposure, ymem_memory::RECORD_INDEXING)
            .map_err(|error| anyhow!(error))?;
        let app = App::new(service, role, site);
        let address = socket.address.clone();
        let serving = tokio::spawn(accept(app.clone(), socket, port));
        app.service.begin();
        if role != Role::Command {
            tokio::spawn(keep_up(app.clone()));
        }
        Ok(Self { app, serving, socket: address })
    }

    pub fn service(&self) -> &Service {
        &self.app.service
    }

    /// Resolves when the host wants to end: it has yielded, was told to stop, or has no clients left.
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

/// Claims the data folder. It asks a background server to give the folder up, and waits for a command to end.
async fn take_data_dir(path: &Path) -> anyhow::Result<DataDir> {
    let deadline = Instant::now() + TAKE_OVER;
    loop {
        if let Some(data_dir) = claim(path)? {
            return Ok(data_dir);
        }
        let role = ask_to_yield(path).await;
        if role == Some(Role::Server) || Instant::now() > deadline {
            let holder = match DataDir::owner(path) {
                Some(Owner { pid, url: Some(url), .. }) => format!("another ymem server (pid {pid}, at {url})"),
                Some(Owner { pid, url: None, .. }) => format!("a ymem command (pid {pid})"),
                None => "another process".to_owned(),
            };
            bail!(
                "the data folder {} is held by {holder}; use that one, stop it, or set another data_dir",
                path.display()
            );
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// The URL of a server that listens on `address`. With TLS, it has a host that the certificate covers, if there is one.
fn own_url(mut address: SocketAddr, configured_host: &str, tls: Option<&Identity>) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
    }
    let Some(tls) = tls else { return format!("http://{address}") };
    match tls.host_for(configured_host, address.ip()) {
        Some(host) => format!("https://{host}:{}", address.port()),
        None => format!("https://{address}"),
    }
}

/// Runs the memory sources' upkeep when it is due.
async fn keep_up(app: Arc<App>) {
    while app.stop.run_until_cancelled(tokio::time::sleep(UPKEEP_TICK)).await.is_some() {
        if app.service.config().upkeep.is_some() {
            let service = app.service.clone();
            let _ = tokio::task::spawn_blocking(move || ymem_memory::run_schedule(&service)).await;
        }
    }
}

async fn accept(app: Arc<App>, mut socket: socket::Listener, port: Option<Port>) {
    let routes = routes::router(&app);
    let network = routes.clone().layer(from_fn_with_state(app.clone(), guard::network)).with_state(app.clone());
    let local =
        routes.merge(local::routes()).layer(from_fn_with_state(app.clone(), guard::local)).with_state(app.clone());
    let connections = GracefulShutdown::new();
    let mut last_client = Instant::now();
    loop {
        let from_network = async {
            let Some(port) = &port else { return std::future::pending().await };
            port.listener.accept().await.map(|(stream, peer)| (stream, peer.ip().to_canonical(), port.tls.clone()))
        };
        let accepted = tokio::select! {
            () = app.stop.cancelled() => break,
            stream = socket.accept() => stream.map(|stream| {
                tokio::spawn(serve(connections.watcher(), stream, local.clone(), None, None));
            }),
            stream = from_network => stream.map(|(stream, peer, tls)| {
                let timeout = Duration::from_secs(app.service.config().client_timeout);
                tokio::spawn(serve_remote(connections.watcher(), (stream, peer), tls, network.clone(), timeout));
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

/// `timeout` bounds the handshake, each request's head, an idle connection, and a client that stops reading.
async fn serve_remote(
    watcher: Watcher,
    (stream, peer): (TcpStream, IpAddr),
    tls: Option<TlsAcceptor>,
    router: Router,
    timeout: Duration,
) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(timeout));
    let stream = Box::pin(stream);
    let Some(tls) = tls else { return serve(watcher, stream, router, Some(peer), Some(timeout)).await };
    match tokio::time::timeout(timeout, tls.accept(stream)).await {
        Ok(Ok(stream)) => serve(watcher, stream, router, Some(peer), Some(timeout)).await,
        _ => tracing::debug!(%peer, "a TLS handshake failed"),
    }
}

async fn serve(
    watcher: Watcher,
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    peer: Option<IpAddr>,
    timeout: Option<Duration>,
) {
    let router = TowerToHyperService::new(router);
    let service = hyper::service::service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        if let Some(peer) = peer {
            request.extensions_mut().insert(peer);
        }
        hyper::service::Service::call(&router, request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(timeout);
    let _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
}
