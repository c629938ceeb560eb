//! Where one segment holds one term of a query, field by field, and how many of its live passages and files do.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use tantivy::DocId;
use tantivy::schema::Field;
use tantivy::schema::IndexRecordOption::{Basic, WithFreqs};
use ymem_query::{Matcher, Pattern, Phrase, Term};
use ymem_ranking::leaf::TermCount;
use ymem_text::{TokenKind, stem};

use crate::filter::find_phrase;
use crate::postings::List;
use crate::schema::{FIELDS, key};
use crate::segment::{Presence, View};
use crate::{Result, damaged};

/// A term is cached if it has this many postings. In a small segment, one for every this many passages is enough.
const COMMON: usize = 64;
/// A segment caches no more terms than this, nor more than it has passages. Each takes about 1 KB.
const MAX_CACHED_TERMS: usize = 8192;

thread_local! {
    static SCRATCH: RefCell<[Vec<DocId>; 2]> = RefCell::default();
}

/// A file's own fields are on its first passage.
#[derive(Clone, Default)]
pub(crate) struct Occurrences {
    pub text: Option<List>,
    /// Those of `text` that stand in a `[[link]]`.
    pub linked: Option<List>,
    pub heading: Option<List>,
    /// Its count in those passages of a file that a cluster has not supplied.
    pub elsewhere: Option<List>,
    /// Title, aliases and tags.
    pub name: Option<List>,
    pub file_name: Option<List>,
    pub long_title: Option<List>,
    pub opening: Option<List>,
    pub path: Option<List>,
    pub meta: Option<List>,
    pub count: TermCount,
}

/// A segment's common terms, which would take a search longer to count than to rank. The counts hold for one set of
/// deleted and hidden files, so each such state of a segment has a cache of its own.
#[derive(Default)]
pub(crate) struct CommonTerms(RwLock<FxHashMap<String, CommonTerm>>);

/// A term is cached with its kind, since that decides in which fields it was looked for.
type CommonTerm = (Option<TokenKind>, Arc<Occurrences>);

impl Occurrences {
    /// `None` if no live file holds the term.
    pub fn find(view: View<'_>, term: &Term, presence: Presence) -> Result<Option<Arc<Self>>> {
        let is_exact = matches!(term.matcher, Matcher::Exact);
        if is_exact && view.supplied.is_none() && !may_have_token(presence) {
            return Ok(None);
        }
        let cache = &view.common_terms.0;
        if is_exact && let Some((_, known)) = cache.read().get(&term.text).filter(|(kind, _)| *kind == term.kind) {
            return Ok(Some(known.clone()));
        }
        let mut found = match &term.matcher {
            Matcher::Exact => Self::of_token(view, term, presence)?,
            Matcher::Pattern(_) | Matcher::Inside(_) => Self::of_pattern(view, term)?,
            Matcher::Joined => Self::of_joined(view, term, presence)?,
            Matcher::Pinyin => Self::of_pinyin(view, term)?,
            Matcher::Phrase(phrase) => Self::of_phrase(view, phrase)?,
        };
        let postings = found.postings();
        if postings == 0 {
            return Ok(None);
        }
        found.count = SCRATCH.with_borrow_mut(|scratch| found.count_live(view, scratch))?;
        if found.count == TermCount::default() {
            return Ok(None);
        }
        let found = Arc::new(found);
        let passages = view.passages.len();
        if is_exact && postings >= COMMON.min(passages / COMMON) {
            let mut cache = cache.write();
            if cache.len() >= MAX_CACHED_TERMS.min(passages) {
                cache.clear();
            }
            cache.insert(term.text.clone(), (term.kind, found.clone()));
        }
        Ok(Some(found))
    }

    /// The files that have this key, in `file_name`.
    pub fn of_key(view: View<'_>, term: &str, presence: Presence) -> Result<Option<Arc<Self>>> {
        let files = List::of(view, FIELDS.key, term, presence, Basic)?;
        Ok(files.map(|files| Arc::new(Self { file_name: Some(files), ..Self::default() })))
    }

    fn of_token(view: View<'_>, term: &Term, presence: Presence) -> Result<Self> {
        let fields = &*FIELDS;
        let list = |field, option| List::of(view, field, &term.text, presence, option);
        let meta = list(fields.meta, Basic)?;
        let Some(kind) = term.kind else { return Ok(Self { meta, ..Self::default() }) };
        let text = list(if kind.has_position() { fields.body } else { fields.grams }, WithFreqs)?;
        let name = list(fields.name, WithFreqs)?;
        let may_open = text.is_some() || view.supplied.is_some();
        Ok(Self {
            linked: if text.is_some() { list(fields.linked, WithFreqs)? } else { None },
            opening: if may_open { list(fields.opening, WithFreqs)? } else { None },
            elsewhere: None,
            text,
            heading: if kind == TokenKind::Char { None } else { list(fields.heading, WithFreqs)? },
            long_title: if name.is_some() { list(fields.long_title, Basic)? } else { None },
            name,
            file_name: list(fields.file_name, Basic)?,
            path: list(fields.path, Basic)?,
            meta,
            count: TermCount::default(),
        })
    }

    fn of_joined(view: View<'_>, term: &Term, presence: Presence) -> Result<Self> {
        let list = |field| List::of(view, field, &term.text, presence, Basic);
        let file_name = list(FIELDS.file_name)?;
        let path = if file_name.is_some() { list(FIELDS.path)? } else { None };
        Ok(Self { file_name, path, ..Self::default() })
    }

    fn of_pattern(view: View<'_>, term: &Term) -> Result<Self> {
        let Some(pattern) = term.pattern() else { return Ok(Self::default()) };
        // In a file's own fields, each word that matches counts once.
        let gather = |field: Field, most: u32| -> Result<Option<List>> {
            let mut found = Vec::new();
            for word in matching_terms(view, pattern, field)? {
                view.postings(field, &word, |passage, count| found.push((passage, count.min(most))))?;
            }
            Ok(List::gather(found))
        };
        Ok(Self {
            text: gather(FIELDS.body, u32::MAX)?,
            name: gather(FIELDS.name, 1)?,
            path: gather(FIELDS.path, 1)?,
            meta: gather(FIELDS.meta, 1)?,
            ..Self::default()
        })
    }

    fn of_pinyin(view: View<'_>, term: &Term) -> Result<Self> {
        let Some(pinyin) = term.pinyin() else { return Ok(Self::default()) };
        let mut found = Vec::new();
        view.keys(key::CHINESE_NAME, |name, info| match pinyin.matches(&name[key::CHINESE_NAME.len()..]) {
            true => view.postings_at(FIELDS.key, info, |first| found.push((first, 1))),
            false => Ok(()),
        })?;
        Ok(Self { name: List::gather(found), ..Self::default() })
    }

    /// A file that has the phrase only in its title, path or front matter counts as having it in its name.
    fn of_phrase(view: View<'_>, phrase: &Phrase) -> Result<Self> {
        let mut found = find_phrase(view, phrase)?;
        found.passages.iter().for_each(|&passage| found.files[view.file_of(passage)] = false);
        let only_named = view.files.iter().zip(found.files).filter(|(_, has_phrase)| *has_phrase);
        Ok(Self {
            text: List::gather(found.passages.into_iter().map(|passage| (passage, 1)).collect()),
            name: List::gather(only_named.map(|(file, _)| (file.passages.start, 1)).collect()),
            ..Self::default()
        })
    }

    fn postings(&self) -> usize {
        let lists = [&self.text, &self.heading, &self.opening, &self.name, &self.file_name, &self.path, &self.meta];
        lists.into_iter().flatten().map(List::len).sum()
    }

    fn count_live(&self, view: View<'_>, [in_text, others]: &mut [Vec<DocId>; 2]) -> Result<TermCount> {
        let read = |lists: &[&Option<List>], live: &mut Vec<DocId>| -> Result<u64> {
            live.clear();
            lists.iter().copied().flatten().try_for_each(|list| list.add_live(view, live))?;
            Ok(live.len() as u64)
        };
        let names = read(&[&self.file_name], others)?;
        let titles = read(&[&self.long_title], others)?;
        read(&[&self.opening], others)?;
        keep_files(view, others);
        let openings = others.len() as u64;

        read(&[&self.text], in_text)?;
        read(&[&self.heading], others)?;
        let passages = union_size(in_text, others);

        read(&[&self.name, &self.path, &self.meta], others)?;
        others.sort();
        keep_files(view, in_text);
        keep_files(view, others);
        Ok(TermCount { files: union_size(in_text, others), passages, names, titles, openings })
    }
}

/// False only if no field has the token. The fields that are not tested hold only tokens that one of these has too.
fn may_have_token(presence: Presence) -> bool {
    let own = &*FIELDS;
    let fields = [own.body, own.grams, own.heading, own.name, own.file_name, own.path, own.meta];
    fields.into_iter().any(|field| presence.may_be_in(field))
}

/// The terms of `field` that match, and the stems of the matching words as they are spelt.
fn matching_terms(view: View<'_>, pattern: &Pattern, field: Field) -> Result<BTreeSet<String>> {
    let mut terms = BTreeSet::new();
    let mut found = view.inverted(field)?.terms().search(pattern.automaton()).into_stream().map_err(damaged)?;
    while let Some((term, _)) = found.next() {
        terms.insert(String::from_utf8_lossy(term).into_owned());
    }
    matching_stems(view, pattern, &mut terms)?;
    Ok(terms)
}

pub(crate) fn matching_stems(view: View<'_>, pattern: &Pattern, stems: &mut BTreeSet<String>) -> Result<()> {
    let mut spelt = view.inverted(FIELDS.words)?.terms().search(pattern.automaton()).into_stream().map_err(damaged)?;
    while let Some((word, info)) = spelt.next() {
        // A word that only hidden files have must not change what is found.
        let mut is_live = false;
        view.postings_at(FIELDS.words, info, |_| is_live = true)?;
        stems.extend(is_live.then(|| stem(&String::from_utf8_lossy(word))));
    }
    Ok(())
}

/// Turns ascending passages into their distinct files.
fn keep_files(view: View<'_>, passages: &mut Vec<DocId>) {
    let mut kept = 0;
    let mut previous = u32::MAX;
    for index in 0..passages.len() {
        // A branch here would be mispredicted about every other time.
        let file = view.file_of(passages[index]) as u32;
        passages[kept] = file;
        kept += usize::from(file != previous);
        previous = file;
    }
    passages.truncate(kept);
}

/// How many numbers are in either of two lists, which ascend.
fn union_size(one: &[u32], other: &[u32]) -> u64 {
    let mut in_both = 0;
    let mut at_one = 0;
    let mut at_other = 0;
    while let Some((own, others)) = one.get(at_one).zip(other.get(at_other)) {
        in_both += usize::from(own == others);
        at_one += usize::from(own <= others);
        at_other += usize::from(others <= own);
    }
    (one.len() + other.len() - in_both) as u64
}
