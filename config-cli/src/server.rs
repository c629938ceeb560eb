//! `ymem-config start`, `stop`, `restart` and `logs`. They use the service manager if a service is
//! installed for the config.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use ymem_client::{BACKGROUND_LOG, Method};
use ymem_model::{Owner, Role};
use ymem_service::Setup;
use ymem_store::DataDir;
use ymem_text::quoting::for_terminal;

use crate::service::{Installed, Manager};
use crate::{load, server_program, with_service};

const TIMEOUT: Duration = Duration::from_secs(30);
const STEP: Duration = Duration::from_millis(25);

pub fn log_file(data_dir: &Path) -> PathBuf {
    data_dir.join("server.log")
}

/// The `ymem serve` that owns the data folder now.
pub async fn running(data_dir: &Path) -> Option<Owner> {
    ymem_client::live_owner(data_dir).await.filter(|owner| owner.role == Role::Server)
}

pub async fn start(file: &Path) -> anyhow::Result<()> {
    let data_dir = Setup::from_file_or_first_run(file)?.config.data_dir;
    if let Some(Owner { pid, url, .. }) = running(&data_dir).await {
        return Ok(writeln!(
            std::io::stdout(),
            "ymem is already running (pid {pid}); MCP is at {}/mcp",
            url.unwrap_or_default()
        )?);
    }
    let child = match Installed::serving(file) {
        Some(service) => service.start().map(|()| None),
        None => spawn(file, &data_dir).map(Some),
    };
    await_start(&data_dir, child?).await
}

fn spawn(file: &Path, data_dir: &Path) -> anyhow::Result<Child> {
    DataDir::act_as_owner(data_dir)?;
    let mut command = Command::new(server_program()?);
    command.arg("serve").arg("--config").arg(file).arg("--log").arg(log_file(data_dir));
    command
        .current_dir(file.parent().unwrap_or(file))
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    ymem_client::detach(&mut command);
    command.spawn().context("cannot start ymem")
}

pub async fn await_start(data_dir: &Path, mut child: Option<Child>) -> anyhow::Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(Owner { pid, url, .. }) = running(data_dir).await {
            return Ok(writeln!(
                std::io::stdout(),
                "ymem is running (pid {pid}); MCP is at {}/mcp",
                url.unwrap_or_default()
            )?);
        }
        if let Some(ended) = child.take_if(|child| child.try_wait().is_ok_and(|status| status.is_some())) {
            let cause = String::from_utf8_lossy(&ended.wait_with_output()?.stderr).into_owned();
            bail!("the server did not start: {}", cause.trim().trim_start_matches("ymem: "));
        }
        if Instant::now() > deadline {
            bail!(
                "the server has not started after {} s; see `ymem-config logs` and `ymem-config doctor`",
                TIMEOUT.as_secs()
            );
        }
        tokio::time::sleep(STEP).await;
    }
}

/// Asks the server to exit cleanly, so that no service manager restarts it, and waits until it has. Returns false if it
/// was not running.
pub async fn ask_to_stop(setup: Setup) -> anyhow::Result<bool> {
    let data_dir = setup.config.data_dir.clone();
    let deadline = Instant::now() + TIMEOUT;
    let Some(owner) = ymem_client::live_owner(&data_dir).await.filter(|owner| owner.role != Role::Command) else {
        return Ok(false);
    };
    with_service(setup, async |client| client.request::<()>(Method::Repeatable, "/local/stop", &[]).await).await?;
    while DataDir::is_owned(&data_dir) && DataDir::owner(&data_dir).is_some_and(|now| now.pid == owner.pid) {
        if Instant::now() > deadline {
            bail!("the server (pid {}) has not stopped after {} s; kill it", owner.pid, TIMEOUT.as_secs());
        }
        tokio::time::sleep(STEP).await;
    }
    Ok(true)
}

pub async fn stop(file: &Path) -> anyhow::Result<()> {
    let stopped = ask_to_stop(load(file)?).await?;
    Installed::serving(file).map_or(Ok(()), |service| service.stop())?;
    Ok(writeln!(std::io::stdout(), "{}", if stopped { "ymem has stopped." } else { "ymem is not running." })?)
}

pub async fn restart(file: &Path) -> anyhow::Result<()> {
    // Validate the config first. A server keeps running on its last valid config, but could not start
    // again with an invalid one.
    Setup::from_file(file).context("the server was left as it is")?;
    stop(file).await?;
    start(file).await
}

pub fn logs(file: &Path, follow: bool, lines: usize) -> anyhow::Result<()> {
    if let Some(service) = Installed::serving(file).filter(|service| service.manager == Manager::Systemd) {
        return service.journal(follow, lines);
    }
    let data_dir = load(file)?.config.data_dir;
    let written = |log: PathBuf| Some((std::fs::metadata(&log).and_then(|meta| meta.modified()).ok()?, log));
    let newest = [log_file(&data_dir), data_dir.join(BACKGROUND_LOG)].into_iter().filter_map(written).max();
    let (_, log) =
        newest.context("there is no log yet; `ymem-config start` keeps one, and `ymem serve` logs to its terminal")?;
    let mut read = 0;
    let mut wanted = lines;
    loop {
        let mut added = Vec::new();
        // Reopen the file each time, since the log is rotated when it is full.
        if let Ok(mut opened) = File::open(&log) {
            read = opened.seek(SeekFrom::Start(if opened.metadata()?.len() < read { 0 } else { read }))?;
            opened.read_to_end(&mut added)?;
        }
        added.truncate(added.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1));
        let text = for_terminal(&String::from_utf8_lossy(&added));
        text.lines()
            .skip(text.lines().count().saturating_sub(wanted))
            .try_for_each(|line| writeln!(std::io::stdout(), "{line}"))?;
        if !follow {
            return Ok(());
        }
        read += added.len() as u64;
        wanted = usize::MAX;
        std::thread::sleep(STEP * 8);
    }
}
