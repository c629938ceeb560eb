//! Groups rows into paragraphs, and tells a line that is merely full from one that was ended on purpose.

use ymem_markdown::{is_amount, is_wide};

use super::rows::{Row, is_marker};
use super::{Text, TextLine};

/// The left and the right edge of a column's text.
pub fn edges(column: &[Row]) -> (f32, f32) {
    let mut rights: Vec<f32> = column.iter().map(Row::right).collect();
    rights.sort_by(f32::total_cmp);
    // A few lines may stick out, such as long addresses.
    let right = rights.get(rights.len().saturating_sub(1 + rights.len() / 8)).copied().unwrap_or(0.0);
    (column.iter().map(Row::left).fold(f32::MAX, f32::min), right)
}

pub fn ends_sentence(text: &str) -> bool {
    text.trim_end_matches(['"', '”', '’', ')', '）', '」'])
        .ends_with(['.', '!', '?', ':', '。', '！', '？', '：', '；'])
}

/// Without `edges`, no line runs on into the next.
pub fn of(rows: &[Row], edges: Option<(f32, f32)>) -> Vec<Text> {
    let leading = usual_leading(rows);
    let mut texts: Vec<Text> = Vec::new();
    let lines = rows.iter().map(|row| (row, row.whole_text())).filter(|(_, text)| !text.is_empty());
    let lines: Vec<(&Row, String)> = lines.collect();
    let is_one_block = |(row, _): &(&Row, String), (next, text): &(&Row, String)| {
        let em = row.size.max(next.size);
        (row.size - next.size).abs() < em * 0.08 && next.y - row.y < em * leading * 1.25 && !text.starts_with('•')
    };
    for block in lines.chunk_by(is_one_block) {
        // A block that is set in from the right, as a quotation is, has an edge of its own.
        let widest = block.iter().map(|(row, _)| row.right()).fold(f32::MIN, f32::max);
        let flush = block.iter().filter(|(row, _)| widest - row.right() < row.size).count();
        let edges = edges.map(|(left, right)| (left, if flush >= 3 { widest.min(right) } else { right }));
        let mut is_open = false;
        for (index, (row, text)) in block.iter().enumerate() {
            let next = block.get(index + 1);
            let runs_on = edges.is_some_and(|edges| match next {
                // Among short lines, the longest is not full.
                Some(_) if flush < 3 && ends_sentence(text) => false,
                Some((next, next_text)) => runs_on((row, text), (next, next_text), edges),
                // The last line of a page may run on into the next page.
                None => row.right() + row.size * 8.0 > edges.1 && row.right() - row.left() > row.size * 12.0,
            });
            if !is_open {
                texts.push(Text { lines: Vec::new(), size: row.size });
            }
            if let Some(last) = texts.last_mut() {
                last.lines.push(TextLine { text: text.clone(), runs_on });
            }
            is_open = runs_on || !ends_sentence(text);
        }
    }
    texts
}

/// The distance from one baseline to the next in a paragraph, in ems.
fn usual_leading(rows: &[Row]) -> f32 {
    let steps = rows.windows(2).map(|pair| (pair[1].y - pair[0].y) / pair[0].size.max(pair[1].size));
    let mut steps: Vec<f32> = steps.filter(|step| (0.9..3.2).contains(step)).collect();
    steps.sort_by(f32::total_cmp);
    steps.get(steps.len() / 3).copied().unwrap_or(0.0).max(1.25)
}

fn runs_on((row, text): (&Row, &str), (next, next_text): (&Row, &str), (left, right): (f32, f32)) -> bool {
    let first = &next.words[0];
    // Chinese can break anywhere, but not before a comma.
    let needed =
        if first.text.starts_with(is_wide) { next.size * 2.0 } else { first.right - first.left + next.size * 1.5 };
    let is_full = row.right() + needed > right && right - left > row.size * 8.0;
    let is_indented = next.left() > row.left() + next.size * 0.9 && ends_sentence(text);
    let is_clause = next_text.starts_with('第') && next_text.chars().take(7).any(|c| "章节節条條".contains(c));
    let starts_item = is_marker(&first.text) || is_clause || next_text.chars().take(3).any(|c| c == '、');
    // A full line of a sentence may be followed by a number by chance.
    let ends_item = ends_sentence(text) || is_marker(&row.words[0].text) || row.right() + row.size < right;
    let is_item = starts_item && (ends_item || (row.left() - next.left()).abs() > 1.0);
    let goes_on = next_text.starts_with(char::is_lowercase);
    let ends_in_amounts = row.words.iter().rev().take(2).all(|word| is_amount(&word.text)) && !goes_on;
    let is_data = ends_in_amounts || [row, next].iter().any(|own| own.has_amounts() || own.chunks.len() > 2);
    let is_split_word = text.ends_with(['-', '\u{ad}']) && goes_on;
    is_split_word || (is_full && !is_indented && !is_item && !is_data)
}
