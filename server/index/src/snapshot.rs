//! A shard as its readers see it, and the questions that it answers without ranking.

use std::path::Path;
use std::sync::Arc;

use tantivy::index::SegmentMeta;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, TERMINATED, Term};
use ymem_ranking::collector::Collector;
use ymem_ranking::executor::map_in_parallel;
use ymem_text::{FileName, squash};

use crate::filter::Filter;
use crate::schema::{FIELDS, key};
use crate::segment::{Coverage, Links, Place, Segment, TermHash, VectorLinks, View};
use crate::terms::{content_term, family_term, note_name, path_hash};
use crate::{Grams, Query, Result, catch_panic, damaged};

/// A shard at one commit. It never changes.
#[derive(Default)]
pub struct Snapshot {
    /// The last change of the store that it reflects.
    pub seq: u64,
    pub(crate) segments: Vec<Arc<Segment>>,
}

impl Snapshot {
    pub fn passages(&self) -> u64 {
        self.segments.iter().map(|segment| segment.passages()).sum()
    }

    pub fn files(&self) -> Result<u64> {
        catch_panic(|| self.segments.iter().map(|segment| Ok(segment.view()?.live.files)).sum())
    }

    /// How many files are known only by name.
    pub fn named_files(&self) -> Result<u64> {
        let count = |view: View<'_>| {
            let named = view.files.iter().filter(|file| file.coverage() == Coverage::NameOnly);
            named.filter(|file| view.is_live(file.passages.start)).count() as u64
        };
        catch_panic(|| self.segments.iter().map(|segment| segment.view().map(count)).sum())
    }

    /// Hides each file that has the label `prefix` + X, unless X is in `shown`. Hidden files count as deleted.
    /// Statistics count live files only, so nothing that is read from the result depends on those files.
    pub fn narrowed(&self, prefix: &str, shown: &[String]) -> Result<Self> {
        let segments = catch_panic(|| {
            self.segments.iter().map(|segment| segment.narrowed(&[key::LABEL, prefix].concat(), shown)).collect()
        })?;
        Ok(Self { seq: self.seq, segments })
    }

    /// As `narrowed`, for the files whose paths it does not show. Two tests with the same `key` must agree.
    pub fn masked(&self, key: &str, shows: &dyn Fn(&str) -> bool) -> Result<Self> {
        let segments = catch_panic(|| self.segments.iter().map(|segment| segment.masked(key, shows)).collect())?;
        Ok(Self { seq: self.seq, segments })
    }

    pub fn segment_count(&self) -> usize {
        self.segments.len()
    }

    /// Opens the segments' tables, so that the first search does not have to.
    pub fn warm(&self) -> Result<()> {
        catch_panic(|| self.segments.iter().try_for_each(|segment| segment.view().map(drop)))
    }

    pub(crate) fn metas(&self) -> Vec<SegmentMeta> {
        self.segments.iter().map(|segment| segment.meta.clone()).collect()
    }

    /// The snapshot after a commit. It reuses unchanged segments, so its cost depends only on what changed.
    pub(crate) fn followed_by(&self, dir: &Arc<Path>, segments: &[tantivy::Segment], seq: u64) -> Result<Self> {
        let open = |next: &tantivy::Segment| match self.segments.iter().find(|old| old.meta.id() == next.id()) {
            Some(old) if old.meta.delete_opstamp() == next.meta().delete_opstamp() => Ok(old.clone()),
            old => Segment::open(dir, next, old.map(Arc::as_ref)).map(Arc::new),
        };
        Ok(Self { seq, segments: segments.iter().map(open).collect::<Result<_>>()? })
    }

    /// Paths of the files with this [`note_name`] or alias.
    pub fn named(&self, name: &str, limit: usize) -> Result<Vec<String>> {
        self.paths_with(&[key::NAME, name].concat(), limit)
    }

    /// Paths of the files of any kind whose names have just these letters and digits.
    pub fn called(&self, name: &str, limit: usize) -> Result<Vec<String>> {
        self.paths_with(&[key::SQUASHED_NAME, &squash(name)].concat(), limit)
    }

    /// Paths of the files that link to something with this [`note_name`].
    pub fn linking_to(&self, name: &str, limit: usize) -> Result<Vec<String>> {
        self.paths_with(&[key::LINK, name].concat(), limit)
    }

    /// Whether a file has a minus sign before this word, as a command's flag has.
    pub fn has_flag(&self, flag: &str) -> Result<bool> {
        let query = Query::parse(flag, &Default::default());
        let Some(term) = query.terms.iter().find(|term| term.text.starts_with('-')) else { return Ok(false) };
        let mut is_found = false;
        for segment in &self.segments {
            catch_panic(|| segment.view()?.postings(FIELDS.grams, &term.text, |_, _| is_found = true))?;
        }
        Ok(is_found)
    }

    /// The paths of up to `limit` files with this content, and how many there are. The file at `except` is left out.
    pub fn copies(&self, content: &SharedKey, except: Option<&str>, limit: usize) -> Result<(Vec<String>, usize)> {
        let (places, count) = self.others_with(content, except, limit)?;
        Ok((places.into_iter().map(|place| place.path).collect(), count))
    }

    /// Up to `limit` of the other versions and formats of the document at `path`.
    pub fn relatives(&self, path: &str, limit: usize) -> Result<Vec<Place>> {
        let family = FileName::of(path).family();
        let (mut places, _) =
            self.others_with(&SharedKey::new(key::FAMILY, &family_term(&family)), Some(path), limit)?;
        places.retain(|place| FileName::of(&place.path).family() == family);
        Ok(places)
    }

    /// Most files have no others, so the file at `except` is told by its hash, without reading its path.
    fn others_with(&self, key: &SharedKey, except: Option<&str>, limit: usize) -> Result<(Vec<Place>, usize)> {
        let own_hash = except.map(path_hash);
        let mut others = Vec::new();
        catch_panic(|| {
            for segment in self.segments.iter().filter(|segment| segment.may_have_key(key.hash)) {
                let view = segment.view()?;
                view.postings(FIELDS.key, &key.term, |first, _| {
                    let is_own = Some(view.files[view.file_of(first)].path_hash & !1) == own_hash;
                    others.extend((!is_own).then_some((view, first)));
                })?;
            }
            // Which are named must not depend on the order of indexing, in which hidden files have a part.
            others.sort_unstable_by_key(|(view, first)| view.files[view.file_of(*first)].path_hash);
            let places = others.iter().take(limit).map(|(view, first)| view.place(*first));
            Ok((places.collect::<Result<_>>()?, others.len()))
        })
    }

    pub fn labelled(&self, label: &str, limit: usize) -> Result<Vec<String>> {
        self.paths_with(&[key::LABEL, label].concat(), limit)
    }

    /// A page of the paths that pass `filter`, newest first, and how many there are.
    pub fn newest(&self, filter: &Filter<'_>, page: std::ops::Range<usize>) -> Result<(Vec<String>, usize)> {
        catch_panic(|| {
            let mut collector = Collector::new(page.end, Ord::cmp);
            for (index, segment) in self.segments.iter().enumerate() {
                let view = segment.view()?;
                let allowed = filter.allowed(view)?;
                // Unlike `any`, this fold has no branch, so the compiler can vectorise it.
                if allowed.as_ref().is_some_and(|allowed| !allowed.iter().fold(false, |any, is| any | is)) {
                    continue;
                }
                for (at, file) in view.files.iter().enumerate() {
                    if allowed.as_ref().is_none_or(|allowed| allowed[at])
                        && file.is_document()
                        && view.is_live(file.passages.start)
                    {
                        collector.count(1);
                        collector.offer((std::cmp::Reverse(file.mtime_ns), file.path_hash, index, file.passages.start));
                    }
                }
            }
            let (newest, total) = collector.finish();
            let mut paths = Vec::new();
            for (.., index, passage) in newest.into_iter().skip(page.start) {
                paths.push(self.segments[index].view()?.place(passage)?.path);
            }
            Ok((paths, total))
        })
    }

    /// The files that pass `filter` and whose text may hold `grams`.
    pub fn shortlist(&self, filter: &Filter<'_>, grams: &Grams) -> Result<Shortlist> {
        let of_segment = |segment: &Arc<Segment>| {
            let view = segment.view()?;
            let allowed = filter.allowed(view)?;
            let fingerprints = &view.table.fingerprint;
            let mut list = Shortlist::default();
            for (file, row) in view.files.iter().enumerate() {
                if !view.is_live(row.passages.start) || allowed.as_ref().is_some_and(|allowed| !allowed[file]) {
                    continue;
                }
                list.unread += usize::from(matches!(row.coverage(), Coverage::Partial | Coverage::Unread));
                list.name_only += usize::from(row.coverage() == Coverage::NameOnly);
                let words = fingerprints.index.value_row_ids(row.passages.start);
                let word = |index: usize| fingerprints.values.get_val(words.start + index as u32);
                if !words.is_empty() && grams.may_match(words.len(), &word) {
                    list.files.push((view.names()?.path(file), view.text_id(file)?));
                }
            }
            Ok(list)
        };
        let mut all = Shortlist::default();
        for list in map_in_parallel(&self.segments, |segment| catch_panic(|| of_segment(segment))) {
            let list = list?;
            all.files.extend(list.files);
            all.unread += list.unread;
            all.name_only += list.name_only;
        }
        all.files.sort_unstable();
        Ok(all)
    }

    /// Paths that `path` may be a mistake for, likeliest first, each with a similarity from 0 to 1.
    pub fn paths_like(&self, path: &str, limit: usize) -> Result<Vec<(f64, String)>> {
        let likeliest_first = |a: &(f64, String), b: &(f64, String)| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1));
        let mut names = catch_panic(|| self.names_like(&note_name(path)))?;
        names.sort_by(likeliest_first);
        names.dedup();
        let mut paths = Vec::new();
        for (similarity, name) in names.iter().take(limit * 4) {
            // The whole path counts a little, so that of two files with one name the nearer comes first.
            let with_folder =
                |found: String| (0.9 * similarity + 0.1 * strsim::normalized_levenshtein(&found, path), found);
            paths.extend(self.named(name, 200)?.into_iter().map(with_folder));
        }
        paths.sort_by(likeliest_first);
        paths.dedup_by(|a, b| a.1 == b.1);
        paths.truncate(limit);
        Ok(paths)
    }

    /// The note names that are like `wanted`, each with its similarity. A name in several segments repeats.
    fn names_like(&self, wanted: &str) -> Result<Vec<(f64, String)>> {
        let mut names = Vec::new();
        for segment in &self.segments {
            let view = segment.view()?;
            view.keys(key::NAME, |term, info| {
                let name = &term[key::NAME.len()..];
                let Some(similarity) = name_similarity(name, wanted) else { return Ok(()) };
                // A name that only deleted or hidden files have must not crowd out other names.
                let mut is_live = false;
                view.postings_at(FIELDS.key, info, |_| is_live = true)?;
                if is_live {
                    names.push((similarity, name.to_owned()));
                }
                Ok(())
            })?;
        }
        Ok(names)
    }

    fn paths_with(&self, term: &str, limit: usize) -> Result<Vec<String>> {
        catch_panic(|| {
            let mut paths = Vec::new();
            for segment in &self.segments {
                let view = segment.view()?;
                let mut passages = Vec::new();
                view.postings(FIELDS.key, term, |passage, _| passages.push(passage))?;
                for &passage in passages.iter().take(limit - paths.len()) {
                    paths.push(view.place(passage)?.path);
                }
            }
            paths.sort();
            Ok(paths)
        })
    }

    /// The revision under which `path` is indexed. It opens no tables.
    pub(crate) fn revision(&self, path: &str) -> Result<Option<u64>> {
        let term = Term::from_field_text(FIELDS.key, &[key::PATH, path].concat());
        for reader in self.segments.iter().map(|segment| &segment.reader) {
            let inverted = reader.inverted_index(FIELDS.key).map_err(damaged)?;
            let Some(mut postings) = inverted.read_postings(&term, IndexRecordOption::Basic).map_err(damaged)? else {
                continue;
            };
            while postings.doc() != TERMINATED {
                if !reader.is_deleted(postings.doc()) {
                    let column =
                        reader.fast_fields().u64(FIELDS.schema.get_field_name(FIELDS.revision)).map_err(damaged)?;
                    return Ok(column.first(postings.doc()));
                }
                postings.advance();
            }
        }
        Ok(None)
    }

    /// The `limit` most urgent files that have no vectors. `urgency` is given a file's `path_hash` and its mtime.
    pub fn unlinked(
        &self,
        vectors: &dyn VectorLinks,
        limit: usize,
        urgency: impl Fn(u32, i64) -> i64,
    ) -> Result<Vec<Unlinked>> {
        catch_panic(|| {
            let mut found = Vec::new();
            for (index, segment) in self.segments.iter().enumerate() {
                let view = segment.view()?;
                for file in Links::of(view, vectors, true)?.live_missing(view) {
                    let row = &view.files[file];
                    found.push((std::cmp::Reverse(urgency(row.path_hash & !1, row.mtime_ns)), index, file));
                }
            }
            found.sort_unstable();
            let first = found.into_iter().take(limit);
            Ok(first
                .map(|(urgency, index, file)| Unlinked {
                    segment: self.segments[index].clone(),
                    file,
                    urgency: urgency.0,
                })
                .collect())
        })
    }

    /// How many passages a search would find no vectors for.
    pub fn unlinked_passages(&self, vectors: &dyn VectorLinks) -> Result<u64> {
        let count = |segment: &Arc<Segment>| {
            let view = segment.view()?;
            Ok(Links::of(view, vectors, false)?
                .live_missing(view)
                .map(|file| view.files[file].passages.len() as u64)
                .sum::<u64>())
        };
        catch_panic(|| self.segments.iter().map(count).sum())
    }

    /// The text id and the number of passages of each live file.
    pub fn texts(&self) -> Result<Vec<(u64, usize)>> {
        catch_panic(|| {
            let mut texts = Vec::new();
            for segment in &self.segments {
                let view = segment.view()?;
                for (file, row) in view.files.iter().enumerate() {
                    if row.is_document() && view.is_live(row.passages.start) {
                        texts.push((view.text_id(file)?, row.passages.len()));
                    }
                }
            }
            Ok(texts)
        })
    }
}

/// How like `wanted` a name is, up to 1. `None` if it is too unlike to be suggested.
fn name_similarity(name: &str, wanted: &str) -> Option<f64> {
    const LEAST: f64 = 0.5;
    const LEAST_IF_CONTAINED: f64 = 0.6;
    let by_edits = || strsim::normalized_damerau_levenshtein(name, wanted);
    if wanted.chars().count() > 1 && name.contains(wanted) {
        return Some(by_edits().max(LEAST_IF_CONTAINED));
    }
    let is_about_as_long = name.len().abs_diff(wanted.len()) <= 2 + wanted.len() / 2;
    is_about_as_long.then(by_edits).filter(|&similarity| similarity >= LEAST)
}

/// What some files have in common. It is made once, to be looked for in many shards.
pub struct SharedKey {
    term: String,
    hash: TermHash,
}

impl SharedKey {
    pub fn of_content(content: u64) -> Self {
        Self::new(key::CONTENT, &content_term(content))
    }

    fn new(prefix: &str, text: &str) -> Self {
        let term = [prefix, text].concat();
        Self { hash: TermHash::of(term.as_bytes()), term }
    }
}

#[derive(Default)]
pub struct Shortlist {
    /// The path and the text id of each, sorted.
    pub files: Vec<(String, u64)>,
    /// How many of the files that pass the filter have text that could not be read, or are of a kind that is not read.
    pub unread: usize,
    pub name_only: usize,
}

/// A file that has no vectors yet.
pub struct Unlinked {
    segment: Arc<Segment>,
    file: usize,
    pub urgency: i64,
}

impl Unlinked {
    /// Where each of the file's passages stands.
    pub fn places(&self) -> Result<Vec<Place>> {
        catch_panic(|| {
            let view = self.segment.view()?;
            view.files[self.file].passages.range().map(|passage| view.place(passage)).collect()
        })
    }
}
