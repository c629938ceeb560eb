//! Where the config and the state live.

use std::path::{Component, Path, PathBuf};

use crate::ConfigError;

/// The config file that the distribution package and a system service use.
pub const SYSTEM_CONFIG: &str = "/etc/ymem/config.json";

/// `~/.ymem`.
pub fn home() -> Result<PathBuf, ConfigError> {
    let home = std::env::home_dir().filter(|home| home.is_absolute());
    Ok(home
        .ok_or_else(|| ConfigError::Refused("there is no home folder; set HOME, or pass --config".to_owned()))?
        .join(".ymem"))
}

/// Returns the config file to use, which need not exist. The order is `flag`, `YMEM_CONFIG`, `MEMORY_CONFIG`, and then
/// `~/.ymem/config.json`. If that last file is missing, myMemory's config or the system's is used if it is readable.
pub fn locate(flag: Option<&Path>) -> Result<PathBuf, ConfigError> {
    let from_env =
        || ["YMEM_CONFIG", "MEMORY_CONFIG"].into_iter().filter_map(std::env::var_os).find(|value| !value.is_empty());
    if let Some(file) = flag.map(Path::to_owned).or_else(|| from_env().map(PathBuf::from)) {
        return Ok(absolute(&file, Path::new("")));
    }
    let home = home()?;
    let own = home.join("config.json");
    let inherited = home.with_file_name(".myMemory").join("config.json");
    let is_readable = |file: &PathBuf| std::fs::File::open(file).is_ok();
    let other = [inherited, SYSTEM_CONFIG.into()].into_iter().find(is_readable);
    Ok(other.filter(|_| !own.try_exists().unwrap_or(false)).unwrap_or(own))
}

/// Makes `path` absolute without touching the disk. It expands `~`, joins a relative path to `base` and then to the
/// working folder, and resolves `.` and `..`.
pub fn absolute(path: &Path, base: &Path) -> PathBuf {
    let joined = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ if cfg!(windows) => base.join(crate::windows_path::with_root(&path.to_string_lossy())),
        _ => base.join(path),
    };
    let mut clean = PathBuf::new();
    for component in std::path::absolute(&joined).unwrap_or(joined).components() {
        match component {
            Component::ParentDir => drop(clean.pop()),
            _ => clean.push(component),
        }
    }
    clean
}

/// Creates `dir` and its missing parents so that only this user can enter them.
pub fn private_dir(dir: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)
}

/// An environment variable, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The folders in `parent` whose names are `prefix` and a number, oldest first.
pub fn numbered_folders(parent: &Path, prefix: &str) -> std::io::Result<Vec<(u64, PathBuf)>> {
    let numbered = |entry: std::fs::DirEntry| {
        Some((entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()?, entry.path()))
    };
    let mut folders: Vec<_> = std::fs::read_dir(parent)?.flatten().filter_map(numbered).collect();
    folders.sort();
    Ok(folders)
}
