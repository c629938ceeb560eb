//! The access lists of one source. Many files share a list, so each is kept once.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use ymem_model::{ancestors, split};

use crate::list::{AccessList, Right};

/// A list's row in the store. A store never reuses one.
pub type ListId = u32;

/// What has an access list.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Place {
    File(String),
    /// The source's root is the empty path.
    Folder(String),
    /// An SMB share itself, whose list caps every right.
    Share,
    /// The folder of an SMB share that is at this depth, and is above the source's root.
    Above(u32),
}

#[derive(Clone, Default)]
pub(crate) struct Folder {
    pub list: Option<ListId>,
    pub files: FxHashMap<Box<str>, ListId>,
}

/// A copy shares the folders that neither has changed.
#[derive(Clone, Default)]
pub struct AccessTable {
    /// Gets a new random value whenever a file that was already served may have got another list.
    pub revision: u64,
    pub(crate) lists: FxHashMap<ListId, Arc<AccessList>>,
    /// A folder sorts before those inside it.
    pub(crate) folders: BTreeMap<Arc<str>, Arc<Folder>>,
    pub(crate) share: Option<ListId>,
    pub(crate) above: BTreeMap<u32, ListId>,
}

impl AccessTable {
    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    pub fn add_list(&mut self, id: ListId, list: &AccessList) {
        self.lists.entry(id).or_insert_with(|| Arc::new(list.clone()));
    }

    /// `list` must have been added. `None` takes the place's list away.
    pub fn set(&mut self, place: &Place, list: Option<ListId>) {
        match (place, list) {
            (Place::File(path), Some(list)) => _ = self.folder(split(path).0).files.insert(split(path).1.into(), list),
            (Place::File(path), None) => _ = self.folder(split(path).0).files.remove(split(path).1),
            (Place::Folder(path), _) => self.folder(path).list = list,
            (Place::Share, _) => self.share = list,
            (Place::Above(depth), Some(list)) => _ = self.above.insert(*depth, list),
            (Place::Above(depth), None) => _ = self.above.remove(depth),
        }
        let dir = match place {
            Place::File(path) => split(path).0,
            Place::Folder(path) => path,
            Place::Share | Place::Above(_) => return,
        };
        if self.folders.get(dir).is_some_and(|folder| folder.list.is_none() && folder.files.is_empty()) {
            self.folders.remove(dir);
        }
    }

    fn folder(&mut self, path: &str) -> &mut Folder {
        Arc::make_mut(self.folders.entry(path.into()).or_default())
    }

    pub(crate) fn file_id(&self, path: &str) -> Option<ListId> {
        let (dir, name) = split(path);
        self.folders.get(dir)?.files.get(name).copied()
    }

    pub fn list_of(&self, place: &Place) -> Option<&AccessList> {
        let id = match place {
            Place::File(path) => self.file_id(path),
            Place::Folder(path) => self.folders.get(path.as_str())?.list,
            Place::Share => self.share,
            Place::Above(depth) => self.above.get(depth).copied(),
        };
        self.lists.get(&id?).map(Arc::as_ref)
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.file_id(path).is_some()
    }

    /// Whether a file or a folder at `path` has a list.
    pub fn has(&self, path: &str) -> bool {
        self.has_file(path) || self.folders.get(path).is_some_and(|folder| folder.list.is_some())
    }

    /// Whether someone may be kept from `from` by a folder above it, and from `to` by none.
    pub fn has_fewer_barriers(&self, to: &str, from: &str) -> bool {
        let lists_above = |path| {
            let folders = [""].into_iter().chain(ancestors(split(path).0));
            folders.filter_map(|folder| self.list_of(&Place::Folder(folder.to_owned())))
        };
        lists_above(from).any(|left| lists_above(to).all(|entered| entered.is_wider_than(left, Right::Traverse)))
    }

    /// Whether the list of the file `to` may let someone read whom that of `from` keeps out.
    pub fn has_wider_list(&self, to: &str, from: &str) -> bool {
        let list = |path: &str| self.list_of(&Place::File(path.to_owned()));
        list(to).zip(list(from)).is_some_and(|(to, from)| to.is_wider_than(from, Right::Read))
    }

    /// The names of the files directly in `dir` that have a list.
    pub fn files_in(&self, dir: &str) -> impl Iterator<Item = &str> {
        self.folders.get(dir).into_iter().flat_map(|folder| folder.files.keys()).map(Box::as_ref)
    }

    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.folders.keys().map(Arc::as_ref)
    }

    /// The folders above the root, from the share's top down.
    pub fn places_above(&self) -> impl Iterator<Item = Place> {
        self.above.keys().map(|&depth| Place::Above(depth))
    }

    /// How many files and folders have a list that could not be read, and the first of them with the cause.
    pub fn unreadable(&self) -> Option<(usize, String, &str)> {
        let cause_of = |id: &ListId| match self.lists.get(id)?.as_ref() {
            AccessList::Unreadable(cause) => Some(cause.as_str()),
            _ => None,
        };
        // There are far fewer lists than files, so the files are gone through only if some list is unreadable.
        self.lists.keys().find_map(cause_of)?;
        let above = self.above.values().map(|id| ("..", "", id));
        let inside = self.folders.iter().flat_map(|(dir, folder)| {
            let files = folder.files.iter().map(|(name, id)| (&**dir, &**name, id));
            folder.list.iter().map(|id| (&**dir, "", id)).chain(files)
        });
        let mut found = above.chain(inside).filter_map(|(dir, name, id)| Some((dir, name, cause_of(id)?)));
        let (dir, name, cause) = found.next()?;
        Some((1 + found.count(), ymem_model::join(dir, name), cause))
    }
}
