//! Who is calling, and what the config lets them do with a source.

use std::net::IpAddr;

use ymem_config::{AgentId, Group, Member};
use ymem_model::{Code, Refusal, Result, Zone};
use ymem_sync::{Source, StateSnapshot};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Rank {
    /// Has not signed in, and may read nothing.
    #[default]
    Stranger,
    Member,
    /// May use the admin routes, but sees only the sources and files that a member would.
    Operator,
    Admin,
}

#[derive(Clone, Default, Debug)]
pub struct Caller {
    /// Proven by a token, or declared where tokens are not asked for. Never guessed.
    pub agent: Option<AgentId>,
    pub groups: Vec<Group>,
    pub rank: Rank,
    /// `None` on the local socket.
    pub peer: Option<IpAddr>,
}

impl Caller {
    pub fn require(&self, rank: Rank) -> Result<()> {
        let error = "only an admin may do this; use ymem-config on the server, or a token made with --admin";
        if self.rank >= rank { Ok(()) } else { Err(Refusal::new(Code::Forbidden, error)) }
    }

    fn is_among(&self, members: &[Member]) -> bool {
        members.iter().any(|member| match member {
            Member::Agent(agent) => self.agent.as_ref() == Some(agent),
            Member::Group(group) => self.groups.iter().any(|own| own.is(group)),
        })
    }

    /// A list that is absent admits everyone who is signed in.
    fn passes(&self, list: &Option<Vec<Member>>) -> bool {
        self.rank == Rank::Admin
            || (self.rank >= Rank::Member && list.as_ref().is_none_or(|members| self.is_among(members)))
    }

    /// A caller who is listed as a writer may read too, since a write reveals what a file holds.
    pub fn may_read(&self, source: &Source) -> bool {
        let source = &source.settings().source;
        self.passes(&source.readers) || (source.writers.is_some() && self.passes(&source.writers))
    }

    /// Whether the caller may change this source's files, while it is reachable.
    pub fn may_write(&self, source: &Source) -> bool {
        let source = &source.settings().source;
        source.writable && self.passes(&source.writers)
    }

    /// Whether the plain write tools would take this path now. Results show it as `writable`.
    pub fn may_edit(&self, source: &Source, source_state: &StateSnapshot, path: &str) -> bool {
        let is_reserved = || source.settings().source.memory && Zone::of(path).is_reserved();
        self.may_write(source) && !source_state.blocks(path) && !is_reserved() && !ymem_sync::is_member(path)
    }
}

pub fn parse_agent(text: &str) -> Result<AgentId> {
    text.parse().map_err(|problem: String| Refusal::new(Code::InvalidArgument, problem))
}
