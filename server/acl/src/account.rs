//! A person as access lists know them.

use std::collections::BTreeSet;

/// What Windows adds for anyone who signs in over the network: Everyone, Network, Authenticated Users, This
/// Organization, and the built-in Users.
const WELL_KNOWN_SIDS: [&str; 5] = ["S-1-1-0", "S-1-5-2", "S-1-5-11", "S-1-5-15", "S-1-5-32-545"];

#[derive(Clone, Default, PartialEq, Eq, Hash, Debug)]
pub struct Account {
    pub name: String,
    /// Stays the same for as long as the account exists. A new account of the same name has another.
    pub id: String,
    /// The names of its groups, nested ones too.
    pub groups: BTreeSet<String>,
    /// Its own SIDs and those of its groups.
    pub sids: BTreeSet<String>,
    pub uid: Option<u32>,
    pub gids: BTreeSet<u32>,
}

impl Account {
    pub(crate) fn has_sid(&self, sid: &str) -> bool {
        // Samba makes these two kinds of SID for Unix users and groups that have none.
        let number_after = |prefix: &str| sid.strip_prefix(prefix)?.parse::<u32>().ok();
        WELL_KNOWN_SIDS.contains(&sid)
            || self.sids.contains(sid)
            || number_after("S-1-22-1-").is_some_and(|uid| self.uid == Some(uid))
            || number_after("S-1-22-2-").is_some_and(|gid| self.gids.contains(&gid))
    }
}
