//! Where a service's settings come from: a config file, or folders named on the command line.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use ymem_backend::real_path_without_blocking;
use ymem_config::{Config, ConfigError, DEFAULT_POLL_SECONDS, Draft, SourceName, Tls, comparable};
use ymem_model::Role;
use ymem_store::{DataDir, Version};

/// Where the state of servers without a config is, within ymem's home folder.
const FOLDERS: &str = "folders";

#[derive(Clone)]
pub struct Setup {
    pub config: Config,
    /// The config file, which is followed while the service runs. `None` for folders from the command line.
    pub file: Option<PathBuf>,
}

impl Setup {
    /// `None` if there is no such file.
    pub fn from_file(file: &Path) -> Result<Option<Self>, ConfigError> {
        let Some(text) = ymem_config::read_text(file)? else { return Ok(None) };
        let config = ymem_config::parse_config(&text, file)?;
        check_config(&config)?;
        Ok(Some(Self { config, file: Some(file.to_owned()) }))
    }

    /// As `from_file`, for a command that only queries. If the file is invalid but a server is running on its data
    /// folder, the command still reaches that server.
    pub fn for_asking(file: &Path) -> Result<Option<Self>, ConfigError> {
        Self::from_file(file).or_else(|error| match ymem_config::defaults_with_data_dir_of(file) {
            Some(config) if DataDir::is_owned(&config.data_dir) => {
                Ok(Some(Self { config, file: Some(file.to_owned()) }))
            }
            _ => Err(error),
        })
    }

    /// Creates a missing config, with one writable source beside it.
    pub fn from_file_or_first_run(file: &Path) -> Result<Self, ConfigError> {
        if let Some(setup) = Self::from_file(file)? {
            return Ok(setup);
        }
        let draft = Draft::open(file)?;
        // Another process may have created it while this one waited for the lock.
        if let Some(setup) = Self::from_file(file)? {
            return Ok(setup);
        }
        let dir = file.with_file_name("memory");
        std::fs::create_dir_all(&dir).map_err(|cause| ConfigError::Io { action: "create", file: dir, cause })?;
        draft.add_source(
            &json!({ "name": "memory", "dir": "memory", "writable": true, "memory": true, "description": "What agents remember" }),
        );
        Ok(Self { config: draft.save(check_config)?, file: Some(file.to_owned()) })
    }

    /// Each folder is a source named after itself. The state is keyed by the set of folders.
    pub fn from_dirs(dirs: &[PathBuf], writable: bool) -> Result<Self, ConfigError> {
        let dirs: Vec<PathBuf> = dirs.iter().map(|dir| ymem_config::absolute(dir, Path::new(""))).collect();
        let mut taken = Vec::new();
        let mut sources = Vec::new();
        let mut key = Vec::new();
        for dir in &dirs {
            let text = dir
                .to_str()
                .ok_or_else(|| ConfigError::Refused(format!("{dir:?} is not a UTF-8 path; rename it or link to it")))?;
            let name = source_name_for(dir, &taken);
            taken.push(name.to_lowercase());
            sources.push(json!({ "name": name, "dir": text, "writable": writable }));
            key.push(text);
        }
        Self::without_file(sources, key)
    }

    /// The setup of each server that is running as `ymem serve DIR…` or `ymem stdio DIR…`.
    pub fn of_running_servers() -> Vec<Self> {
        let states = ymem_config::home().ok().and_then(|home| std::fs::read_dir(home.join(FOLDERS)).ok());
        let mut states: Vec<PathBuf> = states.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        states.sort();
        let running = |state: &PathBuf| {
            let owner =
                DataDir::owner(state).filter(|owner| owner.role != Role::Command && DataDir::is_owned(state))?;
            Self::from_dirs(&owner.folders, false).ok().filter(|setup| setup.config.data_dir == *state)
        };
        states.iter().filter_map(running).collect()
    }

    /// The setup for a project's own memory. No settings or state are kept in its folder, which is part of a checkout.
    pub fn for_project(store: &Path) -> Result<Self, ConfigError> {
        let dir =
            store.to_str().ok_or_else(|| ConfigError::Refused(format!("{store:?} is not a UTF-8 path; rename it")))?;
        Self::without_file(vec![json!({ "name": "project", "dir": dir, "memory": true })], vec![dir, "project"])
    }

    fn without_file(sources: Vec<Value>, mut key: Vec<&str>) -> Result<Self, ConfigError> {
        key.sort_unstable();
        let state = ymem_config::home()?.join(FOLDERS).join(&Version::of(key.join("\0").as_bytes()).to_string()[..12]);
        let mut config =
            ymem_config::parse_config(&json!({ "sources": sources }).to_string(), Path::new("the command line"))?;
        config.data_dir = state;
        check_config(&config)?;
        Ok(Self { config, file: None })
    }
}

/// A source name like the folder's own. It gets a number if it is among the `taken` ones, which are in lower case.
fn source_name_for(dir: &Path, taken: &[String]) -> String {
    const ROOM_FOR_NUMBER: usize = 4;
    let folder = ymem_config::folder_name(dir);
    let allowed = folder.chars().map(|c| if SourceName::allows(c) { c } else { '-' });
    let shortened: String = allowed.take(SourceName::MAX_CHARS - ROOM_FOR_NUMBER).collect();
    let base = Some(shortened.trim_matches('-')).filter(|name| !name.is_empty()).unwrap_or("folder");
    let mut names = (1..).map(|n| if n == 1 { base.to_owned() } else { format!("{base}-{n}") });
    names.find(|name| !taken.contains(&name.to_lowercase())).unwrap_or_default()
}

/// The checks that need the file system. None of them can hang.
pub fn check_config(config: &Config) -> Result<(), ConfigError> {
    config.check_overlap(real_path_without_blocking)?;
    config.tls.as_ref().map(Tls::load).transpose().map_err(ConfigError::Refused)?;
    let is_no_folder = match std::fs::metadata(&config.data_dir) {
        Ok(meta) => !meta.is_dir(),
        Err(error) => error.kind() == std::io::ErrorKind::NotADirectory,
    };
    if is_no_folder {
        return Err(ConfigError::Refused(format!(
            "data_dir ({}) is not a folder; choose one on a local disk",
            config.data_dir.display()
        )));
    }
    let data_dir = comparable(&real_path_without_blocking(&config.data_dir));
    let is_inside = |dir: &Path| comparable(&real_path_without_blocking(dir)).starts_with(&data_dir);
    match config.sources.iter().find(|source| source.address.dir().is_some_and(is_inside)) {
        Some(source) => Err(ConfigError::Refused(format!(
            "source \"{}\" is inside the data folder ({}), which is never indexed; set data_dir to another place",
            source.name,
            config.data_dir.display()
        ))),
        None => Ok(()),
    }
}

/// Every setting with its default filled in, as a config file would hold it.
pub fn effective_settings(config: &Config) -> Map<String, Value> {
    let Ok(Value::Object(mut settings)) = serde_json::to_value(config) else { return Map::new() };
    settings["poll_interval"] = config.poll_interval.unwrap_or(DEFAULT_POLL_SECONDS).into();
    let sources = settings["sources"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut);
    for source in sources.filter(|source| source.contains_key("server")) {
        source.retain(|key, _| ymem_config::Remote::takes_key(key));
    }
    settings["extensions"] = ymem_sync::extensions(config).iter().map(|extension| format!(".{extension}")).collect();
    settings
}
