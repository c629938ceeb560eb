//! The accounts of the machine itself, for a server that has no LDAP directory.

use ymem_acl::Account;

#[cfg(target_os = "linux")]
pub(crate) fn find(name: &str) -> Result<Option<Account>, String> {
    use nix::unistd::{Group, User, getgrouplist};

    let failed = |error| format!("the system's accounts cannot be read ({error})");
    let Ok(c_name) = std::ffi::CString::new(name) else { return Ok(None) };
    let Some(user) = User::from_name(name).map_err(failed)? else { return Ok(None) };
    let gids = getgrouplist(&c_name, user.gid).map_err(failed)?;
    Ok(Some(Account {
        id: format!("uid {}", user.uid),
        name: user.name,
        groups: gids.iter().filter_map(|&gid| Some(Group::from_gid(gid).ok()??.name)).collect(),
        sids: Default::default(),
        uid: Some(user.uid.as_raw()),
        gids: gids.iter().map(|gid| gid.as_raw()).collect(),
    }))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn find(_name: &str) -> Result<Option<Account>, String> {
    Err("there is no directory of accounts; set auth.ldap".to_owned())
}
