//! What a source's rules and mirrored access lists let a caller change.

use std::sync::Arc;

use ymem_acl::{Change, Rights};
use ymem_config::{FolderRule, SourceConfig};
use ymem_model::{Code, Refusal, Result};
use ymem_sync::{Source, SourceData};

use crate::caller::{Caller, Rank};

/// The rules that `path` is under.
pub(crate) fn rules_over<'a>(
    settings: &'a SourceConfig,
    data: &'a SourceData,
    path: &'a str,
) -> impl Iterator<Item = &'a FolderRule> {
    settings.rules.iter().filter(|rule| data.rule_folders.covered([rule.path.as_str()]).has(path))
}

/// What the caller's account may do on the share. `None` if it has no account.
pub(crate) fn rights_of(caller: &Caller, source: &Source, data: &SourceData) -> Result<Option<Arc<Rights>>> {
    let rights = caller.known_account().map(|account| data.rights(account, source.settings().source.bypass_traverse));
    source.report(rights.transpose())
}

/// Refuses a change that the caller may not make. The refusal is the same whether or not there is a file at `path`.
pub fn check_change(caller: &Caller, source: &Source, path: &str, change: Change) -> Result<()> {
    let settings = source.settings();
    if !settings.source.is_restricted() || caller.rank == Rank::Admin {
        return Ok(());
    }
    let data = source.data()?;
    let admits = |rule: &FolderRule| caller.is_reader(&rule.readers, &rule.writers) && caller.passes(&rule.writers);
    let grants =
        |rights: Arc<Rights>| rights.checks_to_change(path, change).iter().all(|check| check.verdict.is_allowed);
    let passes_rules = rules_over(&settings.source, &data, path).all(admits);
    if passes_rules && (!settings.source.mirrors() || rights_of(caller, source, &data)?.is_some_and(grants)) {
        return Ok(());
    }
    let deed = if change == Change::Put { "write" } else { "remove" };
    let error = format!("nothing was written, as you may not {deed} {path:?}; choose another place, or ask an admin");
    Err(Refusal::new(Code::Forbidden, error))
}

/// Refuses to take a file, or its text, to where it would be guarded less. This binds admins too.
pub fn check_move(source: &Source, from: &str, to: &str) -> Result<()> {
    let settings = source.settings();
    if !settings.source.is_restricted() {
        return Ok(());
    }
    let data = source.data()?;
    let kept: Vec<&FolderRule> = rules_over(&settings.source, &data, to).collect();
    let leaves_rule = rules_over(&settings.source, &data, from).any(|rule| !kept.contains(&rule));
    let lists = source.report(data.access_table())?;
    let leaves_barrier = !settings.source.bypass_traverse && lists.has_fewer_barriers(to, from);
    if leaves_rule || leaves_barrier || lists.has_wider_list(to, from) {
        let error = format!(
            "nothing was written, as {to:?} may be open to people to whom {from:?} is not; keep it in its folder, or have a person move it"
        );
        return Err(Refusal::new(Code::Forbidden, error));
    }
    Ok(())
}
