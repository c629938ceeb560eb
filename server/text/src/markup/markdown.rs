//! Lays out a note that is written in Markdown.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use super::{Element, HEADINGS, Markup, Page, is_web_address};
use crate::{Link, header_fields};

pub(super) fn lay_out(page: &mut Page<'_>, shown: Range<usize>) {
    let text = page.text;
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
    // This counts the open elements that are not shown.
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
