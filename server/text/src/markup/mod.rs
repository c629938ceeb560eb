//! Turns a document into elements and text for a web page to display. HTML in the document is passed on only as text.

mod extracted;
mod markdown;

use std::ops::Range;

use crate::{Link, Syntax, count_newlines};

const HEADINGS: [&str; 6] = ["h1", "h2", "h3", "h4", "h5", "h6"];

/// One item in a flat sequence that describes the document. It is not a tree, so deep nesting cannot overflow a stack.
#[derive(PartialEq, Debug)]
pub enum Markup {
    Open(Element),
    Text(String),
    Close,
}

#[derive(Default, PartialEq, Debug)]
pub struct Element {
    /// An HTML element's name, or `line`, `header`, `html`, `image` or `place`.
    pub tag: &'static str,
    /// The line on which the element starts, counted from 1.
    pub line: usize,
    /// An ordered list's first number, or the number that a row has in its sheet.
    pub start: Option<u64>,
    /// A web or mail address.
    pub url: Option<String>,
    pub link: Option<Link>,
    /// The heading that a link names, in its target or else in this document.
    pub fragment: Option<String>,
}

struct Page<'a> {
    text: &'a str,
    items: Vec<Markup>,
    /// The latest byte offset at which an element was opened. Line counting resumes from here.
    counted_to: usize,
    /// The line that has that byte.
    line: usize,
}

impl Page<'_> {
    fn open(&mut self, byte: usize, element: Element) {
        let byte = byte.max(self.counted_to);
        self.line += count_newlines(&self.text[self.counted_to..byte]);
        self.counted_to = byte;
        self.items.push(Markup::Open(Element { line: self.line, ..element }));
    }

    fn leaf(&mut self, byte: usize, tag: &'static str, text: &str) {
        self.open(byte, Element { tag, ..Element::default() });
        if !text.is_empty() {
            self.items.push(Markup::Text(text.to_owned()));
        }
        self.items.push(Markup::Close);
    }

    fn lines(&mut self, mut byte: usize, text: &str) {
        for line in text.split_inclusive('\n') {
            self.leaf(byte.min(self.text.len()), "line", line.trim_end_matches('\n'));
            byte = self.text.ceil_char_boundary(byte + line.len());
        }
    }
}

/// The markup of the elements that overlap the byte range `shown`. A table that is partly shown keeps its header.
pub fn markup(text: &str, syntax: Syntax, shown: Range<usize>) -> Vec<Markup> {
    let mut page = Page { text, items: Vec::new(), counted_to: 0, line: 1 };
    match syntax {
        Syntax::Plain => {
            page.open(shown.start, Element { tag: "pre", ..Element::default() });
            page.lines(shown.start, &text[shown]);
            page.items.push(Markup::Close);
        }
        Syntax::Extracted => extracted::lay_out(&mut page, shown),
        Syntax::Markdown | Syntax::Record => markdown::lay_out(&mut page, shown),
    }
    page.items
}

/// Whether a link may lead there. Other schemes could run a script.
pub fn is_web_address(url: &str) -> bool {
    ["https://", "http://", "mailto:"].iter().any(|scheme| url.to_ascii_lowercase().starts_with(scheme))
}
