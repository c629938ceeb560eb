//! Where each service manager keeps its file, and its commands.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail};

use super::definition::{Definition, spellings};

const NAME: &str = "ymem";
const PACKAGED_UNIT: &str = "/usr/lib/systemd/system/ymem.service";

#[derive(Clone, Copy, PartialEq, Eq, Debug, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Manager {
    Systemd,
    Launchd,
    Windows,
}

impl Manager {
    pub const NATIVE: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::Launchd
    } else {
        Self::Systemd
    };
}

/// A program and its arguments.
pub type Step = Vec<String>;

#[derive(serde::Serialize)]
pub struct Installed {
    pub manager: Manager,
    pub system: bool,
    /// The file that defines the service. A Windows service has no such file, so there it only records
    /// the command line.
    pub file: PathBuf,
}

fn step(words: &[&str]) -> Step {
    words.iter().map(|word| (*word).to_owned()).collect()
}

pub fn carry_out(step: &Step) -> anyhow::Result<String> {
    let output = Command::new(&step[0]).args(&step[1..]).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {}", step[0]))?;
    if !output.status.success() {
        bail!(
            "`{}` failed: {}",
            step.join(" "),
            String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim()
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Installed {
    /// Returns the service at the usual location for this manager, whether or not it is installed.
    pub fn at(manager: Manager, system: bool) -> anyhow::Result<Self> {
        let home = || std::env::home_dir().context("there is no home folder; set HOME");
        let file = match (manager, system) {
            (Manager::Systemd, true) => "/etc/systemd/system/ymem.service".into(),
            (Manager::Systemd, false) => crate::clients::xdg_config(&home()?).join("systemd/user/ymem.service"),
            (Manager::Launchd, true) => "/Library/LaunchDaemons/ymem.plist".into(),
            (Manager::Launchd, false) => home()?.join("Library/LaunchAgents/ymem.plist"),
            (Manager::Windows, true) => ymem_config::home()?.join("service.txt"),
            (Manager::Windows, false) => ymem_config::home()?.join("task.xml"),
        };
        Ok(Self { manager, system, file })
    }

    pub fn packaged() -> Self {
        Self { manager: Manager::Systemd, system: true, file: PACKAGED_UNIT.into() }
    }

    /// The service that runs this config, whether or not its manager is running.
    pub fn find(config: &Path) -> Option<Self> {
        let own = [false, true].into_iter().filter_map(|system| Self::at(Manager::NATIVE, system).ok());
        own.chain([Self::packaged()]).find(|service| service.serves(config))
    }

    /// Like `find`, but returns `None` if the service manager is not running, as in a container.
    pub fn serving(config: &Path) -> Option<Self> {
        Self::find(config).filter(Self::has_manager)
    }

    pub fn has_manager(&self) -> bool {
        self.manager != Manager::Systemd || carry_out(&self.systemctl(&["show-environment"])).is_ok()
    }

    pub fn serves(&self, config: &Path) -> bool {
        let text = ymem_config::read_text(&self.file).ok().flatten().unwrap_or_default();
        let is_named = |path: &String| {
            text.split(path.as_str())
                .zip(text.split(path.as_str()).skip(1))
                .any(|(before, after)| before.ends_with([' ', '"', '>']) && after.starts_with(['\n', '"', '<']))
        };
        spellings(&config.to_string_lossy()).iter().any(is_named)
    }

    pub fn text(&self, definition: &Definition) -> anyhow::Result<String> {
        match (self.manager, self.system) {
            (Manager::Systemd, _) => definition.unit(),
            (Manager::Launchd, _) => definition.plist(),
            (Manager::Windows, true) => definition.command_line(),
            (Manager::Windows, false) => definition.task(),
        }
    }

    fn systemctl(&self, words: &[&str]) -> Step {
        step(&[&["systemctl"][..], if self.system { &[] } else { &["--user"] }, words].concat())
    }

    fn launchctl(&self, verb: &str) -> Step {
        #[cfg(unix)]
        let session = format!("gui/{}", nix::unistd::getuid());
        #[cfg(not(unix))]
        let session = "gui/501".to_owned();
        let domain = if self.system { "system" } else { &session };
        match verb {
            "bootstrap" => step(&["launchctl", verb, domain, &self.file.to_string_lossy()]),
            _ => step(&["launchctl", verb, &format!("{domain}/{NAME}")]),
        }
    }

    /// Returns the commands that register and start the service, to be run after its file is written.
    pub fn install_steps(&self, definition: &Definition) -> anyhow::Result<Vec<Step>> {
        Ok(match (self.manager, self.system) {
            (Manager::Systemd, _) => {
                vec![self.systemctl(&["daemon-reload"]), self.systemctl(&["enable", "--now", NAME])]
            }
            (Manager::Launchd, _) => vec![self.launchctl("bootstrap")],
            (Manager::Windows, true) => vec![
                step(&["sc.exe", "create", NAME, "binPath=", &definition.command_line()?, "start=", "delayed-auto"]),
                step(&["sc.exe", "failure", NAME, "reset=", "86400", "actions=", "restart/5000"]),
                self.start_step(),
            ],
            (Manager::Windows, false) => {
                vec![
                    step(&["schtasks", "/Create", "/F", "/TN", NAME, "/XML", &self.file.to_string_lossy()]),
                    self.start_step(),
                ]
            }
        })
    }

    pub fn uninstall_step(&self) -> Step {
        match (self.manager, self.system) {
            (Manager::Systemd, _) => self.systemctl(&["disable", "--now", NAME]),
            (Manager::Launchd, _) => self.launchctl("bootout"),
            (Manager::Windows, true) => step(&["sc.exe", "delete", NAME]),
            (Manager::Windows, false) => step(&["schtasks", "/Delete", "/F", "/TN", NAME]),
        }
    }

    fn start_step(&self) -> Step {
        match (self.manager, self.system) {
            (Manager::Systemd, _) => self.systemctl(&["start", NAME]),
            (Manager::Launchd, _) => self.launchctl("kickstart"),
            (Manager::Windows, true) => step(&["sc.exe", "start", NAME]),
            (Manager::Windows, false) => step(&["schtasks", "/Run", "/TN", NAME]),
        }
    }

    pub fn start(&self) -> anyhow::Result<()> {
        carry_out(&self.start_step()).map(drop)
    }

    /// Tells systemd to stop the service, after the server has exited. Otherwise systemd would keep retrying a server
    /// that fails to start.
    pub fn stop(&self) -> anyhow::Result<()> {
        if self.manager == Manager::Systemd { carry_out(&self.systemctl(&["stop", NAME])).map(drop) } else { Ok(()) }
    }

    /// Returns whether the service is enabled. A package installs its systemd unit without enabling it, so the file
    /// alone does not tell.
    pub fn starts_by_itself(&self) -> bool {
        self.manager != Manager::Systemd || carry_out(&self.systemctl(&["is-enabled", NAME])).is_ok()
    }

    pub fn journal(&self, follow: bool, lines: usize) -> anyhow::Result<()> {
        let mut command = Command::new("journalctl");
        command.args([
            "--no-pager",
            if self.system { "--unit" } else { "--user-unit" },
            NAME,
            "--lines",
            &lines.to_string(),
        ]);
        let status = command.args(follow.then_some("--follow")).status().context("cannot run journalctl")?;
        if status.success() { Ok(()) } else { bail!("journalctl failed; try it with sudo") }
    }
}
