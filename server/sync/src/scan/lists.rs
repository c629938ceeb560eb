//! Reads the access lists of a source that mirrors permissions.
//!
//! No time on a file shows that its list has changed on every server, so each scan reads every list.

use std::collections::HashSet;

use ymem_acl::{AccessList, AccessTable, Place};
use ymem_backend::batches::fault_of;
use ymem_backend::{Fault, FaultKind, Op, Reply, Session};
use ymem_model::{ancestors, join, split};

use super::findings::Findings;
use crate::source::{DataResult, SourceData};

/// How many lists one operation reads. Each is a round trip.
pub(super) const AT_ONCE: usize = 16;

type Lists = Vec<(Place, Option<AccessList>)>;

pub(super) fn path_of(place: &Place) -> &str {
    match place {
        Place::File(path) | Place::Folder(path) => path,
        Place::Share | Place::Above(_) => "",
    }
}

/// `places` must be directly in `dir`, or be the root.
pub(super) fn request(dir: &str, places: &[Place]) -> Op {
    Op::AccessLists {
        dir: dir.to_owned(),
        names: places.iter().map(|place| split(path_of(place)).1.to_owned()).collect(),
    }
}

/// The answer to a `request`. What is not there has no list.
fn answers(places: Vec<Place>, reply: Result<Reply, Fault>) -> Lists {
    let lists = match reply {
        Ok(Reply::AccessLists(lists)) if lists.len() == places.len() => lists,
        other => vec![Err(fault_of(other)); places.len()],
    };
    let or_unreadable = |list: Result<AccessList, Fault>| match list {
        Err(fault) if fault.kind == FaultKind::NotFound => None,
        list => Some(list.unwrap_or_else(|fault| AccessList::Unreadable(fault.message))),
    };
    places.into_iter().zip(lists.into_iter().map(or_unreadable)).collect()
}

/// Notes the lists that differ from those that are `stored`. Absence alone takes no list away.
pub(super) fn compare(stored: &AccessTable, places: Vec<Place>, reply: Result<Reply, Fault>, found: &mut Findings) {
    for (place, list) in answers(places, reply) {
        let old = stored.list_of(&place);
        if list.is_some() && old != list.as_ref() {
            found.relisted.extend(old.map(|_| path_of(&place).to_owned()));
            found.lists.push((place, list));
        }
    }
}

/// The files in `dir` that have a stored list, and are not among those that are `listed`.
pub(super) fn unlisted(stored: &AccessTable, dir: &str, listed: &[Place]) -> Vec<String> {
    let files = listed.iter().filter(|place| matches!(place, Place::File(_)));
    let names: HashSet<&str> = files.map(|place| split(path_of(place)).1).collect();
    stored.files_in(dir).filter(|name| !names.contains(name)).map(|name| join(dir, name)).collect()
}

/// The lists of the root, and of what lies on the way to it.
pub(super) fn of_root(stored: &AccessTable, session: &mut dyn Session) -> Result<Lists, Fault> {
    let outer = match session.call(Op::OuterLists) {
        Ok(Reply::OuterLists(outer)) => outer,
        other => return Err(fault_of(other)),
    };
    let no_longer_above = stored.places_above().skip(outer.above.len()).map(|place| (place, None));
    let mut lists: Lists = no_longer_above.collect();
    lists.extend((0..).zip(outer.above).map(|(depth, list)| (Place::Above(depth), Some(list))));
    lists.push((Place::Share, outer.share));
    lists.extend(read(session, Place::Folder(String::new()))?);
    Ok(lists)
}

/// The lists of the file at `path` and of the folders above it, as they are now.
pub(crate) fn along(session: &mut dyn Session, path: &str) -> Result<Lists, Fault> {
    let folders = [""].into_iter().chain(ancestors(split(path).0)).map(|folder| Place::Folder(folder.to_owned()));
    let mut lists = Vec::new();
    for place in folders.chain([Place::File(path.to_owned())]) {
        lists.extend(read(session, place)?);
    }
    Ok(lists)
}

fn read(session: &mut dyn Session, place: Place) -> Result<Lists, Fault> {
    let places = vec![place];
    session.submit(request(split(path_of(&places[0])).0, &places));
    Ok(answers(places, session.next()?.1))
}

/// After a scan of everything, drops the lists of what is neither on the source nor in the store.
pub(super) fn forget_unused(data: &SourceData, found: &Findings) -> DataResult<()> {
    let stored = data.access_table()?;
    let reader = data.store.reader()?;
    let listed: HashSet<&str> = found.listed.iter().map(String::as_str).collect();
    let is_checked = |folder: &&str| {
        !ancestors(folder).any(|place| found.unchecked.contains(place) || found.skipped.contains_key(place))
    };
    let mut files = found.unlisted.clone();
    let mut unused = Vec::new();
    for folder in stored.folders().filter(|folder| !listed.contains(folder)).filter(is_checked) {
        files.extend(stored.files_in(folder).map(|name| join(folder, name)));
        if reader.count_within(folder)? == 0 {
            unused.push((Place::Folder(folder.to_owned()), None));
        }
    }
    for path in files {
        if reader.last_change(&path)?.is_none_or(|change| !change.served) {
            unused.push((Place::File(path), None));
        }
    }
    data.set_lists(&unused)
}
