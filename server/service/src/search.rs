//! The `search` use case: the index ranks, and snippets are cut from the store's text.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_config::Globs;
use ymem_index::{Advice, Filter, PathPattern, Query, Request, Score, Snapshot, Target};
use ymem_store::TextId;
use ymem_text::count_newlines;

use crate::health::IndexInfo;
use crate::refusal::Local;
use crate::source::{Condition, Corpus, Settings, Source};
use crate::{Caller, Code, Refusal, Result, Service, time};

pub const MAX_QUERY_CHARS: usize = 1000;
const MAX_OFFSET: usize = 10_000;
const MAX_FILTER_ITEMS: usize = 64;
/// `max_chars` drops hits before it cuts snippets shorter than this.
const MIN_SNIPPET_CHARS: usize = 80;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SearchArgs {
    pub query: String,
    pub limit: Option<usize>,
    pub source: Option<String>,
    pub path: Option<String>,
    pub tags: Vec<String>,
    pub after: Option<String>,
    pub before: Option<String>,
    pub exclude: Vec<String>,
    pub offset: Option<usize>,
    pub per_document: Option<usize>,
    pub mode: Option<String>,
    pub max_chars: Option<usize>,
    pub explain: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    pub index: IndexInfo,
    pub query: String,
    pub source: Option<String>,
    /// How many hits paging would reach.
    pub total_matched: usize,
    pub returned: usize,
    pub results: Vec<Hit>,
    pub notices: Vec<String>,
}

/// `snippet` is exactly `content[char_start..char_end]` of the document at `version`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    pub source: String,
    pub path: String,
    pub writable: bool,
    pub score: f64,
    pub chunk_index: usize,
    pub char_start: usize,
    pub char_end: usize,
    pub snippet: String,
    pub snippet_truncated: bool,
    pub snippet_available: bool,
    pub title: String,
    pub heading: String,
    pub line_start: usize,
    pub line_end: usize,
    pub highlights: Vec<[usize; 2]>,
    pub updated_at: String,
    pub version: String,
    pub stale: bool,
    /// `page 3`, `slide 2` or `sheet Budget, rows 2-14`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The header row, for a passage from further down a table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table_header: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explain: Option<Explanation>,
}

/// `score = (passage + document + proximity) × phrase × recency × path_match × penalty`
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    pub passage: f64,
    pub document: f64,
    pub proximity: f64,
    pub phrase: f64,
    pub recency: f64,
    pub path_match: f64,
    pub penalty: f64,
    /// The query's words that the passage holds.
    pub matched: Vec<String>,
}

/// A source as this search sees it.
struct Searched {
    source: Arc<Source>,
    settings: Arc<Settings>,
    condition: Condition,
    corpus: Arc<Corpus>,
    snapshot: Arc<Snapshot>,
}

impl Service {
    pub fn search(&self, caller: &Caller, args: SearchArgs) -> Result<Found> {
        self.search_labelled(caller, args, Vec::new(), self.config().max_results)
    }

    /// Among the files that have one label of each list, and with up to `most` hits.
    pub(crate) fn search_labelled(
        &self,
        caller: &Caller,
        args: SearchArgs,
        labels: Vec<Vec<String>>,
        most: usize,
    ) -> Result<Found> {
        if args.query.trim().is_empty() {
            return Err(Refusal::new(
                Code::InvalidArgument,
                "query is blank; give some words, or call recent or list-sources to browse",
            ));
        }
        let too_long = |text: &String| text.len() > MAX_QUERY_CHARS && text.chars().nth(MAX_QUERY_CHARS).is_some();
        if [&args.query].into_iter().chain(&args.path).chain(&args.tags).chain(&args.exclude).any(too_long) {
            return Err(Refusal::new(
                Code::TooLarge,
                format!("the query or a filter is over {MAX_QUERY_CHARS} characters; keep only its key words"),
            ));
        }
        let (filter, config) = (Filter { labels, ..filter(&args)? }, self.config());
        let sources = self.readable_sources(caller, args.source.as_deref())?;
        let (mut searched, mut notices) = (Vec::new(), Vec::new());
        for source in &sources {
            let sight = self.sight(caller, source);
            let condition = sight.condition(source);
            notices.extend(condition.notice(&source.name()));
            if let Ok(corpus) = source.corpus() {
                let Ok(snapshot) =
                    source.local(sight.snapshot(&corpus)).inspect_err(|refusal| notices.push(refusal.error.clone()))
                else {
                    continue;
                };
                searched.push(Searched {
                    source: source.clone(),
                    settings: source.settings(),
                    condition,
                    corpus,
                    snapshot,
                });
            }
        }
        if sources.is_empty() {
            notices.push(
                "There are no sources that you may read. An admin adds one with `ymem-config source add`.".to_owned(),
            );
        }
        if args.mode.as_deref() == Some("semantic") {
            notices.push("Semantic search is not on, so these are keyword results.".to_owned());
        }

        let query =
            Query::parse(&args.query, &searched.first().map(|one| one.settings.vocabulary.clone()).unwrap_or_default());
        let mut request = Request {
            query: &query,
            filter: &filter,
            offset: args.offset.unwrap_or(0).min(MAX_OFFSET),
            limit: args.limit.unwrap_or(10).clamp(1, most),
            per_document: args.per_document.unwrap_or(2).clamp(1, config.max_results),
            now_ns: time::now_seconds() * 1_000_000_000,
        };
        let wanted = request.limit;
        let budget = args.max_chars.map(|chars| chars.max(MIN_SNIPPET_CHARS));
        request.limit = request.limit.min(budget.map_or(usize::MAX, |chars| chars / MIN_SNIPPET_CHARS));
        let (ranked, advice) = rank(&mut searched, &request, &mut notices, |one, hit, page_size| {
            let max_chars = config.snippet_chars.min(budget.unwrap_or(usize::MAX) / page_size);
            let writable = self.may_edit(caller, &one.source, &one.condition, &hit.place.path);
            one.source.local(present(one, hit, &query, max_chars, writable, args.explain))
        });
        let has_words = ranked.has_words();
        let mut results = Vec::new();
        for presented in ranked.hits {
            match presented {
                Ok(hit) => results.push(hit),
                Err(refusal) => notices.push(refusal.error),
            }
        }
        if request.limit < wanted && ranked.total > request.offset + request.limit {
            notices.push(format!("max_chars left room for {} hits only.", request.limit));
        }
        if ranked.total == 0 && has_words {
            notices.push("Some documents have these words, but none passes the filters; try again without path, tags, after, before or exclude.".to_owned());
        }
        notices.extend(query_notices(&query, ranked.loosened, advice));
        notices.dedup();
        Ok(Found {
            index: IndexInfo::of(self, caller),
            total_matched: ranked.total,
            returned: results.len(),
            results,
            notices,
            query: args.query,
            source: args.source,
        })
    }
}

/// A damaged shard is left out and set to be rebuilt, so that the other sources still answer.
fn rank<T: Send>(
    searched: &mut Vec<Searched>,
    request: &Request<'_>,
    notices: &mut Vec<String>,
    present: impl Fn(&Searched, &ymem_index::Hit, usize) -> T + Sync,
) -> (ymem_index::Ranked<T>, Advice) {
    loop {
        let targets: Vec<Target<'_>> =
            searched.iter().map(|one| Target { snapshot: &one.snapshot, boosts: &one.settings.boosts }).collect();
        match ymem_index::search(&targets, request, |hit, page_size| present(&searched[hit.target], &hit, page_size)) {
            Ok(ranked) => {
                let advice = ymem_index::advise(&targets, request.query, &ranked).unwrap_or_default();
                return (ranked, advice);
            }
            Err((target, error)) => notices.extend(
                searched.remove(target).source.local::<()>(Err(error.into())).err().map(|refusal| refusal.error),
            ),
        }
    }
}

fn present(
    one: &Searched,
    hit: &ymem_index::Hit,
    query: &Query,
    max_chars: usize,
    writable: bool,
    explain: bool,
) -> Local<Hit> {
    let (place, reader) = (&hit.place, one.corpus.store.reader()?);
    let (version, has_text) = reader.describe(TextId(place.text_id))?;
    let passage = reader.text(TextId(place.text_id), place.bytes.clone())?;
    let cut = query.snippet(&passage, max_chars);
    let (before, snippet) = (&passage[..cut.bytes.start], &passage[cut.bytes.clone()]);
    let (char_start, line_start) =
        (place.char_start + before.chars().count(), place.line_start + count_newlines(before));
    let rounded = |value: f32| (f64::from(value) * 1e4).round() / 1e4;
    let Score { passage: own, document, proximity, phrase, recency, path_match, penalty } = hit.score;
    Ok(Hit {
        source: one.settings.source.name.to_string(),
        path: place.path.clone(),
        writable,
        score: rounded(hit.score.total()),
        chunk_index: place.chunk_index,
        char_start,
        char_end: char_start + snippet.chars().count(),
        snippet: snippet.to_owned(),
        snippet_truncated: snippet.len() < passage.len(),
        snippet_available: has_text,
        title: place.title.clone(),
        heading: place.heading.clone(),
        line_start,
        line_end: line_start + count_newlines(snippet.strip_suffix('\n').unwrap_or(snippet)),
        highlights: cut.highlights.iter().map(|range| [range.start, range.end]).collect(),
        updated_at: time::show_nanos(place.mtime_ns),
        version: version.to_string(),
        stale: one.condition.is_stale(&place.path),
        location: place.location.clone(),
        table_header: place.table_header.clone(),
        open_path: one.settings.open_path(&place.path),
        explain: explain.then(|| Explanation {
            passage: rounded(own),
            document: rounded(document),
            proximity: rounded(proximity),
            phrase: rounded(phrase),
            recency: rounded(recency),
            path_match: rounded(path_match),
            penalty: rounded(penalty),
            matched: cut.matched,
        }),
    })
}

fn query_notices(query: &Query, loosened: bool, advice: Advice) -> Vec<String> {
    let mut notices = Vec::new();
    if query.is_empty() {
        notices.push("The query has no words to look for; punctuation is not indexed.".to_owned());
    }
    if loosened {
        let phrases: Vec<String> = query.required_phrases().map(|phrase| format!("{phrase:?}")).collect();
        notices.push(format!(
            "No document has the exact phrase {}, so its words were matched loosely.",
            phrases.join(" with ")
        ));
    }
    if !advice.unmatched.is_empty() {
        notices.push(format!("Nothing matched: {}.", advice.unmatched.join(", ")));
    }
    notices.extend(
        advice.spellings.iter().map(|(typed, spelling)| format!("Did you mean \"{spelling}\" for \"{typed}\"?")),
    );
    notices
}

fn filter(args: &SearchArgs) -> Result<Filter<'static>> {
    if args.tags.len() + args.exclude.len() > MAX_FILTER_ITEMS {
        return Err(Refusal::new(
            Code::TooLarge,
            format!("tags and exclude have over {MAX_FILTER_ITEMS} items; use fewer"),
        ));
    }
    let (paths, words): (Vec<&String>, Vec<&String>) = args.exclude.iter().partition(|item| item.contains(['/', '*']));
    let excluded = paths.into_iter().map(|path| path_pattern(path)).collect::<Vec<_>>();
    let is_excluded = |patterns: Vec<PathPattern<'static>>| PathPattern {
        prefix: String::new(),
        matches: Box::new(move |path| patterns.iter().any(|pattern| (pattern.matches)(path))),
    };
    // Between quotes an item is a phrase; outside them, each word counts alone.
    let pieces = words.into_iter().flat_map(|item| item.split('"').enumerate());
    let exclude_text =
        pieces.flat_map(|(index, piece)| if index % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() });
    Ok(Filter {
        path: args.path.as_deref().map(path_pattern),
        tags: args.tags.iter().map(|tag| tag.trim_start_matches('#').to_owned()).collect(),
        labels: Vec::new(),
        after: args.after.as_deref().map(|text| time::parse("after", text)).transpose()?,
        before: args.before.as_deref().map(|text| time::parse("before", text)).transpose()?,
        exclude_paths: (!excluded.is_empty()).then(|| is_excluded(excluded)),
        exclude_text: exclude_text.take(MAX_FILTER_ITEMS).map(str::to_owned).collect(),
    })
}

/// A folder or a file, taken literally; and if it has a wildcard, also as a glob.
fn path_pattern(text: &str) -> PathPattern<'static> {
    let literal = text.trim_start_matches("./").trim_matches('/');
    let literal = if literal == "." { "" } else { literal }.to_owned();
    let glob = text.contains(['*', '?', '[', '{']).then(|| Globs::new(vec![text.to_owned()]).ok()).flatten();
    PathPattern {
        prefix: if glob.is_some() { String::new() } else { literal.clone() },
        matches: Box::new(move |path| {
            ymem_source::is_within(path, &literal)
                || path.strip_suffix(".md") == Some(&literal)
                || glob.as_ref().is_some_and(|glob| glob.matches(path))
        }),
    }
}
