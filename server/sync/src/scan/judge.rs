//! Decides when so many files have vanished that their removal is put on hold.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ymem_backend::Mount;
use ymem_model::{ancestors, is_within, split};
use ymem_store::{Reader, Result};

use super::findings::Findings;
use crate::source::Hold;

/// Losing this many files, or fewer, is an ordinary deletion unless nothing is left.
const ORDINARY_LOSS: u64 = 20;
const ANOTHER_MOUNT: &str = "another mount is there, without most of the known files";

pub(super) struct Evidence<'a> {
    pub found: &'a Findings,
    /// Vanished files whose content turned up at another path.
    pub moved: &'a BTreeSet<String>,
    /// How many files were served before the scan.
    pub known: u64,
    pub different_mount: bool,
    /// The root is the same local folder as at the last scan, so files that are missing were really deleted.
    pub trusted: bool,
    /// The nested mounts that were recorded earlier. `current_mounts` are those that are there now.
    pub old_mounts: &'a [Mount],
    pub current_mounts: &'a [Mount],
    pub earlier_holds: &'a [Hold],
}

impl Evidence<'_> {
    /// The folders whose removals are to wait. An empty folder name stands for the whole source.
    pub fn holds(&self, store: &Reader<'_>) -> Result<Vec<Hold>> {
        if self.different_mount && !self.has_most_files(store, "")? {
            return Ok(vec![hold("", ANOTHER_MOUNT)]);
        }
        let mut holds = self.holds_on_mounts(store)?;
        let lost = self.suspicious_losses(&holds);
        if lost.is_empty() {
            return Ok(holds);
        }
        let new_files = self.found.wanted.iter().filter(|wanted| !wanted.is_indexed);
        let new: Vec<&String> = new_files.map(|wanted| &wanted.path).collect();
        self.add_holds_on_folders(store, &lost, &new, &mut holds)?;
        Ok(match self.hold_on_source(store, lost, new.len(), &holds)? {
            Some(whole) => vec![whole],
            None => holds,
        })
    }

    /// Holds each mount inside the source that is gone, or that has been replaced by one without most of its files.
    fn holds_on_mounts(&self, store: &Reader<'_>) -> Result<Vec<Hold>> {
        let points: BTreeSet<&String> =
            self.old_mounts.iter().chain(self.current_mounts).map(|mount| &mount.point).collect();
        let mut holds = Vec::new();
        for point in points {
            // Of several mounts at one point, the last hides the others.
            let top = |mounts: &'_ [Mount]| mounts.iter().rfind(|mount| mount.point == *point).cloned();
            match (top(self.old_mounts), top(self.current_mounts)) {
                (Some(_), None) => holds.push(hold(point, "the mount is gone")),
                (old, new) if old != new && !self.has_most_files(store, point)? => {
                    holds.push(hold(point, ANOTHER_MOUNT))
                }
                _ => {}
            }
        }
        Ok(holds)
    }

    /// The vanished files that an outage could explain, and that `holds` do not cover yet.
    fn suspicious_losses(&self, holds: &[Hold]) -> Vec<&String> {
        let on_a_mount = |path: &str| self.current_mounts.iter().any(|mount| is_within(path, &mount.point));
        // Files that are missing from a trusted local folder were deleted, unless they are on a nested mount or were on
        // hold already.
        let may_be_away = |path: &str| !self.trusted || on_a_mount(path) || is_held(self.earlier_holds, path);
        let lost = self.found.vanished.iter().filter(|path| !self.moved.contains(*path));
        lost.filter(|path| may_be_away(path) && !is_held(holds, path)).collect()
    }

    fn add_holds_on_folders(
        &self,
        store: &Reader<'_>,
        lost: &[&String],
        new: &[&String],
        holds: &mut Vec<Hold>,
    ) -> Result<()> {
        let lost_in = count_by_folder(lost);
        let new_in = count_by_folder(new);
        // A held folder stays on hold while over half of its files are missing, even if a few have come back.
        for old in self.earlier_holds.iter().filter(|old| !old.folder.is_empty()) {
            let count = |counts: &BTreeMap<&str, u64>| counts.get(old.folder.as_str()).copied().unwrap_or(0);
            let missing = count(&lost_in).saturating_sub(count(&new_in));
            if missing * 2 > store.count_within(&old.folder)? && !is_held(holds, &old.folder) {
                holds.push(old.clone());
            }
        }
        // A folder that is still there and has lost all its files is held, unless half as many new ones have come.
        // Outer folders sort first, so their holds cover inner ones.
        let listed: HashSet<&str> = self.found.listed.iter().map(String::as_str).collect();
        for (folder, count) in lost_in {
            let is_suspicious = count > ORDINARY_LOSS && listed.contains(folder);
            let is_replaced = new_in.get(folder).is_some_and(|&new| new * 2 >= count);
            if is_suspicious && !is_replaced && !is_held(holds, folder) && count == store.count_within(folder)? {
                holds.push(hold(folder, format!("all {count} files vanished at once")));
            }
        }
        Ok(())
    }

    /// Holds the whole source if it would be left with under half of its files, and `holds` do not cover the loss.
    fn hold_on_source(
        &self,
        store: &Reader<'_>,
        mut lost: Vec<&String>,
        new_files: usize,
        holds: &[Hold],
    ) -> Result<Option<Hold>> {
        // Folders that were already on hold are left out, so that their missing files cannot hold the whole source.
        let held_before: Vec<Hold> =
            self.earlier_holds.iter().filter(|hold| !hold.folder.is_empty()).cloned().collect();
        lost.retain(|path| !is_held(&held_before, path));
        let left_out = held_before.iter().map(|hold| store.count_within(&hold.folder)).sum::<Result<u64>>()?;
        let before = self.known.saturating_sub(left_out);
        let count = lost.len() as u64;
        let after = before.saturating_sub(count) + (new_files - self.moved.len()) as u64;
        let is_too_much = after * 2 < before && (count > ORDINARY_LOSS || count >= before);
        let is_covered = lost.iter().all(|path| is_held(holds, path));
        Ok((is_too_much && !is_covered).then(|| hold("", format!("{count} of {before} files vanished at once"))))
    }

    /// Whether over half of the files known in `folder` were seen. True if none are known.
    fn has_most_files(&self, store: &Reader<'_>, folder: &str) -> Result<bool> {
        let known = store.count_within(folder)?;
        let mut unseen = self.found.vanished.iter().filter(|path| is_within(path, folder)).count() as u64;
        for place in self.found.unchecked.iter().filter(|place| is_within(place, folder) || is_within(folder, place)) {
            unseen += store.count_within(place)?.max(1);
        }
        Ok(known == 0 || unseen * 2 < known)
    }
}

fn hold(folder: &str, cause: impl Into<String>) -> Hold {
    Hold { folder: folder.to_owned(), cause: cause.into() }
}

pub(super) fn is_held(holds: &[Hold], path: &str) -> bool {
    holds.iter().any(|hold| is_within(path, &hold.folder))
}

/// How many of `paths` lie in or below each folder but the root.
fn count_by_folder<'a>(paths: &[&'a String]) -> BTreeMap<&'a str, u64> {
    let mut counts = BTreeMap::new();
    for folder in paths.iter().flat_map(|path| ancestors(split(path).0)) {
        *counts.entry(folder).or_default() += 1;
    }
    counts
}
