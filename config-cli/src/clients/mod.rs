//! `ymem-config client`.

pub(crate) mod entries;
mod hooks;
mod places;
mod settings;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};
use ymem_cli::program::{print_json, tell};
use ymem_client::Method;
use ymem_config::AgentId;
use ymem_model::Health;
use ymem_service::Setup;

use self::hooks::Hooks;
pub use self::places::xdg_config;
use self::places::{is_found, settings_file};
use self::settings::Settings;
use crate::args::{ClientCommand, ClientConnection, ClientTargets};
use crate::clients::entries::{CONNECTION_KEYS, Connection, NAME, Target, agent_url, stdio_arguments};
use crate::{server, server_program, with_service};

pub async fn run(file: &Path, command: ClientCommand, json: bool) -> anyhow::Result<()> {
    let home = std::env::home_dir().context("there is no home folder; set HOME")?;
    match command {
        ClientCommand::List => list(&home, json),
        ClientCommand::Install { targets, connection, hooks } => {
            let installation = Installation::choose(file, connection, hooks).await?;
            each(&home, &targets, |target| install(&home, target, &installation, targets.dry_run))
        }
        ClientCommand::Uninstall(targets) => each(&home, &targets, |target| uninstall(&home, target, targets.dry_run)),
    }
}

/// The path of keys to ymem's entry in a client's settings.
fn place(target: Target, settings: &Settings) -> Vec<&'static str> {
    [target.section(&settings.value()), &[NAME]].concat()
}

fn list(home: &Path, json: bool) -> anyhow::Result<()> {
    let describe = |&target: &Target| {
        let file = settings_file(target, home);
        let installed = file
            .as_deref()
            .and_then(|file| Settings::open(file).ok())
            .is_some_and(|settings| !settings.get(&place(target, &settings)).is_null());
        (target.name(), is_found(target, home), installed, file.map(|file| file.display().to_string()))
    };
    let clients = Target::value_variants().iter().map(describe);
    if json {
        let clients: Value = clients.map(|(name, found, installed, file)| json!({ "name": name, "found": found, "installed": installed, "file": file })).collect();
        return print_json(&json!({ "clients": clients }));
    }
    for (name, found, installed, file) in clients {
        let state = if installed {
            "has ymem"
        } else if found {
            "found"
        } else {
            "-"
        };
        writeln!(std::io::stdout(), "{name:14}  {state:8}  {}", file.as_deref().unwrap_or("prints the entry"))?;
    }
    Ok(())
}

/// Runs `work` for each chosen client. Errors are reported at the end, so one client's broken file does
/// not stop the others.
fn each(home: &Path, targets: &ClientTargets, work: impl Fn(Target) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let found = || Target::value_variants().iter().copied().filter(|&target| is_found(target, home)).collect();
    let targets: Vec<Target> = if targets.target.is_empty() { found() } else { targets.target.clone() };
    ensure!(!targets.is_empty(), "no client was found; name one with --target, from `ymem-config client list`");
    let failures: Vec<String> = targets
        .into_iter()
        .filter_map(|target| Some(format!("{}: {:#}", target.name(), work(target).err()?)))
        .collect();
    if failures.is_empty() { Ok(()) } else { bail!(failures.join("\n")) }
}

/// How clients should connect to ymem. `connection` adapts this to what each client supports.
struct Installation {
    url: Option<String>,
    token: Option<String>,
    agent: Option<AgentId>,
    stdio: bool,
    hooks: bool,
    config: String,
}

impl Installation {
    async fn choose(file: &Path, options: ClientConnection, hooks: bool) -> anyhow::Result<Self> {
        let agent = options.agent.map(|id| id.parse()).transpose().map_err(|problem: String| anyhow!(problem))?;
        let token = options.token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        ensure!(
            token.iter().flat_map(|token| token.chars()).all(|c| c.is_ascii_graphic()),
            "that is not a token; copy it from `ymem-config token new`"
        );
        if hooks && agent.is_none() && token.is_none() {
            tell(
                "Warning: without --agent or --token, hooks cannot store or recall preferences and boundaries, which are private.",
            );
        }
        let url = match options.url {
            None if !options.stdio => own_url(file, token.as_deref()).await?,
            given => given,
        };
        let url = url.map(|url| ymem_client::base_url(&url) + "/mcp");
        if let Some(url) = &url {
            ensure!(ymem_config::host_of(url).is_some(), "{url:?} is not a URL; write it as https://host:7083");
            if token.is_some() && !ymem_config::is_secure(url) {
                tell("Warning: over http, anyone on the network can read the token; set tls on the server.");
            }
        } else if token.is_some() && !options.stdio {
            bail!("no server is running here to send that token to; give its --url, or start it first");
        }
        if url.is_none() && !file.try_exists().unwrap_or(true) {
            tell(
                "Warning: there is no config, so clients get a new one with only a memory. To use a running `ymem serve DIR`, pass its --url.",
            );
        }
        Ok(Self {
            token: token.filter(|_| url.is_some()),
            url,
            agent,
            stdio: options.stdio,
            hooks,
            config: file.to_string_lossy().into_owned(),
        })
    }

    /// The program and options of a hook. The token goes in a file, since other users can read a command line.
    fn hook_command(&self, target: Target, dry_run: bool) -> anyhow::Result<Vec<String>> {
        let token_file = token_file(target)?;
        if let Some((token, dir)) = self.token.as_ref().zip(token_file.parent()).filter(|_| !dry_run) {
            let write = std::fs::create_dir_all(dir)
                .and_then(|()| ymem_config::write_atomically(&token_file, token.as_bytes()));
            write.with_context(|| format!("cannot write {}", token_file.display()))?;
        }
        let options = [
            self.url.clone().map_or(("--config", Some(self.config.clone())), |url| ("--url", Some(url))),
            ("--token-file", self.token.as_ref().map(|_| token_file.to_string_lossy().into_owned())),
            ("--agent", self.agent.as_ref().map(ToString::to_string)),
        ];
        let options = options.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])).flatten();
        Ok([server_program()?.to_string_lossy().into_owned()].into_iter().chain(options).collect())
    }

    fn connection(&self, target: Target) -> anyhow::Result<Connection> {
        let set = |pairs: [(&str, Option<String>); 2]| {
            pairs.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.into()))).collect()
        };
        let agent = self.agent.as_ref().map(ToString::to_string);
        Ok(match &self.url {
            Some(url) if target.takes_urls() && !self.stdio => Connection::Http {
                url: agent_url(url),
                headers: set([
                    ("Authorization", self.token.as_ref().map(|token| format!("Bearer {token}"))),
                    ("X-Agent-Id", agent),
                ]),
            },
            url => Connection::Stdio {
                command: server_program()?.to_string_lossy().into_owned(),
                args: match url {
                    Some(url) => stdio_arguments("--url", url),
                    None => stdio_arguments("--config", &self.config),
                },
                env: set([("YMEM_TOKEN", self.token.clone()), ("YMEM_AGENT_ID", agent)]),
            },
        })
    }
}

fn token_file(target: Target) -> anyhow::Result<PathBuf> {
    Ok(ymem_config::home()?.join("clients").join(target.name() + ".token"))
}

/// The running server's address, if it would let the client in.
async fn own_url(file: &Path, token: Option<&str>) -> anyhow::Result<Option<String>> {
    let Some(setup) = Setup::for_asking(file)? else { return Ok(None) };
    let Some(owner) = server::running(&setup.config.data_dir).await else { return Ok(None) };
    if let Some((url, token)) = owner.url.as_ref().zip(token) {
        let client = ymem_client::Client::remote(url)?.with_identity(None, Some(token.to_owned()));
        let asked = client.request::<Value>(Method::Get, "/health", &[]).await;
        if let Some(refusal) = asked.err().and_then(|error| error.downcast::<ymem_model::Refusal>().ok()) {
            ensure!(refusal.code != ymem_model::Code::Unauthorized, "nothing was changed: {refusal}");
        }
    }
    let url = setup.config.public_url.clone().or(owner.url);
    let signs_in = token.is_some() || setup.config.auth.oidc.is_some();
    let health: Health = with_service(setup, async |client| client.request(Method::Get, "/health", &[]).await).await?;
    Ok(url.filter(|_| signs_in || !health.needs_tokens()))
}

/// Adds ymem to one client's settings.
fn install(home: &Path, target: Target, installation: &Installation, dry_run: bool) -> anyhow::Result<()> {
    let entry = target.entry(&installation.connection(target)?);
    let Some(file) = settings_file(target, home) else {
        return print_json(&json!({ "mcpServers": { NAME: entry } }));
    };
    let mut settings = Settings::open(&file)?;
    let place = place(target, &settings);
    let before = settings.value();
    for &key in CONNECTION_KEYS {
        settings.set(&[&place[..], &[key]].concat(), entry.get(key))?;
    }
    let hooks = Hooks::of(target, home).filter(|_| installation.hooks);
    let mut hook_settings = None;
    if let Some(hooks) = &hooks {
        let command = installation.hook_command(target, dry_run)?;
        hook_settings = set_hooks(hooks, Some(command.as_slice()), &mut settings)?;
    } else if installation.hooks {
        tell(format_args!(
            "{} has no hooks that ymem knows; its agent can call recall and remember itself.",
            target.name()
        ));
    }

    let token = installation.token.as_deref();
    let mut outcomes = Vec::new();
    if settings.value() == before {
        outcomes.push(format!("nothing to change in {}", file.display()));
    } else if dry_run {
        let text = format!("would set {} in {} to\n{:#}", place.join("."), file.display(), json!(entry));
        outcomes.push(token.map_or(text.clone(), |token| text.replace(token, "TOKEN")));
    } else {
        outcomes.push(save(&settings, token.is_some())?);
    }
    if dry_run {
        outcomes.extend(hooks.map(|hooks| format!("would register hooks in {}", hooks.file.display())));
    } else if let Some(hook_settings) = &hook_settings {
        outcomes.push(save(hook_settings, false)?);
    }
    if target == Target::Codex && installation.hooks {
        outcomes.push("Codex runs hooks only after you have trusted them: start it, and type /hooks".to_owned());
    }
    print_outcomes(target, &outcomes)
}

/// Takes ymem and its hooks out of one client's settings.
fn uninstall(home: &Path, target: Target, dry_run: bool) -> anyhow::Result<()> {
    let Some(file) = settings_file(target, home) else { return Ok(()) };
    let mut settings = Settings::open(&file)?;
    let place = place(target, &settings);
    let before = settings.value();
    let old_entry = settings.get(&place).to_string();
    settings.set(&place, None)?;
    let hook_settings = match Hooks::of(target, home) {
        Some(hooks) => set_hooks(&hooks, None, &mut settings)?,
        None => None,
    };

    let mut outcomes = Vec::new();
    if settings.value() == before {
        outcomes.push(format!("nothing to change in {}", file.display()));
    } else if dry_run {
        outcomes.push(format!("would remove {} from {}", place.join("."), file.display()));
    } else {
        outcomes.push(save(&settings, false)?);
    }
    if dry_run {
        outcomes.extend(hook_settings.map(|hooks| format!("would remove hooks from {}", hooks.file.display())));
    } else {
        let had_token_file = std::fs::remove_file(token_file(target)?).is_ok();
        if had_token_file || old_entry.contains("Bearer ") || old_entry.contains("YMEM_TOKEN") {
            let advice = "its token is still valid, and in the backup; end it with `ymem-config token revoke`";
            outcomes.push(advice.to_owned());
        }
        if let Some(hook_settings) = &hook_settings {
            outcomes.push(save(hook_settings, false)?);
        }
    }
    print_outcomes(target, &outcomes)
}

/// Sets the hooks in `settings`, or removes them if `command` is `None`. Some clients keep their hooks in another file.
/// If that one has changed, it is returned for the caller to save.
fn set_hooks(hooks: &Hooks, command: Option<&[String]>, settings: &mut Settings) -> anyhow::Result<Option<Settings>> {
    if hooks.file == settings.file {
        hooks.set(settings, command)?;
        return Ok(None);
    }
    let mut separate = Settings::open(&hooks.file)?;
    let before = separate.value();
    hooks.set(&mut separate, command)?;
    let is_changed = separate.value() != before;
    Ok(is_changed.then_some(separate))
}

fn save(settings: &Settings, secret: bool) -> anyhow::Result<String> {
    let kept = settings.save(secret)?.map(|backup| format!(", and kept the old one as {}", backup.display()));
    Ok(format!("wrote {}{}. Restart the client", settings.file.display(), kept.unwrap_or_default()))
}

fn print_outcomes(target: Target, outcomes: &[String]) -> anyhow::Result<()> {
    for outcome in outcomes {
        writeln!(std::io::stdout(), "{}: {outcome}", target.name())?;
    }
    Ok(())
}
