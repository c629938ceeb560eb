//! Keeps a wrong password from locking its account.
//!
//! A domain commonly locks an account after five failures, and forgets them only after half an hour without one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use ymem_backend::Fault;
use ymem_config::Share;

use crate::client::unreachable;

/// The wait after the first refusal, after the second, and after each later one.
const WAITS_IN_MINUTES: [u64; 3] = [1, 10, 35];

pub(crate) const WRONG_PASSWORD: &str = "the server refuses the user or the password; correct user or password_file";

#[derive(Clone, Default)]
pub(crate) struct Credentials {
    pub user: String,
    pub password: String,
}

pub(crate) enum Failure {
    /// The server has refused the account, for this reason.
    Refused(&'static str),
    Other(Fault),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Other(fault)
    }
}

#[derive(Default)]
struct Refusals {
    count: usize,
    /// When the last came, and why.
    last: Option<(Instant, &'static str)>,
    /// The newest mtime of a file from which the refused password was read.
    saved_at: Option<SystemTime>,
}

/// By host, user and a hash of the password, so that the sources of one account take turns and share its refusals.
static ACCOUNTS: Mutex<BTreeMap<String, Arc<Mutex<Refusals>>>> = Mutex::new(BTreeMap::new());

/// Calls `connect`, unless the same password was refused a short while ago. Saving its file again allows one more try.
pub(crate) fn guarded<T>(share: &Share, connect: impl FnOnce(Credentials) -> Result<T, Failure>) -> Result<T, Fault> {
    let file = share.password_file.as_deref();
    let password = file.map(ymem_config::read_password).transpose().map_err(unreachable)?.unwrap_or_default();
    let saved_at = file.and_then(|file| std::fs::metadata(file).and_then(|meta| meta.modified()).ok());
    let user = share.user.clone().unwrap_or_default();
    let key = format!("{} {} {}", share.url.host_and_port(), user.to_lowercase(), blake3::hash(password.as_bytes()));
    let account = ACCOUNTS.lock().entry(key).or_default().clone();
    let mut refusals = account.lock();

    if let Some((at, reason)) = refusals.last.filter(|_| saved_at <= refusals.saved_at)
        && at.elapsed() < Duration::from_mins(refusals.wait_in_minutes())
    {
        return Err(refusals.fault(reason));
    }
    match connect(Credentials { user, password }) {
        Ok(connected) => {
            *refusals = Refusals::default();
            Ok(connected)
        }
        Err(Failure::Other(fault)) => Err(fault),
        Err(Failure::Refused(reason)) => {
            refusals.count += 1;
            refusals.last = Some((Instant::now(), reason));
            refusals.saved_at = refusals.saved_at.max(saved_at);
            Err(refusals.fault(reason))
        }
    }
}

impl Refusals {
    fn wait_in_minutes(&self) -> u64 {
        WAITS_IN_MINUTES[self.count.clamp(1, WAITS_IN_MINUTES.len()) - 1]
    }

    fn fault(&self, reason: &str) -> Fault {
        let minutes = self.wait_in_minutes();
        unreachable(format!("{reason}. It is tried again after {minutes} min, or when password_file is saved again"))
    }
}
