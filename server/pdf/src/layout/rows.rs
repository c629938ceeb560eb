//! Groups words by their baseline, and gives the text of some words on one line.

use std::ops::Range;

use ymem_markdown::{Line, Script, Style, is_amount, is_wide};

use super::words::{SPACE, Word};
use crate::glyph_text::is_right_to_left;

/// A gap of this many ems is more than a space.
const WIDE_GAP: f32 = 0.9;
const BULLETS: &str = "•●○◦▪■□◆◇▶►➢‣·∙";

/// The words on one baseline, from left to right, across the whole page or column.
pub struct Row {
    pub words: Vec<Word>,
    pub y: f32,
    pub size: f32,
    /// The runs of words between wide gaps. In a table, each is a cell.
    pub chunks: Vec<Range<usize>>,
}

pub fn of(mut words: Vec<Word>) -> Vec<Row> {
    words.sort_by(|one, other| one.y.total_cmp(&other.y));
    let mut groups: Vec<Vec<Word>> = Vec::new();
    // The baseline and the size of the largest word of the last group.
    let mut y = f32::MIN;
    let mut size = 0.0f32;
    for word in words {
        // Raised and lowered text is smaller, and further from the baseline.
        let smaller = word.size.min(size);
        let reach = if smaller < word.size.max(size) * 0.87 { smaller * 0.75 } else { smaller * 0.45 };
        if word.y - y > reach || groups.is_empty() {
            groups.push(Vec::new());
            size = 0.0;
        }
        if word.size > size * 1.05 {
            y = word.y;
            size = word.size;
        }
        if let Some(group) = groups.last_mut() {
            group.push(word);
        }
    }
    groups.into_iter().map(Row::new).collect()
}

impl Row {
    fn new(mut words: Vec<Word>) -> Self {
        words.sort_by(|one, other| one.left.total_cmp(&other.left));
        // The row has the size and the baseline that most of its text has.
        let mut by_size: Vec<&Word> = words.iter().collect();
        by_size.sort_by(|one, other| other.size.total_cmp(&one.size));
        let total: usize = words.iter().map(|word| word.text.len()).sum();
        let mut so_far = 0;
        let is_median = |word: &&Word| {
            so_far += word.text.len();
            so_far * 2 >= total
        };
        let (y, size) =
            by_size.into_iter().find(is_median).or(words.first()).map_or((0.0, 0.0), |own| (own.y, own.size));
        Self { chunks: chunks(&words), words, y, size }
    }

    pub fn left(&self) -> f32 {
        self.words[0].left
    }

    pub fn right(&self) -> f32 {
        self.span(&(0..self.words.len())).1
    }

    /// The left and the right edge of some words.
    pub fn span(&self, words: &Range<usize>) -> (f32, f32) {
        let right = self.words[words.clone()].iter().map(|word| word.right).fold(f32::MIN, f32::max);
        (self.words[words.start].left, right)
    }

    pub fn table(&self) -> Option<usize> {
        self.words.iter().find_map(|word| word.table)
    }

    /// Whether the row has a label or a number, and apart from it a number, as the rows of a statement do.
    pub fn has_amounts(&self) -> bool {
        self.chunks.iter().skip(1).any(|chunk| is_amount(&self.text(chunk)))
    }

    pub fn whole_text(&self) -> String {
        self.text(&(0..self.words.len()))
    }

    pub fn text(&self, words: &Range<usize>) -> String {
        let words: Vec<&Word> = self.words[words.clone()].iter().filter(|word| word.table.is_none()).collect();
        let largest = words.iter().max_by(|one, other| one.size.total_cmp(&other.size));
        let (y, size) =
            largest.filter(|own| own.size < self.size * 1.5).map_or((self.y, self.size), |own| (own.y, own.size));
        let mut line = Line::default();
        for (index, word) in words.iter().enumerate() {
            let is_small = index > 0 && word.size < size * 0.87 && word.left - words[index - 1].right < size * 0.3;
            let script = match (y - word.y) / size {
                raised if is_small && raised > 0.2 => Script::Super,
                raised if is_small && raised < -0.08 => Script::Sub,
                _ => Script::Normal,
            };
            if index > 0 && has_space(words[index - 1], word) {
                line.push(" ", Style { struck: word.is_struck && words[index - 1].is_struck, script: Script::Normal });
            }
            line.push(&word.text, Style { struck: word.is_struck, script });
        }
        let text = line.finish();
        let text = if text.contains(is_right_to_left) { in_reading_order(&text) } else { text };
        match text.strip_prefix(|c| BULLETS.contains(c) && c != '□' && c != '■') {
            Some(item) => format!("• {}", item.trim_start()),
            None => text,
        }
    }
}

fn is_single(word: &Word) -> bool {
    word.text.chars().nth(1).is_none()
}

fn has_space(word: &Word, next: &Word) -> bool {
    let gap = (next.left - word.right) / word.size.max(next.size);
    if word.text.ends_with(is_wide) && next.text.starts_with(is_wide) {
        // Chinese has no spaces, so a small gap is only spacing, and so is any between single characters.
        return gap > 0.7 && !(is_single(word) && is_single(next));
    }
    // Texts that are drawn over each other are not one word.
    (word.has_space_after && gap > 0.02) || gap > SPACE || (gap < -0.8 && !is_single(next))
}

/// Whether a word is the bullet or the number of an item, or a currency sign. Each belongs to the word after it.
pub fn is_marker(word: &str) -> bool {
    let number = word.strip_suffix(['.', ')', '）', '、', ']']).map(|rest| rest.trim_start_matches(['(', '（', '[']));
    let is_number = |number: &str| {
        let is_digits = number.split('.').all(|part| (1..=2).contains(&part.len()) && part.parse::<u8>().is_ok());
        is_digits || number.chars().count() == 1 || number.chars().all(|c| "ivx一二三四五六七八九十".contains(c))
    };
    number.is_some_and(is_number) || (word.chars().count() == 1 && word.contains(|c| BULLETS.contains(c)))
}

fn chunks(words: &[Word]) -> Vec<Range<usize>> {
    let gap =
        |index: usize| (words[index].left - words[index - 1].right) / words[index].size.max(words[index - 1].size);
    let (least, most) =
        (1..words.len()).map(gap).fold((f32::MAX, 0.0f32), |(least, most), gap| (least.min(gap), most.max(gap)));
    // A justified line and a spaced-out title have gaps that are all alike.
    let is_even = words.len() > 3 && most < least * 1.15 && !words.iter().any(|word| is_amount(&word.text));
    let is_spaced_title = words.iter().all(|word| is_single(word) && word.text.starts_with(is_wide));
    let widest_even_gap = if is_spaced_title { 3.0 } else { 1.6 };
    if is_even && most < widest_even_gap {
        return Vec::from([0..words.len(); 1]);
    }
    let is_break = |&index: &usize| {
        let (word, next) = (&words[index - 1], &words[index]);
        let is_currency = ["$", "€", "£", "¥", "￥", "(", "$("].contains(&word.text.as_str()) && is_amount(&next.text);
        let is_spaced_out =
            is_single(word) && is_single(next) && word.text.starts_with(is_wide) && next.text.starts_with(is_wide);
        let least = match () {
            () if word.table.is_some() || next.table.is_some() => 0.0,
            () if is_currency => 8.0,
            () if index == 1 && is_marker(&word.text) => 4.0,
            () if is_spaced_out => 1.3,
            () if word.text.ends_with(['.', '!', '?', ':', '。', '，', '：']) => 1.5,
            () if is_amount(&word.text) && (is_amount(&next.text) || next.text == "$") => 0.65,
            () => WIDE_GAP,
        };
        gap(index) > least
    };
    let ends: Vec<usize> = (1..words.len()).filter(is_break).chain([words.len()]).collect();
    std::iter::once(&0).chain(&ends).zip(&ends).map(|(&start, &end)| start..end).collect()
}

/// Puts a line with Arabic or Hebrew in it, which is given from left to right, in the order in which it is read.
fn in_reading_order(line: &str) -> String {
    let mut chars: Vec<char> = line.chars().collect();
    let is_left_to_right = |c: &char| c.is_alphanumeric() && !is_right_to_left(*c);
    let is_mainly_right_to_left =
        chars.iter().filter(|c| is_right_to_left(**c)).count() >= chars.iter().filter(|c| is_left_to_right(c)).count();
    let is_foreign = |c: &char| if is_mainly_right_to_left { is_left_to_right(c) } else { is_right_to_left(*c) };
    let is_native = |c: &char| if is_mainly_right_to_left { is_right_to_left(*c) } else { is_left_to_right(c) };
    // A stretch in the other direction is turned round first, so that turning the whole line restores it.
    for stretch in chars.split_mut(is_native) {
        if let (Some(first), Some(last)) = (stretch.iter().position(is_foreign), stretch.iter().rposition(is_foreign)) {
            stretch[first..=last].reverse();
        }
    }
    if is_mainly_right_to_left {
        chars.reverse();
    }
    chars.into_iter().collect()
}
