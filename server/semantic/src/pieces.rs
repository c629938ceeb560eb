//! Cuts text into pieces that a model can read whole.
//!
//! Boundaries depend on the content and not on a running token count, so an edit changes only the pieces near it.

use std::ops::Range;

/// A paragraph break ends a piece only once the piece has this many tokens.
const FEW_TOKENS: usize = 32;
/// A heading is short if it takes no more than one part in this many of a piece.
const SHORT_HEADING: usize = 24;
/// An upper bound on a token's size. A text over `budget` times this is known to be too long without tokenizing it.
const MAX_TOKEN_BYTES: usize = 40;

/// A part of a document under one heading.
pub struct Section<'a> {
    pub bytes: Range<usize>,
    /// A short heading names the subject, and is prepended to each piece that does not already start with it. A longer
    /// one would drown a brief paragraph, so its line is a piece of its own.
    pub heading: &'a str,
}

#[derive(Debug)]
pub struct Piece {
    pub bytes: Range<usize>,
    /// The text that is embedded: the piece itself, after its section's heading if that is short.
    pub text: String,
}

/// Cuts a section into pieces of at most `budget` tokens, as measured by `count`. The pieces cover the whole section,
/// except for white space and pieces with almost no letters.
pub(crate) fn cut(text: &str, section: &Section<'_>, budget: usize, count: &dyn Fn(&str) -> usize) -> Vec<Piece> {
    let is_short = |heading: &&str| !heading.is_empty() && count(heading) <= budget / SHORT_HEADING;
    let heading = Some(section.heading).filter(is_short);
    let without_marks = |bytes: &Range<usize>| text[bytes.clone()].trim_start_matches(['#', ' ']);
    let budget = budget - heading.map_or(0, |heading| count(heading) + 1);
    let mut units = Vec::new();
    let mut start = section.bytes.start;
    for line in text[section.bytes.clone()].split_inclusive('\n') {
        split(text, start..start + line.len(), budget, count, &mut units);
        start += line.len();
    }
    // Group the units (lines, or parts of long lines) into pieces. `open` holds the start and the token count of the
    // piece being built.
    let mut ranges = Vec::new();
    let mut open = None::<(usize, usize)>;
    for (index, (unit, tokens)) in units.iter().enumerate() {
        let (start, mut total) = open.map_or((unit.start, *tokens), |(start, total)| (start, total + tokens));
        let ends = units.get(index + 1).is_none_or(|(next, more)| {
            // For some models, line ends and indentation are tokens too.
            total += count(&text[unit.end..next.start]);
            let is_paragraph = text[unit.end..next.start].matches('\n').count() > 1;
            // The hash marks about one unit in three as a possible boundary, wherever in the text that unit stands.
            let is_landmark = crc32fast::hash(text[unit.clone()].as_bytes()).is_multiple_of(3);
            let is_long_heading = heading.is_none() && without_marks(unit) == section.heading;
            total + more > budget
                || is_long_heading
                || (is_paragraph && total >= FEW_TOKENS)
                || (is_landmark && total >= budget / 2)
        });
        open = (!ends).then_some((start, total));
        ranges.extend(ends.then_some(start..unit.end));
    }
    let piece = |bytes: Range<usize>| {
        let own = without_marks(&bytes);
        Piece {
            text: heading
                .filter(|heading| !own.starts_with(heading))
                .map_or_else(|| own.to_owned(), |heading| format!("{heading}\n{own}")),
            bytes,
        }
    };
    // Drop pieces with almost no letters. A text such as "v" or "1" gets a vector that is a little
    // similar to every query.
    let has_meaning = |piece: &Piece| {
        piece.text.chars().filter(|c| c.is_alphabetic()).map(|c| if c.is_ascii() { 1 } else { 2 }).sum::<usize>() >= 4
    };
    ranges.into_iter().map(piece).filter(has_meaning).collect()
}

/// Adds `range` and its token count to `units`. A range over `budget` is split recursively, into sentences or, if it
/// has only one, into halves.
fn split(
    text: &str,
    range: Range<usize>,
    budget: usize,
    count: &dyn Fn(&str) -> usize,
    units: &mut Vec<(Range<usize>, usize)>,
) {
    let own = text[range.clone()].trim();
    let start = range.end - text[range].trim_start().len();
    let tokens = if own.len() > budget * MAX_TOKEN_BYTES { usize::MAX } else { count(own) };
    if tokens <= budget || own.chars().nth(1).is_none() {
        return units.extend((!own.is_empty()).then_some((start..start + own.len(), tokens)));
    }
    let is_end = |&(at, mark): &(usize, &str)| !mark.is_ascii() || own[at + 1..].starts_with(' ');
    let marks = own.match_indices(['。', '！', '？', '；', '.', '!', '?', ';']).filter(is_end);
    let mut cuts: Vec<usize> = marks.map(|(at, mark)| at + mark.len()).filter(|&at| at < own.len()).collect();
    if cuts.is_empty() {
        let middle = own.floor_char_boundary(own.len() / 2).max(own.ceil_char_boundary(1));
        cuts.push(own[..middle].rfind([' ', '，', '、']).filter(|&at| at > middle / 2).unwrap_or(middle));
    }
    for (from, to) in [0].iter().chain(&cuts).zip(cuts.iter().chain([&own.len()])) {
        split(text, start + from..start + to, budget, count, units);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str) -> Vec<Piece> {
        cut(text, &Section { bytes: 0..text.len(), heading: "标题" }, 60, &|text| {
            text.chars().filter(|c| !c.is_whitespace()).count()
        })
    }

    #[test]
    fn pieces_fit_and_cover_everything() {
        let (parts, mut rng) = (
            ["word ", "库存", "。", ". ", "\n", "\n\n", "xxxxxxxxxxxxxxxxxxxxxxxx", "，", "😀"],
            fastrand::Rng::with_seed(1),
        );
        let solid = |text: &str| text.split_whitespace().collect::<String>();
        for _ in 0..500 {
            let kinds = rng.usize(1..=parts.len());
            let text: String = (0..rng.usize(..300)).map(|_| parts[rng.usize(..kinds)]).collect();
            let pieces = pieces(&text);
            assert!(pieces.iter().all(|piece| solid(&piece.text).chars().count() <= 60));
            assert_eq!(pieces.iter().map(|piece| solid(&text[piece.bytes.clone()])).collect::<String>(), solid(&text));
        }
    }

    #[test]
    fn a_short_heading_leads_each_piece_and_a_long_one_stands_alone() {
        let texts = |heading: &str| {
            let text =
                format!("## {heading}\n\nThey take five days.\n\n{}\n\nAsk at the desk.", "word ".repeat(32).trim());
            let pieces = cut(&text, &Section { bytes: 0..text.len(), heading }, 120, &|text| text.split(' ').count());
            pieces.into_iter().map(|piece| piece.text.replace("word ", "")).collect::<Vec<_>>()
        };
        assert_eq!(texts("Refunds"), ["Refunds\n\nThey take five days.\n\nword", "Refunds\nAsk at the desk."]);
        let long = "Rules of the company, part two, section nine";
        assert_eq!(texts(long), [long, "They take five days.\n\nword", "Ask at the desk."]);
    }

    #[test]
    fn white_space_counts_where_the_model_counts_it() {
        let text = "key:\n                a: value\n".repeat(50);
        let pieces = cut(&text, &Section { bytes: 0..text.len(), heading: "" }, 60, &str::len);
        assert!(pieces.len() > 1 && pieces.iter().all(|piece| piece.text.len() <= 60), "{pieces:?}");
    }

    #[test]
    fn an_edit_changes_only_the_pieces_near_it() {
        let text: String = (0..200).map(|n| format!("line {n}\n")).collect();
        let (old, new) = (pieces(&text), pieces(&text.replace("line 20\n", "line twenty, which is now much longer\n")));
        let changed = new.iter().filter(|piece| old.iter().all(|other| other.text != piece.text)).count();
        assert!(new.len() > 20 && (1..=4).contains(&changed), "{changed} of {}", new.len());
    }
}
