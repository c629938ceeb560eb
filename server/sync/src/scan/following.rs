//! Keeps each rule on its folder when that is renamed or moved. It runs before a scan stores anything new.

use std::collections::{BTreeSet, HashMap, HashSet};

use ymem_backend::batches::stat_all;
use ymem_backend::{Fault, FaultKind, Kind, Meta, Session};
use ymem_config::FolderRule;
use ymem_model::{ancestors, is_within, join, split};
use ymem_source::{RuleFolder, Whereabouts};
use ymem_store::Remembered;
use ymem_text::name_key;

use super::Step;
use super::findings::Findings;
use super::lookalikes::is_same_time;
use crate::source::SourceData;

/// A folder is recognised by this many of its files.
const SAMPLE_FILES: usize = 64;
/// If more places than this might be a lost folder, the whole source is put under its rule.
const MAX_SUSPECTS: usize = 1000;

pub(super) struct Follower<'a> {
    pub data: &'a SourceData,
    pub session: &'a mut dyn Session,
    pub at_once: usize,
}

/// What a scan is about to store.
struct Arrivals<'a> {
    files: Vec<&'a str>,
    folders: HashSet<&'a str>,
}

/// What is at a path now.
struct Sighting {
    /// As the source spells it.
    path: String,
    /// 0 unless it is a folder whose inode can be trusted.
    inode: u64,
}

impl Follower<'_> {
    /// Looks for the folders of the rules that are new to the store.
    pub fn begin(&mut self, rules: &[FolderRule]) -> Step<()> {
        let tracked = self.data.rule_folders.tracked();
        for rule in rules.iter().filter(|rule| !tracked.contains_key(&rule.path)) {
            let mut folder = RuleFolder::new(rule);
            match self.look_at(&rule.path)? {
                Some(Sighting { path, inode }) => folder = RuleFolder { at: path, inode, ..folder },
                // Nothing is known of the source, so any folder might be the one.
                None if self.data.store.counts().seq == 0 => folder.state = Whereabouts::Lost([String::new()].into()),
                None => folder.state = Whereabouts::Lost(BTreeSet::new()),
            }
            self.data.rule_folders.change(&self.data.store, |tracked| tracked.insert(rule.path.clone(), folder))?;
        }
        Ok(())
    }

    /// Works out where each rule's folder is, now that the walk has `found` what is new.
    pub fn follow(&mut self, found: &Findings) -> Step<()> {
        let named = found.names.iter().filter(|(_, named)| !named.is_folder).map(|(path, _)| path.as_str());
        let arrivals = Arrivals {
            files: found.wanted.iter().map(|wanted| wanted.path.as_str()).chain(named).collect(),
            folders: found.new_folders.iter().map(String::as_str).collect(),
        };
        for (rule, old) in &*self.data.rule_folders.tracked() {
            let mut new = old.clone();
            new.earlier.retain(|place| !arrivals.folders.contains(place.as_str()));
            self.locate(rule, &mut new, &arrivals)?;
            // An admin may have edited the rule meanwhile.
            self.data.rule_folders.change(&self.data.store, |tracked| {
                if let Some(own) = tracked.get_mut(rule).filter(|_| new != *old) {
                    *own = RuleFolder { lists: own.lists.clone(), ..new };
                }
            })?;
        }
        Ok(())
    }

    fn locate(&mut self, rule: &str, folder: &mut RuleFolder, arrivals: &Arrivals<'_>) -> Step<()> {
        let mut here = self.look_at(&folder.at)?;
        if folder.state == Whereabouts::Gone {
            if let Some(sighting) = self.look_at(rule)?.or(here) {
                settle(folder, sighting);
            }
            return Ok(());
        }
        let is_known = folder.state == Whereabouts::Known;
        // Without an inode to go by, the folder has surely stayed only if no new folder could be it.
        let has_stayed =
            |here: &Sighting| here.inode == folder.inode && (here.inode != 0 || arrivals.folders.is_empty());
        if let Some(sighting) = here.take_if(|here| is_known && has_stayed(here)) {
            settle(folder, sighting);
            return Ok(());
        }

        let files = self.data.store.reader()?.remembered_within(&folder.at)?;
        let sample = sample_of(&files);
        let paths: Vec<String> = sample.iter().map(|file| file.path.clone()).collect();
        let still_here = self.stat(&paths)?.iter().flatten().count();
        let mut elsewhere =
            if still_here * 2 > sample.len() { Vec::new() } else { self.with_files(&folder.at, &sample, arrivals)? };
        elsewhere.extend(self.with_inode(folder, &files, arrivals)?);
        elsewhere.sort();
        elsewhere.dedup();
        let found = match &elsewhere[..] {
            [only] => self.look_at(only)?,
            // A folder that was made anew at the path of a lost one proves nothing.
            [] => here.filter(|_| still_here > 0 || (is_known && sample.is_empty())),
            _ => None,
        };
        match found {
            Some(sighting) => settle(folder, sighting),
            None => self.suspect(folder, &files, arrivals)?,
        }
        Ok(())
    }

    /// The new folders that hold most of the `sample` of the folder that was `at` a path, half of it unchanged.
    fn with_files(&mut self, at: &str, sample: &[&Remembered], arrivals: &Arrivals<'_>) -> Step<Vec<String>> {
        let by_inner_path: HashMap<&str, &Remembered> =
            sample.iter().map(|file| (&file.path[at.len()..], *file)).collect();
        let mut votes = HashMap::<&str, Vec<(String, &Remembered)>>::new();
        for path in &arrivals.files {
            for folder in ancestors(path).filter(|folder| arrivals.folders.contains(folder)) {
                let original = by_inner_path.get(&path[folder.len()..]);
                votes.entry(folder).or_default().extend(original.map(|original| ((*path).to_owned(), *original)));
            }
        }
        let mut found = Vec::new();
        for (folder, votes) in votes.into_iter().filter(|(_, votes)| votes.len() * 2 > sample.len()) {
            let (paths, originals): (Vec<String>, Vec<_>) = votes.into_iter().unzip();
            let stats = self.stat(&paths)?;
            let same = stats
                .iter()
                .zip(originals)
                .filter(|(stat, original)| stat.is_some_and(|meta| is_alike(meta, original)));
            if same.count() * 2 >= sample.len() {
                found.push(folder.to_owned());
            }
        }
        Ok(found)
    }

    /// The new folders that have its inode. A deleted folder's inode is soon used again, so a file's name must match too.
    fn with_inode(&mut self, folder: &RuleFolder, files: &[Remembered], arrivals: &Arrivals<'_>) -> Step<Vec<String>> {
        if folder.inode == 0 {
            return Ok(Vec::new());
        }
        let names: HashSet<&str> = files.iter().map(|file| split(&file.path).1).collect();
        let has_its_files =
            |new: &str| arrivals.files.iter().any(|path| is_within(path, new) && names.contains(split(path).1));
        let mut folders: Vec<String> = arrivals.folders.iter().map(|&path| path.to_owned()).collect();
        folders.sort();
        let stats = self.stat(&folders)?;
        let same =
            folders.into_iter().zip(stats).filter(|(_, stat)| stat.is_some_and(|meta| meta.inode == folder.inode));
        Ok(same.map(|(path, _)| path).filter(|path| files.is_empty() || has_its_files(path)).collect())
    }

    /// Puts under the rule of a lost folder whatever might be that folder, or one of its `files`.
    fn suspect(&mut self, folder: &mut RuleFolder, files: &[Remembered], arrivals: &Arrivals<'_>) -> Step<()> {
        let mut suspects = match std::mem::take(&mut folder.state) {
            Whereabouts::Lost(suspects) => suspects,
            // A move to another volume copies and deletes file after file, and earlier scans may have seen part of it.
            _ => self.data.store.reader()?.later_copies_of(&folder.at)?.into_iter().collect(),
        };
        let is_in_new_folder = |path: &str| ancestors(split(path).0).any(|above| arrivals.folders.contains(above));
        suspects.extend(arrivals.folders.iter().filter(|path| !is_in_new_folder(path)).map(|&path| path.to_owned()));

        let names: HashSet<String> = files.iter().map(|file| name_key(split(&file.path).1)).collect();
        let sizes: HashSet<u64> = files.iter().map(|file| file.size).collect();
        let others: Vec<String> =
            arrivals.files.iter().filter(|path| !is_in_new_folder(path)).map(|&path| path.to_owned()).collect();
        for (stat, path) in self.stat(&others)?.into_iter().zip(others) {
            let was_renamed = |meta: Meta| sizes.contains(&meta.size) && files.iter().any(|file| is_alike(meta, file));
            let has_known_name = names.contains(&name_key(split(&path).1));
            if has_known_name || stat.is_some_and(was_renamed) {
                suspects.insert(path);
            }
        }
        suspects.retain(|path| !is_within(path, &folder.at));
        if suspects.len() > MAX_SUSPECTS || suspects.contains("") {
            suspects = [String::new()].into();
        }
        folder.state = Whereabouts::Lost(suspects);
        Ok(())
    }

    /// `None` if nothing is at `path`, in any letter case.
    fn look_at(&mut self, path: &str) -> Result<Option<Sighting>, Fault> {
        let mut real = String::new();
        for name in path.split('/') {
            let entries = match self.session.list(&real) {
                Err(fault) if fault.kind == FaultKind::NotFound => return Ok(None),
                // Nothing in there is indexed.
                Err(fault) if fault.kind == FaultKind::Denied => {
                    return Ok(Some(Sighting { path: path.to_owned(), inode: 0 }));
                }
                entries => entries?,
            };
            let key = name_key(name);
            let alike = entries.iter().filter(|entry| entry.kind != Kind::Link && name_key(&entry.name) == key);
            let Some(entry) = alike.max_by_key(|entry| entry.name == name) else { return Ok(None) };
            real = join(&real, &entry.name);
        }
        let meta = self.stat(&[real.clone()])?.pop().flatten();
        Ok(Some(Sighting {
            path: real,
            inode: meta.filter(|meta| meta.kind == Kind::Dir).map_or(0, |meta| meta.inode),
        }))
    }

    fn stat(&mut self, paths: &[String]) -> Result<Vec<Option<Meta>>, Fault> {
        Ok(stat_all(self.session, paths, self.at_once)?.into_iter().map(Result::ok).collect())
    }
}

/// Records where the folder has been found. Its last place stays under the rule.
fn settle(folder: &mut RuleFolder, Sighting { path, inode }: Sighting) {
    let old = std::mem::replace(&mut folder.at, path);
    folder.earlier.insert(old);
    folder.earlier.remove(&folder.at);
    folder.inode = inode;
    folder.state = Whereabouts::Known;
}

/// Some of the files that a folder has, spread over all. If it has lost them all, some of those that it had.
fn sample_of(files: &[Remembered]) -> Vec<&Remembered> {
    let has_any = files.iter().any(|file| !file.is_gone);
    let pool: Vec<&Remembered> = files.iter().filter(|file| !(has_any && file.is_gone)).collect();
    pool.iter().copied().step_by(pool.len().div_ceil(SAMPLE_FILES).max(1)).collect()
}

fn is_alike(meta: Meta, file: &Remembered) -> bool {
    meta.size == file.size && is_same_time(meta.mtime_ns, file.mtime_ns)
}
