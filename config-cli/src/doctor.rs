//! `ymem-config doctor`.

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde_json::json;
use ymem_auth::Exposure;
use ymem_cli::program::{Outcome, print_json, tell};
use ymem_client::{Client, Method};
use ymem_config::{Config, Ldap, MAKE_CERTIFICATE, Tls};
use ymem_directory::Directory;
use ymem_model::{Health, SourceHealth, State, TokenInfo, counted};
use ymem_service::{Finding, Level, Setup};
use ymem_store::DataDir;
use ymem_text::quoting::one_line;

use crate::service::Installed;
use crate::{server, with_service};

const TIMEOUT: Duration = Duration::from_secs(3);
const SOON_DAYS: i64 = 14;
const WATCH_LIMIT: &str = "/proc/sys/fs/inotify/max_user_watches";

#[derive(Serialize)]
struct Check {
    check: String,
    #[serde(flatten)]
    finding: Finding,
}

#[derive(Default)]
struct Report(Vec<Check>);

impl Report {
    fn add(&mut self, check: &str, findings: impl IntoIterator<Item = Finding>) {
        self.0.extend(findings.into_iter().map(|finding| Check { check: check.to_owned(), finding }));
    }

    fn print(&self) -> std::io::Result<()> {
        for Check { check, finding } in &self.0 {
            let mark = match finding.level {
                Level::Ok => "ok",
                Level::Warning => "warning",
                Level::Problem => "PROBLEM",
            };
            writeln!(std::io::stdout(), "{mark:8} {check}: {}", one_line(&finding.message))?;
            if let Some(fix) = &finding.fix {
                writeln!(std::io::stdout(), "         fix: {}", one_line(fix))?;
            }
        }
        Ok(())
    }
}

pub async fn run(file: &Path, token: Option<String>, json: bool) -> Outcome {
    let token = if token.as_deref() == Some("-") { Some(read_token()?) } else { token };
    let mut report = Report::default();
    match Setup::from_file(file) {
        Ok(Some(setup)) => examine(setup, file, token.as_deref(), &mut report).await?,
        Ok(None) => report.add(
            "config",
            [Finding::problem(
                format!("there is none at {}", file.display()),
                "ymem-config source add NAME --dir DIR --readonly",
            )],
        ),
        Err(error) => report.add("config", [Finding::problem(error.to_string(), format!("edit {}", file.display()))]),
    }
    let is_well = report.0.iter().all(|check| check.finding.level != Level::Problem);
    if json {
        print_json(&json!({ "ok": is_well, "checks": report.0 }))?;
    } else {
        report.print()?;
    }
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn read_token() -> anyhow::Result<String> {
    if std::io::stdin().is_terminal() {
        tell("Paste the token, and press Enter.");
    }
    Ok(std::io::stdin().lines().next().transpose()?.unwrap_or_default())
}

async fn examine(setup: Setup, file: &Path, token: Option<&str>, report: &mut Report) -> anyhow::Result<()> {
    let config = setup.config.clone();
    let service = Installed::serving(file).filter(Installed::starts_by_itself);
    // Under root, switch to the server's user, so that the checks below run with that user's permissions.
    DataDir::act_as_owner(&config.data_dir)?;
    report.add("config", [check_config(file)]);
    report.add(
        "config",
        config.warnings.iter().map(|warning| Finding::warning(warning, format!("edit {}", file.display()))),
    );
    let data = ymem_service::check_data_dir(&config.data_dir, TIMEOUT);
    let can_open = data.iter().all(|finding| finding.level != Level::Problem);
    report.add("data folder", data);
    // Check the sources in parallel, since each mount that hangs takes the whole timeout.
    for sources in config.sources.chunks(16) {
        std::thread::scope(|scope| {
            let checks: Vec<_> = sources
                .iter()
                .map(|source| (source, scope.spawn(|| ymem_service::check_source(source, TIMEOUT))))
                .collect();
            for (source, check) in checks.into_iter() {
                report.add(&format!("source {}", source.name), check.join().ok());
            }
        });
    }
    if let Some(cluster) = &config.opensearch {
        report.add("cluster", ymem_service::check_cluster(cluster, TIMEOUT));
    }
    report.add("port", [check_port(&config).await]);
    report.add("certificate", config.tls.as_ref().map(check_certificate));
    let lasting = service.map(|service| Finding::ok(format!("{} starts the server", service.file.display())));
    report.add(
        "service",
        [lasting.unwrap_or_else(|| {
            Finding::warning("nothing starts the server after a reboot", "ymem-config service install")
        })],
    );
    if let Some(oidc) = &config.auth.oidc {
        let problem = ymem_auth::check_issuer(oidc)
            .err()
            .map(|error| Finding::problem(error, "check auth.oidc.issuer, and that this machine reaches it"));
        report.add("issuer", [problem.unwrap_or_else(|| Finding::ok(format!("{} publishes its keys", oidc.issuer)))]);
    }
    if let Some(ldap) = config.auth.ldap.clone() {
        report.add("directory", [tokio::task::spawn_blocking(move || check_directory(&ldap)).await?]);
    }
    if can_open
        && let Err(error) =
            with_service(setup, async |client| examine_state(client, &config, token, report).await).await
    {
        report.add("data folder", [Finding::problem(format!("{error:#}"), "mend that, and run doctor again")]);
    }
    Ok(())
}

fn check_config(file: &Path) -> Finding {
    match Setup::from_file(file).err() {
        Some(error) => Finding::problem(format!("as the server's user: {error}"), "give that user read access"),
        None => Finding::ok(format!("{} is valid", file.display())),
    }
}

async fn check_port(config: &Config) -> Finding {
    if let Some(owner) = server::running(&config.data_dir).await {
        return Finding::ok(format!("ymem (pid {}) is listening on {}", owner.pid, owner.url.unwrap_or_default()));
    }
    let place = format!("{}:{}", config.host, config.port);
    let other_host = "ymem-config config set host 127.0.0.1";
    match ymem_api::resolve(config, None, None).await.map(std::net::TcpListener::bind) {
        Ok(Ok(_)) => Finding::ok(format!("{place} is free")),
        Ok(Err(error)) if matches!(error.kind(), ErrorKind::AddrInUse | ErrorKind::PermissionDenied) => {
            Finding::problem(
                format!("cannot listen on {place}: {error}"),
                "stop the program that uses it, or `ymem-config config set port N` with N above 1023",
            )
        }
        Ok(Err(error)) => Finding::problem(format!("cannot listen on {place}: {error}"), other_host),
        Err(error) => Finding::problem(error.to_string(), other_host),
    }
}

fn check_directory(ldap: &Ldap) -> Finding {
    match Directory::default().check(ldap) {
        Ok(()) => Finding::ok(format!("{} answers, and has {}", ldap.url, ldap.base)),
        Err(cause) => Finding::problem(cause, "mend that; until then no account has groups or rights"),
    }
}

fn check_certificate(tls: &Tls) -> Finding {
    let certificate = match tls.load() {
        Ok((_, certificate)) => certificate,
        Err(error) => return Finding::problem(error, "mend that file, or remove the key tls"),
    };
    let renew = format!("get another, or make one with `{MAKE_CERTIFICATE}`");
    let days_left = certificate.expires_at.duration_since(SystemTime::now()).unwrap_or_default().as_secs() / 86_400;
    let names = certificate.names.join(", ");
    match certificate.fault() {
        Some(fault) => Finding::problem(fault, renew),
        None if days_left < SOON_DAYS as u64 => Finding::warning(format!("it expires in {days_left} days"), renew),
        None if certificate.is_self_signed => Finding::warning(
            format!("it covers {names}, and is self-signed, so each client must be told to trust it"),
            format!("copy {} to each client, and set SSL_CERT_FILE and NODE_EXTRA_CA_CERTS to it", tls.cert.display()),
        ),
        None => Finding::ok(format!("it covers {names} for {days_left} more days")),
    }
}

async fn examine_state(
    client: &Client,
    config: &Config,
    token: Option<&str>,
    report: &mut Report,
) -> anyhow::Result<()> {
    let health: Health = client.request(Method::Get, "/health", &[]).await?;
    for source in health.sources.iter() {
        report.add(&format!("source {}", source.info.name), check_state(source));
    }
    let new = health.warnings.iter().filter(|warning| !config.warnings.contains(warning));
    report.add(
        "server",
        new.map(|warning| Finding::warning(warning, "do as it says; if that is not enough, `ymem-config restart`")),
    );
    let tokens: Vec<TokenInfo> = client.request(Method::Repeatable, "/local/token/list", &[]).await?;
    report.add("access", check_access(config, health.needs_tokens(), &tokens));
    if let Some(token) = token {
        let token = token.trim().trim_start_matches("Bearer ");
        let findings: Vec<Finding> =
            client.send(Method::Repeatable, "/local/token/explain", &[], Some(token.into())).await?;
        report.add("token", findings);
    }
    let limit = std::fs::read_to_string(WATCH_LIMIT).ok().and_then(|text| text.trim().parse().ok());
    let folders = client.request(Method::Repeatable, "/local/watched", &[]).await?;
    report.add("watches", limit.map(|limit| check_watches(folders, limit)));
    Ok(())
}

fn check_state(source: &SourceHealth) -> Option<Finding> {
    let info = &source.info;
    let reason = source.info.unavailable_reason.as_deref().unwrap_or_default();
    Some(match (&source.error, info.state) {
        (Some(error), _) => Finding::problem(error, "mend the data folder's disk, then `ymem-config reindex`"),
        // `check_source` has already tried a source on another server, and that needs no scan when it is back.
        (_, State::Offline) if source.dir.as_ref().is_some_and(|address| address.starts_with("http")) => return None,
        (_, State::Offline) => Finding::problem(
            format!("offline at its last scan: {reason}"),
            "bring the share back, then `ymem-config reindex`",
        ),
        (_, State::Held) => Finding::problem(
            format!("held: {reason}"),
            format!("bring the files back, or `ymem-config source confirm {}`", info.name),
        ),
        _ if info.skipped_count > 0 => Finding::warning(
            format!("{} skipped", counted(info.skipped_count, "file")),
            "`ymem-config status` says why",
        ),
        _ => return None,
    })
}

fn check_access(config: &Config, needs_tokens: bool, tokens: &[TokenInfo]) -> Vec<Finding> {
    let networked = Exposure::of(config).networked;
    let active = || tokens.iter().filter(|token| token.state == "active");
    let mut findings = vec![match (needs_tokens, networked) {
        (false, true) => Finding::warning(
            "anyone on the network may read and write",
            "remove auth.mode and --no-auth, then `ymem-config token new --agent ID`",
        ),
        (false, false) => Finding::ok("only this machine can connect, and needs no token"),
        _ if active().count() == 0 && !config.auth.has_outside_sign_in() => {
            Finding::problem("requests need a token, and there is none", "ymem-config token new --agent ID")
        }
        (true, true) if config.tls.is_none() => Finding::warning(
            "tokens and documents cross the network unencrypted",
            "`ymem-config tls init`, or listen on 127.0.0.1 behind a proxy",
        ),
        _ => Finding::ok("requests need a token"),
    }];
    findings.extend(active().filter(|token| token.days_left < SOON_DAYS).map(
        |TokenInfo { agent, expires_at, .. }| {
            Finding::warning(
                format!("the token of {agent} expires at {expires_at}"),
                format!("ymem-config token new --force --agent {agent}, with its groups"),
            )
        },
    ));
    findings
}

/// Warns when the watched folders reach 80% of the inotify limit, because the user's other programs share that limit.
fn check_watches(folders: u64, limit: u64) -> Finding {
    if folders * 5 < limit * 4 {
        return Finding::ok(format!("{}, of a limit of {limit}", counted(folders, "local folder")));
    }
    let fix = format!(
        "echo fs.inotify.max_user_watches={} | sudo tee /etc/sysctl.d/60-ymem.conf && sudo sysctl --system",
        (folders * 2).max(524_288)
    );
    Finding::warning(
        format!("{folders} local folders come near the limit of {limit}, so edits may wait for the next poll"),
        fix,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watch_limit_that_is_too_low_comes_with_a_higher_one() {
        assert_eq!(check_watches(100, 8192).level, Level::Ok);
        assert!(check_watches(400_000, 8192).fix.unwrap().contains("max_user_watches=800000 "));
    }
}
