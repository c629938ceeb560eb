//! A hit as callers get it: exact text, and where it stands.

use ymem_index::{Query, Score};
use ymem_model::{Explanation, Hit, rounded, time};
use ymem_store::TextId;
use ymem_sync::DataResult;
use ymem_text::count_newlines;

use super::Searched;

pub(super) fn present(
    one: &Searched,
    hit: &ymem_index::Hit,
    query: &Query,
    max_chars: usize,
    writable: bool,
    explain: bool,
) -> DataResult<Hit> {
    let (place, reader) = (&hit.place, one.data.store.reader()?);
    let (version, has_text) = reader.describe(TextId(place.text_id))?;
    let text = |bytes| reader.text(TextId(place.text_id), bytes);
    let (mut passage, mut start) = (text(place.bytes.clone())?, (place.char_start, place.line_start));
    let (mut cut, mut is_part) = (ymem_index::snippet(query, &passage, max_chars), false);
    // A hit by meaning alone shows the piece that matched, if the passage's snippet would not.
    let piece = one
        .vector_query
        .as_ref()
        .filter(|_| cut.highlights.is_empty())
        .and_then(|vector_query| vector_query.best_piece(place));
    if let Some(piece) =
        piece.filter(|piece| piece.start < place.bytes.start || piece.end > place.bytes.start + cut.bytes.end)
    {
        let between = text(piece.start.min(place.bytes.start)..piece.start.max(place.bytes.start))?;
        let (chars, lines) = (between.chars().count(), count_newlines(&between));
        start = if piece.start < place.bytes.start {
            (start.0 - chars, start.1 - lines)
        } else {
            (start.0 + chars, start.1 + lines)
        };
        is_part = piece.start > place.bytes.start || piece.end < place.bytes.end;
        passage = text(piece)?;
        cut = ymem_index::snippet(query, &passage, max_chars);
    }
    let (before, snippet) = (&passage[..cut.bytes.start], &passage[cut.bytes.clone()]);
    let (char_start, line_start) = (start.0 + before.chars().count(), start.1 + count_newlines(before));
    let Score { passage: own, document, proximity, phrase, recency, path_match, penalty, fused } = hit.score;
    Ok(Hit {
        source: one.settings.source.name.to_string(),
        path: place.path.clone(),
        writable,
        score: rounded(hit.score.total()),
        chunk_index: place.chunk_index,
        char_start,
        char_end: char_start + snippet.chars().count(),
        snippet: snippet.to_owned(),
        snippet_truncated: is_part || snippet.len() < passage.len(),
        snippet_available: has_text,
        title: place.title.clone(),
        heading: place.heading.clone(),
        line_start,
        line_end: line_start + count_newlines(snippet.strip_suffix('\n').unwrap_or(snippet)),
        highlights: cut.highlights.iter().map(|range| [range.start, range.end]).collect(),
        updated_at: time::show_nanos(place.mtime_ns),
        version: version.to_string(),
        stale: one.source_state.is_stale(&place.path),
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
            keywords: fused.map(|fused| rounded(fused.keywords)),
            meaning: fused.map(|fused| rounded(fused.meaning)),
            exact: fused.map(|fused| rounded(fused.exact)),
            rerank: None,
            matched: cut.matched,
        }),
    })
}
