//! Issuing, listing, explaining and revoking tokens, which only an admin may do.

use ymem_auth::{Action, Caller, Rank, parse_agent};
use ymem_config::{Group, Member};
use ymem_model::{Issued, Result, TokenArgs, TokenInfo};

use crate::{Finding, Service};

pub fn issue_token(service: &Service, caller: &Caller, args: TokenArgs) -> Result<Issued> {
    caller.require(Rank::Admin)?;
    let binding = args.account.as_ref().map(|name| service.authenticator.accounts.find(&service.config(), name));
    let issued = service.authenticator.tokens.issue(args, binding.transpose()?)?;
    audit_issue(service, caller, &issued.info);
    Ok(issued)
}

pub(crate) fn audit_issue(service: &Service, caller: &Caller, token: &TokenInfo) {
    let TokenInfo { agent, account, groups, admin, delegate, expires_at, .. } = token;
    let account = account.as_ref().map(|name| format!(", account {name:?}")).unwrap_or_default();
    let delegate = if *delegate { ", delegating" } else { "" };
    let detail = format!("{agent}{account}{delegate}, groups {groups:?}, admin {admin}, until {expires_at}");
    service.audit(caller, Action { detail: Some(&detail), ..Action::change("token-new") }, None);
}

pub fn revoke_token(service: &Service, caller: &Caller, agent: &str) -> Result<TokenInfo> {
    caller.require(Rank::Admin)?;
    let agent = parse_agent(agent)?;
    let revoked = service.authenticator.tokens.revoke(&agent)?;
    service.audit(caller, Action { detail: Some(agent.as_str()), ..Action::change("token-revoke") }, None);
    Ok(revoked)
}

pub fn list_tokens(service: &Service, caller: &Caller) -> Result<Vec<TokenInfo>> {
    caller.require(Rank::Admin)?;
    Ok(service.authenticator.tokens.list())
}

/// Says who a token makes its holder and what they may use, or else why it is refused.
pub fn explain_token(service: &Service, caller: &Caller, token: &str) -> Result<Vec<Finding>> {
    caller.require(Rank::Admin)?;
    let config = service.config();
    let holder = match service.authenticator.verify(&config, token) {
        Ok(holder) => holder,
        Err(rejection) => return Ok(vec![Finding::problem(rejection.cause, rejection.fix)]),
    };
    let gate = service.gate(&holder);
    let agent = holder.agent.as_ref().map(ToString::to_string).unwrap_or_default();
    let admin = if holder.rank == Rank::Admin { ", an admin" } else { "" };
    let groups: Vec<String> = holder.groups.iter().map(ToString::to_string).collect();
    let readable: Vec<String> = gate.names();
    let mut findings = vec![Finding::ok(format!(
        "it is accepted as {agent}{admin}, in the groups {groups:?}; it reads {readable:?} and writes {:?}",
        gate.writable_sources()
    ))];
    let members = config.sources.iter().flat_map(|source| source.members());
    let listed = members.filter_map(|member| if let Member::Group(group) = member { Some(group) } else { None });
    let admins = config.auth.oidc.as_ref().and_then(|oidc| oidc.admin_group.as_ref());
    findings.extend(listed.chain(admins).find_map(|listed| near_miss(&holder.groups, listed)));
    Ok(findings)
}

/// A warning if the holder is not in a listed group, but in one that differs only in case or by a leading `/`.
fn near_miss(own: &[Group], listed: &Group) -> Option<Finding> {
    if own.iter().any(|group| group.is(listed)) {
        return None;
    }
    let alike =
        own.iter().find(|group| group.to_string().trim_start_matches('/').to_lowercase() == listed.to_string())?;
    Some(Finding::warning(
        format!("its group {:?} is not the one that the config lists", alike.to_string()),
        format!("write it as @{alike} in the config"),
    ))
}

/// The `Caller` that this agent's requests would have, for an admin who wants to see what the agent sees.
pub fn as_agent(service: &Service, caller: &Caller, agent: &str) -> Result<Caller> {
    caller.require(Rank::Admin)?;
    let agent = parse_agent(agent)?;
    service.audit(caller, Action { detail: Some(agent.as_str()), ..Action::change("view-as") }, None);
    Ok(Caller { peer: caller.peer, ..service.authenticator.caller_for(&service.config(), agent)? })
}
