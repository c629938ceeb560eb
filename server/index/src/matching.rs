//! BM25F for every passage and every file that holds a query term.
//!
//! Terms are scored one at a time over all segments, and nothing is skipped. So each term's idf
//! is counted exactly, over just the live files of the shards searched, as its postings are read.

use parking_lot::Mutex;
use tantivy::DocId;
use tantivy::schema::Field;

use crate::executor::run_on_two_threads;
use crate::leaf::{Statistics, TermCount, Totals};
use crate::query::{Query, Term};
use crate::schema::FIELDS;
use crate::segment::{BLOCK, View};
use crate::{IndexError, weights};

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

/// The scores of all passages and files for one query.
pub(crate) struct Matches {
    buffers: Buffers,
    /// What the scores are based on.
    pub statistics: Statistics,
    /// For each term of the query, its idf among passages.
    pub idf: Vec<f32>,
    /// How many words the query has, for comparison with `path_words`.
    words: u16,
}

/// A failure, and the shard that it came from.
pub type Failure = (usize, IndexError);

impl Matches {
    /// Scores with the `given` statistics. If there are none, it counts those of `parts` while it scores.
    pub fn find(
        parts: &[Part<'_>],
        query: &Query,
        given: Option<&Statistics>,
        deadline: std::time::Instant,
    ) -> Result<Self, Failure> {
        let own_totals = || parts.iter().fold(Totals::default(), |sum, part| sum + part.view.live);
        let totals = given.map_or_else(own_totals, |given| given.totals);
        let all_stop = query.terms.iter().all(|term| term.is_stop);
        let is_word = |term: &Term| term.kind.is_some_and(|kind| kind.takes_position()) && (all_stop || !term.is_stop);
        let words = query.terms.iter().filter(|term| is_word(term)).count() as u16;
        let mut statistics = Statistics { totals, terms: vec![None; query.terms.len()] };
        let per_thread = [(); 2].map(|()| Mutex::new(Buffers::take(parts)));
        for fillers in [false, true] {
            // Which thread gets which term never varies, so the sums are the same on any machine.
            let score_share = |thread: usize| {
                let mut buffers = per_thread[thread].lock();
                let mut counts = Vec::new();
                let terms = query.terms.iter().enumerate().filter(|(_, term)| term.is_filler == fillers);
                for (index, term) in split(terms).filter(|(own, _)| *own == thread).map(|(_, term)| term) {
                    crate::check_deadline(deadline).map_err(|error| (0, error))?;
                    for part in parts {
                        crate::catch_panic(|| buffers.count(part, term, is_word(term), totals))
                            .map_err(|error| (part.shard, error))?;
                    }
                    let own = TermCount {
                        files: buffers.files.touched.len() as u64,
                        passages: buffers.passages.touched.len() as u64,
                    };
                    let count = given.and_then(|given| given.terms[index]).unwrap_or(own);
                    buffers.files.add_term(term.weight * idf(count.files, totals.files));
                    buffers.passages.add_term(term.weight * idf(count.passages, totals.passages));
                    counts.push((index, count));
                }
                Ok(counts)
            };
            for counts in run_on_two_threads(score_share) {
                for (index, count) in counts? {
                    statistics.terms[index] = Some(count);
                }
            }
            if statistics.has_words() {
                break;
            }
        }
        let [mut buffers, mut other] = per_thread.map(Mutex::into_inner);
        buffers.absorb(&mut other, parts);
        SPARE.lock().push(other);
        let among_passages =
            |count: &Option<TermCount>| count.map_or(0.0, |count| idf(count.passages, totals.passages));
        let idf = statistics.terms.iter().map(among_passages).collect();
        Ok(Self { buffers, statistics, idf, words })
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
        let (passages, files) = extent(parts);
        self.buffers.passages.score[..passages].fill(0.0);
        self.buffers.files.score[..files].fill(0.0);
        self.buffers.path_words[..files].fill(0);
        SPARE.lock().push(self.buffers);
    }
}

/// The inverse document frequency of a term that `matched` of `population` hold.
fn idf(matched: u64, population: u64) -> f32 {
    let matched = matched as f32;
    (1.0 + (population as f32 - matched + 0.5) / (matched + 0.5)).ln()
}

/// How many passages and files the parts have in all.
fn extent(parts: &[Part<'_>]) -> (usize, usize) {
    parts.last().map_or((0, 0), |last| {
        (last.first_passage + last.view.table.file_of.len(), last.first_file + last.view.table.files.len())
    })
}

/// Assigns terms to the two threads alternately. Words and characters alternate separately from the other terms, since
/// a character costs far more than a bigram.
fn split<'a>(terms: impl Iterator<Item = (usize, &'a Term)>) -> impl Iterator<Item = (usize, (usize, &'a Term))> {
    let mut dealt = [0, 1];
    terms.map(move |(index, term)| {
        let turn = &mut dealt[usize::from(term.kind.is_some_and(|kind| kind.takes_position()))];
        *turn += 1;
        (*turn % 2, (index, term))
    })
}

impl Buffers {
    fn take(parts: &[Part<'_>]) -> Self {
        let mut buffers = SPARE.lock().pop().unwrap_or_default();
        let (passages, files) = extent(parts);
        buffers.passages.fit(passages);
        buffers.files.fit(files);
        buffers.path_words.resize(files.max(buffers.path_words.len()), 0);
        buffers
    }

    /// Adds `other` to this, and leaves it zeroed.
    fn absorb(&mut self, other: &mut Self, parts: &[Part<'_>]) {
        fn add<T: Default + std::ops::AddAssign>(to: &mut [T], from: &mut [T]) {
            to.iter_mut().zip(from).for_each(|(to, from)| *to += std::mem::take(from));
        }
        let (passages, files) = extent(parts);
        add(&mut self.passages.score, &mut other.passages.score[..passages]);
        add(&mut self.files.score, &mut other.files.score[..files]);
        add(&mut self.path_words, &mut other.path_words[..files]);
    }

    fn count(&mut self, part: &Part<'_>, term: &Term, is_word: bool, totals: Totals) -> crate::Result<()> {
        let view = part.view;
        let fields = &*FIELDS;
        let Buffers { passages, files, path_words } = self;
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
) -> crate::Result<()> {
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
