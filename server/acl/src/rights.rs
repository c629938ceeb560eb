//! What one account may do in one source.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;
use ymem_model::{ancestors, split};

use crate::account::Account;
use crate::list::{AccessList, Right, Verdict};
use crate::table::{AccessTable, ListId, Place};

/// What a write does to a path.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Change {
    /// Changes the file, or makes it if it is not there.
    Put,
    Remove,
}

/// One list's part in a decision.
pub struct Check {
    pub place: Place,
    pub right: Right,
    pub verdict: Verdict,
}

pub struct Rights {
    pub table: Arc<AccessTable>,
    account: Arc<Account>,
    /// A file can be opened whatever the folders above it allow, as on Windows.
    bypasses_traverse: bool,
    /// The lists that do not let the account read.
    closed_lists: FxHashSet<ListId>,
    /// The folders whose files it can reach, and those whose names it may know.
    reached: FxHashSet<Arc<str>>,
    shown: FxHashSet<Arc<str>>,
    key: OnceLock<String>,
}

impl Rights {
    pub fn new(table: Arc<AccessTable>, account: Arc<Account>, bypasses_traverse: bool) -> Self {
        let denying = |right| -> FxHashSet<ListId> {
            let lists = table.lists.iter().filter(|(_, list)| !list.check(&account, right).is_allowed);
            lists.map(|(&id, _)| id).collect()
        };
        let closed_lists = denying(Right::Read);
        let barriers = denying(Right::Traverse);
        let lets_through = |list: Option<ListId>| bypasses_traverse || list.is_some_and(|id| !barriers.contains(&id));
        let enters = table.share.is_none_or(|id| !closed_lists.contains(&id))
            && table.above.values().all(|&id| lets_through(Some(id)));

        let mut reached = FxHashSet::<Arc<str>>::default();
        let mut shown = FxHashSet::<Arc<str>>::default();
        for (path, folder) in table.folders.iter().filter(|_| enters) {
            if !(path.is_empty() || bypasses_traverse || reached.contains(split(path).0)) {
                continue;
            }
            let is_reached = lets_through(folder.list);
            reached.extend(is_reached.then(|| path.clone()));
            // The path of a file that the account can read gives its folders' names away.
            let is_listable = folder.list.is_some_and(|id| !closed_lists.contains(&id));
            if is_listable || (is_reached && folder.files.values().any(|id| !closed_lists.contains(id))) {
                let unknown: Vec<Arc<str>> =
                    ancestors(path).filter(|own| !shown.contains(*own)).map(Arc::from).collect();
                shown.extend(unknown);
            }
        }
        Self { table, account, bypasses_traverse, closed_lists, reached, shown, key: OnceLock::new() }
    }

    /// Whether it may read the file at `path`, or know of the folder there. What has no list yet is closed.
    pub fn shows(&self, path: &str) -> bool {
        match self.table.file_id(path) {
            Some(id) => !self.closed_lists.contains(&id) && self.reached.contains(split(path).0),
            None => path.is_empty() || self.shown.contains(path),
        }
    }

    /// Rights with the same key show the same files and folders, of those that were served when either was made.
    pub fn key(&self) -> &str {
        self.key.get_or_init(|| {
            let closed_lists: BTreeSet<_> = self.closed_lists.iter().collect();
            let mut hasher = blake3::Hasher::new();
            hasher.update(format!("{} {closed_lists:?}", self.table.revision).as_bytes());
            for path in self.table.folders.keys() {
                let state = [self.reached.contains(path), self.shown.contains(path)];
                if state != [true, true] {
                    hasher.update(format!("{path:?} {state:?}").as_bytes());
                }
            }
            hasher.finalize().to_string()
        })
    }

    /// The checks that reading `path` takes. All must pass.
    pub fn checks_to_read(&self, path: &str) -> Vec<Check> {
        let is_folder = self.table.list_of(&Place::Folder(path.to_owned())).is_some();
        let place = if is_folder { Place::Folder(path.to_owned()) } else { Place::File(path.to_owned()) };
        let mut checks = self.checks_to_reach(split(path).0, Right::Read);
        checks.push(self.check(place, Right::Read));
        checks
    }

    /// The checks that a change of `path` takes. All must pass.
    pub fn checks_to_change(&self, path: &str, change: Change) -> Vec<Check> {
        let file = Place::File(path.to_owned());
        let dir = split(path).0;
        if self.table.list_of(&file).is_none() {
            let nearest = ancestors(dir).take_while(|folder| self.table.has(folder)).last().unwrap_or("");
            let right = if nearest == dir { Right::AddFile } else { Right::AddFolder };
            let mut checks = self.checks_to_reach(nearest, Right::Write);
            checks.push(self.check(Place::Folder(nearest.to_owned()), right));
            return checks;
        }
        // A write shows what the file holds, so it takes the right to read too.
        let mut checks = self.checks_to_reach(dir, Right::Write);
        checks.push(self.check(file.clone(), Right::Read));
        checks.push(match change {
            Change::Put => self.check(file, Right::Write),
            Change::Remove => self.check_removal(file, Place::Folder(dir.to_owned())),
        });
        checks
    }

    fn check_removal(&self, file: Place, folder: Place) -> Check {
        if let (Some(AccessList::Posix(of_file)), Some(AccessList::Posix(of_folder))) =
            (self.table.list_of(&file), self.table.list_of(&folder))
            && of_folder.protects(of_file, &self.account)
        {
            let verdict = Verdict::new(false, "it is sticky, and the file is another's");
            return Check { place: folder, right: Right::DeleteChild, verdict };
        }
        let by_file = self.check(file, Right::Delete);
        if by_file.verdict.is_allowed { by_file } else { self.check(folder, Right::DeleteChild) }
    }

    /// The checks on the way into `dir`, starting with that of the share for `right`.
    fn checks_to_reach(&self, dir: &str, right: Right) -> Vec<Check> {
        let share = self.table.share.map(|_| self.check(Place::Share, right));
        let inside = [""].into_iter().chain(ancestors(dir)).map(|folder| Place::Folder(folder.to_owned()));
        let folders = self.table.places_above().chain(inside).filter(|_| !self.bypasses_traverse);
        share.into_iter().chain(folders.map(|folder| self.check(folder, Right::Traverse))).collect()
    }

    fn check(&self, place: Place, right: Right) -> Check {
        let verdict = match self.table.list_of(&place) {
            Some(list) => list.check(&self.account, right),
            None => Verdict::new(false, "no scan has read its access list"),
        };
        Check { place, right, verdict }
    }
}
