//! Which sources a caller may read and write.

use std::sync::Arc;

use ymem_model::{Code, DocPath, Refusal, Result};
use ymem_sync::Source;

use crate::caller::Caller;
use crate::visibility::Visibility;

/// The sources that one caller may read. Every use case gets its sources here, so the others look
/// to that caller as if they did not exist.
pub struct Gate<'a> {
    pub caller: &'a Caller,
    /// In the config's order.
    pub sources: Vec<Arc<Source>>,
}

impl<'a> Gate<'a> {
    pub fn new(caller: &'a Caller, all_sources: &[Arc<Source>]) -> Self {
        let sources = all_sources.iter().filter(|source| caller.may_read(source)).cloned().collect();
        Self { caller, sources }
    }

    pub fn readable_source(&self, name: &str) -> Result<Arc<Source>> {
        let wanted = name.trim().to_lowercase();
        if let Some(source) = self.sources.iter().find(|source| source.name().to_lowercase() == wanted) {
            return Ok(source.clone());
        }
        let names: Vec<String> = self.sources.iter().map(|source| source.name()).collect();
        let choices = if names.is_empty() {
            "there are none that you may read; ask an admin".to_owned()
        } else {
            format!("use one of: {}", names.join(", "))
        };
        let refusal = if wanted.is_empty() {
            Refusal::new(Code::InvalidArgument, format!("source is required; {choices}"))
        } else {
            let shortened: String = name.chars().take(80).collect();
            let likeliest = ymem_config::similar(&shortened, names.iter().map(String::as_str));
            let guess = likeliest.map(|name| format!(". Did you mean \"{name}\"?")).unwrap_or_default();
            Refusal::new(Code::UnknownSource, format!("there is no source called {shortened:?}; {choices}{guess}"))
        };
        Err(refusal.with("sources", names))
    }

    /// The sources that a list with commas names, or all.
    pub fn readable_sources(&self, names: Option<&str>) -> Result<Vec<Arc<Source>>> {
        let names = names.unwrap_or("").split([',', '，']).filter(|name| !name.trim().is_empty());
        let chosen = names.map(|name| self.readable_source(name)).collect::<Result<Vec<_>>>()?;
        let mut sources = self.sources.clone();
        sources.retain(|source| chosen.is_empty() || chosen.iter().any(|other| Arc::ptr_eq(source, other)));
        Ok(sources)
    }

    pub fn writable_source(&self, name: &str) -> Result<Arc<Source>> {
        let source = self.readable_source(name)?;
        if self.caller.may_write(&source) {
            return Ok(source);
        }
        let settings = source.settings();
        let (code, cause) = if !settings.source.writable {
            (Code::ReadOnly, "is read-only")
        } else if self.caller.passes(&settings.source.writers) {
            (Code::Forbidden, "mirrors its share's permissions, and your account is not known")
        } else {
            (Code::Forbidden, "does not list you among its writers")
        };
        Err(Refusal::new(code, format!("source \"{}\" {cause}; write to one of writable_sources", source.name())))
    }

    /// The names of the sources that would take a write from the caller now.
    pub fn writable_sources(&self) -> Vec<String> {
        let takes_writes = |source: &&Arc<Source>| self.caller.may_write(source) && !source.state_snapshot().blocks("");
        self.sources.iter().filter(takes_writes).map(|source| source.name()).collect()
    }

    /// Whether the caller may be told of a source, or of a path in it.
    pub fn may_know_of(&self, source: &str, path: Option<&str>) -> bool {
        let Ok(source) = self.readable_source(source) else { return false };
        let visibility = Visibility::of(self.caller, &source);
        // The path of a refused call is as it was typed, so it may lead into a private folder by way of `..`.
        let is_plain = |path: &&str| DocPath::parse("path", path).is_ok_and(|parsed| *parsed == **path);
        visibility.is_all() || path.filter(is_plain).is_some_and(|path| visibility.shows(path))
    }
}
