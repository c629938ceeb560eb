//! Finds an account's groups, nested ones too.

use std::collections::HashSet;

use ldap3::ldap_escape;
use ymem_acl::{Account, read_sid};

use crate::connection::Connection;

/// A filter is kept to this many terms.
const AT_ONCE: usize = 200;

/// Active Directory works out all the groups itself, the primary one included.
pub(crate) fn add_from_token(connection: &mut Connection, dn: &str, account: &mut Account) -> Result<(), String> {
    let entry = connection.read(dn, &["tokenGroups"])?;
    let sids: Vec<String> = entry.iter().flat_map(|entry| entry.bytes("tokenGroups")).filter_map(read_sid).collect();
    // Every account has a primary group. Without its groups, an entry that denies one of them would be missed.
    if sids.is_empty() {
        return Err("the directory does not show tokenGroups to bind_dn; add that account to the Windows Authorization Access Group".to_owned());
    }
    for some in sids.chunks(AT_ONCE) {
        let terms: String = some.iter().map(|sid| format!("(objectSid={sid})")).collect();
        for group in connection.search(&format!("(|{terms})"), &["sAMAccountName", "gidNumber"])? {
            account.groups.extend(group.text("sAMAccountName"));
            account.gids.extend(group.number::<u32>("gidNumber"));
        }
    }
    account.sids.extend(sids);
    Ok(())
}

/// Other directories have the groups list their members, by DN or by name.
pub(crate) fn add_by_membership(connection: &mut Connection, dn: &str, account: &mut Account) -> Result<(), String> {
    let lists = |dn: &str| format!("(member={0})(uniqueMember={0})", ldap_escape(dn));
    let primary = account.gids.iter().map(|gid| format!("(&(objectClass=posixGroup)(gidNumber={gid}))"));
    let mut terms: Vec<String> =
        primary.chain([lists(dn), format!("(memberUid={})", ldap_escape(&account.name))]).collect();
    let mut seen = HashSet::new();
    while !terms.is_empty() {
        let some = terms.split_off(terms.len().saturating_sub(AT_ONCE));
        for group in connection.search(&format!("(|{})", some.concat()), &["cn", "gidNumber", "sambaSID"])? {
            if seen.insert(group.dn().to_lowercase()) {
                account.groups.extend(group.text("cn"));
                account.gids.extend(group.number::<u32>("gidNumber"));
                account.sids.extend(group.text("sambaSID"));
                terms.push(lists(group.dn()));
            }
        }
    }
    Ok(())
}

pub(crate) fn exists(connection: &mut Connection, name: &str) -> Result<bool, String> {
    let name = ldap_escape(name);
    let of_other_kinds = "(|(objectClass=groupOfNames)(objectClass=groupOfUniqueNames)(objectClass=posixGroup))";
    let filter = format!("(|(&(objectClass=group)(sAMAccountName={name}))(&{of_other_kinds}(cn={name})))");
    Ok(!connection.search(&filter, &["cn"])?.is_empty())
}
