//! Which files a search may return, worked out before any is ranked.

use std::ops::Range;

use jiff::{SignedDuration, ZonedDateTime};
use rustc_hash::FxHashMap;
use tantivy::query::{EnableScoring, PhraseQuery, Query as _};
use tantivy::schema::Field;
use tantivy::{DocId, Term};
use ymem_query::Phrase;
use ymem_text::fold;

use crate::schema::{FIELDS, key};
use crate::segment::View;
use crate::terms::day_number;
use crate::{Result, damaged};

/// A test of paths.
pub struct PathPattern<'a> {
    /// A prefix of every matching path. Only the paths that have it are tested.
    pub prefix: String,
    pub matches: Test<'a>,
}

type Test<'a> = Box<dyn Fn(&str) -> bool + Sync + 'a>;

#[derive(Default)]
pub struct Filter<'a> {
    pub path: Option<PathPattern<'a>>,
    /// A test of a file's extension, which is in lower case. A folder has [`crate::FOLDER_EXTENSION`].
    pub extension: Option<Test<'a>>,
    /// A file must have all of these tags.
    pub tags: Vec<String>,
    /// A file must have one label of each list.
    pub labels: Vec<Vec<String>>,
    /// Inclusive. A file's own date is a whole day in this time's zone.
    pub after: Option<ZonedDateTime>,
    /// Exclusive.
    pub before: Option<ZonedDateTime>,
    /// `after` and `before` compare with a file's mtime, even if it has a date of its own.
    pub by_mtime: bool,
    pub exclude_paths: Option<PathPattern<'a>>,
    /// Words or phrases, none of which a file may hold.
    pub exclude_text: Vec<String>,
}

impl Filter<'_> {
    /// The folder whose own folders are counted as a facet.
    pub fn within(&self) -> &str {
        self.path.as_ref().map_or("", |path| &path.prefix)
    }

    pub(crate) fn asks_for_folders(&self) -> bool {
        self.extension.as_ref().is_some_and(|is_wanted| is_wanted(crate::FOLDER_EXTENSION))
    }

    /// For each file of the segment, whether it passes. `None` if all do.
    pub(crate) fn allowed(&self, view: View<'_>) -> Result<Option<Vec<bool>>> {
        let mut allowed = Allowed(None);
        if let Some(pattern) = &self.path {
            allowed.require(files_by_path(view, &pattern.prefix, &pattern.matches)?);
        }
        if let Some(pattern) = &self.exclude_paths {
            allowed.exclude(files_by_path(view, &pattern.prefix, &pattern.matches)?);
        }
        if let Some(is_wanted) = &self.extension {
            allowed.require(files_by_key(view, key::EXTENSION, "", is_wanted)?);
        }
        for tag in &self.tags {
            allowed.require(files_with_any_key(view, key::TAG, &[fold(tag)])?);
        }
        for labels in &self.labels {
            allowed.require(files_with_any_key(view, key::LABEL, labels)?);
        }
        for phrase in self.exclude_text.iter().filter_map(|text| Phrase::parse(text)) {
            allowed.exclude(files_saying(view, &phrase)?);
        }
        if self.after.is_some() || self.before.is_some() {
            allowed.require(self.files_by_date(view));
        }
        Ok(allowed.0)
    }

    /// A note's own date passes if any of that day is in range.
    fn files_by_date(&self, view: View<'_>) -> Vec<bool> {
        let day = |time: &ZonedDateTime| day_number(time.date());
        let last_moment = self.before.as_ref().map(|before| before.saturating_sub(SignedDuration::from_nanos(1)));
        let days = self.after.as_ref().map_or(i64::MIN, day)..=last_moment.as_ref().map_or(i64::MAX, day);
        let nanosecond = |time: &ZonedDateTime| time.timestamp().as_nanosecond();
        let nanos: Range<i128> =
            self.after.as_ref().map_or(i128::MIN, nanosecond)..self.before.as_ref().map_or(i128::MAX, nanosecond);
        let passes = |file: usize| match view.day(file).filter(|_| !self.by_mtime) {
            Some(own_day) => days.contains(&own_day),
            None => nanos.contains(&view.files[file].mtime_ns.into()),
        };
        (0..view.files.len()).map(passes).collect()
    }
}

/// For each file, whether it has met all the conditions so far. `None` while there have been none.
struct Allowed(Option<Vec<bool>>);

impl Allowed {
    fn require(&mut self, files: Vec<bool>) {
        match &mut self.0 {
            Some(allowed) => allowed.iter_mut().zip(files).for_each(|(is_allowed, passes)| *is_allowed &= passes),
            None => self.0 = Some(files),
        }
    }

    fn exclude(&mut self, mut files: Vec<bool>) {
        files.iter_mut().for_each(|file| *file = !*file);
        self.require(files);
    }
}

/// The files that have a key of one `kind` with one of these `values`.
fn files_with_any_key(view: View<'_>, kind: &str, values: &[String]) -> Result<Vec<bool>> {
    let mut files = vec![false; view.files.len()];
    for value in values {
        view.mark_files(&[kind, value.as_str()].concat(), &mut files)?;
    }
    Ok(files)
}

pub(crate) fn files_by_path(view: View<'_>, prefix: &str, matches: &dyn Fn(&str) -> bool) -> Result<Vec<bool>> {
    files_by_key(view, key::PATH, prefix, matches)
}

/// The files with a key of one `kind` that starts with `prefix` and `matches`.
fn files_by_key(view: View<'_>, kind: &str, prefix: &str, matches: &dyn Fn(&str) -> bool) -> Result<Vec<bool>> {
    let mut files = vec![false; view.files.len()];
    view.keys(&[kind, prefix].concat(), |term, info| match matches(&term[kind.len()..]) {
        true => view.postings_at(FIELDS.key, info, |passage| files[view.file_of(passage)] = true),
        false => Ok(()),
    })?;
    Ok(files)
}

pub(crate) struct PhraseMatches {
    /// The passages whose text holds the phrase, in ascending order.
    pub passages: Vec<DocId>,
    /// For each file, whether its text, title, path or front matter holds the phrase.
    pub files: Vec<bool>,
}

pub(crate) fn find_phrase(view: View<'_>, phrase: &Phrase) -> Result<PhraseMatches> {
    let passages = match view.supplied {
        Some(text) => text.phrase(phrase, false),
        None => phrase_in(view, FIELDS.body, phrase)?,
    };
    let files = files_with(view, phrase, &passages)?;
    Ok(PhraseMatches { passages, files })
}

/// The files that hold the phrase other than in a wikilink, which only names another note.
fn files_saying(view: View<'_>, phrase: &Phrase) -> Result<Vec<bool>> {
    if let Some(text) = view.supplied {
        return files_with(view, phrase, &text.phrase(phrase, true));
    }
    let mut passages = phrase_in(view, FIELDS.body, phrase)?;
    for (_, term) in &phrase.terms {
        let mut linked = FxHashMap::default();
        view.postings(FIELDS.linked, term, |passage, count| linked.extend([(passage, count)]))?;
        if !linked.is_empty() {
            view.postings(FIELDS.body, term, |passage, count| {
                if linked.get(&passage).is_some_and(|&in_links| in_links < count) {
                    linked.remove(&passage);
                }
            })?;
            passages.retain(|passage| !linked.contains_key(passage));
        }
    }
    files_with(view, phrase, &passages)
}

/// The files of `passages`, and those that have the phrase in their title, path or front matter.
fn files_with(view: View<'_>, phrase: &Phrase, passages: &[DocId]) -> Result<Vec<bool>> {
    let mut files = vec![false; view.files.len()];
    passages.iter().for_each(|&passage| files[view.file_of(passage)] = true);
    for field in [FIELDS.name, FIELDS.path, FIELDS.meta] {
        phrase_in(view, field, phrase)?.into_iter().for_each(|passage| files[view.file_of(passage)] = true);
    }
    Ok(files)
}

fn phrase_in(view: View<'_>, field: Field, phrase: &Phrase) -> Result<Vec<DocId>> {
    let mut passages = Vec::new();
    if let [(_, term)] = &phrase.terms[..] {
        view.postings(field, term, |passage, _| passages.push(passage))?;
    } else {
        let terms = phrase.terms.iter().map(|(offset, term)| (*offset, Term::from_field_text(field, term))).collect();
        let weight = PhraseQuery::new_with_offset(terms)
            .weight(EnableScoring::disabled_from_schema(&FIELDS.schema))
            .map_err(damaged)?;
        weight.for_each_no_score(view.reader, &mut |found| passages.extend_from_slice(found)).map_err(damaged)?;
        passages.retain(|&passage| view.is_live(passage));
    }
    Ok(passages)
}
