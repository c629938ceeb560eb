//! A scratch home folder with sources and a config.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{FileServer, Server, Via, put_on_cluster};

const NOBODY: u32 = 65_534;

pub struct Site {
    /// Serves the home folder, if the sources are reached by their addresses.
    pub nas: Option<FileServer>,
    home: tempfile::TempDir,
    unprivileged: bool,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn fails_with(&self, words: &[&str]) {
        assert!(self.code == 2 && words.iter().all(|word| self.stderr.contains(word)), "expected {words:?}: {self:?}");
    }
}

/// `YMEM_TEST_PROGRAMS` names a folder with another build of both programs, to run in place of this one.
fn program_path(name: &str) -> PathBuf {
    let built = Path::new(env!("CARGO_BIN_EXE_ymem")).parent().unwrap();
    std::env::var_os("YMEM_TEST_PROGRAMS").map_or_else(|| built.to_owned(), PathBuf::from).join(name)
}

pub fn set_mtime(file: &Path, time: SystemTime) {
    File::open(file).unwrap().set_modified(time).unwrap();
}

impl Site {
    pub fn empty() -> Self {
        Self { nas: None, home: tempfile::Builder::new().prefix("ymem-test-").tempdir().unwrap(), unprivileged: false }
    }

    /// Writes the files, and a config with a writable source for each top folder.
    pub fn with(files: &[(&str, &str)]) -> Self {
        Self::via(Via::Folder, files)
    }

    /// As `with`, for sources that are reached in this way.
    pub fn via(via: Via, files: &[(&str, &str)]) -> Self {
        let mut site = Self::empty();
        site.nas = (via != Via::Folder).then(|| FileServer::start(via, site.home.path(), ""));
        let mut names: Vec<&str> = files.iter().map(|(path, _)| path.split('/').next().unwrap()).collect();
        names.dedup();
        files.iter().for_each(|(path, text)| site.write(path, text));
        site.configure(json!({ "sources": names.iter().map(|name| site.source(name)).collect::<Vec<_>>() }));
        site
    }

    /// With one memory source, `mem`.
    pub fn with_memory() -> Self {
        let site = Self::empty();
        fs::create_dir(site.path("mem")).unwrap();
        site.configure(json!({ "sources": [{ "name": "mem", "dir": site.path("mem"), "memory": true }] }));
        site
    }

    /// Every file below a folder, with its bytes and mtime.
    pub fn contents(&self, relative: &str) -> Vec<(String, Vec<u8>, SystemTime)> {
        let read = |path: String| {
            let file = self.path(relative).join(&path);
            (path, fs::read(&file).unwrap(), file.metadata().unwrap().modified().unwrap())
        };
        self.tree(relative).into_iter().map(read).collect()
    }

    pub fn source(&self, name: &str) -> Value {
        self.nas.as_ref().map_or_else(|| json!({ "name": name, "dir": self.path(name) }), |nas| nas.source(name))
    }

    /// As `source`, with more keys.
    pub fn source_with(&self, name: &str, keys: Value) -> Value {
        let mut source = self.source(name);
        source.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        source
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    pub fn config_file(&self) -> PathBuf {
        self.path(".ymem/config.json")
    }

    /// Sets top-level keys of the config. Polling is off unless it is set, so that tests decide when to scan.
    pub fn configure(&self, keys: Value) -> &Self {
        let existing = fs::read(self.config_file()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut config: Value = existing.unwrap_or_else(|| json!({ "port": 0, "poll_interval": 0 }));
        config.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        // This runs any test on a cluster.
        if let Ok(settings) = std::env::var("YMEM_TEST_OPENSEARCH") {
            put_on_cluster(&mut config, serde_json::from_str(&settings).unwrap());
        }
        self.write(".ymem/config.next", format!("{config:#}"));
        fs::rename(self.path(".ymem/config.next"), self.config_file()).unwrap();
        self
    }

    /// Each file is a second newer than the last, and all are too old for the recency bonus or a second read.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        static CLOCK: AtomicU64 = AtomicU64::new(1_600_000_000);
        let file = self.path(relative);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content).unwrap();
        set_mtime(&file, UNIX_EPOCH + Duration::from_secs(CLOCK.fetch_add(1, Ordering::Relaxed)));
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Every file below a folder, hidden ones too, relative to it.
    pub fn tree(&self, relative: &str) -> Vec<String> {
        let (root, mut found) = (self.path(relative), Vec::new());
        let mut folders = vec![root.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().flatten() {
                match entry.file_type().unwrap().is_dir() {
                    true => folders.push(entry.path()),
                    false => found.push(entry.path().strip_prefix(&root).unwrap().to_string_lossy().into_owned()),
                }
            }
        }
        found.sort();
        found
    }

    /// Makes permissions count: under root, the programs run as another user from now on.
    pub fn drop_privileges(&mut self) {
        if rustix::process::geteuid().is_root() {
            // Not by this process: a fork in another test would hold the copy open, and it could not be run.
            Self::run(Command::new("cp").args(["ymem", "ymem-config"].map(program_path)).arg(self.home.path())).ok();
            assert!(
                Command::new("chown")
                    .args(["-Rh", &format!("{NOBODY}:{NOBODY}")])
                    .arg(self.home.path())
                    .status()
                    .unwrap()
                    .success()
            );
            self.unprivileged = true;
        }
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .env("HOME", self.home.path())
            .env("TZ", "Asia/Shanghai")
            .current_dir(self.home.path())
            .stdin(Stdio::null());
        for name in [
            "YMEM_CONFIG",
            "MEMORY_CONFIG",
            "YMEM_AGENT_ID",
            "YOTTA_AGENT_ID",
            "YMEM_TOKEN",
            "YMEM_LOG",
            "XDG_CONFIG_HOME",
            "XDG_CACHE_HOME",
            "HF_HOME",
            "HF_HUB_CACHE",
            "YMEM_API_KEY",
            "CODEX_HOME",
            "CLAUDE_CONFIG_DIR",
            "GEMINI_CLI_HOME",
            "QWEN_HOME",
        ] {
            command.env_remove(name);
        }
        if self.unprivileged {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn program(&self) -> Command {
        self.command(if self.unprivileged { self.path("ymem") } else { program_path("ymem") })
    }

    pub fn ymem(&self, arguments: &[&str]) -> Output {
        Self::run(self.program().args(arguments))
    }

    pub fn admin(&self, arguments: &[&str]) -> Output {
        Self::run(self.admin_program().args(arguments))
    }

    pub fn admin_program(&self) -> Command {
        self.command(if self.unprivileged { self.path("ymem-config") } else { program_path("ymem-config") })
    }

    /// Issues a token, given the agent and any options.
    #[track_caller]
    pub fn token(&self, options: &str) -> String {
        let arguments: Vec<&str> = ["token", "new", "--agent"].into_iter().chain(options.split(' ')).collect();
        self.admin(&arguments).ok().stdout.trim_end().to_owned()
    }

    pub fn run(command: &mut Command) -> Output {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Output { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    pub fn run_with_input(command: &mut Command, input: &str) -> Output {
        let mut file = tempfile::tempfile().unwrap();
        std::io::Write::write_all(&mut file, input.as_bytes()).and_then(|()| std::io::Seek::rewind(&mut file)).unwrap();
        Self::run(command.stdin(file))
    }

    /// Returns as soon as the port is open.
    pub fn start(&self, arguments: &[&str]) -> Server {
        Server::start(self.program().arg("serve").args(arguments), &self.path("server.log"))
    }

    /// Returns when every source has been scanned.
    pub fn serve(&self) -> Server {
        self.start(&[]).settled()
    }
}
