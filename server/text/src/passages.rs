//! Cuts a document into passages along its headings and blocks.

use std::ops::Range;

use crate::outline::Outline;
use crate::{byte_of_char, count_newlines};

/// The most characters in a passage, and in the overlap between two passages.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Chunking {
    pub size: usize,
    /// Neighbouring passages overlap only where a block had to be cut in the middle.
    pub overlap: usize,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Passage {
    pub bytes: Range<usize>,
    pub char_start: usize,
    /// Counts from 1.
    pub line_start: usize,
    /// The heading it stands under, as an index into `Outline::headings`.
    pub heading: Option<usize>,
}

/// Cuts the text into one or more passages, in order. They cover all of it but the front matter,
/// page marks and white space.
pub fn passages(text: &str, outline: &Outline, chunking: Chunking) -> Vec<Passage> {
    // If a note has only front matter, use that as its text.
    let body_start = if text[outline.body_start..].trim().is_empty() { 0 } else { outline.body_start };
    let mut found = Vec::new();
    let mut at = 0;
    let mut chars = 0;
    let mut lines = 1;
    for (section, heading) in sections(text, outline, body_start, chunking.size) {
        let mut pieces: Vec<Range<usize>> = Vec::new();
        for part in between_marks(outline, section) {
            pieces.extend(pieces.last().and_then(|last| bridge(text, last, &part, chunking.size)));
            pieces.extend(cut(text, part, &outline.block_starts, chunking));
        }
        for bytes in pieces {
            chars += text[at..bytes.start].chars().count();
            lines += count_newlines(&text[at..bytes.start]);
            at = bytes.start;
            found.push(Passage { bytes, char_start: chars, line_start: lines, heading });
        }
    }
    if found.is_empty() {
        found.push(Passage { bytes: 0..0, char_start: 0, line_start: 1, heading: None });
    }
    found
}

/// The text from each heading to the next. A heading with no text of its own joins its first subsection.
fn sections(text: &str, outline: &Outline, body_start: usize, size: usize) -> Vec<(Range<usize>, Option<usize>)> {
    let mut sections = Vec::new();
    let mut start = body_start;
    let mut current = None::<usize>;
    for (index, heading) in outline.headings.iter().enumerate() {
        let joins = heading.parent == current
            && heading.range.start - start < size / 2
            && current
                .is_some_and(|above| text[outline.headings[above].range.end..heading.range.start].trim().is_empty());
        if !joins {
            sections.push((start..heading.range.start, current));
            start = heading.range.start;
        }
        current = Some(index);
    }
    sections.push((start..text.len(), current));
    sections
}

/// Splits a section at page, slide and sheet marks, and leaves the marks out.
fn between_marks(outline: &Outline, section: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let first = outline.marks.partition_point(|(mark, _)| mark.start < section.start);
    let marks =
        outline.marks[first..].iter().map(|(mark, _)| mark.clone()).take_while(move |mark| mark.start < section.end);
    let mut from = section.start;
    marks
        .chain(std::iter::once(section.end..section.end))
        .map(move |mark| std::mem::replace(&mut from, mark.end)..mark.start)
}

/// The one kind of passage that spans two pages. A page mark with no blank line before it stands inside a sentence, so
/// the end of the passage `before` it and the start of the `page` are indexed together as well.
fn bridge(text: &str, before: &Range<usize>, page: &Range<usize>, size: usize) -> Option<Range<usize>> {
    let mark = text.get(before.end..page.start)?.strip_prefix('\n')?;
    // The mark and the text on each side of it get a third of the passage each.
    crate::Location::from_mark(mark).filter(|_| mark.chars().count() < size / 3)?;
    let start = overlap_start(text, before.start, before.end, size / 3).min(paragraph_start(text, before, size / 3));
    let paragraph = text[page.clone()].split("\n\n").next()?.trim_end();
    let rest = &paragraph[..byte_of_char(paragraph, size / 3)];
    let length = if rest.len() < paragraph.len() { last_break(rest).unwrap_or(rest.len()) } else { rest.len() };
    Some(start..page.start + rest[..length].trim_end().len())
}

/// Where the last line of a passage starts, or the passage's end if that line has over `most` characters.
fn paragraph_start(text: &str, passage: &Range<usize>, most: usize) -> usize {
    let start = text[passage.clone()].rfind('\n').map_or(passage.start, |at| passage.start + at + 1);
    if text[start..passage.end].chars().nth(most).is_some() { passage.end } else { start }
}

/// Cuts a section into pieces of at most `chunking.size` characters. It cuts between blocks where it can, and otherwise
/// at the best of `BREAKS`, with an overlap.
fn cut(text: &str, section: Range<usize>, block_starts: &[usize], chunking: Chunking) -> Vec<Range<usize>> {
    let end = section.start + text[section.clone()].trim_end().len();
    let mut pieces = Vec::new();
    let mut start = section.start;
    let mut covered = section.start;
    while covered < end {
        start = skip_blank(text, start, end, chunking.size);
        let rest = &text[start..end];
        let limit = start + byte_of_char(rest, chunking.size);
        // A cut too near the start would leave a heading or a lead-in on its own.
        let earliest = text.ceil_char_boundary(start + (limit - start) / 4).max(covered.min(limit));
        let block = block_starts[..block_starts.partition_point(|&at| at <= limit)].last().filter(|&&at| at > earliest);
        let (stop, next) = match block {
            _ if limit == end => (end, end),
            Some(&at) => (at, at),
            None => {
                let stop = last_break(&text[earliest..limit]).map_or(limit, |at| earliest + at);
                (stop, overlap_start(text, start, stop, chunking.overlap))
            }
        };
        pieces.push(start..start + text[start..stop].trim_end().len());
        start = next;
        covered = stop;
    }
    pieces
}

/// Skips blank lines but keeps the indentation of the first real one, which code needs.
fn skip_blank(text: &str, start: usize, end: usize, size: usize) -> usize {
    let first = end - text[start..end].trim_start().len();
    let line = match text[start..first].rfind('\n') {
        Some(at) => Some(start + at + 1),
        None if start == 0 || text[..start].ends_with('\n') => Some(start),
        None => None,
    };
    line.filter(|line| first - line < size / 8).unwrap_or(first)
}

/// Places to cut, best first: after a line, a sentence, a clause, a word.
const BREAKS: [&[&str]; 4] =
    [&["\n"], &["。", "！", "？", ". ", "! ", "? "], &["；", "，", "、", "; ", ", "], &[" ", "\t"]];

fn last_break(window: &str) -> Option<usize> {
    BREAKS.iter().find_map(|marks| marks.iter().filter_map(|mark| Some(window.rfind(mark)? + mark.len())).max())
}

/// Where the next passage starts, so that a phrase across the cut is whole in one of the two.
fn overlap_start(text: &str, start: usize, stop: usize, overlap: usize) -> usize {
    let half = text.ceil_char_boundary(start + (stop - start).div_ceil(2));
    let from = text[half..stop].char_indices().rev().take(overlap).last().map_or(stop, |(at, _)| half + at);
    let window = text[from..stop].trim_end();
    let first_break = |marks: &&[&str]| {
        marks.iter().filter_map(|mark| Some(window.find(mark)? + mark.len())).filter(|&at| at < window.len()).min()
    };
    from + BREAKS.iter().find_map(first_break).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Syntax;

    fn cut_up(text: &str, size: usize, overlap: usize) -> Vec<Passage> {
        passages(text, &Outline::parse(text, Syntax::Markdown), Chunking { size, overlap })
    }

    #[test]
    fn follows_headings_and_keeps_code_whole() {
        let code = format!("```\n{}\n\n# not a heading\n```", "x ".repeat(25));
        let text =
            format!("---\na: b\n---\n# One\n## Two\n\n{}\n\n{code}\n\n# Three\nend\n", "word ".repeat(10).trim());
        let pieces: Vec<&str> = cut_up(&text, 100, 20).iter().map(|passage| &text[passage.bytes.clone()]).collect();
        assert_eq!(pieces, [&format!("# One\n## Two\n\n{}", "word ".repeat(10).trim()), &code, "# Three\nend"]);
    }

    #[test]
    fn a_long_mark_makes_no_long_passage() {
        let text = format!("Before\n<!-- sheet {} -->\nafter", "x".repeat(200));
        let found = passages(&text, &Outline::parse(&text, Syntax::Extracted), Chunking { size: 100, overlap: 0 });
        assert_eq!(Vec::from_iter(found.iter().map(|passage| &text[passage.bytes.clone()])), ["Before", "after"]);
    }

    #[test]
    fn passages_are_bounded_ordered_and_cover_the_text() {
        let long = "长".repeat(150);
        let gap = " ".repeat(130);
        let pieces =
            ["word ", "库存。", "\n", "\n\n", "# H\n", "## I\n", "```\n", "- a\n", "    ", "🙂", "===\n", &long, &gap];
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..3000 {
            let text: String = (0..rng.usize(..60)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let mut covered = 0;
            for passage in cut_up(&text, 100, rng.usize(..100)) {
                let before = &text[..passage.bytes.start];
                assert!(text[passage.bytes.clone()].chars().count() <= 100);
                assert!(!passage.bytes.is_empty() || text.trim().is_empty(), "{text:?}");
                assert_eq!(
                    (passage.char_start, passage.line_start),
                    (before.chars().count(), count_newlines(before) + 1)
                );
                assert!(before[covered.min(before.len())..].trim().is_empty(), "{text:?}");
                covered = covered.max(passage.bytes.end);
            }
            assert!(text[covered..].trim().is_empty(), "{text:?}");
        }
    }
}
