//! A person signs in with their own password, and makes a token for their own agent.

use std::net::Ipv4Addr;

use ymem_auth::{Action, Caller, binding_to};
use ymem_model::{Code, Issued, Refusal, Result, SignInArgs, TokenArgs};

use crate::Service;
use crate::tokens::audit_issue;

/// Returns a session's token.
pub fn sign_in(service: &Service, caller: &Caller, args: &SignInArgs) -> Result<Issued> {
    let peer = caller.peer.unwrap_or(Ipv4Addr::LOCALHOST.into());
    let account = service.authenticator.accounts.sign_in(&service.config(), peer, args)?;
    let session = service.authenticator.tokens.issue_session(binding_to(&account))?;
    let person = Caller { agent: session.info.agent.parse().ok(), peer: caller.peer, ..Caller::default() };
    service.audit(&person, Action { detail: Some(&account.name), ..Action::change("sign-in") }, None);
    Ok(session)
}

/// Issues a token that is bound to the caller's account, in place of any that they had. A token cannot ask for another,
/// or it would never expire.
pub fn issue_own_token(service: &Service, caller: &Caller) -> Result<Issued> {
    let Some(agent) = caller.agent.as_ref().filter(|_| caller.is_person) else {
        let error = "only a person who has signed in with a password can make a token; sign in at the console";
        return Err(Refusal::new(Code::Forbidden, error));
    };
    let away = || Refusal::new(Code::Busy, "the directory cannot be asked; try again later, or tell an admin");
    let account = caller.known_account().ok_or_else(away)?;
    let args = TokenArgs { agent: agent.to_string(), force: true, ..TokenArgs::default() };
    let issued = service.authenticator.tokens.issue(args, Some(binding_to(account)))?;
    audit_issue(service, caller, &issued.info);
    Ok(issued)
}
