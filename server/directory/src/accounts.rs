//! Finds an account in Active Directory or OpenLDAP.

use std::time::{SystemTime, UNIX_EPOCH};

use ldap3::ldap_escape;
use ymem_acl::{Account, read_sid};

use crate::connection::{Connection, Entry};
use crate::groups;

const ATTRIBUTES: &[&str] = &[
    "sAMAccountName",
    "userPrincipalName",
    "userAccountControl",
    "accountExpires",
    "objectSid",
    "sIDHistory",
    "uid",
    "entryUUID",
    "sambaSID",
    "sambaPrimaryGroupSID",
    "sambaAcctFlags",
    "pwdAccountLockedTime",
    "shadowExpire",
    "uidNumber",
    "gidNumber",
];

/// The account that signs in with `name`, and its DN. `None` if there is none, or it is disabled.
pub(crate) fn find(connection: &mut Connection, name: &str) -> Result<Option<(Account, String)>, String> {
    // People type CORP\ann as they do in Windows.
    let name = name.rsplit('\\').next().unwrap_or_default().trim();
    let typed = ldap_escape(name);
    let filter = format!("(|(sAMAccountName={typed})(userPrincipalName={typed})(uid={typed}))");
    let mut found = if name.is_empty() { Vec::new() } else { connection.search(&filter, ATTRIBUTES)? };
    found.retain(|entry| signs_in_as(entry, name));
    let [entry] = &found[..] else {
        return if found.is_empty() {
            Ok(None)
        } else {
            Err(format!("{} accounts are called {name:?}; narrow auth.ldap.base", found.len()))
        };
    };
    if is_disabled(entry) {
        return Ok(None);
    }
    let own_sid = entry.bytes("objectSid").find_map(read_sid);
    let other_sids = entry.bytes("sIDHistory").filter_map(read_sid);
    let samba_sids = entry.text("sambaSID").into_iter().chain(entry.text("sambaPrimaryGroupSID"));
    let mut account = Account {
        name: entry.text("sAMAccountName").or(entry.text("uid")).unwrap_or_default(),
        id: own_sid.clone().or(entry.text("entryUUID")).unwrap_or_else(|| entry.dn().to_lowercase()),
        sids: own_sid.iter().cloned().chain(other_sids).chain(samba_sids).collect(),
        uid: entry.number("uidNumber"),
        gids: entry.number("gidNumber").into_iter().collect(),
        groups: Default::default(),
    };
    match own_sid {
        Some(_) => groups::add_from_token(connection, entry.dn(), &mut account)?,
        None => groups::add_by_membership(connection, entry.dn(), &mut account)?,
    }
    Ok(Some((account, entry.dn().to_owned())))
}

/// In Active Directory a group has an account name too, and `uid` is free text that proves nothing.
fn signs_in_as(entry: &Entry, name: &str) -> bool {
    let has = |attribute| entry.texts(attribute).any(|own| own.to_lowercase() == name.to_lowercase());
    match entry.text("sAMAccountName") {
        Some(_) => entry.text("userAccountControl").is_some() && (has("sAMAccountName") || has("userPrincipalName")),
        None => has("uid"),
    }
}

/// A lock after failed guesses does not count, or anyone could end another's tokens.
fn is_disabled(entry: &Entry) -> bool {
    const DISABLED: u32 = 0x2;
    /// Active Directory counts steps of 100 ns from 1601.
    const SECONDS_BEFORE_1970: i64 = 11_644_473_600;
    /// OpenLDAP's mark for a lock that only an admin can lift.
    const LOCKED_FOR_GOOD: &str = "000001010000Z";
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs().cast_signed());
    let ends = |attribute| entry.number::<i64>(attribute).filter(|&end| end > 0);
    entry.number::<u32>("userAccountControl").is_some_and(|flags| flags & DISABLED != 0)
        || ends("accountExpires").is_some_and(|steps| steps / 10_000_000 - SECONDS_BEFORE_1970 <= now)
        || ends("shadowExpire").is_some_and(|day| day <= now / 86_400)
        || entry.text("pwdAccountLockedTime").is_some_and(|since| since == LOCKED_FOR_GOOD)
        || entry.text("sambaAcctFlags").is_some_and(|flags| flags.contains('D'))
}
