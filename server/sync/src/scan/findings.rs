//! What a scan has seen so far. The walk and the reads fill it in, and the rest of the scan judges it.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::time::Instant;

use ymem_acl::{AccessList, Place};
use ymem_backend::rules::Reason;
use ymem_backend::{Fault, FaultKind};
use ymem_extract::Method;
use ymem_model::Problem;
use ymem_store::{FileStat, Named};

#[derive(Default)]
pub(super) struct Findings {
    /// Folders that were listed without error.
    pub listed: Vec<String>,
    /// New and changed files that wait to be read, and how many there have been.
    pub wanted: VecDeque<Wanted>,
    pub to_read: u64,
    /// Changed files that are to be read later, and when.
    pub postponed: Vec<(String, Instant)>,
    /// Served files that are not there.
    pub vanished: Vec<String>,
    /// Served files that now have another letter case, are behind a link, or are left out by the rules. An outage
    /// cannot cause this, so they are removed without further checks.
    pub safe_to_remove: Vec<String>,
    /// New and changed names for the catalogue, and those that are no longer there.
    pub names: Vec<(String, Named)>,
    pub lost_names: Vec<String>,
    /// The folders that the store does not know.
    pub new_folders: Vec<String>,
    /// The access lists that differ from those that are stored.
    pub lists: Vec<(Place, Option<AccessList>)>,
    /// The files among them that had another list before.
    pub relisted: HashSet<String>,
    /// The files that have a stored list, and are not in their folder's listing.
    pub unlisted: Vec<String>,
    /// Files whose size and mtime are as stored, and whose change time or inode, say, is not.
    pub lookalikes: Vec<Lookalike>,
    /// How many served files were seen.
    pub compared: usize,
    /// A few of the served files that were seen. They are checked again to show that the share is still there.
    pub witnesses: Vec<String>,
    /// Files and folders that could not be checked, so that what is stored for them stays.
    pub unchecked: BTreeSet<String>,
    pub denied: BTreeSet<String>,
    /// Why the root could not be listed.
    pub root_fault: Option<Fault>,
    /// The lock folders that were seen, whether this server or another made them.
    pub locks: Vec<String>,
    pub skipped: BTreeMap<String, Problem>,
    pub ignored: BTreeMap<Reason, u64>,
    pub needs_retry: bool,
}

impl Findings {
    pub fn mark_unchecked(&mut self, path: String) {
        self.unchecked.insert(path);
        self.needs_retry = true;
    }

    pub fn fail(&mut self, path: String, fault: &Fault) {
        if fault.kind != FaultKind::NotFound {
            self.skip(path.clone(), Problem::Unreadable { cause: fault.to_string() });
        }
        if fault.kind == FaultKind::Denied {
            self.denied.insert(path.clone());
            self.unchecked.insert(path);
        } else {
            self.mark_unchecked(path);
        }
    }

    pub fn skip(&mut self, path: String, problem: Problem) {
        self.skipped.insert(path, problem);
    }

    pub fn ignore(&mut self, reason: Reason) {
        *self.ignored.entry(reason).or_default() += 1;
    }

    pub fn want(&mut self, wanted: Wanted) {
        self.to_read += 1;
        self.wanted.push_back(wanted);
    }
}

/// Files up to this size are read many at once. A larger one needs a permit, which bounds memory.
pub(super) const SMALL_FILE_BYTES: u64 = 1 << 20;

pub(super) struct Wanted {
    pub path: String,
    /// The file to read, if `path` is a link.
    pub target: Option<String>,
    /// Not known for a new file, since asking would cost a round trip.
    pub size: Option<u64>,
    pub is_indexed: bool,
}

impl Wanted {
    pub fn file(&self) -> &str {
        self.target.as_ref().unwrap_or(&self.path)
    }

    /// Whether the file needs a parser. A scan only checks that such a file opens, and the backlog reads it.
    pub fn is_document(&self) -> bool {
        Method::by_name(&self.path) != Method::Text
    }

    pub fn is_large(&self) -> bool {
        self.size.is_some_and(|size| size > SMALL_FILE_BYTES) && !self.is_document()
    }
}

pub(super) struct Lookalike {
    pub file: Wanted,
    pub stored: FileStat,
    pub seen: FileStat,
}

impl Lookalike {
    pub fn has_new_ctime(&self) -> bool {
        differ(self.stored.identity.ctime_ns, self.seen.identity.ctime_ns)
    }

    pub fn has_new_inode(&self) -> bool {
        differ(self.stored.identity.inode, self.seen.identity.inode)
    }
}

/// Whether both values are known and differ. 0 means unknown.
fn differ(stored: i64, seen: i64) -> bool {
    stored != 0 && seen != 0 && stored != seen
}
