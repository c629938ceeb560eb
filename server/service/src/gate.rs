//! The one place that says what a caller may see and change.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::source::Source;
use crate::{Code, Refusal, Result, Service};

/// Lower case, matching `[a-z0-9][a-z0-9_-]{0,63}`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct AgentId(String);

impl AgentId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for AgentId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let id = text.trim().to_ascii_lowercase();
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        if id.len() <= 64 && id.starts_with(|c: char| c.is_ascii_alphanumeric()) && id.chars().all(allowed) {
            return Ok(Self(id));
        }
        let rule = "use up to 64 of a-z, 0-9, _ and -, starting with a letter or digit";
        Err(Refusal::new(
            Code::InvalidArgument,
            format!("{:?} is not an agent id; {rule}", text.chars().take(80).collect::<String>()),
        ))
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Default, Debug)]
pub struct Caller {
    /// As the caller declared it. Never guessed.
    pub agent: Option<AgentId>,
    /// Came through the local socket, which only the server's own user can open.
    pub admin: bool,
}

impl Caller {
    pub(crate) fn require_admin(&self) -> Result<()> {
        self.admin
            .then_some(())
            .ok_or_else(|| Refusal::new(Code::Forbidden, "only an admin may do this; use ymem-config on the server"))
    }
}

impl Service {
    /// In the config's order. Every use case starts from this, so a source that is not here does not exist for the caller.
    pub(crate) fn readable(&self, _caller: &Caller) -> Vec<Arc<Source>> {
        self.sources()
    }

    pub(crate) fn readable_source(&self, caller: &Caller, name: &str) -> Result<Arc<Source>> {
        let readable = self.readable(caller);
        let wanted = name.trim().to_lowercase();
        if let Some(source) = readable.iter().find(|source| source.name().to_lowercase() == wanted) {
            return Ok(source.clone());
        }
        let names: Vec<String> = readable.iter().map(|source| source.name()).collect();
        let choices = if names.is_empty() {
            "there are no sources yet".to_owned()
        } else {
            format!("use one of: {}", names.join(", "))
        };
        let refusal = match wanted.is_empty() {
            true => Refusal::new(Code::InvalidArgument, format!("source is required; {choices}")),
            false => Refusal::new(
                Code::UnknownSource,
                format!("there is no source called {:?}; {choices}", name.chars().take(80).collect::<String>()),
            ),
        };
        Err(refusal.with("sources", names))
    }

    /// The sources that a list with commas names, or all.
    pub(crate) fn readable_sources(&self, caller: &Caller, names: Option<&str>) -> Result<Vec<Arc<Source>>> {
        let names = names.unwrap_or("").split([',', '，']).filter(|name| !name.trim().is_empty());
        let chosen = names.map(|name| self.readable_source(caller, name)).collect::<Result<Vec<_>>>()?;
        let mut sources = self.readable(caller);
        sources.retain(|source| chosen.is_empty() || chosen.iter().any(|other| Arc::ptr_eq(source, other)));
        Ok(sources)
    }

    /// Whether the caller may change this source's files, while it is reachable.
    pub(crate) fn may_write(&self, _caller: &Caller, source: &Source) -> bool {
        source.settings().source.writable
    }

    pub(crate) fn writable_source(&self, caller: &Caller, name: &str) -> Result<Arc<Source>> {
        let source = self.readable_source(caller, name)?;
        if self.may_write(caller, &source) {
            return Ok(source);
        }
        Err(Refusal::new(
            Code::ReadOnly,
            format!("source \"{}\" is read-only; write to one of writable_sources", source.name()),
        ))
    }

    /// The names of the sources that would take a write from the caller now.
    pub fn writable_sources(&self, caller: &Caller) -> Vec<String> {
        let takes_writes = |source: &&Arc<Source>| self.may_write(caller, source) && !source.condition().blocks("");
        self.readable(caller).iter().filter(takes_writes).map(|source| source.name()).collect()
    }

    /// Whether `merge` and `delete` exist for the caller.
    pub fn may_delete(&self, _caller: &Caller) -> bool {
        self.config().allow_mcp_delete
    }
}
