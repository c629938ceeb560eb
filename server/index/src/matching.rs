//! BM25F for every passage and every file that holds a query term.
//!
//! Terms are scored one at a time over all segments, and nothing is skipped. So each term's idf
//! is counted exactly, over just the live files of the shards searched, as its postings are read.

use std::time::Instant;

use parking_lot::Mutex;
use ymem_text::squash;

use crate::counting::{Buffers, Part, idf};
use crate::executor::run_on_two_threads;
use crate::leaf::{Statistics, TermCount, Totals};
use crate::query::{Query, Term};
use crate::schema::{FIELDS, key};
use crate::terms::note_name;
use crate::{IndexError, catch_panic, check_deadline, weights};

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
        deadline: Instant,
    ) -> Result<Self, Failure> {
        let own_totals = || parts.iter().fold(Totals::default(), |sum, part| sum + part.view.live);
        let totals = given.map_or_else(own_totals, |given| given.totals);
        let all_stop = query.terms.iter().all(|term| term.is_stop || term.kind.is_none());
        let is_word = |term: &Term| term.kind.is_some_and(|kind| kind.takes_position()) && (all_stop || !term.is_stop);
        let words = query.terms.iter().filter(|term| is_word(term)).count() as u16;
        let mut statistics = Statistics { totals, terms: vec![None; query.terms.len()] };
        let per_thread = [(); 2].map(|()| Mutex::new(Buffers::take(parts)));
        for round in [Round::Words, Round::Fallbacks, Round::Fillers] {
            let terms = round.terms(query, &statistics);
            if terms.is_empty() {
                continue;
            }
            // Which thread gets which term never varies, so the sums are the same on any machine.
            let score_share = |thread: usize| {
                let mut buffers = per_thread[thread].lock();
                let mut counts = Vec::new();
                let terms = split(terms.iter().map(|&index| (index, &query.terms[index])));
                for (index, term) in terms.filter(|(own, _)| *own == thread).map(|(_, term)| term) {
                    check_deadline(deadline).map_err(|error| (0, error))?;
                    for part in parts {
                        catch_panic(|| buffers.count(part, term, is_word(term), totals))
                            .map_err(|error| (part.shard, error))?;
                    }
                    let count = given.and_then(|given| given.terms[index]).unwrap_or(buffers.counted());
                    buffers.add_term(term.weight, count, totals);
                    counts.push((index, count));
                }
                Ok(counts)
            };
            for counts in run_on_two_threads(score_share) {
                for (index, count) in counts? {
                    statistics.terms[index] = Some(count);
                }
            }
        }
        let [mut buffers, other] = per_thread.map(Mutex::into_inner);
        buffers.absorb(other, parts);
        add_whole_names(&mut buffers, parts, query, &statistics)?;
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

    pub fn recycle(self, parts: &[Part<'_>]) {
        self.buffers.recycle(parts);
    }
}

/// Some terms are looked for only if others are not found, so they are scored in turn.
#[derive(Clone, Copy)]
enum Round {
    Words,
    Fallbacks,
    Fillers,
}

impl Round {
    /// The indexes of the terms to score, given the `statistics` of the rounds before.
    fn terms(self, query: &Query, statistics: &Statistics) -> Vec<usize> {
        let those =
            |wanted: fn(&Term) -> bool| (0..query.terms.len()).filter(|&index| wanted(&query.terms[index])).collect();
        match self {
            Self::Words => those(|term| !term.is_filler && term.fallback_for.is_none()),
            Self::Fallbacks => query.needed_fallbacks(|term| statistics.files_with(term)),
            Self::Fillers if statistics.has_words() => Vec::new(),
            Self::Fillers => those(|term| term.is_filler),
        }
    }
}

/// Puts the files first whose name, alias or path is the whole query.
fn add_whole_names(
    buffers: &mut Buffers,
    parts: &[Part<'_>],
    query: &Query,
    statistics: &Statistics,
) -> Result<(), Failure> {
    let among_files = |(term, count): (&Term, &Option<TermCount>)| {
        count.map_or(0.0, |count| term.weight * idf(count.files, statistics.totals.files).max(1.0))
    };
    let bonus = weights::WHOLE_NAME * query.terms.iter().zip(&statistics.terms).map(among_files).sum::<f32>();
    let typed = query.text.trim();
    let exact = if typed.contains('/') { [key::PATH, typed].concat() } else { [key::NAME, &note_name(typed)].concat() };
    for term in [exact, [key::SQUASHED_NAME, &squash(typed)].concat()] {
        for part in parts {
            let add = |first, _| {
                let file = part.view.file_of(first);
                if !part.view.table.files[file].is_folder() {
                    buffers.files.score[part.first_file + file] += bonus;
                }
            };
            catch_panic(|| part.view.postings(FIELDS.key, &term, add)).map_err(|error| (part.shard, error))?;
        }
    }
    Ok(())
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
