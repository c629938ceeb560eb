//! A hit as callers get it: exact text, and where it stands.

use std::ops::Range;

use ymem_auth::Caller;
use ymem_index::{Place, Query, Score, Snippet, snippet};
use ymem_model::{Explanation, Hit, rounded, time};
use ymem_store::{Reader, TextId};
use ymem_sync::DataResult;
use ymem_text::count_newlines;

use crate::leaf::FetchRequest;
use crate::source::SearchedSource;

/// The text that a snippet is cut from, and where that starts in its document.
struct Excerpt {
    text: String,
    char_start: usize,
    line_start: usize,
    /// The text leaves out part of the passage.
    is_partial: bool,
}

pub fn present(
    searched: &SearchedSource,
    caller: &Caller,
    query: &Query,
    place: Place,
    score: Score,
    request: FetchRequest,
) -> DataResult<Hit> {
    let reader = searched.data.store.reader()?;
    let text = reader.describe(TextId(place.text_id))?;
    // What went wrong in unpacking is kept with the file, and not with its text.
    let file = if text.has_members { reader.document(&place.path)? } else { None };
    let problem = file.map_or(text.problem, |file| file.problem);
    let mut excerpt = read_excerpt(&reader, &place, place.bytes.clone())?;
    let mut cut = snippet(query, &excerpt.text, request.snippet_chars);
    if let Some(piece) = piece_to_show(searched, &place, &cut) {
        excerpt = read_excerpt(&reader, &place, piece)?;
        cut = snippet(query, &excerpt.text, request.snippet_chars);
    }
    let before = &excerpt.text[..cut.bytes.start];
    let shown = &excerpt.text[cut.bytes.clone()];
    let char_start = excerpt.char_start + before.chars().count();
    let line_start = excerpt.line_start + count_newlines(before);
    Ok(Hit {
        source: searched.name(),
        writable: problem != Some(ymem_model::Problem::NameOnly)
            && caller.may_edit(&searched.source, &searched.state, &place.path),
        score: rounded(score.total()),
        chunk_index: place.chunk_index,
        char_start,
        char_end: char_start + shown.chars().count(),
        snippet: shown.to_owned(),
        snippet_truncated: excerpt.is_partial || shown.len() < excerpt.text.len(),
        snippet_available: text.has_text,
        title: place.title,
        heading: place.heading,
        line_start,
        line_end: line_start + count_newlines(shown.strip_suffix('\n').unwrap_or(shown)),
        highlights: cut.highlights.iter().map(|range| [range.start, range.end]).collect(),
        updated_at: time::show_nanos(place.mtime_ns),
        date: place.date.map_or_else(|| time::show_day(place.mtime_ns), |date| date.to_string()),
        version: text.version.to_string(),
        stale: searched.state.is_stale(&place.path),
        location: place.location,
        table_header: place.table_header,
        unread: problem.map(|problem| problem.unread()),
        open_path: searched.settings.open_path(&place.path),
        explain: request.explain.then(|| explain(score, cut.matched)),
        path: place.path,
        ..Hit::default()
    })
}

/// For a hit with no highlights, the byte range whose vector matched best. `None` if the snippet already shows it.
fn piece_to_show(searched: &SearchedSource, place: &Place, cut: &Snippet) -> Option<Range<usize>> {
    if !cut.highlights.is_empty() {
        return None;
    }
    let piece = searched.vector_query.as_ref()?.best_piece(place)?;
    let is_shown = piece.start >= place.bytes.start && piece.end <= place.bytes.start + cut.bytes.end;
    (!is_shown).then_some(piece)
}

/// Reads `bytes` of the document, which are in or near the passage at `place`.
fn read_excerpt(reader: &Reader<'_>, place: &Place, bytes: Range<usize>) -> DataResult<Excerpt> {
    let text = TextId(place.text_id);
    let between = reader.text(text, bytes.start.min(place.bytes.start)..bytes.start.max(place.bytes.start))?;
    let shift = |from: usize, by: usize| if bytes.start < place.bytes.start { from - by } else { from + by };
    Ok(Excerpt {
        char_start: shift(place.char_start, between.chars().count()),
        line_start: shift(place.line_start, count_newlines(&between)),
        is_partial: bytes.start > place.bytes.start || bytes.end < place.bytes.end,
        text: reader.text(text, bytes)?,
    })
}

pub fn explain(score: Score, matched: Vec<String>) -> Explanation {
    Explanation {
        passage: rounded(score.passage),
        document: rounded(score.document),
        proximity: rounded(score.proximity),
        phrase: rounded(score.phrase),
        recency: rounded(score.recency),
        path_match: rounded(score.path_match),
        penalty: rounded(score.penalty),
        keywords: score.fused.map(|fused| rounded(fused.keywords)),
        meaning: score.fused.map(|fused| rounded(fused.meaning)),
        exact: score.fused.map(|fused| rounded(fused.exact)),
        rerank: None,
        matched,
        site: None,
    }
}
