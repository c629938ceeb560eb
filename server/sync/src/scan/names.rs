//! Compares the catalogue with a folder's listing: its folders, and the files that are known only by name.
//!
//! Names cost little to learn again, so their loss puts nothing on hold. Inside a hold they stay, as documents do.

use std::collections::{HashMap, HashSet};

use ymem_backend::{Entry, Fault, FaultKind, Kind, Meta};
use ymem_model::join;
use ymem_store::Named;
use ymem_text::name_key;

use super::findings::Findings;

/// A name to `lstat`.
pub(super) struct NameCheck {
    pub name: String,
    known: Option<Named>,
    is_listed: bool,
}

impl NameCheck {
    pub fn take(self, dir: &str, stat: Result<Meta, Fault>, found: &mut Findings) {
        let path = join(dir, &self.name);
        let named = match stat {
            Ok(meta) if meta.kind == Kind::Dir => Some(Named { size: 0, mtime_ns: meta.mtime_ns, is_folder: true }),
            Ok(meta) if meta.kind == Kind::File => {
                Some(Named { size: meta.size, mtime_ns: meta.mtime_ns, is_folder: false })
            }
            Err(fault) if fault.kind != FaultKind::NotFound => return,
            _ => None,
        };
        if self.known.is_some_and(|known| named.is_none_or(|named| named.is_folder != known.is_folder)) {
            found.lost_names.push(path.clone());
        }
        found.names.extend(named.filter(|_| self.is_listed && named != self.known).map(|named| (path, named)));
    }
}

/// The names that the store has in one folder, while that folder's listing is gone through.
pub(super) struct FolderNames {
    known: HashMap<String, Named>,
    checks: Vec<NameCheck>,
}

impl FolderNames {
    pub fn new(known: impl Iterator<Item = (String, Named)>) -> Self {
        Self { known: known.collect(), checks: Vec::new() }
    }

    pub fn has_folder(&self, name: &str) -> bool {
        self.known.get(name).is_some_and(|known| known.is_folder)
    }

    /// The entry belongs in the catalogue.
    pub fn keep(&mut self, dir: &str, entry: &Entry, found: &mut Findings) {
        let check = NameCheck { name: entry.name.clone(), known: self.known.remove(&entry.name), is_listed: true };
        match entry.meta {
            Some(meta) => check.take(dir, Ok(meta), found),
            None => self.checks.push(check),
        }
    }

    /// The entry is a file that is read. It keeps any name that it has until then.
    pub fn leave_to_reading(&mut self, name: &str) {
        if self.known.get(name).is_some_and(|known| !known.is_folder) {
            self.known.remove(name);
        }
    }

    /// What to `lstat`. A listing may be cut short, so a name that it lacks is looked for before it counts as lost.
    pub fn finish(mut self, dir: &str, entries: &[Entry], found: &mut Findings) -> Vec<NameCheck> {
        if self.known.is_empty() {
            return self.checks;
        }
        // A name that is listed and was not kept is now left out, or has another letter case.
        let listed: HashSet<String> = entries.iter().map(|entry| name_key(&entry.name)).collect();
        for (name, known) in self.known {
            if listed.contains(&name_key(&name)) {
                found.lost_names.push(join(dir, &name));
            } else {
                self.checks.push(NameCheck { name, known: Some(known), is_listed: false });
            }
        }
        self.checks.sort_by(|one, other| one.name.cmp(&other.name));
        self.checks
    }
}
