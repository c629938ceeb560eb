//! Marks the records that have expired or been superseded, where a tool for files shows them.

use std::collections::{BTreeMap, BTreeSet};

use ymem_auth::Caller;
use ymem_model::{ARCHIVE, Hit, Notice, RECORDS, Zone};
use ymem_record::Record;
use ymem_service::Service;

use crate::view::{MemoryView, memory_view};

/// A notice, if the file is a record that has expired or been superseded.
fn notice_for(memory: &MemoryView<'_>, path: &str) -> Option<Notice> {
    let file = memory.get(path).ok()?.filter(|file| file.is_record)?;
    // Most records have neither key, and parsing them all would double the time of a search.
    let lower = file.text.to_ascii_lowercase();
    if !lower.contains("valid_until") && !lower.contains("superseded_by") {
        return None;
    }
    let Record { expired, superseded_by, .. } = Record::parse(path, &file.text, file.modified()).ok()?;
    (expired || superseded_by.is_some()).then(|| Notice::RecordOutdated {
        source: memory.name(),
        path: path.to_owned(),
        expired,
        superseded_by,
    })
}

/// Adds a notice for each of these files, given by source and path, that is such a record.
pub fn note_outdated<'a>(
    service: &Service,
    caller: &Caller,
    files: impl IntoIterator<Item = (&'a str, &'a str)>,
    notices: &mut Vec<Notice>,
) {
    let mut by_source = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (source, path) in files.into_iter().filter(|(_, path)| matches!(Zone::of(path).folder, Some(RECORDS | ARCHIVE)))
    {
        by_source.entry(source).or_default().insert(path);
    }
    for (source, paths) in by_source {
        let Ok(memory) = memory_view(service, caller, Some(source)) else { continue };
        notices.extend(paths.into_iter().filter_map(|path| notice_for(&memory, path)));
    }
}

/// As `note_outdated`, and marks the hits themselves too.
pub fn mark_outdated(service: &Service, caller: &Caller, hits: &mut [Hit], notices: &mut Vec<Notice>) {
    note_outdated(service, caller, hits.iter().map(|hit| (hit.source.as_str(), hit.path.as_str())), notices);
    for notice in notices.iter() {
        let Notice::RecordOutdated { source, path, expired, superseded_by } = notice else { continue };
        for hit in hits.iter_mut().filter(|hit| hit.source == *source && hit.path == *path) {
            hit.expired = *expired;
            hit.superseded_by.clone_from(superseded_by);
        }
    }
}
