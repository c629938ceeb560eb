//! What passes over `POST /leaf`, between the root of a search and another server.
//!
//! Each call stands alone, so the server keeps nothing between two.

use serde::{Deserialize, Serialize};
use ymem_index::{LeafHits, LeafRequest, PassageId, Query, ScoredPassage, Statistics, Synonyms};
use ymem_model::{Hit, Notices, SearchArgs};
use ymem_remote::SiteFacts;
use ymem_text::Vocabulary;

use crate::leaf::FetchRequest;

pub const ROUTE: &str = "/leaf";
/// Raise this when these types change, or the same statistics would give other scores.
pub const PROTOCOL: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct LeafCall {
    pub(crate) protocol: u32,
    pub source: String,
    pub(crate) query: SharedQuery,
    /// `None` asks only for statistics.
    pub(crate) search: Option<SearchStep>,
}

/// What another server needs to read a query as the root does, whatever its own config says.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedQuery {
    /// Without what it excludes.
    pub text: String,
    pub excluded: Vec<String>,
    pub domain_terms: Vec<String>,
    pub synonyms: Vec<Vec<String>>,
    /// The keys of the terms that must come of this. Another version may read the text otherwise.
    pub terms: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SearchStep {
    /// Only its filters count.
    pub args: SearchArgs,
    /// Those of all sites together.
    pub statistics: Statistics,
    pub request: LeafRequest,
    pub fetch: FetchRequest,
    pub wanted: Wanted,
}

/// The passages whose text is to come with the reply.
#[derive(Clone, Serialize, Deserialize)]
pub enum Wanted {
    /// These are nearly always all that the page needs, which saves a round trip.
    Best(usize),
    These(Vec<ScoredPassage>),
}

#[derive(Serialize, Deserialize)]
pub struct LeafReply {
    /// This site's own, as they are now.
    pub(crate) statistics: Statistics,
    pub(crate) facts: SiteFacts,
    pub(crate) hits: LeafHits,
    pub fetched: Vec<(PassageId, Hit)>,
    /// A word as typed, and the spelling to try.
    pub(crate) spellings: Vec<(String, String)>,
    #[serde(flatten)]
    pub notices: Notices,
}

impl LeafCall {
    /// The query, if this call searches.
    pub fn searched_for(&self) -> Option<&str> {
        self.search.as_ref().map(|_| self.query.text.as_str())
    }
}

impl SharedQuery {
    pub fn of(query: &Query, synonyms: &Synonyms, excluded: Vec<String>) -> Self {
        Self {
            text: query.text().to_owned(),
            excluded,
            domain_terms: query.domain_terms(),
            synonyms: synonyms.used_by(query),
            terms: query.term_keys(),
        }
    }

    pub fn parse(&self) -> Query {
        let mut query = Query::parse(&self.text, &Vocabulary::new(&self.domain_terms));
        query.widen(&Synonyms::new(&self.synonyms));
        query
    }
}
