//! How the command lines reach a service: through the data folder's owner, as that owner, or at a URL.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use axum::body::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::SendRequest;
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;
use ymem_config::{AgentId, variable};
use ymem_model::{Code, Owner, Refusal, Role};
use ymem_service::Setup;
use ymem_store::DataDir;

use crate::guard::ADMIN_HEADER;
use crate::host::{Host, claim};
use crate::socket;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Owners come and go, but a request that ends every one of them must not be sent for ever.
const MAX_TRIES: usize = 10;
const MAX_REPLY_BYTES: u64 = 256 << 20;

type Connection = SendRequest<Full<Bytes>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
    /// A POST that does no harm if it arrives twice.
    Repeatable,
}

/// What to do when no process owns the data folder.
pub enum Launch {
    /// Own it until the client is closed.
    InProcess,
    /// Start this program again with these arguments, detached.
    Background(Vec<OsString>),
}

enum Route {
    Url { base: String, token: Option<String> },
    Local { setup: Box<Setup>, launch: Launch, state: Mutex<Attachment> },
}

#[derive(Default)]
struct Attachment {
    host: Option<Host>,
    /// An idle connection, which keeps a background server alive.
    kept: Option<Connection>,
}

pub struct Client {
    route: Route,
    agent: Option<AgentId>,
    admin: bool,
}

impl Client {
    pub fn local(setup: Setup, launch: Launch) -> anyhow::Result<Self> {
        Self::new(Route::Local { setup: Box::new(setup), launch, state: Mutex::default() })
    }

    pub fn remote(url: &str) -> anyhow::Result<Self> {
        Self::new(Route::Url { base: base_url(url), token: variable("YMEM_TOKEN") })
    }

    fn new(route: Route) -> anyhow::Result<Self> {
        let agent = variable("YMEM_AGENT_ID").or_else(|| variable("YOTTA_AGENT_ID")).map(|id| id.parse::<AgentId>());
        Ok(Self {
            route,
            agent: agent.transpose().map_err(|problem| anyhow!("YMEM_AGENT_ID: {problem}"))?,
            admin: false,
        })
    }

    /// Asks as an admin, which counts on the local socket only.
    pub fn into_admin(self) -> Self {
        Self { admin: true, ..self }
    }

    /// In place of the environment's.
    pub fn with_identity(mut self, agent: Option<AgentId>, token: Option<String>) -> Self {
        if let (Route::Url { token: own, .. }, Some(token)) = (&mut self.route, token) {
            *own = Some(token);
        }
        Self { agent: agent.or(self.agent), ..self }
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.route, Route::Local { .. })
    }

    /// Attaches, and says who owns the data folder. `None` for a URL.
    pub async fn owner(&self) -> anyhow::Result<Option<Owner>> {
        let Route::Local { setup, launch, state } = &self.route else { return Ok(None) };
        let connection = attach(setup, launch, state).await?;
        state.lock().await.kept = Some(connection);
        Ok(DataDir::owner(&setup.config.data_dir))
    }

    /// A refusal comes back as a [`Refusal`] inside the error.
    pub async fn request<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, String)],
    ) -> anyhow::Result<T> {
        self.send(method, path, query, None).await
    }

    /// As `request`, with a JSON body.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: Option<Value>,
    ) -> anyhow::Result<T> {
        let target = format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish());
        let body = Bytes::from(body.map(|body| body.to_string()).unwrap_or_default());
        let request = |base: &str| {
            let builder = hyper::Request::builder()
                .method(if method == Method::Get { "GET" } else { "POST" })
                .uri(format!("{base}{target}"))
                .header("content-type", "application/json");
            let builder = if self.admin { builder.header(ADMIN_HEADER, "1") } else { builder };
            self.agent.iter().fold(builder, |builder, agent| builder.header("x-agent-id", agent.as_str()))
        };
        let mut tries = 0;
        let (succeeded, reply) = match &self.route {
            Route::Url { base, token } => {
                let builder = token.iter().fold(request(base), |builder, token| {
                    builder.header("authorization", format!("Bearer {}", token.trim()))
                });
                let request = builder.body(body.to_vec()).with_context(|| {
                    format!("{base:?} is not a URL, YMEM_TOKEN is not a token, or the request is too long")
                })?;
                match tokio::task::spawn_blocking(move || fetch(request)).await? {
                    Err(error) if method == Method::Post && may_have_arrived(&error) => bail!(outcome_unknown(error)),
                    fetched => fetched.with_context(|| {
                        format!(
                            "cannot reach a server at {base}; start one with `ymem serve`, or pass --url or --config"
                        )
                    })?,
                }
            }
            Route::Local { setup, launch, state } => loop {
                let request = request("").body(Full::new(body.clone())).context("the request is too long")?;
                let mut connection = attach(setup, launch, state).await?;
                tries += 1;
                match exchange(&mut connection, request).await {
                    Ok(answer) => {
                        state.lock().await.kept = Some(connection);
                        break answer;
                    }
                    Err(error) if method == Method::Post => bail!(outcome_unknown(error)),
                    Err(error) if tries == MAX_TRIES => {
                        bail!("the server ended during the call, {tries} times ({error}); see `ymem-config logs`")
                    }
                    // The owner ended in the meantime, and the next one can answer.
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                }
            },
        };
        let strange =
            || format!("the reply is not from ymem: {:?}", String::from_utf8_lossy(&reply[..reply.len().min(200)]));
        if succeeded {
            serde_json::from_slice(&reply).with_context(strange)
        } else {
            Err(serde_json::from_slice::<Refusal>(&reply).with_context(strange)?.into())
        }
    }

    /// Gives up the data folder, if this process took it.
    pub async fn close(self) {
        if let Route::Local { state, .. } = self.route
            && let Attachment { host: Some(host), kept } = state.into_inner()
        {
            drop(kept);
            host.shut_down().await;
        }
    }
}

fn outcome_unknown(cause: impl std::fmt::Display) -> Refusal {
    let error =
        format!("the server did not answer the call ({cause}); if it was a write, read the note before writing again");
    Refusal::new(Code::OutcomeUnknown, error)
}

fn may_have_arrived(error: &ureq::Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        ureq::Error::Io(error) => {
            matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
        }
        other => matches!(other, ureq::Error::Timeout(_) | ureq::Error::Protocol(_)),
    }
}

/// From a server's address with or without its scheme and `/mcp`.
pub fn base_url(url: &str) -> String {
    let base = url.trim().split('?').next().unwrap_or_default().trim_end_matches('/').trim_end_matches("/mcp");
    if base.contains("://") { base.to_owned() } else { format!("http://{base}") }
}

async fn attach(setup: &Setup, launch: &Launch, state: &Mutex<Attachment>) -> anyhow::Result<Connection> {
    let (data_dir, deadline) = (&setup.config.data_dir, Instant::now() + CONNECT_TIMEOUT);
    let (mut state, mut started) = (state.lock().await, None::<JoinedChild>);
    loop {
        let connected = match &state.host {
            Some(own) => connect_to(&own.socket).await,
            None => connect(data_dir).await,
        };
        let failure = match connected {
            Ok(connection) => return Ok(connection),
            Err(failure) => failure,
        };
        if let Some(child) = started.take_if(|child| child.is_finished())
            && !child.join().is_ok_and(|status| status.is_ok_and(|status| status.success()))
        {
            let log = std::fs::read_to_string(data_dir.join(LOG_FILE)).unwrap_or_default();
            bail!("the background server could not start: {}", log.lines().last().unwrap_or("it gave no reason"));
        }
        match (launch, if started.is_none() && state.host.is_none() { claim(data_dir)? } else { None }) {
            (Launch::InProcess, Some(owned)) => {
                state.host = Some(Host::start(setup.clone(), owned, Role::Command, None)?)
            }
            (Launch::Background(arguments), Some(owned)) => {
                drop(owned);
                started = Some(start_background(arguments, data_dir).context("cannot start a background server")?);
            }
            _ if Instant::now() > deadline => {
                let pid = DataDir::owner(data_dir).map(|owner| format!(" (pid {})", owner.pid)).unwrap_or_default();
                return Err(failure
                    .context(format!("the process that holds {}{pid} does not answer; stop it", data_dir.display())));
            }
            _ => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

/// The thread that waits for a background server, so that it leaves no zombie.
type JoinedChild = std::thread::JoinHandle<std::io::Result<std::process::ExitStatus>>;

/// A background server's log, in the data folder. Each run starts it afresh.
pub const LOG_FILE: &str = "background.log";

fn start_background(arguments: &[OsString], data_dir: &Path) -> std::io::Result<JoinedChild> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(arguments)
        .current_dir(data_dir)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(std::fs::File::create(data_dir.join(LOG_FILE))?);
    detach(&mut command);
    let mut child = command.spawn()?;
    Ok(std::thread::spawn(move || child.wait()))
}

/// Clients and terminals end a whole process group, and a server must outlive the one that started it.
pub fn detach(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const NO_WINDOW_IN_NEW_GROUP: u32 = 0x0800_0200;
        std::os::windows::process::CommandExt::creation_flags(command, NO_WINDOW_IN_NEW_GROUP);
    }
}

async fn connect(data_dir: &Path) -> anyhow::Result<Connection> {
    connect_to(&DataDir::owner(data_dir).context("it has not said where it listens")?.socket).await
}

async fn connect_to(address: &Path) -> anyhow::Result<Connection> {
    let (sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(socket::connect(address).await?)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

/// The data folder's owner, if it answers. This never takes the folder.
pub async fn live_owner(data_dir: &Path) -> Option<Owner> {
    connect(data_dir).await.ok().and_then(|_| DataDir::owner(data_dir))
}

async fn exchange(connection: &mut Connection, request: hyper::Request<Full<Bytes>>) -> hyper::Result<(bool, Vec<u8>)> {
    let response = connection.send_request(request).await?;
    Ok((response.status().is_success(), response.into_body().collect().await?.to_bytes().into()))
}

/// The role of the owner that answered.
pub(crate) async fn ask_to_yield(data_dir: &Path) -> Option<Role> {
    let ask = async {
        let request = hyper::Request::post("/local/yield").body(Full::default()).ok()?;
        serde_json::from_slice(&exchange(&mut connect(data_dir).await.ok()?, request).await.ok()?.1).ok()
    };
    tokio::time::timeout(Duration::from_secs(2), ask).await.ok()?
}

fn fetch(request: hyper::Request<Vec<u8>>) -> Result<(bool, Vec<u8>), ureq::Error> {
    let agent = ymem_config::web_client(&request.uri().to_string(), Some(Duration::from_secs(60)));
    let mut response = if request.body().is_empty() { agent.run(request.map(drop)) } else { agent.run(request) }?;
    Ok((response.status().is_success(), response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?))
}
