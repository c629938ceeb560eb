//! BM25F for every passage and every file that holds a query term.
//!
//! Terms are scored one at a time over all segments, and nothing is skipped. So each term's rarity
//! is counted exactly, over just the live files of the shards searched, as its postings are read.

use parking_lot::Mutex;
use tantivy::DocId;

use crate::query::{Query, Term};
use crate::schema::FIELDS;
use crate::segment::{Totals, View};
use crate::{IndexError, weights};

/// Zeroed buffers from earlier searches. As many as ever ran at once, which the caller limits.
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
struct Buffers {
    passages: Level,
    files: Level,
    /// For each file, how many of the query's words its path holds.
    path_words: Vec<u16>,
}

/// Scores of passages, or of files.
#[derive(Default)]
struct Level {
    score: Vec<f32>,
    /// The current term's weighted frequency, and the places where that is not zero.
    frequency: Vec<f32>,
    touched: Vec<u32>,
}

impl Level {
    fn fit(&mut self, size: usize) {
        if self.score.len() < size {
            // Fresh zeroed memory takes no space until it is written.
            (self.score, self.frequency) = (vec![0.0; size + size / 8], vec![0.0; size + size / 8]);
        }
    }

    #[inline]
    fn count(&mut self, at: usize, frequency: f32) {
        if self.frequency[at] == 0.0 {
            self.touched.push(at as u32);
        }
        self.frequency[at] += frequency;
    }

    /// Adds the current term to the scores, and returns its inverse document frequency.
    fn settle(&mut self, population: u64, weight: f32, k1: f32) -> f32 {
        let matched = self.touched.len() as f32;
        let rarity = (1.0 + (population as f32 - matched + 0.5) / (matched + 0.5)).ln();
        let (scale, floor) = (weight * rarity * (k1 + 1.0), weight * rarity * *weights::FLOOR);
        for at in self.touched.drain(..) {
            let frequency = std::mem::take(&mut self.frequency[at as usize]);
            self.score[at as usize] += floor + scale * frequency / (frequency + k1);
        }
        rarity
    }
}

pub(crate) struct Matches {
    buffers: Buffers,
    /// For each query term: its rarity among passages, and how many files hold it.
    pub rarity: Vec<f32>,
    pub files_with: Vec<usize>,
    /// How many words a path must hold to hold them all.
    pub words: u16,
}

/// A failure, and the shard that it came from.
pub(crate) type Failure = (usize, IndexError);

impl Matches {
    pub fn find(parts: &[Part<'_>], query: &Query) -> Result<Self, Failure> {
        let mut buffers = SPARE.lock().pop().unwrap_or_default();
        if let Some(last) = parts.last() {
            let files = last.first_file + last.view.table.files.len();
            buffers.passages.fit(last.first_passage + last.view.table.file_of.len());
            buffers.files.fit(files);
            buffers.path_words.resize(files.max(buffers.path_words.len()), 0);
        }
        let totals = parts.iter().map(|part| part.view.live).fold(Totals::default(), |sum, live| Totals {
            files: sum.files + live.files,
            passages: sum.passages + live.passages,
            tokens: sum.tokens + live.tokens,
        });
        let all_stop = query.terms.iter().all(|term| term.is_stop);
        let mut matches = Self { buffers, rarity: Vec::new(), files_with: Vec::new(), words: 0 };
        for term in &query.terms {
            let is_word = term.kind.is_some_and(|kind| kind.takes_position()) && (all_stop || !term.is_stop);
            matches.words += u16::from(is_word);
            for part in parts {
                crate::guarded(|| matches.count(part, term, is_word, totals)).map_err(|error| (part.shard, error))?;
            }
            let Buffers { passages, files, .. } = &mut matches.buffers;
            matches.files_with.push(files.touched.len());
            matches.rarity.push(passages.settle(totals.passages, term.weight, *weights::K1));
            files.settle(totals.files, term.weight, *weights::FILE_K1);
        }
        Ok(matches)
    }

    fn count(&mut self, part: &Part<'_>, term: &Term, is_word: bool, totals: Totals) -> crate::Result<()> {
        let (view, fields) = (part.view, &*FIELDS);
        let (table, Buffers { passages, files, path_words }) = (view.table, &mut self.buffers);
        let tokens = totals.tokens.max(1) as f32;
        let (b, file_b) = (*weights::B, *weights::FILE_B);
        let (per_token, per_file_token) = (b * totals.passages as f32 / tokens, file_b * totals.files as f32 / tokens);
        let file_of = |passage: DocId| part.first_file + view.file_of(passage);

        if let Some(kind) = term.kind {
            // A file's passages are neighbours, so its frequency is the sum of a run.
            let (mut file, mut in_file) = (0, 0);
            let mut end_run = |file: usize, in_file: u32| {
                if in_file > 0 {
                    let length = 1.0 - file_b + per_file_token * table.files[file].tokens as f32;
                    files.count(part.first_file + file, in_file as f32 / length);
                }
            };
            view.postings(
                if kind.has_position() { fields.body } else { fields.grams },
                &term.text,
                |passage, count| {
                    let length = 1.0 - b + per_token * f32::from(table.tokens[passage as usize]);
                    passages.count(part.first_passage + passage as usize, count as f32 / length);
                    if view.file_of(passage) != file {
                        end_run(file, in_file);
                        (file, in_file) = (view.file_of(passage), 0);
                    }
                    in_file += count;
                },
            )?;
            end_run(file, in_file);

            let heading = *weights::HEADING;
            view.postings(fields.heading, &term.text, |passage, count| {
                passages.count(part.first_passage + passage as usize, heading * count as f32);
            })?;
            view.postings(fields.name, &term.text, |passage, count| {
                files.count(file_of(passage), *weights::NAME * count as f32)
            })?;
            view.postings(fields.path, &term.text, |passage, _| {
                files.count(file_of(passage), *weights::PATH);
                path_words[file_of(passage)] += u16::from(is_word);
            })?;
        }
        let weight = if term.kind.is_some() { *weights::META } else { *weights::NAME };
        view.postings(fields.meta, &term.text, |passage, _| files.count(file_of(passage), weight))
    }

    pub fn passage_scores(&self, part: &Part<'_>) -> &[f32] {
        &self.buffers.passages.score[part.first_passage..][..part.view.table.file_of.len()]
    }

    pub fn file_scores(&self, part: &Part<'_>) -> &[f32] {
        &self.buffers.files.score[part.first_file..][..part.view.table.files.len()]
    }

    pub fn path_holds_every_word(&self, part: &Part<'_>, file: usize) -> bool {
        self.words > 0 && self.buffers.path_words[part.first_file + file] == self.words
    }

    /// Zeroes the buffers for the next search. After a failure they are dropped instead.
    pub fn recycle(mut self, parts: &[Part<'_>]) {
        let Buffers { passages, files, path_words } = &mut self.buffers;
        if let Some(last) = parts.last() {
            let file_count = last.first_file + last.view.table.files.len();
            passages.score[..last.first_passage + last.view.table.file_of.len()].fill(0.0);
            files.score[..file_count].fill(0.0);
            path_words[..file_count].fill(0);
        }
        SPARE.lock().push(self.buffers);
    }
}
