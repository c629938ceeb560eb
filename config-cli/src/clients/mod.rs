//! `ymem-config client`.

pub(crate) mod entries;
mod hooks;
mod places;
mod settings;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::ValueEnum;
use serde_json::{Map, Value, json};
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
            let way = Way::choose(file, connection, hooks).await?;
            each(&home, &targets, |target| change(&home, target, Some(&way), targets.dry_run))
        }
        ClientCommand::Uninstall(targets) => {
            each(&home, &targets, |target| change(&home, target, None, targets.dry_run))
        }
    }
}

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
        (target.name(), is_found(target, home), installed, file)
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
        writeln!(
            std::io::stdout(),
            "{name:14}  {state:8}  {}",
            file.map_or("prints the entry".to_owned(), |file| file.display().to_string())
        )?;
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
struct Way {
    url: Option<String>,
    token: Option<String>,
    agent: Option<AgentId>,
    stdio: bool,
    hooks: bool,
    config: String,
}

impl Way {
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

/// Adds ymem to one client's settings, or removes it if `way` is `None`.
fn change(home: &Path, target: Target, way: Option<&Way>, dry_run: bool) -> anyhow::Result<()> {
    let entry: Option<Map<String, Value>> =
        way.map(|way| way.connection(target)).transpose()?.map(|connection| target.entry(&connection));
    let Some(file) = settings_file(target, home) else {
        return entry.map_or(Ok(()), |entry| print_json(&json!({ "mcpServers": { NAME: entry } })));
    };
    let mut settings = Settings::open(&file)?;
    let place = place(target, &settings);
    let before = settings.value();
    match &entry {
        Some(entry) => {
            CONNECTION_KEYS.iter().try_for_each(|key| settings.set(&[&place[..], &[key]].concat(), entry.get(*key)))?
        }
        None => settings.set(&place, None)?,
    }
    let token = way.and_then(|way| way.token.as_deref());
    let has_hooks = way.is_none_or(|way| way.hooks);
    let hooks = Hooks::of(target, home).filter(|_| has_hooks);
    let mut apart = None;
    if let Some(hooks) = &hooks {
        let command = way.map(|way| way.hook_command(target, dry_run)).transpose()?;
        let own = if hooks.file == file { &mut settings } else { apart.insert(Settings::open(&hooks.file)?) };
        let before = own.value();
        hooks.set(own, command.as_deref())?;
        let is_changed = own.value() != before;
        apart.take_if(|_| !is_changed);
    } else if way.is_some_and(|way| way.hooks) {
        tell(format_args!(
            "{} has no hooks that ymem knows; its agent can call recall and remember itself.",
            target.name()
        ));
    }
    let shown = file.display();
    let mut outcomes = vec![match &entry {
        _ if settings.value() == before => format!("nothing to change in {shown}"),
        None if dry_run => format!("would remove {} from {shown}", place.join(".")),
        Some(entry) if dry_run => {
            let text = format!("would set {} in {shown} to\n{:#}", place.join("."), json!(entry));
            token.map_or(text.clone(), |token| text.replace(token, "TOKEN"))
        }
        _ => save(&settings, &file, token.is_some())?,
    }];
    if way.is_none() && !dry_run {
        let had_file = std::fs::remove_file(token_file(target)?).is_ok();
        let entry = place.iter().fold(&before, |value, key| &value[key]).to_string();
        let had_token = had_file || entry.contains("Bearer ") || entry.contains("YMEM_TOKEN");
        if had_token {
            outcomes.push({
                "its token is still valid, and in the backup; end it with `ymem-config token revoke`".to_owned()
            });
        }
    }
    match (hooks, apart) {
        (Some(hooks), _) if dry_run && way.is_some() => {
            outcomes.push(format!("would register hooks in {}", hooks.file.display()))
        }
        (Some(hooks), Some(apart)) if !dry_run => outcomes.push(save(&apart, &hooks.file, false)?),
        _ => {}
    }
    if target == Target::Codex && way.is_some_and(|way| way.hooks) {
        outcomes.push("Codex runs hooks only after you have trusted them: start it, and type /hooks".to_owned());
    }
    Ok(outcomes.iter().try_for_each(|outcome| writeln!(std::io::stdout(), "{}: {outcome}", target.name()))?)
}

fn save(settings: &Settings, file: &Path, secret: bool) -> anyhow::Result<String> {
    let kept = settings.save(secret)?.map(|backup| format!(", and kept the old one as {}", backup.display()));
    Ok(format!("wrote {}{}. Restart the client", file.display(), kept.unwrap_or_default()))
}
