//! Issuing, listing and revoking tokens, which only an admin may do.

use ymem_auth::{Action, Caller, Rank, parse_agent};
use ymem_model::{Issued, Result, TokenArgs, TokenInfo};

use crate::Service;

pub fn issue_token(service: &Service, caller: &Caller, args: TokenArgs) -> Result<Issued> {
    caller.require(Rank::Admin)?;
    let issued = service.authenticator.tokens.issue(args)?;
    let TokenInfo { agent, groups, admin, expires_at, .. } = &issued.info;
    let detail = format!("{agent}, groups {groups:?}, admin {admin}, until {expires_at}");
    service.audit(caller, Action { detail: Some(&detail), ..Action::change("token-new") }, None);
    Ok(issued)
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

/// The `Caller` that this agent's requests would have, for an admin who wants to see what the agent sees.
pub fn as_agent(service: &Service, caller: &Caller, agent: &str) -> Result<Caller> {
    caller.require(Rank::Admin)?;
    let agent = parse_agent(agent)?;
    service.audit(caller, Action { detail: Some(agent.as_str()), ..Action::change("view-as") }, None);
    Ok(Caller { peer: caller.peer, ..service.authenticator.tokens.caller_for(agent) })
}
