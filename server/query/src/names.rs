//! The paths of many files, in a form that can be searched in one pass.

use memchr::memmem::Finder;
use rustc_hash::FxHashMap;
use ymem_text::{Initials, squash};

/// Texts in one buffer, each followed by a line feed.
#[derive(Default)]
pub struct Packed {
    text: String,
    ends: Vec<u32>,
}

impl Packed {
    fn push(&mut self, text: &str) {
        self.text.extend([text, "\n"]);
        self.ends.push(self.text.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..self.ends[index] as usize - 1]
    }

    /// Calls `each` with the index of every text that holds `needle`.
    pub fn find_all(&self, needle: &str, mut each: impl FnMut(usize)) {
        let finder = Finder::new(needle);
        let mut index = 0;
        let mut from = 0;
        while let Some(at) = finder.find(&self.text.as_bytes()[from..]).map(|at| from + at) {
            index += self.ends[index..].iter().take_while(|&&end| end as usize <= at).count();
            each(index);
            from = self.ends[index] as usize;
        }
    }
}

#[derive(Default)]
pub struct Names {
    pub folders: Packed,
    pub squashed_folders: Packed,
    /// These three have an entry for each file.
    pub folder_of: Vec<u32>,
    pub names: Packed,
    pub squashed_names: Packed,
    /// The files and the folders that have Chinese characters.
    pub chinese: Vec<(u32, Initials)>,
    pub chinese_folders: Vec<(u32, Initials)>,
}

impl Names {
    pub fn new<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut table = Self::default();
        let mut folder_ids = FxHashMap::default();
        for (file, path) in (0..).zip(paths) {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            let id = folder_ids.entry(folder).or_insert_with(|| {
                let id = table.folders.len() as u32;
                let squashed = folder.split('/').map(squash).collect::<Vec<_>>().join("/");
                table.chinese_folders.extend(Initials::of_name(&squashed).map(|initials| (id, initials)));
                table.folders.push(folder);
                table.squashed_folders.push(&squashed);
                id
            });
            table.folder_of.push(*id);
            let squashed = squash(name);
            table.chinese.extend(Initials::of_name(&squashed).map(|initials| (file, initials)));
            table.names.push(name);
            table.squashed_names.push(&squashed);
        }
        table
    }

    pub fn folder(&self, file: usize) -> &str {
        self.folders.get(self.folder_of[file] as usize)
    }

    pub fn path(&self, file: usize) -> String {
        match self.folder(file) {
            "" => self.names.get(file).to_owned(),
            folder => [folder, "/", self.names.get(file)].concat(),
        }
    }
}
