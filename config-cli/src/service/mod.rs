//! `ymem-config service`.

mod definition;
pub mod manager;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde_json::json;
use ymem_cli::program::{print_json, tell};
use ymem_config::{Config, WindowsRoot};
use ymem_service::Setup;

use self::definition::Definition;
pub use self::manager::{Installed, Manager};
use self::manager::{Step, carry_out};
use crate::args::{ServiceCommand, ServiceOptions};
use crate::{load, server, server_program};

pub async fn run(file: &Path, command: ServiceCommand, json: bool) -> anyhow::Result<()> {
    match command {
        ServiceCommand::Install(options) => install(file, &options).await,
        ServiceCommand::Uninstall(options) => uninstall(file, &options).await,
        ServiceCommand::Status => status(file, json).await,
    }
}

fn chosen(file: &Path, options: &ServiceOptions) -> anyhow::Result<Installed> {
    #[cfg(unix)]
    let system = options.system || (nix::unistd::geteuid().is_root() && options.manager != Some(Manager::Windows));
    #[cfg(not(unix))]
    let system = options.system;
    let found = Installed::find(file).filter(|found| options.manager.is_none() && (found.system || !options.system));
    found.map_or_else(|| Installed::at(options.manager.unwrap_or(Manager::NATIVE), system), Ok)
}

/// Returns the user who owns the data folder, or else the config. The service runs as that user, even
/// when root installs it.
#[cfg(unix)]
fn owner(file: &Path, config: &Config) -> String {
    use nix::unistd::{Uid, User, geteuid};
    let meta = std::fs::metadata(&config.data_dir).or_else(|_| std::fs::metadata(file));
    let uid = meta.map_or_else(|_| geteuid(), |meta| Uid::from_raw(std::os::unix::fs::MetadataExt::uid(&meta)));
    User::from_uid(uid).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
}

#[cfg(not(unix))]
fn owner(_: &Path, _: &Config) -> String {
    ["USERDOMAIN", "USERNAME"].map(|name| std::env::var(name).unwrap_or_default()).join("\\")
}

fn show(steps: &[Step]) -> anyhow::Result<()> {
    let quoted = |word: &String| if word.contains(' ') { format!("{word:?}") } else { word.clone() };
    Ok(steps.iter().try_for_each(|step| {
        writeln!(std::io::stderr(), "Would run: {}", step.iter().map(quoted).collect::<Vec<_>>().join(" "))
    })?)
}

async fn install(file: &Path, options: &ServiceOptions) -> anyhow::Result<()> {
    let service = chosen(file, options)?;
    ensure!(
        options.dry_run || service.has_manager(),
        "systemd is not running for this user; run this with sudo and --config for a system service, or use `ymem-config start`"
    );
    let setup = match Setup::from_file(file)? {
        None if options.dry_run => Setup { config: ymem_config::parse_config("{}", file)?, file: None },
        _ => Setup::from_file_or_first_run(file)?,
    };
    let config = setup.config.clone();
    let log = server::log_file(&setup.config.data_dir);
    let definition = Definition {
        program: server_program()?,
        config: file.to_owned(),
        log,
        user: owner(file, &config),
        system: service.system,
    };
    let text = service.text(&definition)?;
    let steps = service.install_steps(&definition)?;
    if service.manager == Manager::Windows && service.system {
        let on_drive = |dir: &Path| matches!(WindowsRoot::of(&dir.to_string_lossy()), Some(WindowsRoot::Drive(letter)) if letter != 'C');
        for source in config.sources.iter().filter(|source| source.address.dir().is_some_and(on_drive)) {
            tell(format_args!(
                r"Warning: a service cannot see mapped drives; if source {} is on one, give it as \\server\share.",
                source.name
            ));
        }
    }
    if options.dry_run {
        tell(format_args!("Would write {}:", service.file.display()));
        std::io::stdout().write_all(text.as_bytes())?;
        return show(&steps);
    }
    if service.file.try_exists()? && !service.serves(file) {
        bail!("{} runs another config; uninstall that one first, with its --config", service.file.display());
    }
    server::ask_to_stop(setup).await?;
    if service.serves(file) {
        // This may fail, because the service's file can exist without the manager having loaded it.
        let _ = carry_out(&service.uninstall_step());
    }
    if service.file != Installed::packaged().file {
        write(&service, &text)
            .with_context(|| format!("cannot write {}; a system service needs sudo", service.file.display()))?;
    }
    steps.iter().try_for_each(|step| carry_out(step).map(drop))?;
    if service.manager == Manager::Systemd
        && !service.system
        && carry_out(&["loginctl", "enable-linger"].map(str::to_owned).to_vec()).is_err()
    {
        tell(format_args!(
            "Warning: it will run only while you are logged in, until you run `sudo loginctl enable-linger {}`.",
            definition.user
        ));
    }
    writeln!(std::io::stdout(), "Installed {}.", service.file.display())?;
    server::await_start(&config.data_dir, None).await
}

fn write(service: &Installed, text: &str) -> std::io::Result<()> {
    service.file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    // The Task Scheduler reads UTF-16.
    let wide = || format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(&service.file, if service.manager == Manager::Windows { wide() } else { text.as_bytes().to_vec() })
}

async fn uninstall(file: &Path, options: &ServiceOptions) -> anyhow::Result<()> {
    let service = chosen(file, options)?;
    if options.dry_run {
        return show(&[service.uninstall_step()]);
    }
    if !service.serves(file) {
        return Ok(writeln!(std::io::stdout(), "No service is installed for {}.", file.display())?);
    }
    if let Ok(setup) = load(file) {
        server::ask_to_stop(setup).await?;
    }
    if let Err(error) = carry_out(&service.uninstall_step()) {
        tell(format_args!("Warning: {error:#}"));
    }
    if service.file != Installed::packaged().file {
        std::fs::remove_file(&service.file)
            .with_context(|| format!("cannot remove {}; a system service needs sudo", service.file.display()))?;
    }
    Ok(writeln!(std::io::stdout(), "The service is uninstalled. The config and the data are untouched.")?)
}

async fn status(file: &Path, json: bool) -> anyhow::Result<()> {
    let service = Installed::find(file);
    let enabled = service.as_ref().is_some_and(Installed::starts_by_itself);
    let running = match Setup::for_asking(file)? {
        Some(setup) => server::running(&setup.config.data_dir).await.is_some(),
        None => false,
    };
    if json {
        return print_json(
            &json!({ "installed": service.is_some(), "enabled": enabled, "running": running, "service": service }),
        );
    }
    let installed = match &service {
        Some(service) if enabled => format!("Installed as {}, and starts by itself.", service.file.display()),
        Some(service) => {
            format!("{} is there but not enabled; run `ymem-config service install`.", service.file.display())
        }
        None => "Not installed; run `ymem-config service install`.".to_owned(),
    };
    Ok(writeln!(std::io::stdout(), "{installed} The server is {}running.", if running { "" } else { "not " })?)
}
