//! What an admin is told of who may see what: `access explain`, and the warnings of `status`.

use ymem_auth::{Caller, Explanation, Rank, explain, parse_agent};
use ymem_model::{AccessArgs, AccessExplained, DocPath, Notices, Result, counted, split};
use ymem_sync::{Source, Whereabouts};

use crate::Service;

/// How many of the places that might be a lost folder are named.
const MAX_NAMED: usize = 5;

pub fn explain_access(service: &Service, caller: &Caller, args: AccessArgs) -> Result<AccessExplained> {
    caller.require(Rank::Admin)?;
    let source = service.gate(caller).readable_source(&args.source)?;
    let agent = parse_agent(&args.agent)?;
    let holder = service.authenticator.caller_for(&service.config(), agent.clone())?;
    let path = DocPath::parse("path", args.path.trim_end_matches('/'))?.to_string();
    let exists = source.read(|_, reader| {
        let (dir, name) = split(&path);
        let is_named = reader.names_in(dir)?.iter().any(|(own, _)| own == name);
        Ok(is_named || reader.document(&path)?.is_some() || reader.folders_in(dir)?.contains(name))
    })?;
    let Explanation { reading, writing } = explain(&holder, &source, &path)?;
    let may_read = reading.iter().all(|check| check.allowed);
    Ok(AccessExplained {
        agent: agent.to_string(),
        account: holder.known_account().map(|account| account.name.clone()),
        groups: holder.groups.iter().map(ToString::to_string).collect(),
        source: source.name(),
        exists,
        may_read,
        may_write: holder.may_read(&source) && holder.may_edit(&source, &source.state_snapshot(), &path),
        path,
        reading,
        writing,
        notices: Notices::default(),
    })
}

/// Whether a rule or the directory needs an admin. It reads no store, and asks nobody.
pub(crate) fn needs_admin(service: &Service, sources: &[std::sync::Arc<Source>]) -> bool {
    let has_lost_rule = |source: &Source| source.data().is_ok_and(|data| !data.rule_folders.lost().is_empty());
    directory_failure(service).is_some() || sources.iter().any(|source| has_lost_rule(source))
}

fn directory_failure(service: &Service) -> Option<String> {
    service.authenticator.accounts.directory.failure().filter(|_| service.config().auth.ldap.is_some())
}

pub(crate) fn server_warnings(service: &Service) -> Vec<String> {
    let config = service.config();
    let unused = service.authenticator.unused_groups(&config).into_iter().map(|group| {
        format!("nobody is in the group @{group}; check its spelling, or give it to a token with `token new --group`")
    });
    let failure = directory_failure(service).map(|cause| format!("accounts have no groups or rights, as {cause}"));
    unused.chain(failure).collect()
}

pub(crate) fn source_warnings(source: &Source) -> Vec<String> {
    let Ok(data) = source.data() else { return Vec::new() };
    let name = source.name();
    let mut warnings = Vec::new();
    for (path, folder) in data.rule_folders.tracked().iter() {
        if let Whereabouts::Lost(suspects) = &folder.state {
            let named: Vec<&String> = suspects.iter().take(MAX_NAMED).collect();
            let covered = match suspects.len() {
                _ if suspects.contains("") => "the whole source".to_owned(),
                0 => "whatever appears that might be it".to_owned(),
                1..=MAX_NAMED => format!("{named:?}"),
                count => format!("{named:?} and {} more", count - MAX_NAMED),
            };
            warnings.push(format!(
                "the folder of the rule for {path:?} cannot be found, so the rule covers {covered}; give the rule its \
                 new path with `ymem-config source edit {name} --remove-rule OLD --rule NEW --readers …`, or run \
                 `ymem-config source confirm {name}` if the folder is gone"
            ));
        } else if folder.state == Whereabouts::Known && !ymem_text::name_key(&folder.at).eq(&ymem_text::name_key(path))
        {
            warnings.push(format!(
                "the rule for {path:?} has followed its folder to {:?}; put that path in the config, which a rebuilt \
                 store goes by",
                folder.at
            ));
        }
    }
    let table = source.settings().source.mirrors().then(|| data.access_table().ok()).flatten();
    if let Some((count, first, cause)) = table.as_ref().and_then(|table| table.unreadable()) {
        warnings.push(format!(
            "{} cannot be read, first that of {first:?} ({cause}), so only admins see what they guard; let the \
             source's user read permissions",
            counted(count, "access list")
        ));
    }
    warnings
}
