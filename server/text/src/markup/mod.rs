//! Turns a document into elements and text for a web page to display. HTML in the document is passed on only as text.

mod extracted;

use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use crate::{Link, Syntax, count_newlines, header_fields};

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
    /// The latest byte offset at which an element was opened, and its line number. Line counting resumes from here.
    at: (usize, usize),
}

impl Page<'_> {
    fn open(&mut self, byte: usize, element: Element) {
        let (from, line) = self.at;
        self.at = (byte.max(from), line + count_newlines(&self.text[from..byte.max(from)]));
        self.items.push(Markup::Open(Element { line: self.at.1, ..element }));
    }

    fn leaf(&mut self, byte: usize, tag: &'static str, text: &str) {
        self.open(byte, Element { tag, ..Element::default() });
        self.items.extend((!text.is_empty()).then(|| Markup::Text(text.to_owned())).into_iter().chain([Markup::Close]));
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
    let mut page = Page { text, items: Vec::new(), at: (0, 1) };
    if syntax == Syntax::Plain {
        page.open(shown.start, Element { tag: "pre", ..Element::default() });
        page.lines(shown.start, &text[shown]);
        page.items.push(Markup::Close);
        return page.items;
    }
    if syntax == Syntax::Extracted {
        extracted::lay_out(&mut page, shown);
        return page.items;
    }
    let body = header_fields(text).map_or(0, |(_, end)| end);
    if shown.start < body {
        page.leaf(0, "header", text[..body].trim().trim_matches('-').trim());
    }
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_WIKILINKS
        | Options::ENABLE_HEADING_ATTRIBUTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS;
    let mut open = Vec::<&str>::new();
    let mut skipped = 0;
    for (event, range) in Parser::new_ext(&text[body..], options).into_offset_iter() {
        let start = body + range.start;
        let end = body + range.end;
        let is_in_row = open.iter().rev().take(8).any(|tag| ["thead", "tr"].contains(tag));
        let is_shown =
            (start < shown.end && end > shown.start) || is_in_row || matches!(event, Event::Start(Tag::TableHead));
        match event {
            Event::Start(_) if skipped > 0 || !is_shown => skipped += 1,
            Event::End(_) if skipped > 0 => skipped -= 1,
            Event::End(_) => page.items.extend(open.pop().map(|_| Markup::Close)),
            _ if skipped > 0 || !is_shown => {}
            Event::Start(tag) => {
                let element = element(&tag, open.last().copied());
                open.push(element.tag);
                page.open(start, element);
            }
            Event::Text(code) if open.last() == Some(&"pre") && *code == text[start..end] => {
                page.lines(start.max(shown.start), &text[start.max(shown.start)..end.min(shown.end)])
            }
            Event::Text(own) => page.items.push(Markup::Text(own.into_string())),
            Event::Code(code) => page.leaf(start, "code", &code),
            Event::Html(html) | Event::InlineHtml(html) => match html.trim() {
                "<br>" | "<br/>" | "<br />" => page.leaf(start, "br", ""),
                _ => page.leaf(start, "html", &html),
            },
            Event::SoftBreak => page.items.push(Markup::Text("\n".to_owned())),
            Event::HardBreak => page.leaf(start, "br", ""),
            Event::Rule => page.leaf(start, "hr", ""),
            Event::TaskListMarker(is_done) => {
                page.items.push(Markup::Text(if is_done { "☑ " } else { "☐ " }.to_owned()))
            }
            _ => {}
        }
    }
    page.items
}

/// Whether a link may lead there. Other schemes could run a script.
pub fn is_web_address(url: &str) -> bool {
    ["https://", "http://", "mailto:"].iter().any(|scheme| url.to_ascii_lowercase().starts_with(scheme))
}

fn element(tag: &Tag<'_>, parent: Option<&str>) -> Element {
    let name = match tag {
        Tag::Link { link_type, dest_url, .. } => return linking("a", *link_type, dest_url),
        Tag::Image { link_type, dest_url, .. } => return linking("image", *link_type, dest_url),
        Tag::List(Some(start)) => return Element { tag: "ol", start: Some(*start), ..Element::default() },
        Tag::Heading { level, .. } => HEADINGS[*level as usize - 1],
        Tag::Paragraph => "p",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::HtmlBlock => "div",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead => "thead",
        Tag::TableRow => "tr",
        Tag::TableCell if parent == Some("thead") => "th",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    Element { tag: name, ..Element::default() }
}

fn linking(tag: &'static str, kind: LinkType, destination: &str) -> Element {
    let url = if kind == LinkType::Email { format!("mailto:{destination}") } else { destination.to_owned() };
    if is_web_address(&url) {
        return Element { tag, url: Some(url), ..Element::default() };
    }
    let link = Link::of(kind, destination);
    // A wiki link may name a trail of headings, and in a table the bar before its alias is escaped.
    let fragment = destination.rsplit_once('#').filter(|_| link.is_some() || destination.starts_with('#'));
    let decoded =
        |(_, text): (&str, &str)| percent_decode_str(text.trim_end_matches('\\')).decode_utf8_lossy().into_owned();
    Element { tag, link, fragment: fragment.map(decoded).filter(|text| !text.is_empty()), ..Element::default() }
}
