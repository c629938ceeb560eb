//! Ties callers to accounts in the directory.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ymem_acl::Account;
use ymem_config::{Config, Group};
use ymem_directory::{Directory, Lookup};
use ymem_model::{Code, Refusal, Result, SignInArgs};
use ymem_store::Binding;

use crate::caller::{BoundAccount, Caller, Rank};
use crate::guesses::{Guesser, Guesses};

const MAX_NAME_BYTES: usize = 256;

#[derive(Default)]
pub struct Accounts {
    pub directory: Directory,
    guesses: Guesses,
}

impl Accounts {
    /// Gives `caller` the groups and rights of an account. `None` if that is gone, or is no longer the one with `id`.
    pub(crate) fn bind(&self, config: &Config, caller: Caller, name: &str, id: Option<&str>) -> Option<Caller> {
        let ldap = config.auth.ldap.as_ref();
        let account = match self.directory.account(ldap, name) {
            Lookup::Found(account) if id.is_none_or(|id| id == account.id) => account,
            Lookup::Away(cause) => return Some(Caller { account: BoundAccount::Unavailable(cause), ..caller }),
            Lookup::Found(_) | Lookup::Gone => return None,
        };
        let groups: Vec<Group> = account.groups.iter().filter_map(|name| format!("@{name}").parse().ok()).collect();
        let admins = ldap.and_then(|ldap| ldap.admin_group.as_ref());
        let is_admin = admins.is_some_and(|admins| groups.iter().any(|group| group.is(admins)));
        Some(Caller {
            groups: caller.groups.into_iter().chain(groups).collect(),
            rank: if is_admin { Rank::Admin } else { caller.rank },
            account: BoundAccount::Known(account),
            ..caller
        })
    }

    /// The account to bind a new token to.
    pub fn find(&self, config: &Config, name: &str) -> Result<Binding> {
        let ldap = config.auth.ldap.as_ref();
        match self.directory.look_up(ldap, name) {
            Lookup::Found(account) => Ok(binding_to(&account)),
            Lookup::Away(cause) => Err(Refusal::new(Code::Busy, cause)),
            Lookup::Gone => {
                let (place, next) = if ldap.is_some() {
                    ("the directory", "auth.ldap.base")
                } else {
                    ("this machine", "set auth.ldap")
                };
                let error = format!("{place} has no enabled account {name:?}; check the name, or {next}");
                Err(Refusal::new(Code::NotFound, error))
            }
        }
    }

    /// The account whose name and password these are. A refusal does not tell whether the name exists.
    pub fn sign_in(&self, config: &Config, peer: IpAddr, given: &SignInArgs) -> Result<Arc<Account>> {
        let no_directory = || Refusal::new(Code::NotFound, "this server takes no passwords; ask an admin for a token");
        let ldap = config.auth.ldap.as_ref().ok_or_else(no_directory)?;
        let wrong = || Refusal::new(Code::Unauthorized, "the name or the password is wrong, or the account is closed");
        if given.password.is_empty() || given.name.len() > MAX_NAME_BYTES {
            return Err(wrong());
        }
        let mut counted = vec![Guesser::Peer(peer)];
        self.guesses.take(&counted[0], Instant::now()).map_err(too_many)?;
        let mut wait = None;
        let found = self.directory.sign_in(ldap, &given.name, &given.password, |own_name| {
            let guesser = Guesser::Name(own_name.to_owned());
            wait = self.guesses.take(&guesser, Instant::now()).err();
            counted.extend(wait.is_none().then_some(guesser));
            wait.is_none()
        });
        if !matches!(found, Ok(None)) {
            counted.iter().for_each(|guesser| self.guesses.give_back(guesser));
        }
        let away = |_| Refusal::new(Code::Busy, "the directory cannot be asked; try again later, or tell an admin");
        found.map_err(away)?.ok_or_else(|| wait.map_or_else(wrong, too_many))
    }
}

pub fn binding_to(account: &Account) -> Binding {
    Binding { account: account.name.clone(), id: account.id.clone() }
}

fn too_many(wait: Duration) -> Refusal {
    Refusal::new(Code::Busy, format!("too many sign-ins have failed; try again in {} s", wait.as_secs() + 1))
}
