//! How a caller passes from one server to another.

use ymem_config::{Config, Group};
use ymem_model::{PassedCaller, Relayed, Result};

use crate::accounts::Accounts;
use crate::caller::{Caller, Rank, parse_agent};

/// What another server is told of a caller. Its rank is not among that.
pub(crate) fn pass_on(caller: &Caller) -> PassedCaller {
    let names = |is_exact: bool| {
        caller.groups.iter().filter(|group| group.is_case_sensitive() == is_exact).map(Group::to_string).collect()
    };
    PassedCaller {
        agent: caller.agent.as_ref().map(ToString::to_string),
        groups: names(false),
        exact_groups: names(true),
        account: caller.known_account().map(|account| (account.name.clone(), account.id.clone())),
    }
}

/// The caller of a request that the server `sender` has relayed. Only a delegating token makes it another than `sender`.
pub(crate) fn receive(accounts: &Accounts, config: &Config, sender: Caller, relayed: Relayed) -> Result<Caller> {
    let only_source = Some(relayed.source);
    if !sender.may_delegate {
        return Ok(Caller { only_source, ..sender });
    }
    let PassedCaller { agent, groups, exact_groups, account } = relayed.caller;
    let parse = |name: &String| format!("@{name}").parse::<Group>().ok();
    let exact_groups = exact_groups.iter().filter_map(parse).map(Group::case_sensitive);
    let caller = Caller {
        agent: agent.as_deref().map(parse_agent).transpose()?,
        groups: groups.iter().filter_map(parse).chain(exact_groups).collect(),
        peer: sender.peer,
        passed_on_by: sender.agent,
        only_source,
        ..Caller::default()
    };
    // The id must match too, so an account counts only if both servers have it from one directory.
    let bound = account.and_then(|(name, id)| accounts.bind(config, caller.clone(), &name, Some(&id)));
    Ok(Caller { rank: Rank::Member, ..bound.unwrap_or(caller) })
}
