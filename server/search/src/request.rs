//! A search's arguments, checked and with their defaults filled in.

use std::ops::Range;

use ymem_config::Config;
use ymem_index::{Filter, Sort};
use ymem_model::{Code, Notices, Refusal, Result, ScopeArgs, SearchArgs};

use crate::filters::{check_lengths, filter};

const DEFAULT_HITS: usize = 10;
const DEFAULT_PER_DOCUMENT: usize = 2;
pub const MAX_OFFSET: usize = 10_000;
/// Hits are counted only to beyond the last page, since counting all would mean reading every posting.
pub const MAX_COUNTED: usize = MAX_OFFSET + 200;
/// `max_chars` drops hits before it cuts snippets shorter than this.
const MIN_SNIPPET_CHARS: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Searches by keywords, and also by meaning in the sources that have semantic search on.
    Auto,
    Keyword,
    Semantic,
}

pub struct SearchRequest<'a> {
    pub args: &'a SearchArgs,
    /// The query is read as people type one, with `-word`, `*`, synonyms and parts of words. A statement is not.
    pub is_typed: bool,
    pub filter: Filter<'static>,
    pub mode: Mode,
    /// Which hits of the ranking to give.
    pub page: Range<usize>,
    /// `max_chars` has made the page shorter than was asked.
    pub is_page_cut: bool,
    pub per_document: usize,
    /// A budget of characters for all snippets together.
    pub max_chars: Option<usize>,
    pub sort: Sort,
    pub facets: bool,
    pub explain: bool,
    /// What the reader must know of how the arguments were taken.
    pub notices: Notices,
}

impl<'a> SearchRequest<'a> {
    /// The page has `max_hits` at most.
    pub fn new(args: &'a SearchArgs, config: &Config, max_hits: usize) -> Result<Self> {
        check_texts(args)?;
        let offset = args.offset.unwrap_or(0).min(MAX_OFFSET);
        let wanted = args.limit.unwrap_or(DEFAULT_HITS).clamp(1, max_hits);
        let max_chars = args.max_chars.map(|chars| chars.max(MIN_SNIPPET_CHARS));
        let limit = max_chars.map_or(wanted, |chars| wanted.min(chars / MIN_SNIPPET_CHARS));
        let mut notices = Notices::default();
        Ok(Self {
            args,
            is_typed: true,
            filter: filter(args, &mut notices)?,
            mode: match args.mode.as_deref() {
                Some("keyword") => Mode::Keyword,
                Some("semantic") => Mode::Semantic,
                _ => Mode::Auto,
            },
            page: offset..offset + limit,
            is_page_cut: limit < wanted,
            per_document: args.per_document.unwrap_or(DEFAULT_PER_DOCUMENT).clamp(1, config.max_results),
            max_chars,
            sort: match args.sort.as_deref() {
                Some("oldest") => Sort::Oldest,
                Some("newest") => Sort::Newest,
                _ if args.query.trim().is_empty() => Sort::Newest,
                _ => Sort::Best,
            },
            facets: args.facets,
            explain: args.explain,
            notices,
        })
    }
}

fn check_texts(args: &SearchArgs) -> Result<()> {
    let has_filter = args.scope != ScopeArgs::default()
        || args.source.is_some()
        || !args.tags.is_empty()
        || !args.exclude.is_empty();
    if args.query.trim().is_empty() && !has_filter && !args.facets && args.sort.is_none() {
        let error = "query is blank; give some words or a filter, or call recent or list-sources to browse";
        return Err(Refusal::new(Code::InvalidArgument, error));
    }
    check_lengths([&args.query].into_iter().chain(&args.tags).chain(&args.exclude))
}
