//! The one way by which scans, the document backlog and writes put a file into a store or remove it.

use std::collections::HashSet;

use ymem_model::time::now_seconds;
use ymem_model::{Admission, Problem, split};
use ymem_store::{FileStat, Named, Put};

use super::fetched::Fetched;
use super::{DataResult, Source, SourceData};

/// What was learnt about one path.
pub enum Update<'a> {
    Put(&'a Fetched),
    Remove(&'a str),
    /// The file is taken to be unchanged, though its times, mode, owner or inode are not as stored.
    SetStat(&'a str, FileStat),
    /// A folder, or a file that is known only by name. A member comes with the file on the source that holds it.
    PutName(&'a str, Named, Option<&'a Fetched>),
    /// The name and those below it.
    RemoveNames(&'a str),
    /// All the members of this file have been stored. It has their paths, and the problems of the containers.
    Unpacked(&'a Fetched, &'a HashSet<String>, &'a [(String, Problem)]),
}

/// What became of an [`Update`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Applied {
    New,
    Changed,
    Removed,
    /// The store serves what it served before.
    Unchanged,
    /// The document's text is not known yet, so nothing was stored.
    NeedsExtraction,
    /// A write has changed the file since it was looked at, so nothing was stored.
    Overtaken,
}

/// Applies all `updates` in one transaction, and says what became of each. `is_overtaken` tells whether a write has
/// claimed a path since the caller looked at it. The shard follows with `catch_up`.
pub fn commit(
    source: &Source,
    data: &SourceData,
    updates: &[Update<'_>],
    is_overtaken: impl Fn(&str) -> bool,
) -> DataResult<Vec<Applied>> {
    for update in updates {
        if let Update::Put(file) = update {
            file.store_text_if_large(&data.store)?;
        }
    }
    let applied = data.store.change(now_seconds(), |changes| {
        // The rules and write claims are checked under the store's lock, so a change of either cannot be missed.
        let settings = source.settings();
        let is_admitted = |path: &str| {
            let (dir, name) = split(path);
            settings.rules.path_exclusion(dir, name).is_none()
        };
        let apply = |update: &Update<'_>| {
            Ok(match *update {
                Update::Put(file) if is_overtaken(&file.path) => Applied::Overtaken,
                Update::Remove(path) | Update::SetStat(path, _) if is_overtaken(path) => Applied::Overtaken,
                Update::Put(file) if !is_admitted(&file.path) => Applied::Unchanged,
                Update::Put(file) => match file.put(changes)? {
                    Some(Put::New) => Applied::New,
                    Some(Put::Changed) => Applied::Changed,
                    Some(Put::Same) => Applied::Unchanged,
                    None => Applied::NeedsExtraction,
                },
                Update::Remove(path) => {
                    let was_served = changes.remove(path)?;
                    if was_served { Applied::Removed } else { Applied::Unchanged }
                }
                Update::PutName(path, named, container) => {
                    let (dir, name) = split(path);
                    if settings.rules.admission(dir, name, named.is_folder) == Admission::NameOnly {
                        changes.put_name(path, named, container.map(|file| (&*file.path, file.version)))?;
                    }
                    Applied::Unchanged
                }
                Update::RemoveNames(path) => {
                    changes.remove_names(path)?;
                    Applied::Unchanged
                }
                Update::Unpacked(file, found, problems) => {
                    changes.finish_unpacking((&file.path, file.version), file.read_by(), found, problems)?;
                    Applied::Unchanged
                }
                Update::SetStat(path, stat) => {
                    changes.set_stat(path, stat)?;
                    Applied::Unchanged
                }
            })
        };
        updates.iter().map(apply).collect()
    })?;
    Ok(applied)
}
