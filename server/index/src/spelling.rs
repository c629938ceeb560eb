//! What to tell the reader about words that matched nothing.

use rustc_hash::FxHashMap;
use tantivy::Term;
use tantivy::query::FuzzyTermQuery;
use ymem_query::Matcher;
use ymem_ranking::leaf::Statistics;
use ymem_text::TokenKind;

use crate::schema::FIELDS;
use crate::terms::is_spellable;
use crate::{Query, Result, Target, catch_panic, damaged};

/// At most this many words are looked up, since each lookup searches every segment's dictionary.
const MAX_SUGGESTIONS: usize = 3;

#[derive(Default, Debug)]
pub struct Advice {
    /// Words of the query, as typed, that no searched file holds.
    pub unmatched: Vec<String>,
    /// Words that were found only inside longer ones.
    pub found_inside: Vec<String>,
    /// A word as typed, and the spelling to try.
    pub spellings: Vec<(String, String)>,
}

/// Finds the query's unmatched words, and spellings to suggest. It looks only at `targets`, so it
/// shows nothing that the caller may not read.
pub fn advise(targets: &[Target<'_>], query: &Query, statistics: &Statistics) -> Result<Advice> {
    let mut advice = Advice::default();
    let terms = || query.terms.iter().enumerate().map(|(index, term)| (term, statistics.files_with(index)));
    let mut tries = 0;
    for (index, (term, files)) in terms().enumerate().filter(|(_, (term, _))| !term.is_stop) {
        let typed = || query.text()[term.span.clone()].to_owned();
        if files > 0 && matches!(term.matcher, Matcher::Inside(_)) {
            advice.found_inside.push(typed());
        }
        let files_with = |other| statistics.files_with(other);
        if files == 0 && (query.is_found(index, files_with) || query.is_in_found_date(term, files_with)) {
            continue;
        }
        let lacks_bigram = || {
            terms().any(|(other, files)| {
                other.kind == Some(TokenKind::Bigram) && files == 0 && term.surface.contains(&other.text)
            })
        };
        match term.kind {
            Some(TokenKind::Word) if files == 0 => advice.unmatched.push(typed()),
            Some(TokenKind::Bigram) if files == 0 && term.is_word => advice.unmatched.push(typed()),
            Some(TokenKind::HanWord) if files == 0 && lacks_bigram() => advice.unmatched.push(typed()),
            _ => {}
        }
        if term.kind == Some(TokenKind::Word) && is_spellable(&term.surface) && tries < MAX_SUGGESTIONS {
            if files > 0 && catch_panic(|| is_spelt(targets, &term.surface))? {
                continue;
            }
            tries += 1;
            advice.spellings.extend(
                catch_panic(|| nearest(targets, &term.surface, files > 0))?.map(|spelling| (typed(), spelling)),
            );
        }
    }
    Ok(advice)
}

fn is_spelt(targets: &[Target<'_>], word: &str) -> Result<bool> {
    for segment in targets.iter().flat_map(|target| &target.snapshot.segments) {
        let view = segment.view()?;
        if let Some(info) = view.term_info(FIELDS.words, word)? {
            let mut live = view.is_whole();
            if !live {
                view.postings_at(FIELDS.words, &info, |_| live = true)?;
            }
            if live {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The indexed word closest to `word` by edit distance. Ties go to the one that is in most files.
fn nearest(targets: &[Target<'_>], word: &str, stem_matched: bool) -> Result<Option<String>> {
    let distance = if word.len() < 8 || stem_matched { 1 } else { 2 };
    let automaton =
        FuzzyTermQuery::new(Term::from_field_text(FIELDS.words, word), distance, true).automaton().map_err(damaged)?;
    let mut files = FxHashMap::<String, usize>::default();
    for segment in targets.iter().flat_map(|target| &target.snapshot.segments) {
        let view = segment.view()?;
        let mut found = view.inverted(FIELDS.words)?.terms().search(&automaton).into_stream().map_err(damaged)?;
        while let Some((other, info)) = found.next() {
            // If the stem matched, a word with another ending is just another form of it. So "kubernets" gets a
            // suggestion, and "paints" does not.
            if !stem_matched || (other.last() == word.as_bytes().last() && other.len() > 6) {
                let count = files.entry(String::from_utf8_lossy(other).into_owned()).or_default();
                view.postings_at(FIELDS.words, info, |_| *count += 1)?;
            }
        }
    }
    let live = files.into_iter().filter(|&(_, count)| count > 0);
    Ok(live
        .min_by_key(|(other, count)| (strsim::osa_distance(word, other), std::cmp::Reverse(*count), other.clone()))
        .map(|(other, _)| other))
}
