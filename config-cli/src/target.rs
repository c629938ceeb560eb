//! Which server a command is for: the config's, or one that was started as `ymem serve DIR…`.

use std::path::PathBuf;

use anyhow::bail;
use ymem_config::ConfigError;
use ymem_service::Setup;

pub struct Target {
    pub file: PathBuf,
    /// The config was named on the command line.
    pub is_named: bool,
    /// The folders given with `--served`.
    pub served: Vec<PathBuf>,
}

impl Target {
    /// Returns the setup for the folders in `--served`, or else for the config.
    pub fn stated(&self) -> anyhow::Result<Setup> {
        if self.served.is_empty() { crate::load(&self.file) } else { Ok(Setup::from_dirs(&self.served, false)?) }
    }

    /// Like `stated`, but if the default config is missing or lacks `source`, it looks for a running
    /// `ymem serve DIR` to use instead.
    pub fn find(&self, source: Option<&str>) -> anyhow::Result<Setup> {
        if self.is_named || !self.served.is_empty() {
            return self.stated();
        }
        let has_source = |setup: &Setup| {
            let mut names = setup.config.sources.iter().map(|own| own.name.as_str().to_lowercase());
            source.is_none_or(|source| names.any(|name| name == source.trim().to_lowercase()))
        };
        let configured = match Setup::for_asking(&self.file)? {
            Some(setup) if has_source(&setup) => return Ok(setup),
            other => other,
        };
        let (with_source, others): (Vec<Setup>, Vec<Setup>) =
            Setup::of_running_servers().into_iter().partition(has_source);
        // With no config, a server that lacks the source is still asked, since its refusal lists the sources it has.
        let mut running = if with_source.is_empty() && configured.is_none() { others } else { with_source };
        if running.len() > 1 {
            let choices: Vec<String> = running.iter().map(served_options).collect();
            bail!("several servers are running; choose one with {}", choices.join(", or "));
        }
        Ok(running.pop().or(configured).ok_or_else(|| ConfigError::Missing(self.file.clone()))?)
    }
}

/// Returns the `--served` options that select a server that was started without a config.
pub fn served_options(setup: &Setup) -> String {
    let options: Vec<String> =
        setup.config.sources.iter().map(|source| format!("--served {:?}", source.address.as_path())).collect();
    options.join(" ")
}
