//! Who is calling, and what the config lets them do with a source.

use std::net::IpAddr;
use std::sync::Arc;

use ymem_acl::{Account, Change};
use ymem_config::{AgentId, Group, Member};
use ymem_model::{Code, Notice, Refusal, Result, Zone};
use ymem_remote::RemoteSource;
use ymem_sync::{Source, StateSnapshot};

use crate::writing::check_change;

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

/// The directory account whose rights a caller has.
#[derive(Clone, Default, Debug)]
pub enum BoundAccount {
    #[default]
    None,
    Known(Arc<Account>),
    /// Why the directory cannot be asked about it.
    Unavailable(String),
}

#[derive(Clone, Default, Debug)]
pub struct Caller {
    /// Proven by a token, or declared where tokens are not asked for. Never guessed.
    pub agent: Option<AgentId>,
    pub groups: Vec<Group>,
    pub rank: Rank,
    pub account: BoundAccount,
    /// It is a person who has signed in with a password.
    pub is_person: bool,
    /// `None` on the local socket.
    pub peer: Option<IpAddr>,
    /// Its token lets it pass on its own callers.
    pub may_delegate: bool,
    /// The holder of the delegating token that has passed it on.
    pub passed_on_by: Option<AgentId>,
    /// Set if the request is from another server, which may use only this source.
    pub only_source: Option<String>,
}

impl Caller {
    pub fn require(&self, rank: Rank) -> Result<()> {
        let error = "only an admin may do this; use ymem-config on the server, or a token made with --admin";
        if self.rank >= rank { Ok(()) } else { Err(Refusal::new(Code::Forbidden, error)) }
    }

    pub fn known_account(&self) -> Option<&Arc<Account>> {
        if let BoundAccount::Known(account) = &self.account { Some(account) } else { None }
    }

    /// Says so if the caller lacks its groups for now, and with them some sources and folders.
    pub fn notice(&self) -> Option<Notice> {
        matches!(self.account, BoundAccount::Unavailable(_)).then_some(Notice::DirectoryAway)
    }

    /// The first of `members` that is the caller or one of its groups.
    pub(crate) fn entry_in<'a>(&self, members: &'a [Member]) -> Option<&'a Member> {
        members.iter().find(|member| match member {
            Member::Agent(agent) => self.agent.as_ref() == Some(agent),
            Member::Group(group) => self.groups.iter().any(|own| own.is(group)),
        })
    }

    /// A list that is absent admits everyone who is signed in.
    pub(crate) fn passes(&self, list: &Option<Vec<Member>>) -> bool {
        self.rank == Rank::Admin
            || (self.rank >= Rank::Member && list.as_ref().is_none_or(|members| self.entry_in(members).is_some()))
    }

    /// A caller who is listed as a writer may read too, since a write reveals what a file holds.
    pub(crate) fn is_reader(&self, readers: &Option<Vec<Member>>, writers: &Option<Vec<Member>>) -> bool {
        self.passes(readers) || (writers.is_some() && self.passes(writers))
    }

    pub fn may_read(&self, source: &Source) -> bool {
        let source = &source.settings().source;
        self.is_reader(&source.readers, &source.writers)
    }

    /// Whether the caller passes this server's lists for a source on another, which has lists of its own.
    pub(crate) fn may_read_remote(&self, remote: &RemoteSource) -> bool {
        self.is_reader(&remote.config.readers, &remote.config.writers)
    }

    /// As `may_read_remote`, for writing.
    pub fn may_write_remote(&self, remote: &RemoteSource) -> bool {
        remote.config.writable && self.passes(&remote.config.writers)
    }

    /// Whether the source takes writes from the caller, while it is reachable. Some of its folders may not.
    pub fn may_write(&self, source: &Source) -> bool {
        let source = &source.settings().source;
        let lacks_account = source.mirrors() && self.rank < Rank::Admin && self.known_account().is_none();
        source.writable && self.passes(&source.writers) && !lacks_account
    }

    /// Whether the plain write tools would take this path now. Results show it as `writable`.
    pub fn may_edit(&self, source: &Source, source_state: &StateSnapshot, path: &str) -> bool {
        let is_reserved = || source.settings().source.memory && Zone::of(path).is_reserved();
        self.may_write(source)
            && !source_state.blocks(path)
            && !is_reserved()
            && !ymem_sync::is_member(path)
            && check_change(self, source, path, Change::Put).is_ok()
    }
}

pub fn parse_agent(text: &str) -> Result<AgentId> {
    text.parse().map_err(|problem: String| Refusal::new(Code::InvalidArgument, problem))
}
