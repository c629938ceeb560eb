//! Which sources a caller may read and write.

use std::sync::Arc;

use ymem_model::{Code, DocPath, Refusal, Result};
use ymem_remote::{RemoteSource, Visit};
use ymem_sync::Source;

use crate::caller::Caller;
use crate::delegation::pass_on;
use crate::visibility::Visibility;

/// The sources that one caller may read. Every use case gets its sources here, so the others look
/// to that caller as if they did not exist.
pub struct Gate<'a> {
    pub caller: &'a Caller,
    /// Both are in the config's order.
    pub sources: Vec<Arc<Source>>,
    /// A request from another server has none, so no request goes further than one server, and none can loop.
    pub remotes: Vec<Arc<RemoteSource>>,
    /// For a request from another server, why it cannot have its source although that is there.
    withheld: Option<Refusal>,
}

/// The sources that one call is about.
pub struct Selection {
    pub sources: Vec<Arc<Source>>,
    pub visits: Vec<Visit>,
}

fn is_same_name(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}

impl<'a> Gate<'a> {
    pub fn new(caller: &'a Caller, all_sources: &[Arc<Source>], all_remotes: &[Arc<RemoteSource>]) -> Self {
        let readable = all_sources.iter().filter(|source| caller.may_read(source)).cloned();
        let remotes = all_remotes.iter().filter(|remote| caller.may_read_remote(remote)).cloned();
        let mut gate = Self { caller, sources: readable.collect(), remotes: remotes.collect(), withheld: None };
        let Some(only) = &caller.only_source else { return gate };
        let is_it = |source: &Arc<Source>| is_same_name(&source.name(), only);
        gate.sources.retain(is_it);
        if gate.remote(only).is_some() {
            let error = "the source is on a third server, and requests are not passed on twice; name that server";
            gate.withheld = Some(Refusal::new(Code::Forbidden, error));
        } else if caller.passed_on_by.is_some() && gate.sources.is_empty() && all_sources.iter().any(is_it) {
            let refusal = Refusal::new(Code::Forbidden, "you are not among the source's readers; ask an admin");
            gate.withheld = Some(refusal.with(Refusal::CLOSED_TO_CALLER, true));
        }
        gate.remotes.clear();
        gate
    }

    pub fn names(&self) -> Vec<String> {
        let remotes = self.remotes.iter().map(|remote| remote.name());
        self.sources.iter().map(|source| source.name()).chain(remotes).collect()
    }

    fn remote(&self, name: &str) -> Option<&Arc<RemoteSource>> {
        self.remotes.iter().find(|remote| is_same_name(&remote.name(), name))
    }

    fn visit_to(&self, remote: &Arc<RemoteSource>, is_named: bool) -> Visit {
        Visit::new(remote.clone(), pass_on(self.caller), self.caller.may_write_remote(remote), is_named)
    }

    /// `None` unless the source is on another server.
    pub fn visit(&self, name: &str) -> Option<Visit> {
        self.remote(name).map(|remote| self.visit_to(remote, true))
    }

    /// Whether a call with this `source` argument may wait for another server.
    pub fn reaches_a_server(&self, names: Option<&str>) -> bool {
        let mut names = split(names).peekable();
        !self.remotes.is_empty() && (names.peek().is_none() || names.any(|name| self.remote(name).is_some()))
    }

    /// A source that this server indexes itself.
    pub fn readable_source(&self, name: &str) -> Result<Arc<Source>> {
        if let Some(source) = self.sources.iter().find(|source| is_same_name(&source.name(), name)) {
            return Ok(source.clone());
        }
        if let Some(refusal) = &self.withheld {
            return Err(refusal.clone());
        }
        if let Some(remote) = self.remote(name) {
            let error = format!("source \"{}\" is on another server; do this there", remote.name());
            return Err(Refusal::new(Code::InvalidArgument, error));
        }
        let names = self.names();
        let choices = if names.is_empty() {
            "there are none that you may read; ask an admin".to_owned()
        } else {
            format!("use one of: {}", names.join(", "))
        };
        let refusal = if name.trim().is_empty() {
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
    pub fn select(&self, names: Option<&str>) -> Result<Selection> {
        let names: Vec<&str> = split(names).collect();
        for name in names.iter().filter(|name| self.remote(name).is_none()) {
            self.readable_source(name)?;
        }
        let is_chosen = |own: String| names.is_empty() || names.iter().any(|name| is_same_name(name, &own));
        let remotes = self.remotes.iter().filter(|remote| is_chosen(remote.name()));
        Ok(Selection {
            sources: self.sources.iter().filter(|source| is_chosen(source.name())).cloned().collect(),
            visits: remotes.map(|remote| self.visit_to(remote, !names.is_empty())).collect(),
        })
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
        let remotes = self.remotes.iter().filter(|remote| self.caller.may_write_remote(remote) && !remote.is_down());
        let own = self.sources.iter().filter(takes_writes).map(|source| source.name());
        own.chain(remotes.map(|remote| remote.name())).collect()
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

fn split(names: Option<&str>) -> impl Iterator<Item = &str> {
    names.unwrap_or("").split([',', '，']).filter(|name| !name.trim().is_empty())
}
