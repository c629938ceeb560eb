//! The sources of a search that other servers hold, and this server's part in their searches.

mod answering;
mod find;
mod grep;
mod older;
mod protocol;
mod remote;

use ymem_config::Config;
use ymem_index::{Advice, Query, Synonyms, Totals};
use ymem_model::{Hit, Notice, SearchArgs};
use ymem_ranking::executor::side_by_side;
use ymem_remote::{Failure, SiteFacts, Visit};

pub use self::answering::answer;
pub use self::find::find;
pub use self::grep::grep;
use self::older::OlderLeaf;
pub use self::protocol::{LeafCall, LeafReply, SharedQuery};
use self::remote::{Profile, RemoteLeaf};
use crate::filters::for_other_sites;
use crate::leaf::{FetchRequest, Leaf};
use crate::request::SearchRequest;

#[derive(Default)]
pub struct Sites<'a> {
    current: Vec<RemoteLeaf<'a>>,
    older: Vec<OlderLeaf<'a>>,
    /// For the sites that could not be opened.
    left_out: Vec<Notice>,
    has_lost_one: bool,
}

enum Opened<'a> {
    Current(Profile),
    Older(Box<OlderLeaf<'a>>),
}

/// Whether a site has a minus sign before this word, as a command's flag has.
pub fn has_flag(visits: &mut [Visit], flag: &str) -> bool {
    let mut shared = SharedQuery { text: flag.to_owned(), ..SharedQuery::default() };
    let query = shared.parse();
    let Some(index) = query.terms.iter().position(|term| term.text.starts_with('-')) else { return false };
    shared = SharedQuery::of(&query, &Synonyms::default(), Vec::new());
    let has_it = |visit: &mut Visit| Profile::ask(visit, &shared).is_ok_and(|own| own.statistics.files_with(index) > 0);
    side_by_side(visits.iter_mut().filter(|visit| !visit.source.is_too_old()), has_it).contains(&true)
}

impl<'a> Sites<'a> {
    /// Gets each site's statistics. That takes a round trip, unless earlier searches have brought them all.
    pub fn open(
        mut visits: Vec<Visit>,
        request: &SearchRequest<'_>,
        (query, shared): (&'a Query, &'a SharedQuery),
        config: &Config,
    ) -> Self {
        let args_for = |visit: &Visit| SearchArgs {
            source: Some(visit.remote_name()),
            scope: for_other_sites(&request.args.scope),
            per_document: Some(request.per_document),
            ..request.args.clone()
        };
        let guess = |visit: &Visit| Profile::guess(visit, query, &shared.terms).filter(|_| !visit.source.is_down());
        let mut guesses: Vec<Option<Profile>> = visits.iter().map(guess).collect();
        // If one site must be asked, the others are too: it costs no more time, and a wrong guess would.
        let can_be_asked = |visit: &Visit| !visit.source.is_down() && !visit.source.is_too_old();
        if visits.iter().zip(&guesses).any(|(visit, guess)| can_be_asked(visit) && guess.is_none()) {
            guesses.fill_with(|| None);
        }
        let open = |(visit, guess): (&mut Visit, Option<Profile>)| {
            if let Some(profile) = profile_of(visit, guess, shared)? {
                return Ok(Opened::Current(profile));
            }
            // Its snippets cannot be cut again here, so each of its pages gets its share of `max_chars`.
            let count = request.page.end;
            let for_all_pages = |chars: usize| (chars / request.page.len()).saturating_mul(count.max(older::SAMPLE));
            let args = SearchArgs { max_chars: request.max_chars.map(for_all_pages), ..args_for(visit) };
            OlderLeaf::open(visit, query, &args, count).map(Box::new).map(Opened::Older)
        };
        let opened = side_by_side(visits.iter_mut().zip(guesses), open);
        let mut sites = Self::default();
        for (visit, opened) in visits.into_iter().zip(opened) {
            match opened {
                Ok(Opened::Current(profile)) => {
                    let here = SiteFacts { chunk_size: config.chunk_size, model: Some(model_hash(config)) };
                    let args = args_for(&visit);
                    sites.current.push(RemoteLeaf::new(visit, profile, shared, args, here));
                }
                Ok(Opened::Older(leaf)) => sites.older.push(*leaf),
                Err(failure) => sites.left_out.extend(visit.notice(failure)),
            }
        }
        sites
    }

    /// The page will need up to `hits` from each, fetched in this way.
    pub fn leaves(&mut self, hits: usize, fetch: FetchRequest) -> Vec<&mut dyn Leaf> {
        self.current.iter_mut().for_each(|leaf| leaf.expect(hits, fetch));
        let current = self.current.iter_mut().map(|leaf| leaf as &mut dyn Leaf);
        current.chain(self.older.iter_mut().map(|leaf| leaf as &mut dyn Leaf)).collect()
    }

    pub fn have_vectors(&self) -> bool {
        self.current.iter().any(|leaf| leaf.profile.facts.model.is_some())
    }

    /// `is_a_loss` is false for a source that is not for this caller.
    pub fn leave_out(&mut self, source: &str, is_a_loss: bool) {
        self.current.retain(|leaf| leaf.visit.source.name() != source);
        self.has_lost_one |= is_a_loss;
    }

    pub fn are_complete(&self) -> bool {
        self.left_out.is_empty() && !self.has_lost_one && self.older.iter().all(OlderLeaf::is_complete)
    }

    pub fn totals(&self) -> Totals {
        let current = self.current.iter().map(|leaf| leaf.profile.statistics.totals);
        current.fold(Totals::default(), |sum, totals| sum + totals)
    }

    /// What the reader of these `hits` must know of the sites.
    pub fn notices(&self, hits: &[Hit]) -> Vec<Notice> {
        let current = self.current.iter().flat_map(|leaf| leaf.notices.iter());
        let all = self.left_out.iter().chain(current).chain(self.older.iter().flat_map(|leaf| leaf.notices().iter()));
        let applies = |notice: &&Notice| match notice {
            Notice::RecordOutdated { source, path, .. } => {
                hits.iter().any(|hit| (&hit.source, &hit.path) == (source, path))
            }
            _ => true,
        };
        distinct(all.filter(applies).cloned())
    }

    /// Mends advice that rests on this server's words alone.
    pub fn correct(&self, advice: &mut Advice) {
        if self.older.iter().any(OlderLeaf::has_hits) {
            *advice = Advice::default();
        }
        if self.current.is_empty() {
            return;
        }
        advice.spellings.extend(self.current.iter().flat_map(|leaf| leaf.spellings.iter().cloned()));
        let mut unanswered = advice.unmatched.clone();
        // A word that some site has may be spelt so only there. Each of the others gets one suggestion.
        advice.spellings.retain(|(typed, _)| unanswered.extract_if(.., |word| word == typed).count() > 0);
    }
}

fn model_hash(config: &Config) -> u32 {
    ymem_index::path_hash(&config.semantic.provider.model)
}

/// Each notice once, where it first stands.
fn distinct(notices: impl IntoIterator<Item = Notice>) -> Vec<Notice> {
    /// A site cannot fill a reply with notices.
    const MAX_NOTICES: usize = 100;
    let mut kept = Vec::new();
    for notice in notices {
        if kept.len() < MAX_NOTICES && !kept.contains(&notice) {
            kept.push(notice);
        }
    }
    kept
}

/// The `guess`, or else what the site says. `None` if the site is too old to be a leaf.
fn profile_of(visit: &mut Visit, guess: Option<Profile>, shared: &SharedQuery) -> Result<Option<Profile>, Failure> {
    if visit.source.is_too_old() {
        return Ok(None);
    }
    match guess.map_or_else(|| Profile::ask(visit, shared), Ok) {
        Err(Failure::TooOld(_)) => Ok(None),
        asked => asked.map(Some),
    }
}
