//! The scores of some adjacent files of one segment, and of their passages, as clauses are added to them.
//!
//! A window is small enough to stay in the processor's cache, so a search's memory does not depend on the corpus.

use std::mem::take;
use std::ops::Range;

use tantivy::DocId;
use ymem_ranking::weights::{FLOOR, HEADING, K1, LINK, NAME, PATH};

use crate::Result;
use crate::clauses::{Kind, Lengths, TextWeights, in_name};
use crate::occurrences::Occurrences;
use crate::postings::Cursor;
use crate::segment::{BLOCK, View, longness};

/// Where one clause has got to in one segment.
pub(crate) struct Cursors<'a> {
    text: Cursor<'a>,
    linked: Cursor<'a>,
    heading: Cursor<'a>,
    elsewhere: Cursor<'a>,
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
            elsewhere: Cursor::new(&found.elsewhere),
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
    passages: Vec<PassageScore>,
    files: Vec<FileScore>,
    /// A bit for each file that has a score.
    scored: Vec<u64>,
    /// The passages that have the current term in a heading, and the files that have it anywhere. Some may repeat.
    touched_passages: Vec<u32>,
    touched_files: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct PassageScore {
    score: f32,
    /// What headings and links add to the current term's frequency. It is zero between terms.
    extra: f32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct FileScore {
    pub score: f32,
    /// The score of its best passage, and how many of its passages have a score.
    pub best_passage: f32,
    pub matching: u32,
    /// How many of the query's words its path holds.
    pub path_words: u32,
    /// The current term's count in the text, and its weighted frequency in other fields. Both are zero between terms.
    count: f32,
    extra: f32,
}

impl FileScore {
    /// The score of the file with its best passage.
    #[inline]
    pub fn best(&self) -> f32 {
        self.best_passage + self.score
    }

    #[inline]
    fn add_to_passage(&mut self, passage: &mut PassageScore, score: f32) {
        self.matching += u32::from(passage.score == 0.0);
        passage.score += score;
        self.best_passage = if passage.score > self.best_passage { passage.score } else { self.best_passage };
    }
}

/// BM25F of a term whose frequency is `count / length + extra`. `weight` includes its idf.
#[inline]
fn bm25(weight: f32, count: f32, length: f32, extra: f32) -> f32 {
    // Both parts of the fraction are multiplied by `length`, which saves a division.
    let frequency = count + extra * length;
    weight * FLOOR + weight * (K1 + 1.0) * frequency / (frequency + K1 * length)
}

impl Window {
    /// Moves to these files, and sets every score to zero.
    pub fn reset(&mut self, view: View<'_>, files: &Range<usize>) {
        let passages = view.passages_of(files.clone());
        self.first_passage = passages.start;
        self.first_file = files.start;
        self.passages.clear();
        self.passages.resize(passages.len(), PassageScore::default());
        self.files.clear();
        self.files.resize(files.len(), FileScore::default());
        self.scored.clear();
        self.scored.resize(files.len().div_ceil(64), 0);
    }

    #[inline]
    pub fn file(&self, file: usize) -> &FileScore {
        &self.files[file - self.first_file]
    }

    #[inline]
    pub fn passage_scores(&self, view: View<'_>, file: usize) -> impl Iterator<Item = f32> {
        let passages = view.passages_of(file..file + 1);
        let own = &self.passages[(passages.start - self.first_passage) as usize..][..passages.len()];
        own.iter().map(|passage| passage.score)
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
            Kind::Text(weights) => {
                self.add_to_passages(view, weights.in_passage, cursors, runs, lengths)?;
                self.count_in_files(view, &mut cursors.elsewhere, runs)?;
                self.add_to_files(view, weights, cursors, runs, lengths)
            }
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
        self.files[at].score += score;
        self.scored[at / 64] |= 1 << (at % 64);
    }

    fn count_in_files(&mut self, view: View<'_>, cursor: &mut Cursor<'_>, runs: &[Range<DocId>]) -> Result<()> {
        cursor.read(view, runs, |found, counts| {
            for (&passage, &count) in found.iter().zip(counts) {
                let at = view.file_of(passage) - self.first_file;
                self.files[at].count += count as f32;
                self.touched_files.push(at as u32);
            }
        })
    }

    /// Openings are all about as long, so their length does not count.
    fn add_opening(
        &mut self,
        view: View<'_>,
        weight: f32,
        cursor: &mut Cursor<'_>,
        runs: &[Range<DocId>],
    ) -> Result<()> {
        self.count_in_files(view, cursor, runs)?;
        // A file that repeats has a count of zero by then, which adds nothing.
        while let Some(at) = self.touched_files.pop() {
            let count = take(&mut self.files[at as usize].count);
            let file = self.first_file + at as usize;
            let longness = longness(view.passages_of(file..file + 1).len());
            self.add_to_file(file, weight * longness * (K1 + 1.0) * count / (count + K1));
        }
        Ok(())
    }

    /// Adds a term to the passages' scores, and leaves its count in each file for `add_to_files`.
    fn add_to_passages(
        &mut self,
        view: View<'_>,
        weight: f32,
        cursors: &mut Cursors<'_>,
        runs: &[Range<DocId>],
        lengths: Lengths,
    ) -> Result<()> {
        let first_passage = self.first_passage;
        cursors.heading.read(view, runs, |found, counts| {
            for (&passage, &count) in found.iter().zip(counts) {
                self.passages[(passage - first_passage) as usize].extra = HEADING * count as f32;
            }
            self.touched_passages.extend_from_slice(found);
        })?;
        cursors.linked.read(view, runs, |found, counts| {
            for (&passage, &count) in found.iter().zip(counts) {
                let discount = (1.0 - LINK) * count as f32;
                self.passages[(passage - first_passage) as usize].extra -= discount / lengths.of_passage(view, passage);
                self.files[view.file_of(passage) - self.first_file].count -= discount;
            }
        })?;
        cursors.text.read(view, runs, |found, counts| self.add_postings(view, weight, found, counts, lengths))?;
        // What is left has the term only in a heading above it.
        for passage in self.touched_passages.drain(..) {
            let own = &mut self.passages[(passage - first_passage) as usize];
            let extra = take(&mut own.extra);
            if extra > 0.0 {
                self.files[view.file_of(passage) - self.first_file].add_to_passage(own, bm25(weight, 0.0, 1.0, extra));
            }
        }
        Ok(())
    }

    /// Most postings are here, so the loop has no branch that depends on the data.
    #[inline(never)]
    fn add_postings(&mut self, view: View<'_>, weight: f32, found: &[DocId], counts: &[u32], lengths: Lengths) {
        let passages = &mut self.passages[..];
        let files = &mut self.files[..];
        let mut new_files = [0; BLOCK + 1];
        let mut new = 0;
        let mut previous = usize::MAX;
        for (&passage, &count) in found.iter().zip(counts) {
            let own = &mut passages[(passage - self.first_passage) as usize];
            let score = bm25(weight, count as f32, lengths.of_passage(view, passage), take(&mut own.extra));
            let at = view.file_of(passage) - self.first_file;
            files[at].add_to_passage(own, score);
            files[at].count += count as f32;
            // A file's passages are adjacent, so this lists each file once without a branch.
            new_files[new] = at as u32;
            new += usize::from(at != previous);
            previous = at;
        }
        self.touched_files.extend_from_slice(&new_files[..new]);
    }

    fn add_to_files(
        &mut self,
        view: View<'_>,
        weights: TextWeights,
        cursors: &mut Cursors<'_>,
        runs: &[Range<DocId>],
        lengths: Lengths,
    ) -> Result<()> {
        let fields = [
            (&mut cursors.name, NAME, 0),
            (&mut cursors.meta, weights.meta, 0),
            (&mut cursors.path, PATH, u32::from(weights.is_word)),
        ];
        for (cursor, weight, words) in fields {
            cursor.read(view, runs, |firsts, counts| {
                for (&first, &count) in firsts.iter().zip(counts) {
                    let at = view.file_of(first) - self.first_file;
                    self.files[at].extra += weight * count as f32;
                    self.files[at].path_words += words;
                    self.touched_files.push(at as u32);
                }
            })?;
        }
        for at in self.touched_files.drain(..).map(|at| at as usize) {
            let file = &mut self.files[at];
            let count = take(&mut file.count);
            let extra = take(&mut file.extra);
            if count + extra > 0.0 {
                file.score += bm25(weights.in_file, count, lengths.of_file(view, self.first_file + at), extra);
                self.scored[at / 64] |= 1 << (at % 64);
            }
        }
        Ok(())
    }
}
