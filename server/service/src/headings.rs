//! Finds the headings that a call names, and describes places in a text.

use ymem_model::{Code, Place, Refusal, Result};
use ymem_text::{Outline, byte_of_char, count_newlines};

use crate::read::CHOICES_OFFERED;

/// Of a longer line, this many characters are shown.
const MAX_LINE_CHARS: usize = 300;

/// The headings that match `heading`, of which there is at least one.
pub fn named(outline: &Outline, path: &str, heading: &str) -> Result<Vec<usize>> {
    let found = outline.headings_named(heading);
    if found.is_empty() {
        let trails =
            (0..outline.headings.len()).take(CHOICES_OFFERED).map(|index| outline.trail(Some(index)).join(" > "));
        let error = format!("{path:?} has no heading {heading:?}; use one of headings, or leave heading out");
        return Err(Refusal::new(Code::NotFound, error).with("headings", trails.collect::<Vec<_>>()));
    }
    Ok(found)
}

/// The first of the places that start at these bytes.
pub fn places(text: &str, outline: &Outline, starts: impl Iterator<Item = usize>) -> Vec<Place> {
    let place = |at: usize| Place {
        line: count_newlines(&text[..at]) + 1,
        heading: outline.trail(outline.heading_at(at)).join(" > "),
        text: lines_around(text, at..at),
    };
    starts.take(CHOICES_OFFERED).map(place).collect()
}

/// The whole lines that `bytes` touch. Where they are long, only what is near `bytes`.
pub fn lines_around(text: &str, bytes: std::ops::Range<usize>) -> String {
    let line_start = text[..bytes.start].rfind('\n').map_or(0, |at| at + 1);
    let start = line_start.max(text.floor_char_boundary(bytes.start.saturating_sub(MAX_LINE_CHARS / 2)));
    let end = text[bytes.end..].find('\n').map_or(text.len(), |at| bytes.end + at);
    let lines = &text[start..end];
    let shown = &lines[..byte_of_char(lines, MAX_LINE_CHARS)];
    let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
    [ellipsis(start > line_start), shown, ellipsis(shown.len() < lines.len())].concat()
}
