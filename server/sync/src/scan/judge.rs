//! Decides when so many files have vanished that their removal is put on hold.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::source::Hold;
use ymem_backend::Mount;
use ymem_model::{ancestors, is_within, split};
use ymem_store::{Reader, Result};

use super::findings::Findings;

/// Losing this many files, or fewer, is an ordinary deletion unless nothing is left.
const ORDINARY_LOSS: u64 = 20;

pub(super) struct Evidence<'a> {
    pub found: &'a Findings,
    /// Vanished files whose content turned up at another path.
    pub moved: &'a BTreeSet<String>,
    /// How many files were served before the scan.
    pub known: u64,
    pub different_mount: bool,
    /// The root is the same folder on a local disk.
    pub trusted: bool,
    /// The nested mounts that were recorded earlier. `current_mounts` are those that are there now.
    pub old_mounts: &'a [Mount],
    pub current_mounts: &'a [Mount],
    pub earlier_holds: &'a [Hold],
}

impl Evidence<'_> {
    pub fn holds(&self, store: &Reader<'_>) -> Result<Vec<Hold>> {
        let hold = |folder: &str, cause: String| Hold { folder: folder.to_owned(), cause };
        let another_mount = || "another mount is there, without most of the known files".to_owned();
        if self.different_mount && !self.has_most_files(store, "")? {
            return Ok(vec![hold("", another_mount())]);
        }

        let mut holds = Vec::new();
        for point in
            self.old_mounts.iter().chain(self.current_mounts).map(|mount| &mount.point).collect::<BTreeSet<_>>()
        {
            let top = |mounts: &'_ [Mount]| mounts.iter().rfind(|mount| mount.point == *point).cloned();
            match (top(self.old_mounts), top(self.current_mounts)) {
                (Some(_), None) => holds.push(hold(point, "the mount is gone".to_owned())),
                (old, new) if old != new && !self.has_most_files(store, point)? => {
                    holds.push(hold(point, another_mount()))
                }
                _ => {}
            }
        }

        let is_held = |holds: &[Hold], path: &str| holds.iter().any(|hold| is_within(path, &hold.folder));
        let on_a_mount = |path: &str| self.current_mounts.iter().any(|mount| is_within(path, &mount.point));
        let mut lost: Vec<&String> = self.found.vanished.iter().filter(|path| !self.moved.contains(*path)).collect();
        // Files that are missing from a trusted local folder were deleted, unless they are on a nested mount or were on
        // hold already.
        let may_be_away = |path: &str| !self.trusted || on_a_mount(path) || is_held(self.earlier_holds, path);
        lost.retain(|path| may_be_away(path) && !is_held(&holds, path));
        if lost.is_empty() {
            return Ok(holds);
        }
        let new: Vec<&String> =
            self.found.wanted.iter().filter(|wanted| !wanted.is_indexed).map(|wanted| &wanted.path).collect();
        let lost_in = count_by_folder(&lost);
        let new_in = count_by_folder(&new);
        let listed: HashSet<&str> = self.found.listed.iter().map(String::as_str).collect();
        // A held folder stays on hold while most of its files are missing, even if a few have come back.
        for old in self.earlier_holds.iter().filter(|old| !old.folder.is_empty()) {
            let count = |counts: &BTreeMap<&str, u64>| counts.get(old.folder.as_str()).copied().unwrap_or(0);
            if count(&lost_in).saturating_sub(count(&new_in)) * 2 > store.count_within(&old.folder)?
                && !is_held(&holds, &old.folder)
            {
                holds.push(old.clone());
            }
        }
        // Holds each folder that has lost all its files. Outer folders sort first, so their holds cover inner ones.
        for (&folder, &count) in
            lost_in.iter().filter(|&(folder, &count)| count > ORDINARY_LOSS && listed.contains(folder))
        {
            let replaced = new_in.get(folder).is_some_and(|&new| new * 2 >= count);
            if !replaced && !is_held(&holds, folder) && count == store.count_within(folder)? {
                holds.push(hold(folder, format!("all {count} files vanished at once")));
            }
        }

        // Folders that were already on hold are left out here, so that their missing files cannot
        // put the whole source on hold.
        let folders_before: Vec<Hold> =
            self.earlier_holds.iter().filter(|hold| !hold.folder.is_empty()).cloned().collect();
        lost.retain(|path| !is_held(&folders_before, path));
        let set_apart = folders_before.iter().map(|hold| store.count_within(&hold.folder)).sum::<Result<u64>>()?;
        let before = self.known.saturating_sub(set_apart);
        let count = lost.len() as u64;
        let after = before.saturating_sub(count) + (new.len() - self.moved.len()) as u64;
        if after * 2 < before
            && (count > ORDINARY_LOSS || count >= before)
            && lost.iter().any(|path| !is_held(&holds, path))
        {
            return Ok(vec![hold("", format!("{count} of {before} files vanished at once"))]);
        }
        Ok(holds)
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

/// How many of `paths` lie in or below each folder but the root.
fn count_by_folder<'a>(paths: &[&'a String]) -> BTreeMap<&'a str, u64> {
    let mut counts = BTreeMap::new();
    for folder in paths.iter().flat_map(|path| ancestors(split(path).0)) {
        *counts.entry(folder).or_default() += 1;
    }
    counts
}
