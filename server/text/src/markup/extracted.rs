//! Lays out extracted text. Only the start of a line marks structure; the rest is literal, even `*` and `\`.

use std::ops::Range;

use super::{Element, HEADINGS, Markup, Page};
use crate::{Location, Outline, Syntax};

const FENCE: &str = "```";
/// The start of the line under a table's header. No row starts like this, since rows have a space after the bar.
const RULE: &str = "|---";

struct Layout<'a, 'text> {
    page: &'a mut Page<'text>,
    open: Vec<&'static str>,
}

pub(super) fn lay_out(page: &mut Page<'_>, shown: Range<usize>) {
    let text = page.text;
    let mut layout = Layout { page, open: Vec::new() };
    let mut next = 0;
    let mut in_code = false;
    let mut header = None;
    let outline = Outline::parse(text, Syntax::Extracted);
    let mut tables = outline.tables.iter().peekable();
    let mut lines_in_table = 0;
    for line in text.split_terminator('\n') {
        let start = next;
        next += line.len() + 1;
        if start >= shown.end {
            break;
        }
        in_code ^= line == FENCE;
        let is_header = !in_code && text.get(next..).is_some_and(|rest| rest.starts_with(RULE));
        while tables.next_if(|table| table.range.end <= start).is_some() {}
        let table = tables.peek().filter(|table| table.range.start <= start);
        lines_in_table = if table.is_some_and(|table| table.range.start < start) { lines_in_table + 1 } else { 0 };
        let number = table.and_then(|table| table.row_of_line(lines_in_table));
        header = if is_header { Some((start, line, number)) } else { header.filter(|_| line.starts_with('|')) };
        if next <= shown.start {
            continue;
        } else if line == FENCE || (line.is_empty() && !in_code) {
            layout.enter(start, &[]);
        } else if in_code {
            layout.enter(start, &["pre"]);
            layout.page.leaf(start, "line", line);
        } else if line.starts_with('|') {
            if let Some((start, line, number)) = header.take() {
                layout.row(start, line, number, ["thead", "th"]);
            }
            if !is_header && !line.starts_with(RULE) {
                layout.row(start, line, number, ["tr", "td"]);
            }
        } else {
            layout.line(start, line);
        }
    }
    layout.enter(text.len(), &[]);
}

impl Layout<'_, '_> {
    /// Closes and opens elements until exactly those in `path` are open.
    fn enter(&mut self, byte: usize, path: &[&'static str]) {
        let kept = self.open.iter().zip(path).take_while(|(open, wanted)| open == wanted).count();
        self.page.items.extend(self.open.drain(kept..).map(|_| Markup::Close));
        for &tag in &path[kept..] {
            self.page.open(byte, Element { tag, ..Element::default() });
            self.open.push(tag);
        }
    }

    fn row(&mut self, byte: usize, line: &str, number: Option<usize>, [row, cell]: [&'static str; 2]) {
        self.enter(byte, &["table"]);
        self.page.open(byte, Element { tag: row, start: number.map(|number| number as u64), ..Element::default() });
        self.open.push(row);
        let cells = line.strip_prefix("| ").and_then(|rest| rest.strip_suffix(" |")).unwrap_or(line);
        for text in cells.split(" | ") {
            self.page.leaf(byte, cell, &text.replace("\\|", "|"));
        }
        self.enter(byte, &["table"]);
    }

    fn line(&mut self, byte: usize, line: &str) {
        let title = line.trim_start_matches('#');
        let indented = line.trim_start_matches(' ');
        let is_aside = |rest: &&str| rest.starts_with(char::is_alphabetic) && rest.contains(": ");
        let (path, text) = if let Some(place) = Location::from_mark(line) {
            self.enter(byte, &[]);
            return self.page.leaf(byte, "place", &place.to_string());
        } else if title.len() < line.len() {
            (vec![HEADINGS[(line.len() - title.len()).min(HEADINGS.len()) - 1]], title.trim_start())
        } else if let Some(item) = indented.strip_prefix("- ") {
            let path = ["ul", "li"].repeat((line.len() - indented.len()) / 2 + 1);
            self.enter(byte, &path[..path.len() - 1]);
            (path, item)
        } else if let Some(aside) = line.strip_prefix("> ").filter(is_aside) {
            (vec!["blockquote", "p"], aside)
        } else {
            (vec!["p"], line)
        };
        if self.open == path {
            self.page.leaf(byte, "br", "");
        }
        self.enter(byte, &path);
        let is_structure = |rest: &&str| ["#", "|", "<!--", FENCE].iter().any(|start| rest.starts_with(start));
        self.page.items.push(Markup::Text(text.strip_prefix('\\').filter(is_structure).unwrap_or(text).to_owned()));
    }
}
