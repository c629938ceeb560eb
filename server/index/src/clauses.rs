//! A score is a sum of clauses. This gives each its weights, from the statistics of all that is searched, and the most
//! that it can add.

use tantivy::DocId;
use ymem_query::{Matcher, Query, Term};
use ymem_ranking::leaf::{Statistics, TermCount, Totals};
use ymem_ranking::score::idf;
use ymem_ranking::weights::{
    B, FILE_NAME, FLOOR, K1, META, NAME, TITLE, USUAL_NAME_WORDS, WHOLE_NAME, WORDY_B, WORDY_FILE_NAME, WORDY_OPENING,
    WORDY_TITLE,
};

use crate::matching::WHOLE_NAMES;
use crate::segment::View;

pub(crate) struct Clause {
    /// The index of its term in the query. Whole names come after the terms.
    pub term: usize,
    pub kind: Kind,
    /// It adds no more than this to any hit's score.
    pub bound: f32,
    /// About how many postings it has.
    cost: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// BM25F of a passage, and of its file.
    Text(TextWeights),
    /// BM25 of the file's own name. Its weight is `always`, plus `if_long` times the file's longness.
    FileName {
        always: f32,
        if_long: f32,
    },
    /// BM25 of a long file's title, or of its opening, with this weight times the file's longness.
    Title(f32),
    Opening(f32),
    /// This bonus, for a file whose name is the whole query.
    WholeName(f32),
}

#[derive(Clone, Copy)]
pub(crate) struct TextWeights {
    /// These two include the term's idf.
    pub in_passage: f32,
    pub in_file: f32,
    /// What an occurrence in the front matter counts.
    pub meta: f32,
    /// A path must hold the term to hold every word of the query.
    pub is_word: bool,
}

/// BM25's normalisation by length. A term's count in a text is divided by `base` plus so much for each of its tokens.
#[derive(Clone, Copy)]
pub(crate) struct Lengths {
    base: f32,
    per_passage_token: f32,
    per_file_token: f32,
}

impl Lengths {
    fn new(b: f32, totals: Totals) -> Self {
        let per_token = |population: u64| b * population as f32 / totals.tokens.max(1) as f32;
        Self { base: 1.0 - b, per_passage_token: per_token(totals.passages), per_file_token: per_token(totals.files) }
    }

    #[inline]
    pub fn of_passage(self, view: View<'_>, passage: DocId) -> f32 {
        self.base + self.per_passage_token * f32::from(view.passages[passage as usize].tokens)
    }

    #[inline]
    pub fn of_file(self, view: View<'_>, file: usize) -> f32 {
        self.base + self.per_file_token * view.extents[file].tokens as f32
    }
}

pub(crate) struct Plan {
    /// Those that add the most for the fewest postings come first. The order depends on the statistics alone, so a sum
    /// is rounded the same way however the files are split, and whatever is skipped.
    pub clauses: Vec<Clause>,
    pub lengths: Lengths,
    /// For each term of the query, its idf among passages.
    pub idf: Vec<f32>,
    /// How many words a path must hold to hold every word of the query.
    pub words: u32,
}

/// BM25 of a term that stands once in a name of this many words.
#[inline]
pub(crate) fn in_name(words: u8) -> f32 {
    let length = 1.0 - B + B * f32::from(words.max(1)) / USUAL_NAME_WORDS;
    (K1 + 1.0) / (1.0 + K1 * length)
}

impl Plan {
    pub fn new(query: &Query, statistics: &Statistics) -> Self {
        let totals = statistics.totals;
        let all_stop = query.terms.iter().all(|term| term.is_stop || term.kind.is_none());
        let is_word = |term: &Term| term.kind.is_some_and(|kind| kind.takes_position()) && (all_stop || !term.is_stop);
        let wordiness = query.wordiness();
        let mut clauses = Vec::new();
        let mut whole_name = 0.0;
        for (index, (term, count)) in query.terms.iter().zip(&statistics.terms).enumerate() {
            let Some(count) = *count else { continue };
            whole_name += WHOLE_NAME * term.weight * idf(count.files, totals.files).max(1.0);
            clauses.push(Clause::text(index, term, is_word(term), count, totals));
            clauses.extend(Clause::labels(index, term, wordiness, count, totals));
        }
        for term in query.terms.len()..query.terms.len() + WHOLE_NAMES {
            clauses.push(Clause { term, kind: Kind::WholeName(whole_name), bound: whole_name, cost: 1 });
        }
        clauses.retain(|clause| clause.cost > 0 && clause.bound > 0.0);
        clauses.sort_by(|one, other| (one.cost as f32 / one.bound).total_cmp(&(other.cost as f32 / other.bound)));
        let among_passages =
            |count: &Option<TermCount>| count.map_or(0.0, |count| idf(count.passages, totals.passages));
        Self {
            clauses,
            lengths: Lengths::new(B + WORDY_B * wordiness, totals),
            idf: statistics.terms.iter().map(among_passages).collect(),
            words: query.terms.iter().filter(|term| is_word(term)).count() as u32,
        }
    }
}

impl Clause {
    fn text(index: usize, term: &Term, is_word: bool, count: TermCount, totals: Totals) -> Self {
        let is_date = term.kind.is_none() && matches!(term.matcher, Matcher::Exact);
        let weights = TextWeights {
            in_passage: if count.passages > 0 { term.weight * idf(count.passages, totals.passages) } else { 0.0 },
            in_file: term.weight * idf(count.files, totals.files),
            meta: if is_date { NAME } else { META },
            is_word,
        };
        let bound = (weights.in_passage + weights.in_file) * (FLOOR + K1 + 1.0);
        Self { term: index, kind: Kind::Text(weights), bound, cost: count.passages + count.files }
    }

    /// The clauses for the parts that tell one file from another: its name, its title and its opening.
    fn labels(index: usize, term: &Term, wordiness: f32, count: TermCount, totals: Totals) -> [Self; 3] {
        // A year is in the text of most files and the names of few, but so is a common word. So both idfs count.
        let weight = |files: u64| term.weight * (idf(count.passages, totals.passages) + idf(files, totals.files)) / 2.0;
        let always = weight(count.names) * FILE_NAME;
        let if_long = weight(count.names) * WORDY_FILE_NAME * wordiness;
        let title = weight(count.titles) * (TITLE + WORDY_TITLE * wordiness);
        let opening = weight(count.openings) * WORDY_OPENING * wordiness;
        let clause = |kind, bound, cost| Self { term: index, kind, bound, cost };
        [
            clause(Kind::FileName { always, if_long }, (always + if_long) * in_name(1), count.names),
            clause(Kind::Title(title), title * in_name(1), count.titles),
            clause(Kind::Opening(opening), opening * (K1 + 1.0), count.openings),
        ]
    }
}
