//! Finds tables that have lines around their cells. A missing line between two places merges them.

use std::ops::Range;

use ymem_markdown::{Lexicon, Merge, Table, is_amount};

use super::Content;
use super::page::{Rule, Rules};
use super::rows::{self, Row};
use super::words::Word;

/// Lines that come this close, in points, meet.
const NEAR: f32 = 2.5;
/// A grid with more places than this is squared paper or a drawing.
const MAX_PLACES: usize = 20_000;

/// Takes the words of each table out of `words`, and leaves one word that stands in for the table.
pub fn take_tables(rules: &Rules, words: &mut Vec<Word>) -> Vec<Option<Content>> {
    let mut grids: Vec<Grid> =
        connected(joined(&rules.horizontal), joined(&rules.vertical)).filter_map(Grid::of).collect();
    // A table may stand inside a frame that is divided too.
    grids.sort_by(|one, other| one.area().total_cmp(&other.area()));
    let mut tables = Vec::new();
    for grid in grids {
        let inside: Vec<&Word> = words.iter().filter(|word| grid.place_of(word).is_some()).collect();
        if inside.iter().any(|word| word.table.is_some()) {
            continue;
        }
        let Some(table) = grid.table(&inside) else { continue };
        let Word { size, order, .. } = *inside[0];
        words.retain(|word| grid.place_of(word).is_none());
        let (left, right) = (grid.xs[0], grid.xs[grid.xs.len() - 1]);
        words.push(Word {
            left,
            right,
            y: grid.ys[0] + size,
            size,
            order,
            table: Some(tables.len()),
            ..Word::default()
        });
        tables
            .push(Some(Content::Table { table, columns: grid.xs.windows(2).map(|pair| (pair[0], pair[1])).collect() }));
    }
    tables
}

/// Joins the pieces that each line is drawn in.
fn joined(rules: &[Rule]) -> Vec<Rule> {
    let mut rules = rules.to_vec();
    rules.sort_by(|one, other| one.at.total_cmp(&other.at));
    let mut whole: Vec<Rule> = Vec::new();
    for level in rules.chunk_by_mut(|one, next| next.at - one.at < 1.0) {
        level.sort_by(|one, other| one.start.total_cmp(&other.start));
        let first = whole.len();
        for piece in level {
            match whole[first..].last_mut() {
                Some(last) if piece.start <= last.end + NEAR => last.end = last.end.max(piece.end),
                _ => whole.push(*piece),
            }
        }
    }
    whole.retain(|rule| rule.end - rule.start > NEAR * 2.0);
    whole
}

/// Groups the lines that meet, directly or through others.
fn connected(mut horizontal: Vec<Rule>, mut vertical: Vec<Rule>) -> impl Iterator<Item = Rules> {
    let reaches = |rule: &Rule, at: f32| (rule.start - NEAR..=rule.end + NEAR).contains(&at);
    let meet = move |one: &Rule, other: &Rule| reaches(one, other.at) && reaches(other, one.at);
    std::iter::from_fn(move || {
        let mut group = Rules { horizontal: Vec::new(), vertical: vec![vertical.pop()?] };
        let (mut next_horizontal, mut next_vertical) = (0, 0);
        while next_vertical < group.vertical.len() {
            for rule in &group.vertical[next_vertical..] {
                group.horizontal.extend(horizontal.extract_if(.., |other| meet(rule, other)));
            }
            next_vertical = group.vertical.len();
            for rule in &group.horizontal[next_horizontal..] {
                group.vertical.extend(vertical.extract_if(.., |other| meet(rule, other)));
            }
            next_horizontal = group.horizontal.len();
        }
        Some(group)
    })
}

struct Grid {
    rules: Rules,
    /// The edges of the columns and of the rows.
    xs: Vec<f32>,
    ys: Vec<f32>,
}

/// The places that one cell covers, counted from 0.
struct Cell {
    rows: Range<usize>,
    columns: Range<usize>,
    lines: Vec<Row>,
}

/// The places of `rules`, and the outer ends of the lines `across` them, since a table may be open at its sides.
fn edges(rules: &[Rule], across: &[Rule]) -> Vec<f32> {
    let start = across.iter().map(|rule| rule.start).fold(f32::MAX, f32::min);
    let end = across.iter().map(|rule| rule.end).fold(f32::MIN, f32::max);
    let mut edges: Vec<f32> = rules.iter().map(|rule| rule.at).chain([start, end]).collect();
    edges.sort_by(f32::total_cmp);
    edges.dedup_by(|next, edge| *next - *edge < NEAR * 1.5);
    edges
}

fn has_rule(rules: &[Rule], at: f32, along: &[f32]) -> bool {
    let middle = (along[0] + along[1]) / 2.0;
    rules.iter().any(|rule| (rule.at - at).abs() < NEAR * 1.6 && (rule.start..rule.end).contains(&middle))
}

impl Grid {
    fn of(rules: Rules) -> Option<Self> {
        let xs = edges(&rules.vertical, &rules.horizontal);
        let ys = edges(&rules.horizontal, &rules.vertical);
        let is_table = !rules.horizontal.is_empty() && xs.len() > 2 && ys.len() > 1 && xs.len() * ys.len() < MAX_PLACES;
        is_table.then_some(Self { rules, xs, ys })
    }

    fn area(&self) -> f32 {
        (self.xs[self.xs.len() - 1] - self.xs[0]) * (self.ys[self.ys.len() - 1] - self.ys[0])
    }

    /// The row and the column in which a word starts.
    fn place_of(&self, word: &Word) -> Option<(usize, usize)> {
        let index = |edges: &[f32], at: f32| {
            edges.partition_point(|edge| *edge < at).checked_sub(1).filter(|index| index + 1 < edges.len())
        };
        let x = word.left + (word.right - word.left).min(word.size * 2.0) / 2.0;
        Some((index(&self.ys, word.y - word.size * 0.3)?, index(&self.xs, x)?))
    }

    /// The cells, row by row, with their lines of text.
    fn cells(&self, words: &[&Word]) -> Vec<Cell> {
        let (height, width) = (self.ys.len() - 1, self.xs.len() - 1);
        let mut owners: Vec<Option<usize>> = vec![None; height * width];
        let mut cells = Vec::new();
        for (row, column) in (0..height).flat_map(|row| (0..width).map(move |column| (row, column))) {
            if owners[row * width + column].is_some() {
                continue;
            }
            let has_wall = |row: usize, column: usize| has_rule(&self.rules.vertical, self.xs[column], &self.ys[row..]);
            let ends_right = |&next: &usize| owners[row * width + next].is_some() || has_wall(row, next);
            let columns = column..(column + 1..width).find(ends_right).unwrap_or(width);
            let ends_down = |&next: &usize| {
                let has_floor =
                    columns.clone().any(|own| has_rule(&self.rules.horizontal, self.ys[next], &self.xs[own..]));
                has_floor || columns.clone().skip(1).any(|own| has_wall(next, own))
            };
            let rows = row..(row + 1..height).find(ends_down).unwrap_or(height);
            for own in rows.clone() {
                owners[own * width..][columns.clone()].fill(Some(cells.len()));
            }
            cells.push(Cell { rows, columns, lines: Vec::new() });
        }
        let mut contents = vec![Vec::new(); cells.len()];
        for word in words {
            if let Some(owner) = self.place_of(word).and_then(|(row, column)| owners[row * width + column]) {
                contents[owner].push((*word).clone());
            }
        }
        cells.into_iter().zip(contents).map(|(cell, words)| Cell { lines: rows::of(words), ..cell }).collect()
    }

    /// `None` if the grid is rather a chart, or a frame around running text.
    fn table(&self, words: &[&Word]) -> Option<Table> {
        let cells = self.cells(words);
        let filled = cells.iter().filter(|cell| !cell.lines.is_empty()).count();
        // A cell that holds a whole table of its own is a frame.
        let is_frame = |cell: &Cell| cell.lines.iter().filter(|line| line.chunks.len() > 2).count() > 3;
        let is_page = filled <= 4 && cells.iter().any(|cell| cell.lines.len() > 15);
        if filled < 3 || filled * 6 < cells.len() || is_page || cells.iter().any(is_frame) {
            return None;
        }
        let mut table = Table::default();
        // The number of the first row that each row of the grid has given.
        let mut numbers = vec![1];
        for row in 0..self.ys.len() - 1 {
            let own: Vec<&Cell> = cells.iter().filter(|cell| cell.rows.start == row).collect();
            for texts in texts_of_row(&own, &self.xs) {
                table.rows.push(ymem_markdown::Row::new(table.rows.len() + 1, texts));
            }
            numbers.push(table.rows.len() + 1);
        }
        for cell in cells.iter().filter(|cell| cell.rows.len() > 1 || cell.columns.len() > 1) {
            let first = numbers[cell.rows.start];
            let end = if cell.rows.len() > 1 { numbers[cell.rows.end] } else { first + 1 };
            table.merges.push(Merge { rows: first..end, columns: cell.columns.clone() });
        }
        table.drop_empty_columns();
        table.rows.iter().any(|row| row.filled().count() > 1).then_some(table)
    }
}

/// The texts of the cells that start in one row of the grid. A ledger has no lines between its entries, so where
/// several baselines have an amount, each gives a row.
fn texts_of_row(cells: &[&Cell], xs: &[f32]) -> Vec<Vec<String>> {
    let amounts =
        |cell: &&&Cell| cell.lines.iter().filter(|line| is_amount(&line.whole_text()) || line.has_amounts()).count();
    let single: Vec<&Cell> = cells.iter().copied().filter(|cell| cell.rows.len() == 1).collect();
    let is_ledger =
        single.iter().filter(|cell| cell.lines.len() > 1).count() > 1 && single.iter().any(|cell| amounts(&cell) > 1);
    let mut baselines: Vec<(f32, f32)> =
        single.iter().flat_map(|cell| &cell.lines).map(|line| (line.y, line.size)).collect();
    baselines.sort_by(|one, other| one.0.total_cmp(&other.0));
    baselines.dedup_by(|next, line| !is_ledger || next.0 - line.0 < line.1 * 0.5);

    let mut rows = vec![vec![String::new(); xs.len() - 1]; baselines.len().max(1)];
    let no_words = Lexicon::default();
    for cell in cells {
        // Chinese that is wrapped at the cell's edge goes on without a space.
        let mut is_after_full_line = true;
        for line in &cell.lines {
            let index = if cell.rows.len() > 1 {
                0
            } else {
                baselines.partition_point(|(y, _)| *y <= line.y).saturating_sub(1)
            };
            let text = &mut rows[index][cell.columns.start];
            if is_after_full_line || text.is_empty() {
                no_words.join(text, &line.whole_text());
            } else {
                text.extend([" ", &line.whole_text()]);
            }
            let room = xs[cell.columns.end] - xs[cell.columns.start] - (line.right() - line.left());
            is_after_full_line = room < line.size * 2.5 || line.words.iter().all(|word| word.text.chars().count() == 1);
        }
    }
    rows
}
