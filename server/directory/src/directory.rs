//! Asks the directory, and keeps its answers for a short time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ymem_acl::Account;
use ymem_config::Ldap;

use crate::connection::Connection;
use crate::{accounts, groups, system};

/// A change of an account or of its groups takes effect within this time.
const KEEP_ACCOUNTS: Duration = Duration::from_secs(10);
/// After a failure, callers get it again for this long, so that they do not each wait for a timeout.
const KEEP_FAILURE: Duration = Duration::from_secs(3);
/// A refused `bind_dn` password is not sent again for this long, so that it cannot lock its account.
const KEEP_REFUSAL: Duration = Duration::from_mins(35);
const KEEP_GROUPS: Duration = Duration::from_secs(60);
const MAX_KEPT: usize = 10_000;

/// By name, each with its time.
type Answers<T> = HashMap<String, (Instant, T)>;

/// What the directory says of a name.
#[derive(Clone)]
pub enum Lookup {
    Found(Arc<Account>),
    /// It has no such account, or has disabled it.
    Gone,
    /// Why it cannot be asked.
    Away(String),
}

#[derive(Default)]
pub struct Directory {
    /// By name in lower case. They are kept beyond their time, so that an outage brings back no account that is gone.
    accounts: Mutex<Answers<Option<Arc<Account>>>>,
    /// Whether a group exists, by its name.
    groups: Mutex<Answers<bool>>,
    link: Mutex<Link>,
    failure: Mutex<Option<String>>,
}

/// The one connection for searches.
#[derive(Default)]
struct Link {
    /// The settings and the password that all the rest is for.
    given: Option<(Ldap, String)>,
    connection: Option<Connection>,
    /// Until when the last failure stands.
    failed: Option<(Instant, String)>,
}

impl Directory {
    /// With no `settings`, the machine's own accounts are the directory.
    pub fn account(&self, settings: Option<&Ldap>, name: &str) -> Lookup {
        let key = name.to_lowercase();
        let kept = self.accounts.lock().get(&key).cloned();
        match kept {
            Some((at, account)) if at.elapsed() < KEEP_ACCOUNTS => account.map_or(Lookup::Gone, Lookup::Found),
            _ => match self.look_up(settings, name) {
                Lookup::Away(_) if matches!(kept, Some((_, None))) => Lookup::Gone,
                lookup => lookup,
            },
        }
    }

    /// As `account`, without what is kept.
    pub fn look_up(&self, settings: Option<&Ldap>, name: &str) -> Lookup {
        let found = match settings {
            Some(settings) => {
                self.ask(settings, |connection| Ok(accounts::find(connection, name)?.map(|(account, _)| account)))
            }
            None => system::find(name),
        };
        match found {
            Ok(account) => self.keep(name, account.map(Arc::new)).map_or(Lookup::Gone, Lookup::Found),
            Err(cause) => Lookup::Away(cause),
        }
    }

    fn keep(&self, name: &str, account: Option<Arc<Account>>) -> Option<Arc<Account>> {
        let mut accounts = self.accounts.lock();
        if accounts.len() >= MAX_KEPT {
            accounts.clear();
        }
        accounts.insert(name.to_lowercase(), (Instant::now(), account.clone()));
        account
    }

    /// The account, if `may_try` lets its password be tried and that is right. `may_try` gets the account's own name,
    /// which is the same however it was typed.
    pub fn sign_in(
        &self,
        settings: &Ldap,
        name: &str,
        password: &str,
        may_try: impl FnOnce(&str) -> bool,
    ) -> Result<Option<Arc<Account>>, String> {
        let found = self.ask(settings, |connection| accounts::find(connection, name))?;
        let own_name = found.as_ref().map_or(name, |(account, _)| &account.name);
        if !may_try(&own_name.to_lowercase()) {
            return Ok(None);
        }
        // The connection is made for an unknown name too, so that the time taken does not tell.
        let mut connection = Connection::open(settings)?;
        let Some((account, dn)) = found else { return Ok(None) };
        Ok(if connection.bind(&dn, password)? {
            self.keep(&account.name.clone(), Some(Arc::new(account)))
        } else {
            None
        })
    }

    /// False unless the directory has said that it has no such group.
    pub fn lacks_group(&self, settings: &Ldap, name: &str) -> bool {
        if let Some(&(_, exists)) = self.groups.lock().get(name).filter(|(at, _)| at.elapsed() < KEEP_GROUPS) {
            return !exists;
        }
        let exists = self.ask(settings, |connection| groups::exists(connection, name)).unwrap_or(true);
        self.groups.lock().insert(name.to_owned(), (Instant::now(), exists));
        !exists
    }

    /// Why the directory cannot be asked now, if it cannot.
    pub fn check(&self, settings: &Ldap) -> Result<(), String> {
        self.ask(settings, |connection| connection.read(&settings.base, &["objectClass"]).map(drop))
    }

    /// Why the last question to the directory failed, if it did.
    pub fn failure(&self) -> Option<String> {
        self.failure.lock().clone()
    }

    fn ask<T>(&self, settings: &Ldap, question: impl Fn(&mut Connection) -> Result<T, String>) -> Result<T, String> {
        let answer = self.link.lock().ask(settings, question);
        let failure = answer.as_ref().err().cloned();
        if std::mem::replace(&mut *self.failure.lock(), failure.clone()) != failure {
            failure.inspect(|cause| tracing::warn!(?cause, "the directory cannot be asked"));
        }
        answer
    }
}

impl Drop for Directory {
    /// A connection has a runtime of its own, which must not be dropped on a thread of another runtime.
    fn drop(&mut self) {
        if let Some(connection) = self.link.get_mut().connection.take() {
            std::thread::spawn(move || drop(connection));
        }
    }
}

impl Link {
    fn ask<T>(
        &mut self,
        settings: &Ldap,
        question: impl Fn(&mut Connection) -> Result<T, String>,
    ) -> Result<T, String> {
        let password = settings.password_file.as_deref().map(ymem_config::read_password).transpose();
        let password = password.map_err(|problem| format!("auth.ldap: {problem}"))?.unwrap_or_default();
        let given = Some((settings.clone(), password.clone()));
        if self.given != given {
            *self = Self { given, ..Self::default() };
        }
        if let Some((_, failure)) = self.failed.as_ref().filter(|(until, _)| Instant::now() < *until) {
            return Err(failure.clone());
        }
        // A server closes a connection that has been idle, so a failure on a kept one proves nothing.
        if let Some(Ok(answer)) = self.connection.as_mut().map(&question) {
            return Ok(answer);
        }
        self.connection = None;
        let connection = Self::connect(settings, &password).map_err(|(time, failure)| {
            self.failed = Some((Instant::now() + time, failure.clone()));
            failure
        })?;
        question(self.connection.insert(connection))
    }

    /// The error has how long it stands.
    fn connect(settings: &Ldap, password: &str) -> Result<Connection, (Duration, String)> {
        let mut connection = Connection::open(settings).map_err(|failure| (KEEP_FAILURE, failure))?;
        match settings.bind_dn.as_ref().map_or(Ok(true), |dn| connection.bind(dn, password)) {
            Ok(true) => Ok(connection),
            Ok(false) => Err((
                KEEP_REFUSAL,
                "the directory refuses bind_dn or its password; correct them in auth.ldap".to_owned(),
            )),
            Err(failure) => Err((KEEP_FAILURE, failure)),
        }
    }
}
