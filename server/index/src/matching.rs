//! Looks a query's terms up in every segment, and counts them exactly, over just the live files of the shards searched.

use std::sync::Arc;
use std::time::Instant;

use ymem_query::Query;
use ymem_ranking::executor::map_in_parallel;
use ymem_ranking::leaf::{Statistics, TermCount, Totals};
use ymem_text::squash;

use crate::occurrences::Occurrences;
use crate::schema::key;
use crate::segment::{Presence, TermHash, View};
use crate::terms::note_name;
use crate::{IndexError, Result, catch_panic, check_deadline};

/// How many keys say that a file's name, alias or path is the whole query.
pub(crate) const WHOLE_NAMES: usize = 2;

/// About how many jobs the lookups are split into.
const JOBS: usize = 32;

/// A failure, and the shard that it came from.
pub type Failure = (usize, IndexError);

/// A segment of one of the searched shards.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub view: View<'a>,
    pub shard: usize,
}

impl Part<'_> {
    /// Runs `read`, and names this part's shard if it fails.
    pub fn try_read<T>(&self, read: impl FnOnce() -> Result<T>) -> std::result::Result<T, Failure> {
        catch_panic(read).map_err(|error| (self.shard, error))
    }
}

pub(crate) struct Matches {
    /// For each part, where it holds each term of the query, and after those each of the whole names.
    pub by_part: Vec<Vec<Option<Arc<Occurrences>>>>,
    /// The statistics of these parts alone, without those of any other leaf.
    pub statistics: Statistics,
}

impl Matches {
    /// Looks up the terms that are `given` as true. Without that list, what the parts hold decides.
    pub fn find(
        parts: &[Part<'_>],
        query: &Query,
        given: Option<&[bool]>,
        deadline: Instant,
    ) -> std::result::Result<Self, Failure> {
        let totals = parts.iter().fold(Totals::default(), |sum, part| sum + part.view.live);
        let mut matches = Self {
            by_part: vec![vec![None; query.terms.len() + WHOLE_NAMES]; parts.len()],
            statistics: Statistics { totals, terms: vec![None; query.terms.len()] },
        };
        let mut indexes: Vec<usize> = (query.terms.len()..query.terms.len() + WHOLE_NAMES).collect();
        let mut count = |wanted: &[bool]| {
            let known = &matches.statistics.terms;
            indexes.extend((0..wanted.len()).filter(|&index| wanted[index] && known[index].is_none()));
            matches.look_up(parts, query, &std::mem::take(&mut indexes), deadline)?;
            Ok(matches.statistics.clone())
        };
        match given {
            Some(wanted) => count(wanted)?,
            None => count_needed_terms(query, count)?,
        };
        Ok(matches)
    }

    /// Whether it has looked up every term that counts in `statistics`.
    pub fn covers(&self, statistics: &Statistics) -> bool {
        self.statistics.terms.iter().zip(&statistics.terms).all(|(own, given)| own.is_some() || given.is_none())
    }

    fn look_up(
        &mut self,
        parts: &[Part<'_>],
        query: &Query,
        indexes: &[usize],
        deadline: Instant,
    ) -> std::result::Result<(), Failure> {
        if indexes.is_empty() {
            return Ok(());
        }
        let whole_names = whole_name_keys(query);
        let text_of = |index: usize| match query.terms.get(index) {
            Some(term) => &term.text,
            None => &whole_names[index - query.terms.len()],
        };
        let hashed: Vec<(usize, TermHash)> =
            indexes.iter().map(|&index| (index, TermHash::of(text_of(index).as_bytes()))).collect();
        let find = |view: View<'_>, index: usize, presence| match query.terms.get(index) {
            Some(term) => {
                if term.is_slow() {
                    check_deadline(deadline)?;
                }
                let found = Occurrences::find(view, term, presence)?;
                Ok(match view.supplied {
                    Some(text) => text.complete(index, found),
                    None => found,
                })
            }
            None => Occurrences::of_key(view, text_of(index), presence),
        };
        // If there are few parts, the cores share each one's terms.
        let terms_per_job = (hashed.len() * parts.len()).div_ceil(JOBS);
        let jobs: Vec<(usize, &[(usize, TermHash)])> =
            (0..parts.len()).flat_map(|part| hashed.chunks(terms_per_job).map(move |terms| (part, terms))).collect();
        let found = map_in_parallel(&jobs, |&(part, terms)| {
            let part = &parts[part];
            part.try_read(|| {
                check_deadline(deadline)?;
                // The filter is read for all terms first, so that the waits for memory overlap.
                let presences: Vec<Presence> = terms.iter().map(|&(_, hash)| part.view.presence(hash)).collect();
                let each = terms.iter().zip(presences);
                each.map(|(&(index, _), presence)| find(part.view, index, presence)).collect::<Result<Vec<_>>>()
            })
        });
        for ((part, terms), found) in jobs.into_iter().zip(found) {
            terms.iter().zip(found?).for_each(|(&(index, _), found)| self.by_part[part][index] = found);
        }
        for &index in indexes.iter().filter(|&&index| index < query.terms.len()) {
            let counts = self.by_part.iter().filter_map(|own| own[index].as_ref()).map(|found| found.count);
            self.statistics.terms[index] = Some(counts.fold(TermCount::default(), |sum, count| sum + count));
        }
        Ok(())
    }
}

/// The statistics of the terms that a search needs. `count` counts those that it is given as true.
///
/// A fallback reads whole dictionaries, so it is counted only if no file has its word. Fillers are counted only if no
/// file has any other term.
pub fn count_needed_terms<E>(
    query: &Query,
    mut count: impl FnMut(&[bool]) -> std::result::Result<Statistics, E>,
) -> std::result::Result<Statistics, E> {
    let mut wanted = query.first_terms();
    let mut statistics = count(&wanted)?;
    let fallbacks = query.needed_fallbacks(|term| statistics.files_with(term));
    if !fallbacks.is_empty() {
        fallbacks.into_iter().for_each(|term| wanted[term] = true);
        statistics = count(&wanted)?;
    }
    if !statistics.has_words() {
        wanted.iter_mut().zip(&query.terms).for_each(|(is_wanted, term)| *is_wanted |= term.is_filler);
        statistics = count(&wanted)?;
    }
    Ok(statistics)
}

/// The first is for the name as it was typed, and the second for its letters and digits alone.
fn whole_name_keys(query: &Query) -> [String; WHOLE_NAMES] {
    let typed = query.text().trim();
    let exact = if typed.contains('/') { [key::PATH, typed].concat() } else { [key::NAME, &note_name(typed)].concat() };
    [exact, [key::SQUASHED_NAME, &squash(typed)].concat()]
}
