//! What a cluster has told one search about the text of a shard that has no postings for it.
//!
//! The shard is then scored as any other. That is exact for the files whose matching passages have all been supplied.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tantivy::DocId;
use ymem_query::{Pattern, Phrase};
use ymem_ranking::facets::FacetCounts;
use ymem_ranking::leaf::PassageId;

use crate::filter::{Filter, find_phrase};
use crate::occurrences::{Occurrences, matching_stems};
use crate::postings::List;
use crate::segment::View;
use crate::{Result, Snapshot, catch_panic, facets};

/// What a cluster calls one revision of a file.
pub type FileKey = u32;
/// A file, and which of its passages.
pub type ClusterPassage = (FileKey, u32);

/// The low bits of a revision, which are those of its change's sequence number.
pub fn file_key(revision: u64) -> FileKey {
    revision as u32 & i32::MAX as u32
}

/// How often a passage holds a term.
#[derive(Default)]
pub struct InPassage {
    pub text: u32,
    pub linked: u32,
    pub heading: u32,
    pub positions: Vec<u32>,
    /// On a file's first passage: about how often it stands in those of the file's passages that are not supplied.
    pub elsewhere: u32,
}

pub struct Supplied<'a> {
    views: Vec<View<'a>>,
    pub(crate) segments: Vec<SegmentText>,
}

#[derive(Default)]
pub(crate) struct SegmentText {
    /// By the index of the term in the query.
    pub terms: FxHashMap<usize, BTreeMap<DocId, InPassage>>,
    /// All passages that hold a phrase, by its text and by whether those that only link to it are left out.
    phrases: FxHashMap<(String, bool), BTreeSet<DocId>>,
}

impl SegmentText {
    pub fn phrase(&self, phrase: &Phrase, outside_links: bool) -> Vec<DocId> {
        self.phrases.get(&(phrase.text.clone(), outside_links)).into_iter().flatten().copied().collect()
    }

    /// What the shard has `found` of a term, together with what is supplied.
    pub fn complete(&self, term: usize, found: Option<Arc<Occurrences>>) -> Option<Arc<Occurrences>> {
        let Some(passages) = self.terms.get(&term) else { return found };
        let list = |count: fn(&InPassage) -> u32| {
            let counts = passages.iter().map(|(&passage, own)| (passage, count(own)));
            List::gather(counts.filter(|&(_, count)| count > 0).collect())
        };
        Some(Arc::new(Occurrences {
            text: list(|own| own.text),
            linked: list(|own| own.linked),
            heading: list(|own| own.heading),
            elsewhere: list(|own| own.elsewhere),
            ..found.as_deref().cloned().unwrap_or_default()
        }))
    }
}

impl<'a> Supplied<'a> {
    /// Whatever it is told of a file that the snapshot lacks or hides is ignored.
    pub fn new(snapshot: &'a Snapshot) -> Result<Self> {
        let open = || snapshot.segments.iter().map(|segment| segment.view()?.with_keys()).collect();
        let views: Vec<View<'a>> = catch_panic(open)?;
        Ok(Self { segments: views.iter().map(|_| SegmentText::default()).collect(), views })
    }

    /// The segment, and the passage's number there.
    fn locate(&self, (key, number): ClusterPassage) -> Option<(usize, DocId)> {
        self.views.iter().enumerate().find_map(|(segment, view)| {
            let passages = view.live_file_with_key(key).map(|file| view.files[file].passages)?;
            Some((segment, passages.range().nth(number as usize)?))
        })
    }

    /// The hash that the file shares with its copies, or 0. `None` if there is no such file.
    pub fn content(&self, key: FileKey) -> Option<u64> {
        self.views.iter().find_map(|view| Some(view.content(view.live_file_with_key(key)?)))
    }

    /// `id` is from a search of this shard alone.
    pub fn passage_of(&self, id: PassageId) -> ClusterPassage {
        let view = self.views[id.segment];
        (view.key_of(id.file), id.passage - view.files[id.file].passages.start)
    }

    pub fn add_phrase(&mut self, phrase: &Phrase, outside_links: bool, passages: &[ClusterPassage]) {
        for &passage in passages {
            let Some((segment, passage)) = self.locate(passage) else { continue };
            self.segments[segment].phrases.entry((phrase.text.clone(), outside_links)).or_default().insert(passage);
        }
    }

    /// The counts of the query's term with this index, to be filled in.
    pub fn term_in(&mut self, term: usize, passage: ClusterPassage) -> Option<&mut InPassage> {
        let (segment, passage) = self.locate(passage)?;
        Some(self.segments[segment].terms.entry(term).or_default().entry(passage).or_default())
    }

    /// The files that are not hidden, pass `filter` and hold the `required` phrases. `None` if that rules none out.
    pub fn select(&self, filter: &Filter<'_>, required: &[Phrase]) -> Result<Option<Vec<FileKey>>> {
        let mut conditions = Vec::new();
        for (mut view, text) in self.views.iter().copied().zip(&self.segments) {
            view.supplied = Some(text);
            let phrases = required.iter().map(|phrase| Ok(find_phrase(view, phrase)?.files));
            let own = catch_panic(|| filter.allowed(view).transpose().into_iter().chain(phrases).collect());
            conditions.push((view, own?));
        }
        if conditions.iter().all(|(view, own): &(View<'_>, Vec<Vec<bool>>)| own.is_empty() && !view.hides_files()) {
            return Ok(None);
        }
        let mut keys = Vec::new();
        for (view, own) in conditions {
            let live = (0..view.files.len()).filter(|&file| view.is_live(view.files[file].passages.start));
            keys.extend(live.filter(|&file| own.iter().all(|passes| passes[file])).map(|file| view.key_of(file)));
        }
        Ok(Some(keys))
    }

    /// The stems of the words that match as they are spelt.
    pub fn stems(&self, pattern: &Pattern) -> Result<BTreeSet<String>> {
        let mut stems = BTreeSet::new();
        catch_panic(|| self.views.iter().try_for_each(|&view| matching_stems(view, pattern, &mut stems)))?;
        Ok(stems)
    }

    /// Counts these files of `source`. Its folders are those directly in the folder `within`.
    pub fn facets(&self, keys: &[FileKey], source: &str, within: &str) -> Result<FacetCounts> {
        let mut counts = FacetCounts::default();
        for &view in &self.views {
            let files: Vec<usize> = keys.iter().filter_map(|&key| view.live_file_with_key(key)).collect();
            catch_panic(|| facets::count(&mut counts, view, files.iter().copied(), source, within))?;
        }
        Ok(counts)
    }
}
