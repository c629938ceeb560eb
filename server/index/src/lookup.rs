//! Looks files and folders up by name, size and date, over several shards.

use std::cell::LazyCell;
use std::cmp::{Ordering, Reverse};
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;
use ymem_query::{NameQuery, Names, WordCount};
use ymem_ranking::collector::Collector;
use ymem_ranking::executor::map_in_parallel;
use ymem_text::{FileName, squash};

use crate::filter::Filter;
use crate::matching::Failure;
use crate::segment::{Coverage, View};
use crate::{Result, Snapshot, catch_panic};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryOrder {
    Best,
    Newest,
    Oldest,
    Largest,
    Name,
}

pub struct Lookup<'a> {
    pub name: &'a NameQuery<'a>,
    pub filter: &'a Filter<'a>,
    pub sizes: RangeInclusive<u64>,
    pub order: EntryOrder,
    pub page: Range<usize>,
    /// Whether a folder is an archive or a mail, or lies inside one.
    pub is_in_container: fn(&str) -> bool,
}

/// A file or a folder. A folder's size is that of all the files in it.
pub struct Entry {
    /// Which of the shards has it.
    pub shard: usize,
    pub path: String,
    pub coverage: Coverage,
    pub size: u64,
    pub mtime_ns: i64,
    /// A hash of its bytes, or 0 if they have not been read.
    pub content: u64,
}

/// How many entries match.
#[derive(Default)]
pub struct EntryCount {
    pub all: usize,
    pub folders: usize,
    /// The files in archives and mail.
    pub members: usize,
}

#[derive(Clone, Copy)]
struct Match<'a> {
    shard: usize,
    view: View<'a>,
    names: &'a Names,
    file: usize,
    coverage: Coverage,
    size: u64,
    mtime_ns: i64,
    fit: Fit,
}

/// How well a name matches. The fields are compared in this order, and the greater is the better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_whole_query: bool,
    words_in_path: u8,
    words_in_name: u8,
    has_words_in_a_row: bool,
    shortness: Reverse<usize>,
}

impl Match<'_> {
    fn compare(&self, other: &Self, order: EntryOrder) -> Ordering {
        let newest = other.mtime_ns.cmp(&self.mtime_ns);
        let first = match order {
            EntryOrder::Best => other.fit.cmp(&self.fit).then(newest),
            EntryOrder::Newest => newest,
            EntryOrder::Oldest => newest.reverse(),
            EntryOrder::Largest => other.size.cmp(&self.size),
            EntryOrder::Name => Ordering::Equal,
        };
        first.then_with(|| self.place().cmp(&other.place()))
    }

    fn place(&self) -> (&str, &str, &str, usize) {
        let Self { names, file, shard, .. } = *self;
        (names.squashed_names.get(file), names.names.get(file), names.folder(file), shard)
    }
}

impl Lookup<'_> {
    /// The page of entries, and how many there are in all.
    pub fn run(&self, snapshots: &[&Snapshot]) -> std::result::Result<(Vec<Entry>, EntryCount), Failure> {
        let segments: Vec<_> = (0..)
            .zip(snapshots)
            .flat_map(|(shard, own)| own.segments.iter().map(move |segment| (shard, segment)))
            .collect();
        let found = map_in_parallel(&segments, |&(shard, segment)| {
            catch_panic(|| self.in_segment(shard, snapshots[shard], segment.view()?)).map_err(|error| (shard, error))
        });
        let mut matches = Vec::new();
        let mut total = EntryCount::default();
        for own in found {
            let (own, count) = own?;
            matches.extend(own);
            total.all += count.all;
            total.folders += count.folders;
            total.members += count.members;
        }
        matches.sort_unstable_by(|one, other| one.compare(other, self.order));

        let mut sizes_by_shard = FxHashMap::default();
        let mut entries = Vec::new();
        for Match { shard, view, names, file, coverage, mut size, mtime_ns, .. } in
            matches.into_iter().take(self.page.end).skip(self.page.start)
        {
            let path = names.path(file);
            if coverage == Coverage::Folder {
                size = sizes_by_shard
                    .entry(shard)
                    .or_insert_with(|| FolderSizes::of(snapshots[shard], self.is_in_container))
                    .get(&path);
            }
            entries.push(Entry { shard, path, coverage, size, mtime_ns, content: view.content(file) });
        }
        Ok((entries, total))
    }

    fn in_segment<'a>(
        &self,
        shard: usize,
        snapshot: &Snapshot,
        view: View<'a>,
    ) -> Result<(Vec<Match<'a>>, EntryCount)> {
        let names = view.names()?;
        let allowed = self.filter.allowed(view)?;
        // A folder is larger than any of its files, so it takes part in a question about sizes only if it is asked for.
        let is_about_size = self.order == EntryOrder::Largest || self.sizes != (0..=u64::MAX);
        // Likewise, its date changes with every file that is added to it.
        let is_about_changes = self.name.is_blank() && (self.filter.after.is_some() || self.filter.before.is_some());
        let has_folders = !(is_about_size || is_about_changes) || self.filter.asks_for_folders();
        let holds_members: Vec<bool> =
            (0..names.folders.len()).map(|own| (self.is_in_container)(names.folders.get(own))).collect();
        let mut count = EntryCount::default();
        let folder_sizes = LazyCell::new(|| FolderSizes::of(snapshot, self.is_in_container));
        let mut collector =
            Collector::new(self.page.end, |one: &Match<'a>, other: &Match<'a>| one.compare(other, self.order));
        self.name.matches(names, |file, words| {
            let row = &view.files[file];
            let is_allowed = allowed.as_ref().is_none_or(|allowed| allowed[file]) && (has_folders || !row.is_folder());
            if !is_allowed || !view.is_live(row.passages.start) {
                return;
            }
            let size =
                if row.is_folder() && is_about_size { folder_sizes.get(&names.path(file)) } else { view.size(file) };
            if self.sizes.contains(&size) {
                let fit =
                    if self.order == EntryOrder::Best { self.fit(names, file, words) } else { Default::default() };
                count.all += 1;
                count.folders += usize::from(row.is_folder());
                count.members += usize::from(holds_members[names.folder_of[file] as usize]);
                collector.offer(Match {
                    shard,
                    view,
                    names,
                    file,
                    coverage: row.coverage(),
                    size,
                    mtime_ns: row.mtime_ns,
                    fit,
                });
            }
        });
        Ok((collector.finish().0, count))
    }

    fn fit(&self, names: &Names, file: usize, words: WordCount) -> Fit {
        /// No usual extension is longer.
        const EXTENSION_BYTES: usize = 8;
        let whole = &self.name.whole;
        let name = names.squashed_names.get(file);
        let may_be_whole = name.len() <= whole.len() + EXTENSION_BYTES && name.starts_with(whole);
        Fit {
            is_whole_query: may_be_whole
                && (name == whole || squash(FileName::of(names.names.get(file)).stem) == *whole),
            words_in_path: words.in_path,
            words_in_name: words.in_name,
            has_words_in_a_row: self.name.word_count() > 1 && name.contains(whole),
            shortness: Reverse(name.len()),
        }
    }
}

/// The bytes in and below each folder of a shard.
struct FolderSizes<'a>(FxHashMap<&'a str, u64>);

impl<'a> FolderSizes<'a> {
    /// A segment that cannot be read is left out, since the lookup itself reports it.
    fn of(snapshot: &'a Snapshot, is_in_container: fn(&str) -> bool) -> Self {
        let mut sizes = FxHashMap::default();
        for view in snapshot.segments.iter().filter_map(|segment| segment.view().ok()) {
            let Ok(names) = view.names() else { continue };
            let mut own = vec![0u64; names.folders.len()];
            for (file, _) in view.files.iter().enumerate().filter(|(_, row)| view.is_live(row.passages.start)) {
                own[names.folder_of[file] as usize] += view.size(file);
            }
            for (index, bytes) in own.into_iter().enumerate() {
                let folder = names.folders.get(index);
                // The members of an archive are counted with the archive.
                if !is_in_container(folder) {
                    for end in folder.match_indices('/').map(|(at, _)| at).chain([folder.len()]) {
                        *sizes.entry(&folder[..end]).or_default() += bytes;
                    }
                }
            }
        }
        Self(sizes)
    }

    fn get(&self, folder: &str) -> u64 {
        self.0.get(folder).copied().unwrap_or(0)
    }
}
