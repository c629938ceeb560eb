//! Reaches the process that owns a data folder, and starts one if there is none.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use axum::body::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::client::conn::http1::SendRequest;
use hyper_util::rt::TokioIo;
use tokio::sync::Mutex;
use ymem_model::{Owner, Role};
use ymem_store::DataDir;

use crate::socket;

/// What to do when no process owns the data folder.
pub enum Launch {
    /// Run a server in this process until the client is closed. The function starts that server.
    InProcess(Box<dyn Fn(DataDir) -> anyhow::Result<InProcessServer> + Send + Sync>),
    /// Start this program again with these arguments, detached.
    Background(Vec<OsString>),
}

/// A server that runs in the client's own process.
pub struct InProcessServer {
    pub socket: PathBuf,
    /// Stops the server when it is awaited.
    pub shut_down: Pin<Box<dyn Future<Output = ()> + Send>>,
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

type Connection = SendRequest<Full<Bytes>>;

#[derive(Default)]
pub(crate) struct Attachment {
    pub server: Option<InProcessServer>,
    /// An idle connection, which keeps a background server alive.
    pub kept: Option<Connection>,
}

/// Connects to the data folder's owner. If there is none, it starts one as `launch` says.
pub(crate) async fn attach(data_dir: &Path, launch: &Launch, state: &Mutex<Attachment>) -> anyhow::Result<Connection> {
    let deadline = Instant::now() + CONNECT_TIMEOUT;
    let mut state = state.lock().await;
    let mut started = None::<JoinedChild>;
    loop {
        let connected = match &state.server {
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
            let log = std::fs::read_to_string(data_dir.join(BACKGROUND_LOG)).unwrap_or_default();
            bail!("the background server could not start: {}", log.lines().last().unwrap_or("it gave no reason"));
        }
        let has_launched = started.is_some() || state.server.is_some();
        let claimed = if has_launched { None } else { claim(data_dir)? };
        match (launch, claimed) {
            (Launch::InProcess(start), Some(owned)) => state.server = Some(start(owned)?),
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
pub const BACKGROUND_LOG: &str = "background.log";

fn start_background(arguments: &[OsString], data_dir: &Path) -> std::io::Result<JoinedChild> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(arguments)
        .current_dir(data_dir)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(std::fs::File::create(data_dir.join(BACKGROUND_LOG))?);
    detach(&mut command);
    let mut child = command.spawn()?;
    Ok(std::thread::spawn(move || child.wait()))
}

/// Starts the command in its own process group. MCP clients and terminals kill a whole group, and a server must outlive
/// the process that started it.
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

/// Returns the data folder's owner, if it accepts a connection. This never claims the folder or starts a server.
pub async fn live_owner(data_dir: &Path) -> Option<Owner> {
    connect(data_dir).await.ok().and_then(|_| DataDir::owner(data_dir))
}

pub(crate) async fn exchange(
    connection: &mut Connection,
    request: hyper::Request<Full<Bytes>>,
) -> hyper::Result<(StatusCode, Vec<u8>)> {
    let response = connection.send_request(request).await?;
    let status = response.status();
    let body = response.into_body().collect().await?.to_bytes();
    Ok((status, body.into()))
}

/// Asks the data folder's owner to give the folder up, which only a background server does. Returns the owner's role,
/// or `None` if it does not answer.
pub async fn ask_to_yield(data_dir: &Path) -> Option<Role> {
    let ask = async {
        let request = hyper::Request::post("/local/yield").body(Full::default()).ok()?;
        let mut connection = connect(data_dir).await.ok()?;
        let (_, reply) = exchange(&mut connection, request).await.ok()?;
        serde_json::from_slice(&reply).ok()
    };
    tokio::time::timeout(Duration::from_secs(2), ask).await.ok()?
}

/// Takes the data folder. `None` if another process owns it.
pub fn claim(data_dir: &Path) -> anyhow::Result<Option<DataDir>> {
    DataDir::claim(data_dir).with_context(|| {
        format!("cannot use the data folder {}; check its permissions, or set data_dir", data_dir.display())
    })
}
