//! The one place that says what a caller may see and change.

use std::sync::Arc;

use ymem_config::{AgentId, Member};
use ymem_model::{Code, DocPath, Refusal, Result, Zone, agent_file};
use ymem_sync::{Source, StateSnapshot};
use ymem_text::field;

use crate::visibility::Visibility;
use crate::{Caller, Rank, Service};

/// The owners whose private folders an agent's file lets it read.
pub fn grants_in(agent_file: &str) -> Vec<String> {
    let (fields, _) = ymem_text::header_fields(agent_file).unwrap_or_default();
    let owners = field(&fields, "reads").map(ymem_text::tags_of).unwrap_or_default();
    owners.iter().filter_map(|owner| owner.parse::<AgentId>().ok()).map(|owner| owner.to_string()).collect()
}

impl Caller {
    fn is_among(&self, members: &[Member]) -> bool {
        members.iter().any(|member| match member {
            Member::Agent(agent) => self.agent.as_ref() == Some(agent),
            Member::Group(group) => self.groups.contains(group),
        })
    }

    /// A list that is absent admits everyone who is signed in.
    fn passes(&self, list: &Option<Vec<Member>>) -> bool {
        self.rank == Rank::Admin
            || (self.rank >= Rank::Member && list.as_ref().is_none_or(|members| self.is_among(members)))
    }

    /// Whoever is named as a writer reads too, since a write tells what a file holds.
    fn may_read(&self, source: &Source) -> bool {
        let source = &source.settings().source;
        self.passes(&source.readers) || (source.writers.is_some() && self.passes(&source.writers))
    }
}

impl Service {
    /// In the config's order. Every use case starts from this, so a source that is not here does not exist for the caller.
    pub(crate) fn readable(&self, caller: &Caller) -> Vec<Arc<Source>> {
        self.sources().into_iter().filter(|source| caller.may_read(source)).collect()
    }

    /// Whether the caller may be told of a source, or of a path in it.
    pub(crate) fn may_know_of(&self, caller: &Caller, source: &str, path: Option<&str>) -> bool {
        self.readable_source(caller, source).is_ok_and(|source| {
            let visibility = self.visibility(caller, &source);
            // A refused path is as its caller spelt it.
            let is_plain = |path: &&str| DocPath::parse("path", path).is_ok_and(|parsed| *parsed == **path);
            matches!(visibility, Visibility::All) || path.filter(is_plain).is_some_and(|path| visibility.shows(path))
        })
    }

    /// Private folders are for their owner, for those with a grant, and for admins.
    pub(crate) fn visibility(&self, caller: &Caller, source: &Source) -> Visibility {
        if !source.settings().source.memory || caller.rank == Rank::Admin {
            return Visibility::All;
        }
        let Some(agent) = &caller.agent else { return Visibility::Owners(Vec::new()) };
        let granted = source.read(|_, reader| {
            let file = reader.document(&agent_file(agent.as_str()))?;
            Ok(file.map(|file| reader.text(file.text, 0..file.bytes)).transpose()?.map(|text| grants_in(&text)))
        });
        Visibility::Owners([vec![agent.to_string()], granted.ok().flatten().unwrap_or_default()].concat())
    }

    pub(crate) fn readable_source(&self, caller: &Caller, name: &str) -> Result<Arc<Source>> {
        let readable = self.readable(caller);
        let wanted = name.trim().to_lowercase();
        if let Some(source) = readable.iter().find(|source| source.name().to_lowercase() == wanted) {
            return Ok(source.clone());
        }
        let names: Vec<String> = readable.iter().map(|source| source.name()).collect();
        let choices = if names.is_empty() {
            "there are none that you may read; ask an admin".to_owned()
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

    /// As results show it: whether the plain write tools would take this path now.
    pub(crate) fn may_edit(&self, caller: &Caller, source: &Source, source_state: &StateSnapshot, path: &str) -> bool {
        self.may_write(caller, source)
            && !source_state.blocks(path)
            && !(source.settings().source.memory && Zone::of(path).is_reserved())
    }

    /// Whether the caller may change this source's files, while it is reachable.
    pub(crate) fn may_write(&self, caller: &Caller, source: &Source) -> bool {
        let source = &source.settings().source;
        source.writable && caller.passes(&source.writers)
    }

    pub(crate) fn writable_source(&self, caller: &Caller, name: &str) -> Result<Arc<Source>> {
        let source = self.readable_source(caller, name)?;
        let (code, cause) = match source.settings().source.writable {
            true if self.may_write(caller, &source) => return Ok(source),
            true => (Code::Forbidden, "does not list you among its writers"),
            false => (Code::ReadOnly, "is read-only"),
        };
        Err(Refusal::new(code, format!("source \"{}\" {cause}; write to one of writable_sources", source.name())))
    }

    /// The names of the sources that would take a write from the caller now.
    pub fn writable_sources(&self, caller: &Caller) -> Vec<String> {
        let takes_writes =
            |source: &&Arc<Source>| self.may_write(caller, source) && !source.state_snapshot().blocks("");
        self.readable(caller).iter().filter(takes_writes).map(|source| source.name()).collect()
    }

    /// Whether `merge` and `delete` exist.
    pub fn may_delete(&self) -> bool {
        self.config().allow_mcp_delete
    }
}
