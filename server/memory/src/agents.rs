//! Identities and grants. They are kept in `agents/`, so that they travel with the folder.

use serde::{Deserialize, Serialize};
use ymem_auth::{Caller, Rank, grants_in};
use ymem_config::AgentId;
use ymem_model::{Code, ListArgs, Refusal, Result, agent_file, time};
use ymem_record::Note;
use ymem_service::Service;

use crate::invalid;
use crate::view::MemoryView;

#[derive(Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Identity {
    agent: Option<String>,
    /// The directory account whose rights the caller has.
    #[serde(skip_serializing_if = "Option::is_none")]
    account: Option<String>,
    /// Set for a person who has signed in with a password, and so may make a token for their agent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    person: bool,
    groups: Vec<String>,
    admin: bool,
    readable_sources: Vec<String>,
    writable_sources: Vec<String>,
    memory_sources: Vec<String>,
    grants: Vec<Granted>,
}

/// Whose private memory the caller may read.
#[derive(Debug, Serialize, Deserialize, schemars::JsonSchema)]
struct Granted {
    source: String,
    owner: String,
}

#[derive(Serialize, Deserialize)]
pub struct Registered {
    pub agent: String,
    pub source: String,
    pub host: Option<String>,
    /// The owners whose private memory it may read.
    pub reads: Vec<String>,
}

pub fn whoami(service: &Service, caller: &Caller) -> Result<Identity> {
    let memory_sources = crate::view::memory_sources(service, caller);
    let mut grants = Vec::new();
    for (source, agent) in memory_sources.iter().flat_map(|source| Some(source).zip(caller.agent.as_ref())) {
        let owners = crate::view::memory_view(service, caller, Some(source))?
            .get(&agent_file(agent.as_str()))?
            .map(|file| grants_in(&file.text))
            .unwrap_or_default();
        grants.extend(owners.into_iter().map(|owner| Granted { source: source.clone(), owner }));
    }
    let sources = ymem_service::list_sources(service, caller, ListArgs::default())?.sources;
    Ok(Identity {
        agent: caller.agent.as_ref().map(ToString::to_string),
        account: caller.known_account().map(|account| account.name.clone()),
        person: caller.is_person,
        groups: caller.groups.iter().map(ToString::to_string).collect(),
        admin: caller.rank == Rank::Admin,
        readable_sources: sources.iter().map(|source| source.name.clone()).collect(),
        writable_sources: sources.into_iter().filter(|source| source.writable).map(|source| source.name).collect(),
        memory_sources,
        grants,
    })
}

fn change(
    memory: &MemoryView<'_>,
    action: &str,
    agent: &AgentId,
    change: impl Fn(&mut Note) -> Result<()>,
) -> Result<Registered> {
    let path = agent_file(agent.as_str());
    let mut note = Note::new();
    memory.edit(action, &path, |old| {
        note = old.map_or_else(|| Ok(Note::new()), |old| Note::parse(&path, old.text))?;
        note.set("id", agent.as_str());
        change(&mut note).map(|()| note.text())
    })?;
    Ok(Registered {
        agent: agent.to_string(),
        source: memory.name(),
        host: note.get("host"),
        reads: grants_in(&note.text()),
    })
}

/// Claims an id for this server, so that two agents do not share a private folder by accident.
pub fn register(memory: &MemoryView<'_>, agent: &str, force: bool) -> Result<Registered> {
    let (agent, host): (AgentId, _) = (agent.parse().map_err(invalid)?, memory.server_name()?);
    change(memory, "iam", &agent, |note| {
        let holder = match note.get("host") {
            Some(own) if own == host => return Ok(()),
            Some(other) => Some(format!("host {other}")),
            None => memory.service.authenticator.tokens.has_active(&agent).then(|| "a token".to_owned()),
        };
        if let Some(holder) = holder.filter(|_| !force) {
            return Err(Refusal::new(
                Code::Exists,
                format!("{agent} is held by {holder}; choose another id, or pass --force to share its private memory"),
            ));
        }
        note.set("host", host.as_str());
        note.set("registered", time::show(time::now_seconds()));
        Ok(())
    })
}

/// Lets `reader` read `owner`'s private memory, or revokes that grant. Only an admin may call it.
pub fn grant(memory: &MemoryView<'_>, reader: &str, owner: &str, revoke: bool) -> Result<Registered> {
    memory.caller.require(Rank::Admin)?;
    let (reader, owner): (AgentId, AgentId) = (reader.parse().map_err(invalid)?, owner.parse().map_err(invalid)?);
    change(memory, "grant", &reader, |note| {
        let mut owners = grants_in(&note.text());
        if revoke {
            owners.retain(|own| own != owner.as_str());
        } else if !owners.contains(&owner.to_string()) {
            owners.push(owner.to_string());
        }
        note.set("reads", owners);
        Ok(())
    })
}
