//! Cuts a page at the gutters between its columns of text. The gaps between the columns of a table are left alone, so
//! that a label stays on the line of its numbers.

use std::ops::Range;

use ymem_markdown::is_amount;

use super::paragraphs::ends_sentence;
use super::rows::{self, Row};
use super::words::Word;

const MAX_DEPTH: usize = 8;
/// The most places that are tried for a gutter.
const MAX_CANDIDATES: usize = 12;
/// Quotes and hyphens may hang into a gutter, so it need only be this many ems wide, which is more than a space.
const MIN_GUTTER: f32 = 0.55;
/// A line of running text is at least this many ems wide.
const PROSE_WIDTH: f32 = 9.0;

/// A white strip at `x`, through some rows.
struct Gutter {
    x: f32,
    rows: Range<usize>,
}

/// The rows of each column, in reading order.
pub fn cut(rows: Vec<Row>) -> Vec<Vec<Row>> {
    let mut columns = Vec::new();
    cut_into(rows, 0, &mut columns);
    columns
}

fn cut_into(mut rows: Vec<Row>, depth: usize, columns: &mut Vec<Vec<Row>>) {
    let Some(gutter) = longest_gutter(&rows).filter(|_| depth < MAX_DEPTH) else {
        if !rows.is_empty() {
            columns.push(rows);
        }
        return;
    };
    let below = rows.split_off(gutter.rows.end);
    let words = rows.drain(gutter.rows.start..).flat_map(|row| row.words);
    let (left, right): (Vec<Word>, Vec<Word>) = words.partition(|word| word.left < gutter.x);
    for part in [rows, rows::of(left), rows::of(right), below] {
        cut_into(part, depth + 1, columns);
    }
}

fn longest_gutter(rows: &[Row]) -> Option<Gutter> {
    let mut best: Option<Gutter> = None;
    for (middle, em) in candidates(rows) {
        let is_clear = |row: &Row| {
            let (left, right) = row.words.split_at(row.words.partition_point(|word| word.left < middle));
            let end = left.iter().map(|word| word.right).fold(f32::MIN, f32::max);
            end < middle && right.first().is_none_or(|word| word.left - end > em * MIN_GUTTER)
        };
        let mut start = 0;
        for run in rows.chunk_by(|row, next| is_clear(row) && is_clear(next)) {
            let gutter = Gutter { x: middle, rows: start..start + run.len() };
            start += run.len();
            if run.len() >= 3
                && best.as_ref().is_none_or(|best| run.len() > best.rows.len())
                && divides_text(run, gutter.x)
            {
                best = Some(gutter);
            }
        }
    }
    best
}

/// The places where a gutter may be, each with the size of the text there: just before a place at which several chunks
/// start, and just after one at which lines of justified text end. Notes in a margin are found only by the latter.
fn candidates(rows: &[Row]) -> Vec<(f32, f32)> {
    let margin = rows.iter().map(Row::left).fold(f32::MAX, f32::min);
    let chunks = || rows.iter().flat_map(|row| row.chunks.iter().map(|chunk| (row.span(chunk), row.size)));
    let starts = chunks().map(|((left, _), em)| (left, em)).filter(|(left, em)| *left > margin + em * 5.0);
    let before_starts = starts.map(|(left, em)| (left - em * MIN_GUTTER, em));
    let long_lines = chunks().filter(|((left, right), em)| right - left >= em * PROSE_WIDTH * 2.0);
    let after_ends = long_lines.map(|((_, right), em)| (right + em * MIN_GUTTER, em));
    [commonest(before_starts.collect(), 2), commonest(after_ends.collect(), 6)].concat()
}

/// The places that at least `least` of `places` agree on, commonest first.
fn commonest(mut places: Vec<(f32, f32)>, least: usize) -> Vec<(f32, f32)> {
    places.sort_by(|one, other| one.0.total_cmp(&other.0));
    let mut groups: Vec<&[(f32, f32)]> = places.chunk_by(|one, next| next.0 - one.0 < 1.5).collect();
    groups.retain(|group| group.len() >= least);
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups.iter().take(MAX_CANDIDATES).map(|group| (group[0].0, group[group.len() / 2].1)).collect()
}

/// What stands next to a gutter on one side.
#[derive(Default)]
struct Side {
    /// The width of each row's nearest chunk, in ems.
    widths: Vec<f32>,
    amounts: usize,
    /// How many of those chunks go on from, or into, another line.
    fragments: usize,
}

impl Side {
    fn add(&mut self, row: &Row, words: Range<usize>) {
        if words.is_empty() {
            return;
        }
        let (left, right) = row.span(&words);
        let text = row.text(&words);
        self.widths.push((right - left) / row.size);
        self.amounts += usize::from(is_amount(&text));
        let starts_inside = text.starts_with(|c: char| c.is_lowercase() || ymem_markdown::is_wide(c));
        self.fragments += usize::from(starts_inside && !ends_sentence(&text));
    }

    fn is_wordy(&self) -> bool {
        self.widths.iter().filter(|width| **width >= PROSE_WIDTH).count() * 2 >= self.widths.len()
    }

    fn is_numeric(&self) -> bool {
        self.amounts * 3 > self.widths.len()
    }

    /// Whether the lines are full and break in mid-sentence, as only running text does.
    fn is_prose(&self) -> bool {
        let widest = self.widths.iter().copied().fold(0.0, f32::max);
        let full = self.widths.iter().filter(|width| **width >= widest * 0.8).count();
        self.is_wordy() && full * 5 >= self.widths.len() * 3 && self.fragments * 5 >= self.widths.len() * 2
    }
}

/// Whether the white strip at `x` lies between two texts, and not between the cells of rows.
fn divides_text(rows: &[Row], x: f32) -> bool {
    let mut left = Side::default();
    let mut right = Side::default();
    let mut shared_rows = 0;
    let mut drawn = Vec::new();
    for row in rows {
        let split = row.words.partition_point(|word| word.left < x);
        let chunk_of = |word: usize| row.chunks.iter().find(|chunk| chunk.contains(&word)).cloned().unwrap_or(0..0);
        left.add(row, if split > 0 { chunk_of(split - 1).start..split } else { 0..0 });
        right.add(row, split..chunk_of(split).end);
        let is_shared = split > 0 && split < row.words.len();
        shared_rows += usize::from(is_shared && (row.words[split - 1].y - row.words[split].y).abs() < row.size * 0.1);
        drawn.extend(row.words.iter().map(|word| (word.order, word.left < x)));
    }
    let shorter = left.widths.len().min(right.widths.len());
    if shorter < 2 || left.is_numeric() || right.is_numeric() {
        return false;
    }
    // Most programs draw one column after the other, and a table row by row.
    drawn.sort_unstable();
    let crossings = drawn.windows(2).filter(|pair| pair[0].1 != pair[1].1).count();
    let is_drawn_apart = crossings <= 1 + shorter / 4;
    let is_aligned = shared_rows * 5 >= shorter * 4;
    let is_table = rows.iter().filter(|row| row.has_amounts()).count() * 2 > rows.len();
    if is_drawn_apart {
        !is_aligned || (!is_table && ((left.is_wordy() && right.is_wordy()) || left.is_prose() || right.is_prose()))
    } else {
        shorter >= 3 && !is_table && left.is_prose() && right.is_prose()
    }
}
