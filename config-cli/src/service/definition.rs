//! Generates the service file for each service manager, from the templates in `deploy/`.

use std::path::PathBuf;

use anyhow::{Context, ensure};

const UNIT: &str = include_str!("../../../deploy/ymem.service");
const PLIST: &str = include_str!("../../../deploy/ymem.plist");
const TASK: &str = include_str!("../../../deploy/ymem-task.xml");

/// What to run, and as whom.
pub struct Definition {
    pub program: PathBuf,
    pub config: PathBuf,
    pub log: PathBuf,
    pub user: String,
    pub system: bool,
}

/// Returns a path as it is escaped in a systemd unit and in XML. This is used to tell which config an
/// installed service runs.
pub fn spellings(path: &str) -> [String; 2] {
    [systemd_word(path), xml(path)]
}

fn systemd_word(word: &str) -> String {
    let escaped = word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%").replace('$', "$$");
    if escaped == word && !word.contains([' ', '\'', ';']) { escaped } else { format!("\"{escaped}\"") }
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Definition {
    fn paths(&self) -> anyhow::Result<[&str; 3]> {
        let mut texts = [""; 3];
        for (text, path) in texts.iter_mut().zip([&self.program, &self.config, &self.log]) {
            *text = path.to_str().with_context(|| format!("{path:?} is not UTF-8; move it"))?;
            ensure!(!text.contains(char::is_control), "{path:?} has a control character; move it");
        }
        Ok(texts)
    }

    pub fn unit(&self) -> anyhow::Result<String> {
        let [program, config, _] = self.paths()?;
        // systemd takes this path unquoted, as a glob.
        let environment = self.config.with_file_name("environment").to_string_lossy().replace('%', "%%");
        let environment =
            ["\\", "*", "?", "["].iter().fold(environment, |path, mark| path.replace(mark, &format!("\\{mark}")));
        // Leave the "# System" blocks out of a user unit, since `systemd --user` cannot change users or
        // set up most of the sandbox.
        let blocks = UNIT.split_inclusive("\n\n").filter(|block| self.system || !block.starts_with("# System"));
        let rewritten = blocks.flat_map(str::lines).map(|line| match line.split_once('=') {
            Some(("ExecStart", _)) => format!(
                "ExecStart={} serve --config {}\n",
                systemd_word(program).replace("$$", "$"),
                systemd_word(config)
            ),
            Some(("EnvironmentFile", _)) => format!("EnvironmentFile=-{environment}\n"),
            Some(("User", _)) => format!("User={}\n", self.user.replace('%', "%%")),
            // Root needs these capabilities to access other users' folders.
            Some(("CapabilityBoundingSet", _)) if self.user == "root" => {
                "CapabilityBoundingSet=CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_NET_BIND_SERVICE\n".to_owned()
            }
            Some(("WantedBy", _)) if !self.system => "WantedBy=default.target\n".to_owned(),
            Some(("Wants" | "After", _)) if !self.system => String::new(),
            _ => format!("{line}\n"),
        });
        Ok(rewritten.collect())
    }

    pub fn plist(&self) -> anyhow::Result<String> {
        let [program, config, log] = self.paths()?;
        let lines = PLIST.lines().filter(|line| self.system || !line.contains("UserName"));
        let places = [
            ("/usr/local/bin/ymem", program),
            ("/etc/ymem/config.json", config),
            ("/var/lib/ymem/data/server.log", log),
            ("_ymem", &self.user),
        ];
        Ok(lines.map(|line| fill(line, &places)).collect())
    }

    pub fn task(&self) -> anyhow::Result<String> {
        let [program, ..] = self.paths()?;
        let program = format!("\"{program}\"");
        let arguments = format!("{} --no-console", self.windows_arguments()?);
        let places = [
            ("ymem.exe", program.as_str()),
            (r"serve --log %USERPROFILE%\.ymem\data\server.log --no-console", &arguments),
            (r"DOMAIN\user", &self.user),
        ];
        Ok(TASK.lines().map(|line| fill(line, &places)).collect())
    }

    /// The command line of a Windows service.
    pub fn command_line(&self) -> anyhow::Result<String> {
        let [program, ..] = self.paths()?;
        Ok(format!("\"{program}\" {} --windows-service", self.windows_arguments()?))
    }

    /// Paths on Windows cannot contain a double quote, so they need no escaping.
    fn windows_arguments(&self) -> anyhow::Result<String> {
        let [_, config, log] = self.paths()?;
        Ok(format!("serve --config \"{config}\" --log \"{log}\""))
    }
}

/// If the line's XML element holds one of the template's example values in `places`, replaces it with the real value.
fn fill(line: &str, places: &[(&str, &str)]) -> String {
    let filled = places.iter().find_map(|(example, own)| {
        let (before, after) = line.split_once(&format!(">{example}<"))?;
        Some(format!("{before}>{}<{after}\n", xml(own)))
    });
    filled.unwrap_or_else(|| format!("{line}\n"))
}
