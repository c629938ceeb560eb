//! The scores of some adjacent files of one segment, and of their passages, as clauses are added to them.
//!
//! A window is small enough to stay in the processor's cache, so a search's memory does not depend on the corpus.

use std::ops::Range;

use tantivy::DocId;

use crate::Result;
use crate::clauses::{Kind, Lengths, TextWeights, in_name};
use crate::occurrences::Occurrences;
use crate::postings::Cursor;
use crate::segment::{BLOCK, View};
use crate::weights::{FLOOR, HEADING, K1, LINK, NAME, PATH};

/// Where one clause has got to in one segment.
pub(crate) struct Cursors<'a> {
    text: Cursor<'a>,
    linked: Cursor<'a>,
    heading: Cursor<'a>,
    name: Cursor<'a>,
    file_name: Cursor<'a>,
    long_title: Cursor<'a>,
    opening: Cursor<'a>,
    path: Cursor<'a>,
    meta: Cursor<'a>,
}

impl<'a> Cursors<'a> {
    pub fn new(found: &'a Occurrences) -> Self {
        Self {
            text: Cursor::new(&found.text),
            linked: Cursor::new(&found.linked),
            heading: Cursor::new(&found.heading),
            name: Cursor::new(&found.name),
            file_name: Cursor::new(&found.file_name),
            long_title: Cursor::new(&found.long_title),
            opening: Cursor::new(&found.opening),
            path: Cursor::new(&found.path),
            meta: Cursor::new(&found.meta),
        }
    }
}

/// Its methods take and give passages and files as their segment numbers them.
#[derive(Default)]
pub(crate) struct Window {
    first_passage: DocId,
    first_file: usize,
    passages: Level,
    files: Level,
    /// A bit for each file that has a score.
    scored: Vec<u64>,
    /// For each file, how many of the query's words its path holds.
    path_words: Vec<u16>,
}

/// Scores of passages, or of files, from the window's first.
#[derive(Default)]
struct Level {
    score: Vec<f32>,
    /// The current term's weighted frequency, and the places where that is not zero.
    frequency: Vec<f32>,
    touched: Vec<u32>,
}

impl Level {
    fn reset(&mut self, size: usize) {
        self.score.clear();
        self.score.resize(size, 0.0);
        // Adding a term leaves every frequency at zero.
        self.frequency.resize(size.max(self.frequency.len()), 0.0);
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
        let scale = weight * (K1 + 1.0);
        let floor = weight * FLOOR;
        for at in self.touched.drain(..) {
            let frequency = std::mem::take(&mut self.frequency[at as usize]);
            self.score[at as usize] += floor + scale * frequency / (frequency + K1);
        }
    }
}

/// The passages of some adjacent files, of which there must be one.
pub(crate) fn passages_of(view: View<'_>, files: &Range<usize>) -> Range<DocId> {
    view.files[files.start].passages.start..view.files[files.end - 1].passages.end
}

impl Window {
    /// Moves to these files, and sets every score to zero.
    pub fn reset(&mut self, view: View<'_>, files: &Range<usize>) {
        let passages = passages_of(view, files);
        self.first_passage = passages.start;
        self.first_file = files.start;
        self.passages.reset(passages.len());
        self.files.reset(files.len());
        self.scored.clear();
        self.scored.resize(files.len().div_ceil(64), 0);
        self.path_words.clear();
        self.path_words.resize(files.len(), 0);
    }

    #[inline]
    pub fn file_score(&self, file: usize) -> f32 {
        self.files.score[file - self.first_file]
    }

    #[inline]
    pub fn passage_scores(&self, view: View<'_>, file: usize) -> &[f32] {
        let passages = view.files[file].passages;
        &self.passages.score[(passages.start - self.first_passage) as usize..][..passages.len()]
    }

    /// The score of the file with its best passage, and how many of its passages have a score.
    #[inline]
    pub fn best(&self, view: View<'_>, file: usize) -> (f32, usize) {
        // Floats that are not negative sort like their bit patterns, and the maximum of integers vectorises.
        let bits = self.passage_scores(view, file).iter().map(|score| score.to_bits());
        let (best, count) = bits.fold((0, 0u32), |(best, count), bits| (bits.max(best), count + u32::from(bits != 0)));
        (f32::from_bits(best) + self.file_score(file), count as usize)
    }

    pub fn path_words(&self, file: usize) -> u16 {
        self.path_words[file - self.first_file]
    }

    /// The files that have a score, in order.
    pub fn scored_files(&self, mut each: impl FnMut(usize)) {
        for (index, &word) in self.scored.iter().enumerate() {
            let mut bits = word;
            while bits != 0 {
                each(self.first_file + index * 64 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }

    /// Adds a clause to the files whose passages are in `runs`.
    pub fn add(
        &mut self,
        view: View<'_>,
        kind: Kind,
        cursors: &mut Cursors<'_>,
        runs: &[Range<DocId>],
        lengths: Lengths,
    ) -> Result<()> {
        match kind {
            Kind::Text(weights) => self.add_text(view, weights, cursors, runs, lengths),
            Kind::FileName { always, if_long } => cursors.file_name.read(view, runs, |firsts, _| {
                for file in firsts.iter().map(|&first| view.file_of(first)) {
                    let row = &view.files[file];
                    self.add_to_file(file, (always + if_long * row.longness()) * in_name(row.name_words));
                }
            }),
            Kind::Title(weight) => cursors.long_title.read(view, runs, |firsts, _| {
                for file in firsts.iter().map(|&first| view.file_of(first)) {
                    let row = &view.files[file];
                    self.add_to_file(file, weight * row.longness() * in_name(row.title_words));
                }
            }),
            Kind::Opening(weight) => self.add_opening(view, weight, &mut cursors.opening, runs),
            Kind::WholeName(bonus) => cursors.file_name.read(view, runs, |firsts, _| {
                let files = firsts.iter().map(|&first| view.file_of(first));
                files.filter(|&file| !view.files[file].is_folder()).for_each(|file| self.add_to_file(file, bonus));
            }),
        }
    }

    #[inline]
    fn add_to_file(&mut self, file: usize, score: f32) {
        let at = file - self.first_file;
        self.files.score[at] += score;
        self.scored[at / 64] |= 1 << (at % 64);
    }

    /// Openings are all about as long, so their length does not count.
    fn add_opening(
        &mut self,
        view: View<'_>,
        weight: f32,
        cursor: &mut Cursor<'_>,
        runs: &[Range<DocId>],
    ) -> Result<()> {
        cursor.read(view, runs, |found, counts| {
            for (&passage, &count) in found.iter().zip(counts) {
                self.files.count(view.file_of(passage) - self.first_file, count as f32);
            }
        })?;
        while let Some(at) = self.files.touched.pop() {
            let frequency = std::mem::take(&mut self.files.frequency[at as usize]);
            let file = self.first_file + at as usize;
            self.add_to_file(file, weight * view.files[file].longness() * (K1 + 1.0) * frequency / (frequency + K1));
        }
        Ok(())
    }

    fn add_text(
        &mut self,
        view: View<'_>,
        weights: TextWeights,
        cursors: &mut Cursors<'_>,
        runs: &[Range<DocId>],
        lengths: Lengths,
    ) -> Result<()> {
        self.count_in_text(view, cursors, runs, lengths)?;
        let Self { first_passage, first_file, passages, files, scored, path_words } = self;
        cursors.heading.read(view, runs, |found, counts| {
            for (&passage, &count) in found.iter().zip(counts) {
                passages.count((passage - *first_passage) as usize, HEADING * count as f32);
            }
        })?;
        let fields = [
            (&mut cursors.name, NAME, 0),
            (&mut cursors.meta, weights.meta, 0),
            (&mut cursors.path, PATH, weights.is_word.into()),
        ];
        for (cursor, weight, words) in fields {
            cursor.read(view, runs, |firsts, counts| {
                for (&first, &count) in firsts.iter().zip(counts) {
                    let at = view.file_of(first) - *first_file;
                    files.count(at, weight * count as f32);
                    path_words[at] += words;
                }
            })?;
        }
        for &at in &files.touched {
            scored[at as usize / 64] |= 1 << (at % 64);
        }
        passages.add_term(weights.in_passage);
        files.add_term(weights.in_file);
        Ok(())
    }

    /// It overwrites frequencies, so it must run before the other fields. Most postings are here, so the loop has no
    /// branch that depends on the data.
    fn count_in_text(
        &mut self,
        view: View<'_>,
        cursors: &mut Cursors<'_>,
        runs: &[Range<DocId>],
        lengths: Lengths,
    ) -> Result<()> {
        let &mut Self { first_passage, first_file, ref mut passages, ref mut files, .. } = self;
        let Lengths { base, per_passage_token, per_file_token } = lengths;
        let length_of = |passage: DocId| base + per_passage_token * f32::from(view.tokens[passage as usize]);
        let mut new_files = [0; BLOCK + 1];
        let mut previous = u32::MAX;
        cursors.text.read(view, runs, |found, counts| {
            let mut new = 0;
            for (&passage, &count) in found.iter().zip(counts) {
                let file = view.file_of[passage as usize] - first_file as u32;
                passages.frequency[(passage - first_passage) as usize] = count as f32 / length_of(passage);
                files.frequency[file as usize] += count as f32;
                // A file's passages are adjacent, so this lists each file once without a branch.
                new_files[new] = file;
                new += usize::from(file != previous);
                previous = file;
            }
            passages.touched.extend(found.iter().map(|passage| passage - first_passage));
            files.touched.extend_from_slice(&new_files[..new]);
        })?;
        cursors.linked.read(view, runs, |found, counts| {
            for (&passage, &count) in found.iter().zip(counts) {
                let discount = (1.0 - LINK) * count as f32;
                passages.frequency[(passage - first_passage) as usize] -= discount / length_of(passage);
                files.frequency[view.file_of(passage) - first_file] -= discount;
            }
        })?;
        for at in files.touched.iter().map(|&at| at as usize) {
            files.frequency[at] /= base + per_file_token * view.files[first_file + at].tokens as f32;
        }
        Ok(())
    }
}
