//! What a source's rules and mirrored access lists hide from one caller.

use std::sync::Arc;

use parking_lot::Mutex;
use ymem_acl::{Account, Rights};
use ymem_config::SourceConfig;
use ymem_index::Snapshot;
use ymem_model::split;
use ymem_sync::{Covered, DataResult, SourceData, Tracked};

use crate::caller::{Caller, Rank};

pub(crate) struct Limits {
    /// The paths of the rules that keep the caller out.
    closed_rules: Vec<String>,
    mirror: Option<Mirror>,
    data: Option<Arc<SourceData>>,
    /// What was hidden when last asked. A scan may move a rule's folder or change a list at any time.
    last: Mutex<Option<Arc<Hidden>>>,
}

struct Mirror {
    /// Without one, every file is hidden.
    account: Option<Arc<Account>>,
    bypasses_traverse: bool,
}

/// The limits as they stand at one moment.
struct Hidden {
    tracked: Arc<Tracked>,
    folders: Covered,
    rights: Option<Arc<Rights>>,
}

impl Limits {
    /// `None` if nothing can be hidden from this caller.
    pub fn of(caller: &Caller, source: &SourceConfig, data: impl FnOnce() -> Option<Arc<SourceData>>) -> Option<Self> {
        let closed = source.rules.iter().filter(|rule| !caller.is_reader(&rule.readers, &rule.writers));
        let closed_rules: Vec<String> = closed.map(|rule| rule.path.clone()).collect();
        let mirror = (source.mirrors() && caller.rank < Rank::Admin)
            .then(|| Mirror { account: caller.known_account().cloned(), bypasses_traverse: source.bypass_traverse });
        let hides = mirror.is_some() || !closed_rules.is_empty();
        hides.then(|| Self { closed_rules, mirror, data: data(), last: Mutex::default() })
    }

    pub fn lacks_account(&self) -> bool {
        self.mirror.as_ref().is_some_and(|mirror| mirror.account.is_none())
    }

    fn work_out(&self, data: &SourceData) -> DataResult<Hidden> {
        let rights_of = |mirror: &Mirror| Some(data.rights(mirror.account.as_ref()?, mirror.bypasses_traverse));
        Ok(Hidden {
            tracked: data.rule_folders.tracked(),
            folders: data.rule_folders.covered(self.closed_rules.iter().map(String::as_str)),
            rights: self.mirror.as_ref().and_then(rights_of).transpose()?,
        })
    }

    /// `None` if everything is hidden.
    fn now(&self) -> Option<Arc<Hidden>> {
        let data = self.data.as_ref().filter(|_| !self.lacks_account())?;
        let is_current = |hidden: &Arc<Hidden>| {
            let has_table =
                |rights: &Arc<Rights>| data.access_table().is_ok_and(|now| Arc::ptr_eq(&rights.table, &now));
            Arc::ptr_eq(&hidden.tracked, &data.rule_folders.tracked()) && hidden.rights.as_ref().is_none_or(has_table)
        };
        let mut last = self.last.lock();
        if !last.as_ref().is_some_and(is_current) {
            *last = self.work_out(data).ok().map(Arc::new);
        }
        last.clone()
    }

    pub fn shows(&self, path: &str) -> bool {
        path.is_empty() || self.now().is_some_and(|hidden| hidden.shows(path))
    }

    /// As `shows`, for a file that may have been deleted, and its access list with it.
    pub fn shows_former(&self, path: &str) -> bool {
        self.now().is_some_and(|hidden| {
            let is_gone = hidden.rights.as_ref().is_some_and(|rights| !rights.table.has(path));
            hidden.shows(path) || (is_gone && !hidden.folders.has(path) && hidden.shows(split(path).0))
        })
    }

    /// Hides files in a `snapshot` of `data`. The limits are worked out after the snapshot was taken, so they know of
    /// every file in it.
    pub fn mask(&self, data: &SourceData, snapshot: &Snapshot) -> DataResult<Snapshot> {
        if self.lacks_account() {
            return Ok(snapshot.masked("nothing", &|_| false)?);
        }
        let hidden = self.work_out(data)?;
        let key = format!("{} {}", hidden.folders.key(), hidden.rights.as_ref().map_or("", |rights| rights.key()));
        Ok(snapshot.masked(&key, &|path| hidden.shows(path))?)
    }
}

impl Hidden {
    fn shows(&self, path: &str) -> bool {
        !self.folders.has(path) && self.rights.as_ref().is_none_or(|rights| rights.shows(file_of(rights, path)))
    }
}

/// The file whose access list counts for `path`: the container of a member, or else the path itself.
pub(crate) fn file_of<'a>(rights: &Rights, path: &'a str) -> &'a str {
    let marks = path.match_indices('!').filter(|&(at, _)| matches!(path.as_bytes().get(at + 1), None | Some(b'/')));
    let mut containers = marks.map(|(at, _)| &path[..at]).filter(|_| !rights.table.has(path));
    containers.find(|container| rights.table.has_file(container)).unwrap_or(path)
}
