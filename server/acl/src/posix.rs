//! Modes and POSIX ACLs, checked as Linux checks them.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::account::Account;
use crate::list::{Right, Verdict};

const READ: u8 = 4;
const WRITE: u8 = 2;
const SEARCH: u8 = 1;
const STICKY: u32 = 0o1000;

#[derive(Clone, PartialEq, Eq, Hash, Debug, Encode, Decode, Serialize, Deserialize)]
pub struct PosixList {
    uid: u32,
    gid: u32,
    /// With an ACL, its bits for the group are the ACL's mask.
    mode: u32,
    /// The ACL's entries for users and for groups, each as an id and its bits. The file's own group is among them.
    users: Vec<(u32, u8)>,
    groups: Vec<(u32, u8)>,
}

/// Whether a list gives some right to each user and group that it names, by id, and to the rest.
#[derive(PartialEq)]
struct Admitted {
    users: Vec<(u32, bool)>,
    groups: Vec<(u32, bool)>,
    everyone_else: bool,
}

impl PosixList {
    /// `acl` is the attribute `system.posix_acl_access`, or empty. `None` if it is malformed.
    pub fn new(uid: u32, gid: u32, mode: u32, acl: &[u8]) -> Option<Self> {
        const VERSION: [u8; 4] = [2, 0, 0, 0];
        const USER: u8 = 0x2;
        const OWN_GROUP: u8 = 0x4;
        const GROUP: u8 = 0x8;
        let mut list = Self { uid, gid, mode, users: Vec::new(), groups: Vec::new() };
        // Linux does not look at an ACL whose mask is empty.
        if acl.is_empty() || list.group_bits() == 0 {
            list.groups.push((gid, list.group_bits()));
            return Some(list);
        }
        let (entries, []) = acl.strip_prefix(&VERSION)?.as_chunks::<8>() else { return None };
        for &[tag, _, bits, _, ref id @ ..] in entries {
            let id = u32::from_le_bytes(*id);
            match tag {
                USER => list.users.push((id, bits)),
                OWN_GROUP => list.groups.push((gid, bits)),
                GROUP => list.groups.push((id, bits)),
                _ => {}
            }
        }
        Some(list)
    }

    fn group_bits(&self) -> u8 {
        (self.mode >> 3 & 7) as u8
    }

    /// Whether this folder is sticky, and so keeps the account from deleting a file that is not its own.
    pub(crate) fn protects(&self, file: &Self, account: &Account) -> bool {
        self.mode & STICKY != 0 && account.uid.is_none_or(|uid| ![0, self.uid, file.uid].contains(&uid))
    }

    /// Whether this list may give someone a right that `other` denies them. An owner counts as one of its group.
    pub(crate) fn is_wider_than(&self, other: &Self, right: Right) -> bool {
        let Some(wanted) = bits_for(right) else { return false };
        let own = self.admitted(wanted);
        let others = other.admitted(wanted);
        let mut entries = others.users.iter().chain(&others.groups);
        let is_open_to_all = others.everyone_else && entries.all(|&(_, is_allowed)| is_allowed);
        let is_owner_admitted = self.uid == other.uid || others.groups.contains(&(other.gid, true));
        let admits_the_same = is_owner_admitted && own == others;
        !is_open_to_all && !admits_the_same
    }

    fn admitted(&self, wanted: u8) -> Admitted {
        let verdicts = |entries: &[(u32, u8)]| -> Vec<(u32, bool)> {
            entries.iter().map(|&(id, bits)| (id, bits & self.group_bits() & wanted == wanted)).collect()
        };
        let everyone_else = self.mode as u8 & wanted == wanted;
        Admitted { users: verdicts(&self.users), groups: verdicts(&self.groups), everyone_else }
    }

    pub(crate) fn check(&self, account: &Account, right: Right) -> Verdict {
        let Some(wanted) = bits_for(right) else { return Verdict::new(false, "its folder decides that") };
        let by =
            |whose: String, bits: u8| Verdict::new(bits & wanted == wanted, format!("{whose} has {}", letters(bits)));
        let mask = self.group_bits();
        let Some(uid) = account.uid else { return Verdict::new(false, "the account has no uidNumber") };
        if uid == 0 {
            return Verdict::new(true, "the account is root");
        }
        if uid == self.uid {
            return by(format!("its owner {uid}"), (self.mode >> 6 & 7) as u8);
        }
        if let Some((_, bits)) = self.users.iter().find(|(user, _)| *user == uid) {
            return by(format!("user {uid}"), bits & mask);
        }
        let own_groups = self.groups.iter().filter(|(gid, _)| account.gids.contains(gid));
        let verdicts = own_groups.map(|(gid, bits)| by(format!("group {gid}"), bits & mask));
        let best = verdicts.max_by_key(|verdict| verdict.is_allowed);
        best.unwrap_or_else(|| by("everyone else".to_owned(), (self.mode & 7) as u8))
    }
}

fn bits_for(right: Right) -> Option<u8> {
    match right {
        Right::Read => Some(READ),
        Right::Write => Some(WRITE),
        Right::Traverse => Some(SEARCH),
        Right::AddFile | Right::AddFolder | Right::DeleteChild => Some(WRITE | SEARCH),
        Right::Delete => None,
    }
}

fn letters(bits: u8) -> String {
    [(READ, 'r'), (WRITE, 'w'), (SEARCH, 'x')]
        .map(|(bit, letter)| if bits & bit == 0 { '-' } else { letter })
        .iter()
        .collect()
}
