//! Counts how often each passage and each file holds one term, and adds that to their scores.

use parking_lot::Mutex;
use tantivy::DocId;
use tantivy::schema::Field;

use crate::filter::find_phrase;
use crate::leaf::{TermCount, Totals};
use crate::query::{Matcher, Term};
use crate::schema::{FIELDS, key};
use crate::segment::{BLOCK, View};
use crate::{Result, weights};

/// Zeroed buffers from earlier searches. There are two for each concurrent search at the peak.
static SPARE: Mutex<Vec<Buffers>> = Mutex::new(Vec::new());

/// A segment, and where its passages and files start among those of all segments searched.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub view: View<'a>,
    /// Which of the searched shards it belongs to.
    pub shard: usize,
    pub first_passage: usize,
    pub first_file: usize,
}

#[derive(Default)]
pub(crate) struct Buffers {
    pub passages: Level,
    pub files: Level,
    /// For each file, how many of the query's words its path holds.
    pub path_words: Vec<u16>,
    /// The files whose own name holds the current term, each with the number of words in that name.
    names: Vec<(usize, u8)>,
}

/// Scores of passages, or of files.
#[derive(Default)]
pub(crate) struct Level {
    pub score: Vec<f32>,
    /// The current term's weighted frequency, and the places where that is not zero.
    frequency: Vec<f32>,
    touched: Vec<u32>,
}

impl Level {
    fn fit(&mut self, size: usize) {
        if self.score.len() < size {
            // Fresh zeroed memory takes no space until it is written.
            self.score = vec![0.0; size + size / 8];
            self.frequency = vec![0.0; size + size / 8];
        }
    }

    #[inline]
    fn count(&mut self, at: usize, frequency: f32) {
        if self.frequency[at] == 0.0 {
            self.touched.push(at as u32);
        }
        self.frequency[at] += frequency;
    }

    /// Adds the current term to the scores. `weight` includes its idf.
    fn add_term(&mut self, weight: f32) {
        let scale = weight * (weights::K1 + 1.0);
        let floor = weight * weights::FLOOR;
        for at in self.touched.drain(..) {
            let frequency = std::mem::take(&mut self.frequency[at as usize]);
            self.score[at as usize] += floor + scale * frequency / (frequency + weights::K1);
        }
    }
}

/// The inverse document frequency of a term that `matched` of `population` hold. Files that are known only by name may
/// hold it too, and are not among the population.
pub(crate) fn idf(matched: u64, population: u64) -> f32 {
    let matched = matched.min(population) as f32;
    (1.0 + (population as f32 - matched + 0.5) / (matched + 0.5)).ln()
}

/// How many passages and files the parts have in all.
fn extent(parts: &[Part<'_>]) -> (usize, usize) {
    parts.last().map_or((0, 0), |last| {
        (last.first_passage + last.view.table.file_of.len(), last.first_file + last.view.table.files.len())
    })
}

impl Buffers {
    pub fn take(parts: &[Part<'_>]) -> Self {
        let mut buffers = SPARE.lock().pop().unwrap_or_default();
        let (passages, files) = extent(parts);
        buffers.passages.fit(passages);
        buffers.files.fit(files);
        buffers.path_words.resize(files.max(buffers.path_words.len()), 0);
        buffers
    }

    /// Adds `other` to this, and keeps it for the next search.
    pub fn absorb(&mut self, mut other: Self, parts: &[Part<'_>]) {
        fn add<T: Default + std::ops::AddAssign>(to: &mut [T], from: &mut [T]) {
            to.iter_mut().zip(from).for_each(|(to, from)| *to += std::mem::take(from));
        }
        let (passages, files) = extent(parts);
        add(&mut self.passages.score, &mut other.passages.score[..passages]);
        add(&mut self.files.score, &mut other.files.score[..files]);
        add(&mut self.path_words, &mut other.path_words[..files]);
        SPARE.lock().push(other);
    }

    /// Zeroes the buffers for the next search. After a failure they are dropped instead.
    pub fn recycle(mut self, parts: &[Part<'_>]) {
        let (passages, files) = extent(parts);
        self.passages.score[..passages].fill(0.0);
        self.files.score[..files].fill(0.0);
        self.path_words[..files].fill(0);
        SPARE.lock().push(self);
    }

    /// Where the current term has been counted so far.
    pub fn counted(&self) -> TermCount {
        let [files, passages, names] =
            [self.files.touched.len(), self.passages.touched.len(), self.names.len()].map(|count| count as u64);
        TermCount { files, passages, names }
    }

    /// Adds the current term to the scores.
    pub fn add_term(&mut self, weight: f32, count: TermCount, totals: Totals) {
        let among_passages = idf(count.passages, totals.passages);
        self.files.add_term(weight * idf(count.files, totals.files));
        self.passages.add_term(weight * among_passages);
        // A year is in the text of most files and in the names of few. A common word is so too, so both idfs count.
        let in_name = weight * weights::FILE_NAME * (among_passages + idf(count.names, totals.files)) / 2.0;
        for (file, words) in self.names.drain(..) {
            let length = 1.0 - weights::B + weights::B * f32::from(words) / weights::USUAL_NAME_WORDS;
            self.files.score[file] += in_name * (weights::K1 + 1.0) / (1.0 + weights::K1 * length);
        }
    }

    /// Counts `term` in one segment. `is_word` says whether a path must hold it to hold every word of the query.
    pub fn count(&mut self, part: &Part<'_>, term: &Term, is_word: bool, totals: Totals) -> Result<()> {
        match &term.matcher {
            Matcher::Exact => self.count_exact(part, term, is_word, totals),
            Matcher::Pattern(_) | Matcher::Inside(_) => self.count_pattern(part, term, totals),
            Matcher::Pinyin => self.count_pinyin(part, term),
            Matcher::Phrase(phrase) => {
                let found = find_phrase(part.view, phrase)?;
                found.passages.iter().for_each(|&passage| self.count_in_passage(part, passage, 1, totals));
                let files = (part.first_file..).zip(found.files).filter(|(_, has_phrase)| *has_phrase);
                let only_named: Vec<usize> =
                    files.map(|(file, _)| file).filter(|&file| self.files.frequency[file] == 0.0).collect();
                only_named.into_iter().for_each(|file| self.files.count(file, weights::NAME));
                Ok(())
            }
        }
    }

    fn count_pattern(&mut self, part: &Part<'_>, term: &Term, totals: Totals) -> Result<()> {
        let Some(pattern) = term.pattern() else { return Ok(()) };
        let view = part.view;
        for word in pattern.terms(view, FIELDS.body)? {
            view.postings(FIELDS.body, &word, |passage, count| self.count_in_passage(part, passage, count, totals))?;
        }
        for (field, weight) in
            [(FIELDS.name, weights::NAME), (FIELDS.path, weights::PATH), (FIELDS.meta, weights::META)]
        {
            for word in pattern.terms(view, field)? {
                view.postings(field, &word, |first, _| {
                    self.files.count(part.first_file + view.file_of(first), weight)
                })?;
            }
        }
        Ok(())
    }

    fn count_pinyin(&mut self, part: &Part<'_>, term: &Term) -> Result<()> {
        let Some(pinyin) = term.pinyin() else { return Ok(()) };
        let view = part.view;
        view.keys(key::CHINESE_NAME, |name, info| match pinyin.matches(&name[key::CHINESE_NAME.len()..]) {
            true => view.postings_at(FIELDS.key, info, |first| {
                self.files.count(part.first_file + view.file_of(first), weights::NAME);
            }),
            false => Ok(()),
        })
    }

    fn count_in_passage(&mut self, part: &Part<'_>, passage: DocId, count: u32, totals: Totals) {
        let table = part.view.table;
        let file = part.view.file_of(passage);
        let frequency = |tokens: f32, population: u64| {
            count as f32 / (1.0 - weights::B + weights::B * tokens * population as f32 / totals.tokens.max(1) as f32)
        };
        let in_passage = frequency(table.tokens[passage as usize].into(), totals.passages);
        self.passages.count(part.first_passage + passage as usize, in_passage);
        self.files.count(part.first_file + file, frequency(table.files[file].tokens as f32, totals.files));
    }

    fn count_exact(&mut self, part: &Part<'_>, term: &Term, is_word: bool, totals: Totals) -> Result<()> {
        let view = part.view;
        let fields = &*FIELDS;
        let Buffers { passages, files, path_words, names } = self;
        let file_of = |passage: DocId| part.first_file + view.file_of(passage);
        if let Some(kind) = term.kind {
            count_in_text(
                part,
                if kind.has_position() { fields.body } else { fields.grams },
                term,
                totals,
                passages,
                files,
            )?;
            if kind != ymem_text::TokenKind::Char {
                view.postings(fields.heading, &term.text, |passage, count| {
                    passages.count(part.first_passage + passage as usize, weights::HEADING * count as f32);
                })?;
            }
            view.postings(fields.name, &term.text, |passage, count| {
                files.count(file_of(passage), weights::NAME * count as f32)
            })?;
            view.postings(fields.file_name, &term.text, |passage, _| {
                names.push((file_of(passage), view.table.files[view.file_of(passage)].name_words));
            })?;
            view.postings(fields.path, &term.text, |passage, _| {
                files.count(file_of(passage), weights::PATH);
                path_words[file_of(passage)] += u16::from(is_word);
            })?;
        }
        let weight = if term.kind.is_some() { weights::META } else { weights::NAME };
        view.postings(fields.meta, &term.text, |passage, _| files.count(file_of(passage), weight))
    }
}

/// Counts a term in the passages' text. It overwrites frequencies, so it must run before the other fields. Most
/// postings are here, so the loop has no branch that depends on the data.
fn count_in_text(
    part: &Part<'_>,
    field: Field,
    term: &Term,
    totals: Totals,
    passages: &mut Level,
    files: &mut Level,
) -> Result<()> {
    let table = part.view.table;
    let tokens = totals.tokens.max(1) as f32;
    let b = weights::B;
    let per_token = b * totals.passages as f32 / tokens;
    let per_file_token = b * totals.files as f32 / tokens;
    let in_passage = &mut passages.frequency[part.first_passage..];
    let in_file = &mut files.frequency[part.first_file..];
    let first_touched = files.touched.len();
    let mut previous = u32::MAX;
    part.view.blocks(field, &term.text, |found, counts| {
        let mut new_files = [0; BLOCK + 1];
        let mut new = 0;
        for (&passage, &count) in found.iter().zip(counts) {
            let file = table.file_of[passage as usize];
            let length = table.tokens[passage as usize];
            in_passage[passage as usize] = count as f32 / (1.0 - b + per_token * f32::from(length));
            in_file[file as usize] += count as f32;
            // A file's passages are adjacent, so this lists each file once without a branch.
            new_files[new] = part.first_file as u32 + file;
            new += usize::from(file != previous);
            previous = file;
        }
        passages.touched.extend(found.iter().map(|passage| part.first_passage as u32 + passage));
        files.touched.extend_from_slice(&new_files[..new]);
    })?;
    if files.touched.len() > first_touched {
        part.view.postings(FIELDS.linked, &term.text, |passage, count| {
            let discount = (1.0 - weights::LINK) * count as f32;
            let length = table.tokens[passage as usize];
            in_passage[passage as usize] -= discount / (1.0 - b + per_token * f32::from(length));
            in_file[part.view.file_of(passage)] -= discount;
        })?;
    }
    for file in files.touched[first_touched..].iter().map(|&file| file as usize - part.first_file) {
        in_file[file] /= 1.0 - b + per_file_token * table.files[file].tokens as f32;
    }
    Ok(())
}
