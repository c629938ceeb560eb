//! Windows security descriptors, and the access check of MS-DTYP 2.5.3.2.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::account::Account;
use crate::list::{Right, Verdict};

const DACL_PRESENT: u16 = 0x4;
const INHERIT_ONLY: u8 = 0x8;
/// Stands for the file's owner. An entry for it takes the place of what an owner may otherwise always do.
const OWNER_RIGHTS: &str = "S-1-3-4";

const READ_DATA: u32 = 0x1;
const WRITE_DATA: u32 = 0x2;
const APPEND_DATA: u32 = 0x4;
const READ_EA: u32 = 0x8;
const TRAVERSE: u32 = 0x20;
const DELETE_CHILD: u32 = 0x40;
const DELETE: u32 = 0x1_0000;
const READ_CONTROL: u32 = 0x2_0000;
const SYNCHRONIZE: u32 = 0x10_0000;
/// What the generic bits for reading, writing, executing and everything stand for on a file.
const GENERIC_RIGHTS: [(u32, u32); 4] =
    [(1 << 31, 0x12_0089), (1 << 30, 0x12_0116), (1 << 29, 0x12_00a0), (1 << 28, 0x1f_01ff)];

/// Inherited entries need no work, since a server copies them into each file's own list.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Encode, Decode, Serialize, Deserialize)]
pub struct WindowsList {
    owner: Option<String>,
    /// In their order, without those that are only for passing on. `None` allows everyone everything.
    entries: Option<Vec<Entry>>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Encode, Decode, Serialize, Deserialize)]
struct Entry {
    allows: bool,
    sid: String,
    mask: u32,
}

fn number<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    number(bytes, at).map(u16::from_le_bytes)
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    number(bytes, at).map(u32::from_le_bytes)
}

/// The SID at the start of `bytes`, as `S-1-5-32-544`.
pub fn read_sid(bytes: &[u8]) -> Option<String> {
    let [revision, parts] = number(bytes, 0)?;
    let authority = number::<6>(bytes, 2)?.into_iter().fold(0, |sum, byte| sum << 8 | u64::from(byte));
    let mut sid = format!("S-{revision}-{authority}");
    for part in 0..usize::from(parts) {
        sid += &format!("-{}", u32_at(bytes, 8 + 4 * part)?);
    }
    Some(sid)
}

impl WindowsList {
    /// Reads a self-relative security descriptor. `None` if it is malformed, or has an entry that might deny and whose
    /// kind is not known.
    pub fn parse(descriptor: &[u8]) -> Option<Self> {
        let control = u16_at(descriptor, 2)?;
        let owner_at = u32_at(descriptor, 4)? as usize;
        let list_at = u32_at(descriptor, 16)? as usize;
        let owner = if owner_at == 0 { None } else { Some(read_sid(descriptor.get(owner_at..)?)?) };
        let has_list = control & DACL_PRESENT != 0 && list_at != 0;
        let entries = if has_list { Some(read_entries(descriptor.get(list_at..)?)?) } else { None };
        Some(Self { owner, entries })
    }

    /// Whether this list may let someone in whom `other` keeps out. Its own owner does not count.
    pub fn is_wider_than(&self, other: &Self) -> bool {
        let Some(others) = &other.entries else { return false };
        let Some(own) = &self.entries else { return true };
        let is_covered = |entry: &Entry, by: &[Entry]| {
            let alike = by.iter().filter(|other| (other.allows, &other.sid) == (entry.allows, &entry.sid));
            entry.mask & !alike.fold(0, |mask, other| mask | other.mask) == 0
        };
        let mut allowing = own.iter().filter(|entry| entry.allows && Some(&entry.sid) != self.owner.as_ref());
        allowing.any(|entry| !is_covered(entry, others))
            || others.iter().any(|entry| !entry.allows && !is_covered(entry, own))
    }

    pub(crate) fn check(&self, account: &Account, right: Right) -> Verdict {
        let Some(entries) = &self.entries else { return Verdict::new(true, "it has no access list") };
        if account.sids.is_empty() && account.uid.is_none() {
            return Verdict::new(false, "the account has no SID");
        }
        let is_owner = self.owner.as_ref().is_some_and(|owner| account.has_sid(owner));
        let mut missing = bits_for(right);
        if is_owner && entries.iter().all(|entry| entry.sid != OWNER_RIGHTS) {
            missing &= !READ_CONTROL;
        }
        let applies = |entry: &Entry| account.has_sid(&entry.sid) || (is_owner && entry.sid == OWNER_RIGHTS);
        for Entry { allows, sid, mask } in entries.iter().filter(|entry| applies(entry)) {
            if *allows {
                missing &= !mask;
            } else if missing & mask != 0 {
                return Verdict::new(false, format!("an entry denies {sid} the rights {mask:#x}"));
            }
            if missing == 0 {
                return Verdict::new(true, format!("an entry allows {sid} the rights {mask:#x}"));
            }
        }
        Verdict::new(false, "no entry allows it to the account or one of its groups")
    }
}

/// A program that opens a file to read it asks for more than its data, and fails if any of that is denied.
fn bits_for(right: Right) -> u32 {
    match right {
        Right::Read => READ_DATA | READ_EA | READ_CONTROL | SYNCHRONIZE,
        Right::Write | Right::AddFile => WRITE_DATA,
        Right::AddFolder => APPEND_DATA,
        Right::Delete => DELETE,
        Right::DeleteChild => DELETE_CHILD,
        Right::Traverse => TRAVERSE,
    }
}

fn read_entries(list: &[u8]) -> Option<Vec<Entry>> {
    const ALLOW: u8 = 0;
    const DENY: u8 = 1;
    const ALLOW_IF: u8 = 9;
    const DENY_IF: u8 = 10;
    let mut rest = list.get(8..)?;
    let mut entries = Vec::new();
    for _ in 0..u16_at(list, 4)? {
        let (entry, after) = rest.split_at_checked(u16_at(rest, 2)?.into())?;
        rest = after;
        let [kind, flags] = number(entry, 0)?;
        // A condition cannot be checked here, so it is taken to hold only where that denies.
        let allows = match kind {
            _ if flags & INHERIT_ONLY != 0 => continue,
            ALLOW_IF => continue,
            ALLOW => true,
            DENY | DENY_IF => false,
            _ => return None,
        };
        let given = u32_at(entry, 4)?;
        let generic = GENERIC_RIGHTS.into_iter().filter(|(bit, _)| given & bit != 0);
        let mask = generic.fold(given, |mask, (_, rights)| mask | rights);
        entries.push(Entry { allows, sid: read_sid(entry.get(8..)?)?, mask });
    }
    Some(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A descriptor with no owner, and these entries for Everyone: kind, flags and mask.
    fn descriptor(entries: &[(u8, u8, u32)]) -> Vec<u8> {
        let mut bytes =
            [&[1, 0, 4, 0x80][..], &[0; 12], &[20, 0, 0, 0], &[2, 0, 0, 0, entries.len() as u8, 0, 0, 0]].concat();
        for &(kind, flags, mask) in entries {
            bytes.extend(
                [&[kind, flags, 20, 0][..], &mask.to_le_bytes(), &[1, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0]].concat(),
            );
        }
        bytes
    }

    #[test]
    fn what_cannot_be_understood_allows_nothing() {
        const ALL: u32 = 1 << 28;
        let account = Account { sids: ["S-1-5-21-1-2-3-4".to_owned()].into(), ..Account::default() };
        let reads =
            |bytes: &[u8]| WindowsList::parse(bytes).is_some_and(|list| list.check(&account, Right::Read).is_allowed);
        assert!(reads(&descriptor(&[(0, 0, ALL)])));
        assert!(!reads(&descriptor(&[(9, 0, ALL)])));
        assert!(!reads(&descriptor(&[(10, 0, ALL), (0, 0, ALL)])));
        assert!(!reads(&descriptor(&[(6, 0, ALL), (0, 0, ALL)])));
        let whole = descriptor(&[(0, 0, ALL), (1, 0, ALL)]);
        assert!(reads(&whole));
        assert!((0..whole.len()).all(|length| !reads(&whole[..length])));
    }
}
